"""Turns the wanted columns of each grid into numbers and labels."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from ridgecli.arrays import Indices, Mask, Matrix, Vector
from ridgecli.errors import DataError
from ridgecli.options import Options
from ridgecli.phrases import argument
from ridgecli.tables import arrow
from ridgecli.tables.arrow import Strings
from ridgecli.tables.grid import Grid, Kind, Place
from ridgecli.tables.values.dates import days
from ridgecli.tables.values.kinds import DATE_HINT, Cell, Column, cell_at, cell_error, has_fractions, judge
from ridgecli.tables.values.numbers import PER_CENT, PLAIN, UNITS, Numbers, are_gaps, looks_like_number, read_numbers
from ridgecli.tables.values.written import Written

# The square of this, summed over any number of rows, stays finite.
LARGEST_NUMBER = 1e145


@dataclass(frozen=True, eq=False)
class Selection:
    """The columns that a job reads. One that is empty so far may be in both lists, until its cells decide."""

    numbers: Sequence[str]
    labels: Sequence[str] = ()
    others: Sequence[str] = ()  # read by the job itself, from the grid
    booleans: Collection[str] = ()  # number columns in which true and yes are 1, false and no are 0
    features: Collection[str] = ()  # those that --categorical or --drop would be a remedy for
    dates: Mapping[str, str] = field(default_factory=dict)  # number columns that hold dates, with their formats
    written: Mapping[str, Written] = field(default_factory=dict)  # how number columns were written in training
    has_exact_levels: bool = False


class Finding(NamedTuple):
    """What one grid showed of a column that the head had left open."""

    column: Column
    place: Place


@dataclass(eq=False)
class Decoded:
    grid: Grid
    positions: Mapping[str, int]
    numbers: Matrix
    labels: dict[str, Strings] = field(default_factory=dict)  # the cells of the text columns
    findings: dict[str, Finding] = field(default_factory=dict)
    faults: dict[str, tuple[int, DataError]] = field(default_factory=dict)  # each column's first, with its row
    has_gaps: bool = False
    low: Vector = field(default_factory=lambda: np.empty(0))  # per number column
    high: Vector = field(default_factory=lambda: np.empty(0))

    def refuse(self, name: str, rows: Mask, complaint: str, hint: str) -> None:
        """Record a fault at the first of these rows, if there are any."""
        if rows.any():
            row, cell = self.first_cell(name, rows)
            self.faults.setdefault(name, (row, cell_error(name, cell, complaint, hint)))

    def first_cell(self, name: str, rows: Mask) -> tuple[int, Cell]:
        row = int(np.argmax(rows))
        return row, self.cell(name, row)

    def cell(self, name: str, row: int) -> Cell:
        return cell_at(self.grid, row, self.positions[name])

    def texts(self, name: str) -> Strings:
        return self.grid.texts(np.array([self.positions[name]]))

    def raise_first_fault(self) -> None:
        if self.faults:
            raise min(self.faults.values(), key=lambda fault: fault[0])[1]


class Decoder:
    """For one file: `positions` says where it has each column, and `columns` what its head showed."""

    def __init__(
        self,
        selection: Selection,
        positions: Mapping[str, int],
        columns: Mapping[str, Column],
        options: Options,
        usual_mark: str,
    ) -> None:
        self.selection, self.positions = selection, positions
        self.options, self.usual_mark = options, usual_mark
        self.places = np.array([positions[name] for name in selection.numbers], np.intp)
        self.either = set(selection.labels).intersection(selection.numbers, selection.features)
        # Text where the job reads numbers is left open, for each grid to show what it is.
        unsure = self.either.union(name for name in selection.numbers if columns[name].kind is not Kind.NUMBER)
        judged = [Column(Kind.EMPTY) if name in unsure else columns[name] for name in selection.numbers]
        is_boolean = [name in selection.booleans for name in selection.numbers]
        # Columns that are read alike are read in one call.
        groups: dict[tuple[str, bool, bool], list[int]] = defaultdict(list)
        for slot in np.argsort(self.places).tolist():
            if selection.numbers[slot] not in selection.dates:
                groups[judged[slot].mark or usual_mark, judged[slot].spelled, is_boolean[slot]].append(slot)
        self.groups = {style: np.array(slots) for style, slots in groups.items()}
        self.is_open = np.array([column.mark is None for column in judged], bool) & ~np.array(is_boolean, bool)
        self.units = np.array([UNITS.index(column.unit) for column in judged], int)
        self.is_empty = np.array([name in unsure for name in selection.numbers], bool)

    def decode(self, grid: Grid) -> Decoded:
        decoded = Decoded(grid, self.positions, np.empty((grid.rows, len(self.places)), order="F"))
        for (mark, _, booleans), slots in self.groups.items() if grid.rows else ():
            numbers = read_numbers(grid, self.places[slots], mark, self.options.na, booleans)
            if len(slots) == len(self.places) and not self.is_open.any() and (np.diff(slots) == 1).all():
                decoded.numbers = numbers.values
            else:
                decoded.numbers.T[slots] = numbers.values.T
            self._note_odd_cells(decoded, slots, numbers, self._settle_open(decoded, slots, numbers))
            self._check_units(decoded, slots, numbers)
        for name, layout in self.selection.dates.items():
            decoded.numbers[:, self.selection.numbers.index(name)] = self._read_dates(decoded, name, layout)
        self._check_sizes(decoded)
        for name in self.selection.labels:
            if name in self.either and name in decoded.findings and decoded.findings[name].column.kind is Kind.NUMBER:
                decoded.labels[name] = arrow.from_offsets(b"", np.zeros(grid.rows + 1, np.int32))
            else:
                decoded.labels[name] = self._with_points(decoded.texts(name))
        return decoded

    def _with_points(self, cells: Strings) -> Strings:
        """In a file with decimal commas, the level 2,5 is the number 2.5."""
        if (
            self.usual_mark == "."
            or self.selection.has_exact_levels
            or ord(",") not in arrow.bounds_and_bytes(cells)[1]
        ):
            return cells
        return pc.replace_substring_regex(cells, r"^(-?\d+),(\d+)$", r"\1.\2")

    def _check_units(self, decoded: Decoded, slots: Indices, numbers: Numbers) -> None:
        if numbers.spelled is None and PER_CENT not in self.units:
            return
        spelled = np.zeros(numbers.values.shape, np.uint8) if numbers.spelled is None else numbers.spelled
        for at in np.flatnonzero((spelled.max(axis=0) >= PER_CENT) | (self.units[slots] == PER_CENT)).tolist():
            slot, cells, sizes = slots[at], spelled[:, at], np.abs(numbers.values[:, at])
            name, unit, first = self.selection.numbers[slot], self.units[slot], cells[np.argmax(cells >= PER_CENT)]
            # Bare amounts may be followed by a currency, but bare numbers and per cent may not be on one scale.
            unit = unit or (first if first != PER_CENT or self.is_empty[slot] else PLAIN)
            complaint = f"is not in {UNITS[unit]} like" if unit else "is in per cent, unlike"
            complaint += " the cells before it"
            hint = "write the whole column in one unit"
            decoded.refuse(name, (cells >= PER_CENT) & (cells != unit) & (sizes > 0), complaint, hint)
            if unit == PER_CENT:
                decoded.refuse(
                    name, (cells < PER_CENT) & (sizes > 0) & (sizes <= 1), "may be a fraction, in a column of %", hint
                )

    def _read_dates(self, decoded: Decoded, name: str, layout: str) -> Vector:
        strings, codes = arrow.distinct(pc.utf8_trim_whitespace(decoded.texts(name)))
        values, filled = np.full(len(strings), np.nan), ~are_gaps(strings, self.options.na)
        values[filled] = days(arrow.take(strings, np.flatnonzero(filled)), layout)
        decoded.refuse(name, (filled & np.isnan(values))[codes], "cannot be read as a date", DATE_HINT)
        return values[codes]

    def _settle_open(self, decoded: Decoded, slots: Indices, numbers: Numbers) -> Indices:
        """Judge afresh the open columns that show something new here: a first value, or a first decimal mark."""
        at = np.flatnonzero(self.is_open[slots])
        if not len(at):
            return at
        values = numbers.values if len(at) == len(slots) else numbers.values[:, at]
        news = has_fractions(values)
        news |= decoded.grid.may_have_thousands(self.places[slots[at]])
        if (empty := self.is_empty[slots[at]]).any():
            news |= empty & ~np.isnan(values).all(axis=0)
        for mask in (numbers.odd, numbers.spelled):
            news |= False if mask is None else mask[:, at].any(axis=0)
        grid, slots = decoded.grid, slots[at[news]]
        judged = judge(grid, self.places[slots], self.options, self.usual_mark).columns
        for slot, column in zip(slots.tolist(), judged, strict=True):
            name = self.selection.numbers[slot]
            if column.kind is Kind.NUMBER or name not in self.either:
                again = read_numbers(grid, self.places[[slot]], column.mark or self.usual_mark, self.options.na)
                decoded.numbers[:, slot] = again.values[:, 0]
                self._note_odd_cells(decoded, np.array([slot]), again, np.empty(0, np.intp))
            if column.kind is Kind.NUMBER or name in self.either:
                row = int(np.argmax(~np.isnan(decoded.numbers[:, slot])))
                decoded.findings[name] = Finding(
                    column, column.first_text.place if column.first_text else grid.place(row)
                )
        return at[news]

    def _note_odd_cells(self, decoded: Decoded, slots: Indices, numbers: Numbers, handled: Indices) -> None:
        if numbers.odd is None:
            return
        for at in np.setdiff1d(np.flatnonzero(numbers.odd.any(axis=0)), handled).tolist():
            name = self.selection.numbers[slots[at]]
            row, cell = decoded.first_cell(name, numbers.odd[:, at])
            decoded.faults[name] = row, not_a_number(name, cell, name in self.selection.features)

    def _check_sizes(self, decoded: Decoded) -> None:
        numbers = decoded.numbers
        decoded.low, decoded.high = numbers.min(axis=0, initial=np.inf), numbers.max(axis=0, initial=-np.inf)
        decoded.has_gaps = bool(np.isnan(decoded.low).any())
        if decoded.has_gaps:
            decoded.low = np.fmin.reduce(numbers, initial=np.inf)
            decoded.high = np.fmax.reduce(numbers, initial=-np.inf)
        if max(decoded.high.max(initial=0), -decoded.low.min(initial=0)) <= LARGEST_NUMBER:
            return
        huge = np.abs(numbers) > LARGEST_NUMBER
        for slot in np.flatnonzero(huge.any(axis=0)).tolist():
            name = self.selection.numbers[slot]
            row, cell = decoded.first_cell(name, huge[:, slot])
            complaint = f"is too large to square (the limit is {LARGEST_NUMBER:g})"
            hint = f"correct or rescale it, or read it as a gap with --na={argument(cell.text)}"
            decoded.refuse(name, huge[:, slot], "is infinite" if np.isinf(numbers[row, slot]) else complaint, hint)


def not_a_number(name: str, cell: Cell, is_feature: bool) -> DataError:
    if looks_like_number(cell.text) and not cell.text.rstrip("-").isdecimal():
        hint = "write the column's numbers one way, or set the mark with --decimal"
        hint += f"; if they are lists or codes, pass --categorical {argument(name)}" if is_feature else ""
        return cell_error(name, cell, "has another decimal mark than the rest of the column", hint)
    ways = ["correct the cell", f"read it as a gap with --na {argument(cell.text)}"]
    if is_feature:
        ways += [
            f"make levels with --categorical {argument(name)}",
            f"leave the column out with --drop {argument(name)}",
        ]
    return cell_error(
        name, cell, "is not a number", f"{', '.join(ways)}, or delete the line if it is units, totals or a header"
    )
