"""Catching a totals row, which reads like any other and would dominate the fit."""

import re
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from ridgecli.arrays import Matrix, Vector
from ridgecli.errors import DataError
from ridgecli.phrases import quoted
from ridgecli.tables.grid import Grid, Place

COLUMNS_CHECKED = 6
_LABEL = re.compile(
    r"\W*((grand|sub|overall)\W*)?(tota+l\w?|sum(me|a)?|somme|gesamt\w*|all|mean|average|avg|итого|合计|合計)\b"
)


class Row(NamedTuple):
    numbers: Vector
    label: str | None  # the cell that calls it a total
    place: Place


@dataclass(frozen=True)
class TotalsCheck:
    """A file's first and last row, and the sums of its last few number columns."""

    first: Row
    last: Row
    sums: Vector
    counts: Vector

    @classmethod
    def of(cls, numbers: Matrix, grid: Grid) -> Self:
        numbers = numbers[:, -COLUMNS_CHECKED:]
        with np.errstate(over="ignore", invalid="ignore"):
            sums, counts = numbers.sum(axis=0), np.full(numbers.shape[1], float(len(numbers)))
            if np.isnan(sums).any():
                sums, counts = np.nansum(numbers, axis=0), counts - np.isnan(numbers).sum(axis=0)
        first, last = (Row(numbers[row].copy(), _label(grid, row), grid.place(row)) for row in (0, len(numbers) - 1))
        return cls(first, last, sums, counts)

    def followed_by(self, later: "TotalsCheck") -> "TotalsCheck":
        return TotalsCheck(self.first, later.last, self.sums + later.sums, self.counts + later.counts)

    def check(self) -> None:
        for row in (self.last, self.first):
            filled = np.isfinite(self.sums) & np.isfinite(row.numbers) & (row.numbers != 0) & (self.counts > 2)
            values, others = row.numbers[filled], self.counts[filled] - 1
            rest = self.sums[filled] - values
            if row.label:
                matching = np.isclose(values, rest, rtol=5e-3, atol=0) | np.isclose(
                    values, rest / others, rtol=5e-4, atol=0
                )
                is_total = 2 * matching.sum() >= max(len(values), 1)
            else:
                is_total = len(values) > 1 and others.min() > 3 and np.allclose(values, rest, rtol=1e-7, atol=0)
            if is_total:
                which = f"the row {quoted(row.label)}" if row.label else "the row"
                raise DataError(f"{row.place}: {which} holds the totals or means of the others", "delete that line")


def _label(grid: Grid, row: int) -> str | None:
    return next((cell.strip() for cell in grid.leading_cells(row) if _LABEL.match(cell[:40].lower())), None)
