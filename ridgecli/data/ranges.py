"""Enough of a number column to tell an index or day numbers, whatever the order of the rows."""

from typing import NamedTuple

import numpy as np

from ridgecli.arrays import Vector


class NumberRange(NamedTuple):
    low: float
    high: float
    rows: int
    squares: int | None  # their sum modulo 2⁶⁴; None unless every cell is a whole number

    @classmethod
    def of(cls, values: Vector) -> "NumberRange":
        whole = bool(((values == np.floor(values)) & (np.abs(values) < 2**53)).all())
        squares = int(np.square(values.astype(np.int64).view(np.uint64)).sum()) if whole else None
        low, high = np.fmin.reduce(values, initial=np.inf), np.fmax.reduce(values, initial=-np.inf)
        return cls(float(low), float(high), len(values), squares)

    def joined(self, other: "NumberRange") -> "NumberRange":
        squares = None if self.squares is None or other.squares is None else (self.squares + other.squares) % 2**64
        return NumberRange(min(self.low, other.low), max(self.high, other.high), self.rows + other.rows, squares)

    @property
    def counts_up(self) -> bool:
        """Whether the values, once sorted, rise by one."""
        if self.squares is None or self.high - self.low + 1 != self.rows:
            return False
        before, last = int(self.low) - 1, int(self.high)
        expected = (last * (last + 1) * (2 * last + 1) - before * (before + 1) * (2 * before + 1)) // 6
        return self.squares == expected % 2**64
