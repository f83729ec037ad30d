"""Text columns as codes into their levels."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ridgecli.arrays import Indices, Mask, Vector
from ridgecli.tables import arrow
from ridgecli.tables.grid import Grid
from ridgecli.tables.names import tidy

MISSING = "(missing)"
BOOLEANS = frozenset({"true", "false", "yes", "no"})
_WHOLE_NUMBER = re.compile(r"(-?[0-9]+)\.0+")


@lru_cache(maxsize=1 << 14)
def level_of(text: str) -> str:
    """The one spelling of all the cells that mean the same level."""
    level = tidy(text)
    if len(level) <= 5 and level.lower() in BOOLEANS:
        return level.lower()
    # pandas and spreadsheets turn the code 3 into 3.0.
    if level.endswith("0") and (whole := _WHOLE_NUMBER.fullmatch(level)):
        return whole[1]
    return level or MISSING


@dataclass(frozen=True)
class Labels:
    """Row i holds `levels[codes[i]]`."""

    levels: Sequence[str]
    codes: Indices
    spellings: frozenset[str] = frozenset()  # how yes and no were written

    @classmethod
    def read(cls, grid: Grid, column: int, na: Collection[str]) -> "Labels":
        strings, codes = arrow.distinct(grid.texts(np.array([column])))
        texts = strings.to_pylist()
        levels = list(map(level_of, texts))
        if na:
            gaps = {level_of(text).lower() for text in na}
            levels = [MISSING if level.lower() in gaps else level for level in levels]
        present = set(levels)
        spellings = (
            frozenset(tidy(text) for text, level in zip(texts, levels, strict=True) if level in ("yes", "no"))
            if present & BOOLEANS
            else frozenset()
        )
        labels = cls(levels, codes, spellings)
        return labels if len(present) == len(levels) else cls.join([labels])

    @classmethod
    def of_numbers(cls, numbers: Vector) -> "Labels":
        values, codes = np.unique(numbers + 0.0, return_inverse=True)
        return cls([MISSING if value != value else repr(value).removesuffix(".0") for value in values.tolist()], codes)

    @classmethod
    def all_missing(cls, rows: int) -> "Labels":
        return cls((MISSING,), np.zeros(rows, np.int32))

    @classmethod
    def join(cls, parts: Sequence["Labels"]) -> "Labels":
        """The parts' rows in order, with sorted levels."""
        levels = sorted(set().union(*(part.levels for part in parts)))
        index = {level: code for code, level in enumerate(levels)}
        codes = [np.array([index[level] for level in part.levels], np.int32)[part.codes] for part in parts]
        return cls(tuple(levels), np.concatenate(codes), frozenset().union(*(part.spellings for part in parts)))

    def take(self, rows: Mask | Indices) -> "Labels":
        """Some of the rows, with only the levels that they hold."""
        codes = self.codes[rows]
        used = np.bincount(codes, minlength=len(self.levels)) > 0
        levels = self.levels if used.all() else tuple(self.levels[code] for code in np.flatnonzero(used).tolist())
        return Labels(levels, (np.cumsum(used, dtype=np.int32) - 1)[codes], self.spellings)

    def is_missing(self) -> Mask:
        return self.codes == self.levels.index(MISSING) if MISSING in self.levels else np.zeros(len(self.codes), bool)
