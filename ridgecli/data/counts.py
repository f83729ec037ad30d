"""What reading has shown so far: counts for the notes, and the levels that decide what a text column is."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from ridgecli.arrays import Indices
from ridgecli.data.gap_codes import Extremes
from ridgecli.data.ranges import NumberRange
from ridgecli.data.tallies import LevelCounts
from ridgecli.data.totals import TotalsCheck
from ridgecli.errors import DataError
from ridgecli.phrases import argument, quoted
from ridgecli.tables.grid import Kind
from ridgecli.tables.values.decoder import Decoded, Finding, not_a_number


@dataclass(eq=False)
class ReadCounts:
    rows: int = 0
    left_out: Counter[str] = field(default_factory=Counter)  # rows, by reason
    gaps: Indices = field(default_factory=lambda: np.zeros(1, int))  # per number column
    texts: dict[str, LevelCounts] = field(default_factory=dict)
    ranges: dict[tuple[int, str], NumberRange] = field(default_factory=dict)  # per file and doubtful column
    findings: dict[str, Finding] = field(default_factory=dict)
    marks: dict[tuple[int, str], Finding] = field(default_factory=dict)  # per file and column
    totals: dict[int, TotalsCheck] = field(default_factory=dict)  # per file
    extremes: Extremes | None = None
    groups: LevelCounts | None = None  # the values of --by
    faults: dict[str, DataError] = field(default_factory=dict)

    @classmethod
    def of(cls, decoded: Decoded, file: int) -> Self:
        marks = {(file, name): finding for name, finding in decoded.findings.items() if finding.column.mark}
        faults = {name: error for name, (_, error) in decoded.faults.items()}
        return cls(findings=dict(decoded.findings), marks=marks, faults=faults)

    @property
    def overflowed(self) -> list[str]:
        """The text columns with more levels than the limit, which must not reach the arithmetic."""
        return [name for name, text in self.texts.items() if text.overflowed]

    def absorb(self, later: "ReadCounts") -> None:
        """Add the counts of the rows that follow."""
        self.rows += later.rows
        self.left_out.update(later.left_out)
        self.gaps = self.gaps + later.gaps
        self.faults = later.faults | self.faults
        for name, text in later.texts.items():
            if self.texts.setdefault(name, text) is not text:
                self.texts[name].absorb(text)
        if later.extremes:
            self.extremes = self.extremes.joined(later.extremes) if self.extremes else later.extremes
        if self.groups is not None and later.groups is not None:
            self.groups.absorb(later.groups)
        elif self.groups is None:
            self.groups = later.groups
        for key, values in later.ranges.items():
            self.ranges[key] = self.ranges[key].joined(values) if key in self.ranges else values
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
