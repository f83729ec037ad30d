"""Hashes that are the same on every machine and in every run."""

import numpy as np

from ridgecli.arrays import Indices
from ridgecli.tables import arrow


def scramble(values: Indices) -> Indices:
    """A hash of 64-bit integers: multiply by an odd constant and fold the high bits down, twice."""
    for _ in range(2):
        values = (values + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
        values ^= values >> np.uint64(31)
    return values


def hash_strings(strings: arrow.Strings) -> Indices:
    """Eight bytes at a time, over the first kilobyte and the end."""
    bounds, data = arrow.bounds_and_bytes(strings)
    starts, lengths = bounds[:-1] - bounds[0], np.diff(bounds)
    padded = np.append(data[bounds[0] : bounds[-1]], np.zeros(8, np.uint8))
    words = np.ndarray(len(padded) - 7, "<u8", padded, strides=(1,))
    # A word that would run past its string's end is moved back, or cut if the string is shorter than a word.
    lasts, cut = starts + np.maximum(lengths - 8, 0), (8 * np.maximum(8 - lengths, 0)).astype(np.uint64)
    hashes = scramble(lengths.astype(np.uint64) + (words[lasts] << cut))
    for offset in range(0, min(int(lengths.max(initial=0)) - 8, 1024), 8):
        mixed = (hashes ^ words[np.minimum(starts + offset, lasts)]) * np.uint64(0x9E3779B97F4A7C15)
        hashes = np.where(offset < lengths - 8, mixed ^ (mixed >> np.uint64(29)), hashes)
    return scramble(hashes)
