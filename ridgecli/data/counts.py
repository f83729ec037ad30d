"""What reading has shown so far: counts for the notes, and the levels that decide what a text column is."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from ridgecli.arrays import Indices
from ridgecli.data.totals import TotalsCheck
from ridgecli.errors import DataError
from ridgecli.phrases import argument, quoted
from ridgecli.tables.grid import Kind
from ridgecli.tables.values.decoder import Decoded, Finding, not_a_number
from ridgecli.tables.values.labels import MISSING, Labels

MOST_TERMS = 10_000
# A column past the limit is followed for this many cells, to tell names from too many levels.
CELLS_TO_JUDGE_NAMES = 50_000


@dataclass
class LevelCounts:
    levels: set[str]
    filled: int
    spellings: frozenset[str]

    @classmethod
    def of(cls, labels: Labels) -> Self:
        return cls(set(labels.levels), int(np.count_nonzero(~labels.is_missing())), labels.spellings)

    @property
    def names_rows(self) -> bool:
        count = len(self.levels) - (MISSING in self.levels)
        return count == self.filled or (count > 20 and 2 * count > self.filled)

    @property
    def shown_as(self) -> dict[str, str]:
        """Yes and no as the file wrote them, provided that it wrote each in one way."""
        shown = {spelling.lower(): spelling for spelling in self.spellings}
        return shown if len(shown) == len(self.spellings) else {}

    @property
    def overflowed(self) -> bool:
        return len(self.levels) > MOST_TERMS

    @property
    def is_settled(self) -> bool:
        return self.overflowed and self.names_rows and self.filled >= CELLS_TO_JUDGE_NAMES


@dataclass
class ReadCounts:
    rows: int = 0
    left_out: Counter[str] = field(default_factory=Counter)  # rows, by reason
    gaps: Indices = field(default_factory=lambda: np.zeros(1, int))  # per number column
    texts: dict[str, LevelCounts] = field(default_factory=dict)
    findings: dict[str, Finding] = field(default_factory=dict)
    marks: dict[tuple[int, str], Finding] = field(default_factory=dict)  # per file and column
    totals: dict[int, TotalsCheck] = field(default_factory=dict)  # per file
    faults: dict[str, DataError] = field(default_factory=dict)

    @classmethod
    def of(cls, decoded: Decoded, file: int) -> Self:
        marks = {(file, name): finding for name, finding in decoded.findings.items() if finding.column.mark}
        faults = {name: error for name, (_, error) in decoded.faults.items()}
        return cls(findings=dict(decoded.findings), marks=marks, faults=faults)

    def absorb(self, later: "ReadCounts") -> None:
        """Add the counts of the rows that follow."""
        self.rows += later.rows
        self.left_out.update(later.left_out)
        self.gaps = self.gaps + later.gaps
        self.faults = later.faults | self.faults
        for name, text in later.texts.items():
            own = self.texts.setdefault(name, LevelCounts(set(), 0, frozenset()))
            if not own.is_settled:
                own.levels |= text.levels
                own.filled += text.filled
                own.spellings |= text.spellings
        for file, totals in later.totals.items():
            self.totals[file] = self.totals[file].followed_by(totals) if file in self.totals else totals
        for name, finding in later.findings.items():
            _check_same_kind(name, self.findings.setdefault(name, finding), finding)
        for key, finding in later.marks.items():
            _check_same_mark(key[1], self.marks.setdefault(key, finding), finding)


def _check_same_kind(name: str, first: Finding, later: Finding) -> None:
    if (first.column.kind is Kind.NUMBER) == (later.column.kind is Kind.NUMBER):
        return
    if cell := first.column.first_text or later.column.first_text:
        raise not_a_number(name, cell, is_feature=True)
    raise DataError(f"{later.place}: {quoted(name)} mixes numbers and text", f"pass --categorical {argument(name)}")


def _check_same_mark(name: str, first: Finding, later: Finding) -> None:
    if first.column.mark != later.column.mark:
        message = f"{later.place}, column {quoted(name)}: the decimal mark is '{later.column.mark}' from about here"
        raise DataError(f"{message}, but '{first.column.mark}' before", "set it with --decimal")
