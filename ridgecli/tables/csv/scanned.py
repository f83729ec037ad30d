"""A chunk as the kernel reads it: the grid of `cells.py`, with its plain decimals already converted."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ridgecli.arrays import Indices, Mask, Matrix, best_order
from ridgecli.tables.csv.cells import Cells, check_utf8, columns_of, may_have_marks
from ridgecli.tables.csv.chunks import Chunk
from ridgecli.tables.csv.kernel import DOUBT, MOST_DECIMALS
from ridgecli.tables.csv.lines import Lines

# The others can be part of a number, of an escape, or of a run that counts as one.
SEPARATORS = ",;\t|"
NO_MARK = -1
# Past this share, converting the other cells one by one costs more than converting all of them again.
MOST_LEFT_OVER = 0.2
_POWERS_OF_TEN = np.array([float(10**power) for power in range(MOST_DECIMALS + 1)])


@dataclass(frozen=True, eq=False)
class ScannedCells(Cells):
    values: Matrix  # NaN where a cell is no plain decimal
    mark: str

    def plain_numbers(self, columns: Indices, mark: str) -> tuple[Matrix, Mask | None]:
        if mark != self.mark:
            return super().plain_numbers(columns, mark)
        values = columns_of(self.values, columns)
        # In the same order as there, or the sums that follow would round otherwise.
        order = best_order(*values.shape)
        if not (unsure := np.isnan(values)).any():
            return np.asarray(values, order=order), None
        starts, ends = self.bounds(columns)
        unsure &= ends > starts
        if np.count_nonzero(unsure) > MOST_LEFT_OVER * unsure.size:
            return super().plain_numbers(columns, mark)
        return values.copy(order=order), unsure


def scan_chunk(scan: Callable[..., int], chunk: Chunk, separator: str, width: int, mark: str) -> ScannedCells | None:
    """None for a chunk that is not ordinary: it has a fault, a blank row, a quote within a cell, or the like."""
    data, most_rows = np.frombuffer(chunk.data, np.uint8), chunk.lines
    if separator not in SEPARATORS or not chunk.data.endswith(b"\n") or most_rows * width > len(data):
        return None
    check_utf8(chunk.data, chunk.place)
    starts, ends = np.empty((2, most_rows, width), np.int32)
    values = np.empty((most_rows, width), order=best_order(most_rows, width))
    addresses = (array.ctypes.data for array in (data, _POWERS_OF_TEN, starts, ends, values))
    steps = (stride // values.itemsize for stride in values.strides)
    mark_code = NO_MARK if mark == separator else ord(mark)
    if (rows := scan(*addresses, len(data), most_rows, width, *steps, ord(separator), mark_code)) == DOUBT:
        return None
    starts, ends, values = starts[:rows], ends[:rows], values[:rows]
    values.flags.writeable = False
    lines = Lines(data, starts.ravel(), ends.ravel(), np.full(rows, width))
    has_marks = may_have_marks(chunk.data, separator)
    return ScannedCells(lines, starts, ends, chunk.place, rows == chunk.lines, has_marks, values, mark)
