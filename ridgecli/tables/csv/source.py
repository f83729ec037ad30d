"""A delimited text file or pipe as a source of grids."""

import codecs
import io
import os
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain, pairwise
from typing import BinaryIO

import numpy as np

from ridgecli.arrays import Indices
from ridgecli.errors import DataError
from ridgecli.options import Options
from ridgecli.tables.csv.cells import ENCODING_HINT, Cells, check_utf8
from ridgecli.tables.csv.chunks import Chunk, next_read_size, read_chunks
from ridgecli.tables.csv.layout import Layout, find_layout
from ridgecli.tables.csv.quotes import row_ends
from ridgecli.tables.grid import Grid, Piece, Place, Span, count_lines
from ridgecli.tables.streams import Stream, read_errors

SAMPLE_BYTES, SAMPLE_LINES = 1 << 15, 6
# From here the kernel saves well over the time that it takes to load.
BYTES_FOR_THE_KERNEL = 100_000_000


@dataclass(frozen=True, eq=False)
class Expectation:
    """What a job knows about a table before reading it."""

    names: Collection[str] = ()
    keep_blank: bool = False  # a row of empty cells is a row
    separator: str | None = None
    decimal: str = "."  # the mark to assume with that separator


def usual_decimal_mark(separator: str, expect: Expectation) -> str:
    """The mark to assume where the cells leave it open."""
    if separator == expect.separator:
        return expect.decimal
    return "," if separator == ";" else "."


class TextSource:
    index: frozenset[str] = frozenset()

    def __init__(self, stream: Stream, options: Options, expect: Expectation, like: Layout | None = None) -> None:
        self.name, self.keep_blank = stream.name, expect.keep_blank
        self.path = stream.path if options.is_utf8 else None
        self.read = _utf8_reader(stream, options)
        start, sample_size = _read_start(self.read, Place(self.name), options.skip or 0)
        self.bom = len(codecs.BOM_UTF8) * start.startswith(codecs.BOM_UTF8)
        sample, start = start[self.bom : sample_size], start[self.bom :]
        if like and like.preamble and start.startswith(like.preamble):
            self.layout = like
        else:
            _check_text(sample, self.name)
            self.layout = find_layout(sample, self.name, options, expect.names, expect.separator)
        self.names, self.notes = self.layout.names, self.layout.notes
        self.usual_mark = usual_decimal_mark(self.layout.separator, expect)
        place = Place(self.name).ahead(count_lines(self.layout.preamble))
        self.chunks = read_chunks(
            self.read, start[len(self.layout.preamble) :], self.layout.separator, len(self.names), place
        )
        self.first = next(self.chunks, Chunk(b"", place, 0))
        self._head: Grid | None = None
        self._bytes_parsed = 0
        self.table_bytes = 0  # of all the table's files, where that is known

    @property
    def head(self) -> Grid:
        # Not a cached_property, whose lock would let only one thread at a time parse a small file.
        self._head = self._head or self._parse(self.first)
        return self._head

    def least_rows(self, enough: int) -> int:
        if self.path is None or not self.first.data:
            return 0
        if (estimate := self.head.rows * os.path.getsize(self.path) // len(self.first.data)) < enough // 2:
            return estimate // 2
        lines = 0
        with open(self.path, "rb") as file:
            while lines * self.head.rows <= 2 * enough * self.first.lines and (data := file.read(1 << 22)):
                lines += count_lines(data)
        return (lines - self.first.place.number) * self.head.rows // self.first.lines

    @cached_property
    def _suits_the_kernel(self) -> bool:
        """It gains on plain decimals and long text, and loses a little on short words and on exponents."""
        cells = re.split(b"[\r\n" + re.escape(self.layout.separator.encode()) + b"]", self.first.data[:2048])
        return 2 * sum(len(cell) > 32 or not cell.strip(b'"-.,0123456789') for cell in cells) >= len(cells)

    def _parse(self, chunk: Chunk) -> Grid:
        separator, width = self.layout.separator, len(self.names)
        # Threads may lose each other's counts, which only delays the kernel.
        self._bytes_parsed += len(chunk.data)
        if max(self._bytes_parsed, self.table_bytes) >= BYTES_FOR_THE_KERNEL and self._suits_the_kernel:
            from ridgecli.tables.csv.compiled import KERNEL
            from ridgecli.tables.csv.scanned import scan_chunk

            if (scan := KERNEL.if_ready()) and (cells := scan_chunk(scan, chunk, separator, width, self.usual_mark)):
                return cells
        return Cells.parse(chunk, separator, width, self.keep_blank)

    def pieces(self, columns: Indices, span: Span | None = None) -> Iterator[Piece]:
        pieces = (partial(self._parse, chunk) for chunk in (self.chunks if span is None else self._chunks_of(span)))
        return pieces if span else chain([lambda: self.head], pieces)

    def spans(self, size: int) -> list[Span]:
        if self.path is None:
            return []
        end = os.path.getsize(self.path)
        return [Span(*cuts) for cuts in pairwise([*range(self.bom + len(self.layout.preamble), end, size), end])]

    def count_lines(self, span: Span) -> int:
        return sum(chunk.lines for chunk in self._chunks_of(span))

    def _chunks_of(self, span: Span) -> Iterator[Chunk]:
        assert self.path is not None
        with read_errors(self.name), open(self.path, "rb") as file:
            stop, start = self._row_start(file, span.stop), self._row_start(file, span.start)
            file.seek(start)

            def read(size: int) -> bytes:
                return file.read(max(min(size, stop - file.tell()), 0))

            place = self.first.place.ahead(span.lines_before)
            yield from read_chunks(read, b"", self.layout.separator, len(self.names), place)

    def _row_start(self, file: BinaryIO, offset: int) -> int:
        """Where the span that nominally starts at `offset` does start.

        Where no quote nearby settles it, this is the next line. If that is inside quotes after all, the span before
        it reports a quote that is never closed.
        """
        if offset == self.bom + len(self.layout.preamble):
            return offset
        file.seek(offset)
        offset += len(file.readline())
        ends = row_ends(np.frombuffer(file.read(1 << 16), np.uint8), self.layout.separator, starts_a_row=False)
        return offset + (int(ends[0]) if len(ends) else 0)


def _utf8_reader(stream: Stream, options: Options) -> Callable[[int], bytes]:
    text = None if options.is_utf8 else io.TextIOWrapper(stream.file, options.encoding, newline="")

    def read(size: int) -> bytes:
        try:
            with read_errors(stream.name):
                return stream.file.read(size) if text is None else text.read(size).encode()
        except UnicodeError as error:
            raise DataError(f"{stream.name} is not {options.encoding} text: {error}", ENCODING_HINT) from None

    return read


def _read_start(read: Callable[[int], bytes], place: Place, skip: int) -> tuple[bytes, int]:
    """Enough of the stream to find its layout, and how much of that is whole lines."""
    start, size = b"", SAMPLE_BYTES
    while more := read(size):
        start += more
        whole = max(start.rfind(b"\n"), start.rfind(b"\r", 0, -1)) + 1
        lines = count_lines(start[:whole])
        if len(more) >= size and lines >= skip + SAMPLE_LINES and not start[:whole].isspace():
            return start, whole
        size = next_read_size(max(SAMPLE_BYTES, len(start) // 2), len(start) - whole, place.ahead(lines))
    return start, len(start)


def _check_text(sample: bytes, name: str) -> None:
    start = sample[:4096]
    # Fixed-width exports pad their cells with NULs, but they decode, and their header has none within it.
    if b"\0" in (
        start if "\ufffd" in start.decode(errors="replace")[:-1] else start.partition(b"\n")[0].rstrip(b"\0\r")
    ):
        raise DataError(f"{name} is a binary file, or text that is not UTF-8", f"if it is text, {ENCODING_HINT}")
    check_utf8(sample, Place(name))
