"""Tables whose columns already have types: Parquet, Arrow and pandas."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ridgecli.arrays import Indices, Mask, Matrix
from ridgecli.tables import arrow
from ridgecli.tables.grid import Grid, Kind, Piece, Place, Span
from ridgecli.tables.names import tidy
from ridgecli.tables.streams import read_errors

if TYPE_CHECKING:
    import pandas as pd

CELLS_PER_PIECE, LEAST_ROWS_PER_PIECE = 1 << 19, 512


def rows_per_piece(width: int) -> int:
    return max(CELLS_PER_PIECE // max(width, 1), LEAST_ROWS_PER_PIECE)


@dataclass(frozen=True)
class Records:
    """A grid whose columns are Arrow arrays."""

    column: Callable[[int], Any]
    rows: int
    origin: Place

    def place(self, row: int) -> Place:
        return self.origin.ahead(row)

    def leading_cells(self, row: int) -> list[str]:
        first = self.column(0)
        return [first[row].as_py() or ""] if "string" in str(first.type) and self.declared(0) is not Kind.NESTED else []

    def declared(self, column: int) -> Kind | None:
        kind = self.column(column).type
        if pa.types.is_temporal(kind):
            return Kind.DATE
        if pa.types.is_nested(kind) or "binary" in str(kind) or isinstance(kind, pa.BaseExtensionType):
            return Kind.NESTED
        return Kind.TEXT if pa.types.is_dictionary(kind) else None

    def texts(self, columns: Indices, cells: Indices | None = None) -> arrow.Strings:
        if len(columns) == 1:
            strings = self._strings(int(columns[0]))
            return strings if cells is None else arrow.take(strings, cells)
        rows, across = np.divmod(np.arange(self.rows * len(columns)) if cells is None else cells, len(columns))
        needed, across = np.unique(across, return_inverse=True)
        strings = pa.concat_arrays(
            [pa.nulls(0, pa.large_string()), *(self._strings(int(at)) for at in columns[needed])]
        )
        return arrow.take(strings, across * self.rows + rows)

    def plain_numbers(self, columns: Indices, mark: str) -> tuple[Matrix, Mask | None]:
        values, unsure = np.empty((self.rows, len(columns)), order="F"), None
        for at, array in enumerate(map(self.column, columns.tolist())):
            if pa.types.is_integer(array.type) or pa.types.is_floating(array.type):
                values[:, at] = arrow.to_floats(array)
            elif pa.types.is_decimal(array.type):
                # Through text, since the direct cast is not correctly rounded.
                values[:, at] = arrow.to_floats(pc.cast(array, pa.string()))
            else:
                unsure = np.zeros(values.shape, bool) if unsure is None else unsure
                unsure[:, at] = True
        return values, unsure

    def _strings(self, column: int) -> arrow.Strings:
        """With 64-bit offsets, since a few rows of a frame can hold any amount of text."""
        array = self.column(column)
        if self.declared(column) is Kind.NESTED:
            array = arrow.from_texts(["" if value is None else str(value) for value in array.to_pylist()])
        return pc.coalesce(arrow.as_large(array), arrow.as_large(arrow.from_texts([""]))[0])


@dataclass(frozen=True)
class FrameRecords(Records):
    frame: "pd.DataFrame"
    native: Mask  # the columns that are numpy numbers

    def declared(self, column: int) -> Kind | None:
        return None if self.native[column] else super().declared(column)

    def plain_numbers(self, columns: Indices, mark: str) -> tuple[Matrix, Mask | None]:
        if not self.native[columns].all():
            return super().plain_numbers(columns, mark)
        return self.frame.iloc[:, columns].to_numpy(float), None


class FrameSource:
    usual_mark = "."
    notes: tuple[str, ...] = ()

    def __init__(self, frame: "pd.DataFrame", name: str) -> None:
        self.frame, self.name = frame, name
        self.names = tuple(tidy(str(label)) for label in frame.columns)
        self.native = np.array([isinstance(kind, np.dtype) and kind.kind in "iuf" for kind in frame.dtypes], bool)
        self.step = rows_per_piece(len(self.names))
        self.head = self._grid(0)

    def least_rows(self, enough: int) -> int:
        return len(self.frame)

    def _grid(self, start: int) -> Grid:
        part = self.frame.iloc[start : start + self.step]
        return FrameRecords(
            partial(_frame_column, part), len(part), Place(self.name, start + 1, "row"), part, self.native
        )

    def pieces(self, columns: Indices, span: Span | None = None) -> Iterator[Piece]:
        return (partial(self._grid, start) for start in range(0, len(self.frame), self.step))

    def spans(self, size: int) -> list[Span]:
        return []


def _frame_column(frame: "pd.DataFrame", column: int) -> Any:
    series = frame.iloc[:, column]
    try:
        array = pa.array(series, from_pandas=True)
    except (pa.ArrowException, OverflowError):
        # Objects of several types: read them as their text would be read.
        array = pa.array(series.astype("string"), from_pandas=True)
    if not isinstance(array, pa.ChunkedArray):
        return array
    return (arrow.as_large(array) if pa.types.is_string(array.type) else array).combine_chunks()


class ParquetSource:
    usual_mark = "."
    notes: tuple[str, ...] = ()

    def __init__(self, file: Any, name: str, is_path: bool) -> None:
        import pyarrow.parquet

        self.name, self.is_path = name, is_path
        self.file = pyarrow.parquet.ParquetFile(file, buffer_size=1 << 18, pre_buffer=False)
        self.labels = self.file.schema_arrow.names
        self.names = tuple(map(tidy, self.labels))
        self.groups = [self.file.metadata.row_group(group) for group in range(self.file.num_row_groups)]
        first = next(self.pieces(np.arange(len(self.names))), None)
        self.head = first() if first else _no_rows(self.file.schema_arrow, name)

    def least_rows(self, enough: int) -> int:
        return int(self.file.metadata.num_rows)

    def pieces(self, columns: Indices, span: Span | None = None) -> Iterator[Piece]:
        groups = range(span.start, span.stop) if span else range(len(self.groups))
        wanted = {position: self.labels[position] for position in columns.tolist()}
        origin = Place(self.name, 1 + sum(group.num_rows for group in self.groups[: groups.start]), "row")
        batches = self.file.iter_batches(rows_per_piece(len(wanted)), groups, list(dict.fromkeys(wanted.values())))
        return _pieces(batches if groups else [], wanted, origin)

    def spans(self, size: int) -> list[Span]:
        ends = np.cumsum([group.total_byte_size for group in self.groups]) // size
        starts = np.flatnonzero(np.diff(ends, prepend=-1)).tolist()
        return list(map(Span, starts, [*starts[1:], len(self.groups)])) if self.is_path else []


class ArrowSource:
    usual_mark = "."
    notes: tuple[str, ...] = ()

    def __init__(self, schema: Any, batches: Iterable[Any], name: str) -> None:
        self.name, self.names = name, tuple(map(tidy, schema.names))
        step = rows_per_piece(len(self.names))
        slices = (batch.slice(start, step) for batch in batches for start in range(0, len(batch), step))
        self.rest = _pieces(slices, dict(enumerate(schema.names)), Place(name, 1, "row"))
        first = next(self.rest, None)
        self.head = first() if first else _no_rows(schema, name)

    def least_rows(self, enough: int) -> int:
        return 0

    def pieces(self, columns: Indices, span: Span | None = None) -> Iterator[Piece]:
        return chain([lambda: self.head], self.rest)

    def spans(self, size: int) -> list[Span]:
        return []


def _pieces(batches: Iterable[Any], labels: Mapping[int, str], origin: Place) -> Iterator[Piece]:
    with read_errors(origin.source):
        for batch in batches:
            arrays = dict(zip(batch.schema.names, batch.columns, strict=True))
            columns = {position: arrays[label] for position, label in labels.items()}
            yield partial(Records, columns.__getitem__, len(batch), origin)
            origin = origin.ahead(len(batch))


def _no_rows(schema: Any, name: str) -> Grid:
    return Records(lambda column: pa.nulls(0, schema.types[column]), 0, Place(name, 1, "row"))
