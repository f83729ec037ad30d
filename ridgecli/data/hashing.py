"""Hashes that are the same on every machine and in every run."""

import numpy as np

from ridgecli.arrays import Indices


def scramble(values: Indices) -> Indices:
    """A hash of 64-bit integers: multiply by an odd constant and fold the high bits down, twice."""
    for _ in range(2):
        values = (values + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
        values ^= values >> np.uint64(31)
    return values
