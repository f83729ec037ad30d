"""What one column has shown so far. Each tally merges, and ends the same whatever the order of the rows."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np

from ridgecli.arrays import Indices, Vector
from ridgecli.data.hashing import hash_strings
from ridgecli.tables import arrow
from ridgecli.tables.values.labels import MISSING, Labels

MOST_TERMS = 10_000
# The k smallest of the levels' hashes count the levels to about 1/√k.
HASHES_KEPT = 4096


@dataclass
class LevelCounts:
    levels: Counter[str] = field(default_factory=Counter)  # their rows; no longer added to, once past the limit
    filled: int = 0
    spellings: frozenset[str] = frozenset()
    hashes: Indices | None = None  # the smallest, once past the limit

    @classmethod
    def of(cls, labels: Labels) -> Self:
        rows = dict(zip(labels.levels, np.bincount(labels.codes, minlength=len(labels.levels)).tolist(), strict=True))
        return cls(Counter(rows), int(np.count_nonzero(~labels.is_missing())), labels.spellings)

    @classmethod
    def of_filled_cells(cls, cells: arrow.Strings) -> Self:
        """For a column that is past the limit, without making a Python object of each cell."""
        return cls(filled=len(cells), hashes=np.unique(hash_strings(cells))[:HASHES_KEPT])

    def absorb(self, later: "LevelCounts") -> None:
        self.filled += later.filled
        self.spellings |= later.spellings
        if not self.overflowed:
            self.levels.update(later.levels)
        if self.overflowed or later.overflowed or len(self.levels) > MOST_TERMS:
            self.hashes = np.union1d(self._hashes(), later._hashes())[:HASHES_KEPT]

    def _hashes(self) -> Indices:
        return (
            hash_strings(arrow.from_texts(list(self.levels.keys() - {MISSING}))) if self.hashes is None else self.hashes
        )

    @property
    def overflowed(self) -> bool:
        return self.hashes is not None

    @property
    def names_rows(self) -> bool:
        count: float = len(self.levels) - (MISSING in self.levels)
        if self.hashes is not None:
            count = (
                len(self.hashes) if len(self.hashes) < HASHES_KEPT else HASHES_KEPT * 2.0**64 / float(self.hashes[-1])
            )
        return count == self.filled or (count > 20 and 2 * count > self.filled)

    @property
    def shown_as(self) -> dict[str, str]:
        """Yes and no as the file wrote them, provided that it wrote each in one way."""
        shown = {spelling.lower(): spelling for spelling in self.spellings}
        return shown if len(shown) == len(self.spellings) else {}


class NumberRange(NamedTuple):
    """Enough of a number column to tell an index or day numbers."""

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
