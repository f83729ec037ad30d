"""Hashes that are the same on every machine and in every run."""

import numpy as np

from ridgecli.arrays import Indices
from ridgecli.tables import arrow

ODD = np.uint64(0x9E3779B97F4A7C15)
LOWER_CASE = np.uint64(0x2020202020202020)
# A string of this many bytes is hashed in pieces of that size, which is faster than by words.
LONG = 64
USUAL_REACH = 1024


def scramble(values: Indices) -> Indices:
    """A hash of 64-bit integers: multiply by an odd constant and fold the high bits down, twice."""
    for _ in range(2):
        values = (values + np.uint64(1)) * ODD
        values ^= values >> np.uint64(31)
    return values


def hash_strings(strings: arrow.Strings, reach: int = USUAL_REACH) -> Indices:
    """Over the length, the first `reach` bytes and the last eight. Like a level, it ignores the case of A to Z."""
    bounds, data = arrow.bounds_and_bytes(strings)
    starts, lengths = bounds[:-1] - bounds[0], np.diff(bounds)
    # A word is read from the start of every string, however short.
    padded = data[bounds[0] : bounds[-1] + 8]
    if not len(starts) or len(padded) < starts[-1] + 8:
        padded = np.append(padded, np.zeros(8, np.uint8))
    words = np.ndarray(len(padded) - 7, "<u8", padded, strides=(1,))
    # The last word is cut if the string is shorter than a word.
    lasts, cut = starts + np.maximum(lengths - 8, 0), (8 * np.maximum(8 - lengths, 0)).astype(np.uint64)
    hashes = scramble(lengths.astype(np.uint64) + ((words[lasts] | LOWER_CASE) << cut))
    for size, chosen in ((8, (lengths > 8) & (lengths < LONG)), (LONG, lengths >= LONG)):
        if chosen.any():
            rows = np.s_[:] if chosen.all() else np.flatnonzero(chosen)
            hashes[rows] = _with_pieces(hashes[rows], padded, starts[rows], lengths[rows], size, reach)
    return scramble(hashes)


def _with_pieces(hashes: Indices, data: Indices, starts: Indices, lengths: Indices, size: int, reach: int) -> Indices:
    """Mix in `size` bytes at a time. A piece that would run past its string's end is moved back."""
    pieces = np.ndarray(len(data) - size + 1, f"V{size}", data, strides=(1,))
    lasts, multipliers = starts + lengths - size, scramble(np.arange(size // 8, dtype=np.uint64)) | np.uint64(1)
    for offset in range(0, min(int(lengths.max()) - 8, reach), size):
        words = pieces[np.minimum(starts + offset, lasts)].view("<u8").reshape(len(starts), -1)
        words |= LOWER_CASE
        words ^= words >> np.uint64(32)
        mixed = (hashes ^ np.einsum("ij,j->i", words, multipliers)) * ODD
        hashes = np.where(offset < lengths - 8, mixed ^ (mixed >> np.uint64(29)), hashes)
    return hashes
