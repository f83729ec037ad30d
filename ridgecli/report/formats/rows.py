"""A result with a row per input row, written as it comes."""

import io
import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from ridgecli.documents import plain
from ridgecli.options import Format
from ridgecli.report.formats import csv, markdown
from ridgecli.tables import arrow

ROWS_PER_GROUP = 1 << 17


def render_rows(parts: Iterable[Mapping[str, Any]], form: Format, verbatim: bool) -> Iterator[bytes]:
    """A column is a numpy array or Arrow strings. The header waits for the first part, in case of a fault."""
    if form == "parquet":
        yield from _parquet(parts)
        return
    for number, part in enumerate(parts):
        if form == "csv":
            yield (b"" if number else csv.header(list(part), verbatim)) + csv.rows(list(part.values()), verbatim)
            continue
        columns = [plain(own) if isinstance(own, np.ndarray) else own.to_pylist() for own in part.values()]
        if form == "json":
            yield _json_lines(list(part), columns)
        else:
            header = [] if number else [markdown.row(part), "|" + " --- |" * len(part)]
            rows = zip(*columns, strict=True)
            lines = (markdown.row("" if cell is None else str(cell) for cell in row) for row in rows)
            yield "".join(line + "\n" for line in (*header, *lines)).encode()


def _json_lines(names: list[str], columns: list[list[Any]]) -> bytes:
    """A call of the encoder costs more than a cell, so it takes a column at once. It writes no line feed of its own."""
    cells = [json.dumps(column, separators=("\n", ":"))[1:-1].splitlines() for column in columns]
    line = "{" + ", ".join(json.dumps(name).replace("%", "%%") + ": %s" for name in names) + "}\n"
    return "".join(line % row for row in zip(*cells, strict=True)).encode()


class _Outbox(io.RawIOBase):
    def __init__(self) -> None:
        self.blocks: list[bytes] = []

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self.blocks.append(bytes(data))
        return len(self.blocks[-1])


def _parquet(parts: Iterable[Mapping[str, Any]]) -> Iterator[bytes]:
    import pyarrow as pa
    import pyarrow.parquet

    outbox, writer, waiting = _Outbox(), None, []
    for part in parts:
        arrays = [
            arrow.from_numpy(own, ~np.isnan(own)) if isinstance(own, np.ndarray) else arrow.as_large(own)
            for own in part.values()
        ]
        waiting.append(pa.RecordBatch.from_arrays(arrays, list(part)))
        writer = writer or pyarrow.parquet.ParquetWriter(outbox, waiting[0].schema)
        if sum(map(len, waiting)) >= ROWS_PER_GROUP:
            writer.write_table(pa.Table.from_batches(waiting))
            yield from outbox.blocks
            waiting, outbox.blocks = [], []
    if writer:
        if waiting:
            writer.write_table(pa.Table.from_batches(waiting))
        writer.close()
    yield from outbox.blocks
