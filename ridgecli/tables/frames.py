"""pandas DataFrames, and the workbooks and Stata files that are read into them."""

import csv
import io
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from ridgecli.arrays import Indices, Mask, Matrix
from ridgecli.errors import DataError
from ridgecli.options import Options
from ridgecli.phrases import listed, quoted
from ridgecli.tables import arrow
from ridgecli.tables.csv.layout import ROWS_SAMPLED, find_layout
from ridgecli.tables.csv.source import Expectation
from ridgecli.tables.grid import Grid, Kind, Piece, Place, Span
from ridgecli.tables.names import tidy
from ridgecli.tables.typed import Records, rows_per_piece

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False)
class FrameRecords(Records):
    frame: "pd.DataFrame"
    native: Mask  # the columns that are numpy numbers
    row_numbers: Indices | None  # in the sheet

    def place(self, row: int) -> Place:
        return super().place(row) if self.row_numbers is None else replace(self.origin, number=self.row_numbers[row])

    def lines(self) -> Indices:
        return super().lines() if self.row_numbers is None else self.row_numbers

    def declared(self, column: int) -> Kind | None:
        return None if self.native[column] else super().declared(column)

    def _is_text(self, column: int) -> bool:
        return not self.native[column] and super()._is_text(column)

    def plain_numbers(self, columns: Indices, mark: str) -> tuple[Matrix, Mask | None]:
        if self.native[columns].all():
            chosen = self.frame if len(columns) == len(self.native) else self.frame.iloc[:, columns]
            return chosen.to_numpy(float), None
        values, unsure = super().plain_numbers(columns, mark)
        for at in np.flatnonzero(unsure[0]).tolist() if unsure is not None else ():
            if unsure is not None and _is_mixed(cells := self.frame.iloc[:, columns[at]]):
                # Among cells of text, a number is still a number, and has no decimal mark to guess.
                is_number = np.array([isinstance(cell, Real) and not isinstance(cell, bool) for cell in cells])
                values[is_number, at], unsure[is_number, at] = cells[is_number].to_numpy(float), False
        return values, unsure


def _is_mixed(cells: "pd.Series[Any]") -> bool:
    from pandas.api.types import infer_dtype

    return infer_dtype(cells).startswith("mixed")


class FrameSource:
    usual_mark = "."
    notes: tuple[str, ...] = ()
    index: frozenset[str] = frozenset()

    def __init__(self, frame: "pd.DataFrame", name: str, row_numbers: Indices | None = None) -> None:
        self.frame, self.name, self.row_numbers = frame, name, row_numbers
        self.names = tuple(tidy(str(label)) for label in frame.columns.tolist())
        self.native = np.array(
            [isinstance(own, np.dtype) and own.kind in "iuf" for own in frame.dtypes.to_numpy()], bool
        )
        self.step = rows_per_piece(len(self.names))
        self.head = self._grid(0)

    def least_rows(self, enough: int) -> int:
        return len(self.frame)

    def _grid(self, start: int) -> Grid:
        rows = slice(start, start + self.step)
        part = self.frame if len(self.frame) <= self.step else self.frame.iloc[rows]
        numbers = None if self.row_numbers is None else self.row_numbers[rows]
        origin = Place(self.name, start + 1, "row")
        return FrameRecords(partial(_frame_column, part, {}), len(part), origin, part, self.native, numbers)

    def pieces(self, columns: Indices, span: Span | None = None) -> Iterator[Piece]:
        return (
            partial(self._grid, start) if start else lambda: self.head for start in range(0, len(self.frame), self.step)
        )

    def spans(self, size: int) -> list[Span]:
        return []


def _frame_column(frame: "pd.DataFrame", converted: dict[int, Any], column: int) -> Any:
    if column not in converted:
        converted[column] = _as_arrow(frame.iloc[:, column])
    return converted[column]


def _as_arrow(series: "pd.Series[Any]") -> Any:
    if series.dtype == "category" and series.cat.categories.dtype.kind == "O":
        # Categories may be intervals, periods or any other objects, which are known by their text.
        codes = series.cat.codes.to_numpy()
        names = arrow.from_texts(list(map(str, series.cat.categories.tolist())))
        return pa.DictionaryArray.from_arrays(arrow.from_numpy(codes, valid=codes >= 0), names)
    if str(series.dtype).startswith(("interval", "period")):
        series = series.astype("string")
    try:
        array = pa.array(series, from_pandas=True)
    except (pa.ArrowException, OverflowError):
        # Objects of several types: read them as their text would be read.
        array = pa.array(series.astype("string"), from_pandas=True)
    if not isinstance(array, pa.ChunkedArray):
        return array
    if array.num_chunks == 1:
        return array.chunk(0)
    return (arrow.as_large(array) if pa.types.is_string(array.type) else array).combine_chunks()


def read_stata(data: bytes, name: str) -> FrameSource:
    """A column is levels if all of its values have labels. Labels on only some, such as a scale's ends, are ignored."""
    import pandas as pd

    numbers = pd.read_stata(io.BytesIO(data), convert_categoricals=False)
    labelled = pd.read_stata(io.BytesIO(data), order_categoricals=False)
    for column, cells in labelled.select_dtypes("category").items():
        if all(isinstance(level, str) for level in cells.cat.categories):
            numbers[column] = cells
    return FrameSource(numbers, name)


def read_workbook(data: bytes, name: str, options: Options, expect: Expectation) -> FrameSource:
    """The header is found as it would be in the sheet's text. The cells below it keep their types."""
    import pandas as pd
    from python_calamine import CalamineWorkbook, SheetTypeEnum

    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    sheets = [sheet.name for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    rows = book.get_sheet_by_name(_sheet_name(sheets, options.sheet, name)).to_python(skip_empty_area=False)
    csv.writer(text := io.StringIO()).writerows(
        [repr(cell).removesuffix(".0") if isinstance(cell, float) else cell for cell in row]
        for row in rows[: (options.skip or 0) + ROWS_SAMPLED]
    )
    layout = find_layout(text.getvalue().encode(), name, replace(options, sep=","), expect.names)
    first = len(list(csv.reader(io.StringIO(layout.preamble.decode(), newline=""))))
    cells = np.array(rows[first:], object).reshape(-1, len(rows[0]))[:, : len(layout.names)]
    cells[is_empty := cells == ""] = None
    kept = np.flatnonzero(~is_empty.all(axis=1) | expect.keep_blank)
    frame = pd.DataFrame(cells[kept], columns=list(layout.names), dtype=object).infer_objects()
    source = FrameSource(frame, name, first + 1 + kept)
    source.notes = layout.notes
    if len(sheets) > 1 and options.sheet is None:
        source.notes += (f"read the first of {len(sheets)} sheets, {quoted(sheets[0])} (--sheet picks another)",)
    return source


def _sheet_name(sheets: list[str], wanted: str | None, name: str) -> str:
    if wanted is not None and wanted in sheets:
        return wanted
    if sheets and (wanted is None or (wanted.isdecimal() and 1 <= int(wanted) <= len(sheets))):
        return sheets[int(wanted or 1) - 1]
    raise DataError(f"{name} has no sheet {quoted(wanted or '1')}", f"give --sheet one of {listed(sheets, 8)}")
