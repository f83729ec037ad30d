"""Tables whose columns already have types: Parquet and Arrow."""

import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, takewhile
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ridgecli.arrays import Indices, Mask, Matrix
from ridgecli.tables import arrow
from ridgecli.tables.grid import Grid, Kind, Piece, Place, Span
from ridgecli.tables.names import tidy
from ridgecli.tables.streams import read_errors

CELLS_PER_PIECE, LEAST_ROWS_PER_PIECE = 1 << 19, 512
CELLS_SAMPLED = 200
_PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}


def rows_per_piece(width: int) -> int:
    return max(CELLS_PER_PIECE // max(width, 1), LEAST_ROWS_PER_PIECE)


@dataclass(frozen=True, eq=False)
class Records:
    """A grid whose columns are Arrow arrays."""

    column: Callable[[int], Any]
    rows: int
    origin: Place

    def place(self, row: int) -> Place:
        return self.origin.ahead(row)

    def lines(self) -> Indices:
        return self.origin.number + np.arange(self.rows)

    def leading_cells(self, row: int) -> list[str]:
        return [self.column(0)[row].as_py() or ""] if self._is_text(0) else []

    def declared(self, column: int) -> Kind | None:
        kind = self.column(column).type
        if pa.types.is_temporal(kind) and not pa.types.is_duration(kind):
            return Kind.DATE
        if _is_nested(kind):
            return Kind.NESTED
        return Kind.TEXT if pa.types.is_dictionary(kind) or self._is_prose(column) else None

    def _is_prose(self, column: int) -> bool:
        """Whether cells from across very many rows are mostly sentences, which spares trying each row as a number."""
        if self.rows < 10 * CELLS_SAMPLED or "string" not in str(self.column(column).type):
            return False
        sample = arrow.take(self._strings(column), np.linspace(0, self.rows - 1, CELLS_SAMPLED).astype(int))
        return bool(arrow.matches(sample, r"(?s).*(?:[^\x00-@]{2,}[ ,.]+){8}.*").mean() > 0.5)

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
            elif pa.types.is_duration(array.type):
                values[:, at] = arrow.to_floats(array.view(pa.int64())) / _PER_SECOND[array.type.unit]
            elif pa.types.is_decimal(array.type):
                # Through text, since the direct cast is not correctly rounded.
                values[:, at] = arrow.to_floats(pc.cast(array, pa.string()))
            else:
                unsure = np.zeros(values.shape, bool) if unsure is None else unsure
                unsure[:, at] = True
        return values, unsure

    def have_leading_zeros(self, columns: Indices) -> Mask:
        return np.array(
            [self._is_text(at) and arrow.matches(self._strings(at), r"0\d+").any() for at in columns.tolist()], bool
        )

    def _is_text(self, column: int) -> bool:
        return "string" in str(kind := self.column(column).type) and not _is_nested(kind)

    def may_have_thousands(self, columns: Indices) -> Mask:
        return np.zeros(len(columns), bool)

    def _strings(self, column: int) -> arrow.Strings:
        """With 64-bit offsets, since a few rows of a frame can hold any amount of text."""
        array = self.column(column)
        if pa.types.is_dictionary(array.type):
            array = pc.take(arrow.as_large(array.dictionary), array.indices)
        elif _is_nested(array.type):
            array = arrow.from_texts(["" if value is None else str(value) for value in array.to_pylist()])
        strings = arrow.as_large(array)
        return pc.coalesce(strings, arrow.as_large(arrow.from_texts([""]))[0]) if strings.null_count else strings


def _is_nested(kind: Any) -> bool:
    return pa.types.is_nested(kind) or "binary" in str(kind) or isinstance(kind, pa.BaseExtensionType)


class ParquetSource:
    usual_mark = "."
    notes: tuple[str, ...] = ()

    def __init__(self, file: Any, name: str, is_path: bool) -> None:
        import pyarrow.parquet

        self.name, self.is_path = name, is_path
        self.file = pyarrow.parquet.ParquetFile(file, buffer_size=1 << 18, pre_buffer=False)
        schema = self.file.schema_arrow
        self.index, self.categories = _stored_by_pandas(schema)
        # They come first, so that the last column is still the file's own.
        self.folders = {key: value for key, value in folder_columns(name).items() if key not in schema.names}
        self.labels = [*self.folders, *schema.names]
        self.names = tuple(map(tidy, self.labels))
        self.groups = [self.file.metadata.row_group(group) for group in range(self.file.num_row_groups)]
        first = next(self.pieces(np.arange(len(self.names))), None)
        self.head = first() if first else _no_rows([*(pa.string() for _ in self.folders), *schema.types], name)

    def least_rows(self, enough: int) -> int:
        return int(self.file.metadata.num_rows)

    def pieces(self, columns: Indices, span: Span | None = None) -> Iterator[Piece]:
        groups = range(span.start, span.stop) if span else range(len(self.groups))
        wanted = {position: self.labels[position] for position in columns.tolist()}
        origin = Place(self.name, 1 + sum(group.num_rows for group in self.groups[: groups.start]), "row")
        stored = [label for label in dict.fromkeys(wanted.values()) if label not in self.folders]
        batches = self.file.iter_batches(rows_per_piece(len(wanted)), groups, stored)
        return _pieces(map(self._completed, batches) if groups else [], wanted, origin)

    def _completed(self, batch: Any) -> Any:
        for key, value in self.folders.items():
            batch = batch.append_column(key, arrow.take(arrow.from_texts([value]), np.zeros(len(batch), np.int32)))
        # Parquet keeps categories of text, but not of numbers.
        for at, label in enumerate(batch.schema.names):
            if label in self.categories:
                batch = batch.set_column(at, label, pc.dictionary_encode(batch.column(at)))
        return batch

    def spans(self, size: int) -> list[Span]:
        ends = np.cumsum([group.total_byte_size for group in self.groups]) // size
        starts = np.flatnonzero(np.diff(ends, prepend=-1)).tolist()
        return list(map(Span, starts, [*starts[1:], len(self.groups)])) if self.is_path else []


class ArrowSource:
    usual_mark = "."
    notes: tuple[str, ...] = ()

    def __init__(self, schema: Any, batches: Iterable[Any], name: str) -> None:
        self.name, self.names = name, tuple(map(tidy, schema.names))
        self.index = _stored_by_pandas(schema)[0]
        step = rows_per_piece(len(self.names))
        slices = (batch.slice(start, step) for batch in batches for start in range(0, len(batch), step))
        self.rest = _pieces(slices, dict(enumerate(schema.names)), Place(name, 1, "row"))
        first = next(self.rest, None)
        self.head = first() if first else _no_rows(schema.types, name)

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


def _no_rows(types: Sequence[Any], name: str) -> Grid:
    return Records(lambda column: pa.nulls(0, types[column]), 0, Place(name, 1, "row"))


def _stored_by_pandas(schema: Any) -> tuple[frozenset[str], frozenset[str]]:
    """The columns that were the index, and those that were categories."""
    stored = json.loads((schema.metadata or {}).get(b"pandas", b"{}"))
    index = frozenset(tidy(name) for name in stored.get("index_columns", ()) if isinstance(name, str))
    return index, frozenset(
        own["field_name"] for own in stored.get("columns", ()) if own["pandas_type"] == "categorical"
    )


def folder_columns(path: str) -> dict[str, str]:
    """From the key=value folders around a file of a partitioned table."""
    folders = takewhile(lambda folder: "=" in folder[1:], reversed(Path(os.path.abspath(path)).parent.parts))
    pairs = [map(unquote, folder.split("=", 1)) for folder in folders][::-1]
    return {key: "" if value == "__HIVE_DEFAULT_PARTITION__" else value for key, value in pairs}
