"""Catching a row of totals or subtotals, which reads like any other and would dominate the fit."""

import re
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from ridgecli.arrays import Mask, Matrix, Vector
from ridgecli.errors import DataError
from ridgecli.phrases import quoted
from ridgecli.tables.grid import Grid, Place

COLUMNS_CHECKED, ROWS_TRIED, LEADING_ROWS = 6, 20, 5000
_TOTAL = re.compile(
    r"(?<![^\W_])((grand|sub|overall)\W*)?(tota+l\w?|(zwischen)?sum(me|a)?|somme|gesamt\w*|итого)\b|合计|合計|小计|小計"
)
_ALL_OR_MEAN = re.compile(r"\W*(overall\W*)?(all|mean|average|avg)\b")


class Row(NamedTuple):
    numbers: Vector
    label: str | None  # the cell that calls it a total
    place: Place


class Sums(NamedTuple):
    """Of some rows, per column."""

    sums: Vector
    squares: Vector
    counts: Vector

    @classmethod
    def of(cls, numbers: Matrix) -> "Sums":
        counts = np.full(numbers.shape[1], float(len(numbers)))
        with np.errstate(over="ignore", invalid="ignore"):
            if np.isnan(sums := numbers.sum(axis=0)).any():
                counts, numbers = counts - np.isnan(numbers).sum(axis=0), np.nan_to_num(numbers)
                sums = numbers.sum(axis=0)
            return cls(sums, np.einsum("ij,ij->j", numbers, numbers), counts)

    def plus(self, other: "Sums", sign: int = 1) -> "Sums":
        with np.errstate(over="ignore", invalid="ignore"):
            return Sums(*(own + sign * theirs for own, theirs in zip(self, other, strict=True)))

    def are_held_by(self, row: Row) -> bool:
        with np.errstate(all="ignore"):
            is_sum = _are_near(row.numbers, self.sums, 5e-3 if row.label else 1e-7)
            if row.label is None and not is_sum.any():
                return False
            means = self.sums / self.counts
            is_mean = _are_near(row.numbers, means, 5e-4)
            # Every row holds the mean of a constant.
            telling = np.isfinite(self.sums + row.numbers) & (row.numbers != 0) & (self.counts > 1)
            telling &= ~(is_mean & _are_near(self.squares, self.sums * means, 1e-6))
            is_sum = is_sum[telling]
        if row.label is None:
            return len(is_sum) > 1 and self.counts[telling].min() > 3 and bool(is_sum.all())
        matching = is_sum | is_mean[telling]
        return bool(2 * matching.sum() >= len(matching) > 0 if is_sum.any() else matching.all() and len(matching) > 0)


def _are_near(values: Vector, expected: Vector, tolerance: float) -> Mask:
    return np.abs(values - expected) <= tolerance * np.abs(expected)


@dataclass(frozen=True, eq=False)
class TotalsCheck:
    """Over a file's last few number columns. A first subtotal, of all the rows above, is enough to refuse it."""

    first: Row
    last: Row
    sums: Sums
    subtotals: tuple[tuple[Row, Sums], ...]  # rows that are called totals, with the rows that they may be those of

    @classmethod
    def of(cls, numbers: Matrix, grid: Grid, has_text: bool) -> Self:
        """Without text in some column, no row can be called a total."""
        numbers = numbers[:, -COLUMNS_CHECKED:]
        first, last = (_row(numbers, grid, row) for row in (0, len(numbers) - 1))
        sums, subtotals = Sums.of(numbers), []
        if numbers.shape[1] and has_text:
            filled = numbers if sums.counts.min() == len(numbers) else np.nan_to_num(numbers)
            for at in _likely_subtotals(filled):
                if (row := _row(numbers, grid, at)).label and _TOTAL.search(row.label.lower()):
                    subtotals.append((row, Sums.of(numbers[:at])))
        return cls(first, last, sums, tuple(subtotals))

    def followed_by(self, later: "TotalsCheck") -> "TotalsCheck":
        subtotals = (*self.subtotals, *((row, self.sums.plus(above)) for row, above in later.subtotals))
        return replace(self, last=later.last, sums=self.sums.plus(later.sums), subtotals=subtotals[:ROWS_TRIED])

    def check(self) -> None:
        ends = [(row, self.sums.plus(Sums.of(row.numbers[None]), -1)) for row in (self.last, self.first)]
        for row, others in (*self.subtotals, *ends):
            if others.are_held_by(row):
                which = f"the row {quoted(row.label)}" if row.label else "the row"
                hint = "delete that line, and any like it"
                raise DataError(f"{row.place}: {which} holds the totals or means of other rows", hint)


def _likely_subtotals(numbers: Matrix) -> list[int]:
    """Rows that are near the sum of those above them, and the largest, which the total of a long run would be."""
    leading = numbers[:LEADING_ROWS].T
    with np.errstate(over="ignore", invalid="ignore"):
        is_near = np.abs(np.cumsum(leading, axis=1) - 2 * leading) < 5e-3 * np.abs(leading)
    rows = np.flatnonzero(is_near.any(axis=0))
    rows = rows[2 * is_near[:, rows].sum(axis=0) >= np.count_nonzero(leading[:, rows], axis=0)]
    return sorted({*rows[:ROWS_TRIED].tolist(), int(np.argmax(np.abs(numbers[:, -1])))})


def _row(numbers: Matrix, grid: Grid, row: int) -> Row:
    cells = (cell.strip() for cell in grid.leading_cells(row))
    label = next(
        (cell for cell in cells if _TOTAL.search(cell[:60].lower()) or _ALL_OR_MEAN.match(cell[:60].lower())), None
    )
    return Row(numbers[row].copy(), label, grid.place(row))
