"""A number column must mean the same in a further file, or in one to predict, as it did in the first."""

from typing import NamedTuple

import numpy as np

from ridgecli.arrays import Vector
from ridgecli.errors import DataError
from ridgecli.options import Options
from ridgecli.phrases import quoted
from ridgecli.tables.grid import Grid, Kind
from ridgecli.tables.values.kinds import Column, cell_at, cell_error
from ridgecli.tables.values.numbers import read_numbers


class Written(NamedTuple):
    """How the column was written before."""

    mark: str | None
    unit: str
    size: float  # of its largest value


def size_of(grid: Grid, position: int, mark: str | None, options: Options) -> float:
    return float(np.fmax.reduce(_sizes(grid, position, mark, options), initial=0))


def _sizes(grid: Grid, position: int, mark: str | None, options: Options) -> Vector:
    return np.abs(read_numbers(grid, np.array([position]), mark or ".", options.na).values[:, 0])


def as_before(grid: Grid, position: int, name: str, column: Column, before: Written, options: Options) -> Column:
    """The column with the decimal mark that it had before, where its own file leaves that open."""
    if column.kind is not Kind.NUMBER:
        return column
    if column.is_guessed and before.mark not in (None, column.mark):
        sizes = (size_of(grid, position, mark, options) for mark in (column.mark, before.mark))
        own_fits, other_fits = (before.size / 100 <= size <= 10 * before.size for size in sizes)
        if own_fits == other_fits:
            cell = f"{grid.place(0).source}, column {quoted(name)}: {quoted(column.ambiguous or '')}"
            message = f"{cell} could have either decimal mark, and the column had '{before.mark}' before"
            raise DataError(message, "set it with --decimal")
        column = column if own_fits else column._replace(mark=before.mark)
    if column.unit != before.unit:
        _check_unit(grid, position, name, column, before, options)
    return column


def _check_unit(grid: Grid, position: int, name: str, column: Column, before: Written, options: Options) -> None:
    """12% is read as 12, but a workbook holds it as 0.12."""
    sizes = _sizes(grid, position, column.mark, options)
    row = int(np.argmax(np.nan_to_num(sizes)))
    if column.unit and before.unit:
        complaint, hint = f"is in {column.unit}, but the column was in {before.unit}", "convert it"
    elif before.unit == "%" and 0 < sizes[row] <= 0.03 * before.size:
        complaint, hint = "looks like a fraction, but the column was in per cent", "write 0.12 as the text 12%"
    elif column.unit == "%" and sizes[row] > 5 * before.size:
        complaint, hint = "is in per cent, but the column held fractions", "write 12% as 0.12"
    else:
        return
    raise cell_error(name, cell_at(grid, row, position), complaint, hint)
