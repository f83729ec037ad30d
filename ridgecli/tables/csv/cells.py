"""A chunk of text as a grid. numpy finds the cells, and pyarrow converts them where they lie, in one call."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ridgecli.arrays import Bytes, Indices, Mask, Matrix, best_order
from ridgecli.errors import DataError
from ridgecli.phrases import counted, quoted
from ridgecli.tables import arrow
from ridgecli.tables.csv.chunks import Chunk
from ridgecli.tables.csv.lines import Lines, split_lines, unescaped
from ridgecli.tables.csv.quotes import CR, LF
from ridgecli.tables.grid import Kind, Place, count_lines
from ridgecli.tables.values.numbers import cast_plain

LEADING_CELLS = 4
ENCODING_HINT = "name its encoding with --encoding; cp1252 and utf-16 are the usual ones"


class UnclosedQuote(DataError):
    pass


@dataclass(frozen=True, eq=False)
class Cells:
    text: Lines
    starts: Indices  # rows × columns
    ends: Indices
    origin: Place
    line_per_row: bool
    has_marks: bool  # a point or a comma may stand in some cell

    @classmethod
    def parse(cls, chunk: Chunk, separator: str, width: int, keep_blank: bool = False) -> Self:
        """With `keep_blank`, a row of the right number of empty cells is a row."""
        check_utf8(chunk.data, chunk.place)
        try:
            return cls._parse(chunk, separator, width, keep_blank)
        except DataError:
            # Where each \" ends its cell or stands before a separator, only this failure shows that it is an escape.
            if b'\\"' in chunk.data:
                with suppress(DataError):
                    return cls._parse(chunk._replace(data=unescaped(chunk.data)), separator, width, keep_blank)
            raise

    @classmethod
    def _parse(cls, chunk: Chunk, separator: str, width: int, keep_blank: bool) -> Self:
        lines = split_lines(chunk.data, separator, keep_empty=keep_blank and width == 1)
        if lines.unclosed is not None:
            place = chunk.place.ahead(lines.lines_before(lines.unclosed))
            raise UnclosedQuote(f"{place}: a quote is opened and never closed", 'close it, or write it twice ("")')
        lines = lines.keep(~lines.blank(separator) | ((lines.widths == width) if keep_blank else False))
        if (lines.widths != width).any():
            row = int(np.argmax(lines.widths != width))
            first, count = int(lines.firsts[row]), int(lines.widths[row])
            text = quoted(separator.join(lines.cells(first, min(count, 60))))
            place = chunk.place.ahead(lines.lines_before(lines.starts[first]))
            remedy = "quote the cell that holds the separator" if count > width else "add the missing cells"
            hint = f"{remedy}, or delete the line if it is a note or a footer"
            raise DataError(f"{place}: {text} has {counted(count, 'cell')}, where {width} are expected", hint)
        starts, ends = lines.starts.reshape(-1, width), lines.ends.reshape(-1, width)
        return cls(lines, starts, ends, chunk.place, len(starts) == chunk.lines, may_have_marks(chunk.data, separator))

    @property
    def rows(self) -> int:
        return len(self.starts)

    def place(self, row: int) -> Place:
        return self.origin.ahead(row if self.line_per_row else self.text.lines_before(self.starts[row, 0]))

    def lines(self) -> Indices:
        if self.line_per_row:
            return self.origin.number + np.arange(self.rows)
        # A CR ends a line unless an LF follows it. No line end is ever cut out with the quotes.
        data = self.text.data
        ends = np.flatnonzero((data == LF) | ((data == CR) & np.append(data[1:] != LF, True)))
        return self.origin.number + np.searchsorted(ends, self.starts[:, 0])

    def leading_cells(self, row: int) -> list[str]:
        width = self.starts.shape[1]
        return self.text.cells(row * width, min(width, LEADING_CELLS))

    def declared(self, column: int) -> Kind | None:
        return None

    def texts(self, columns: Indices, cells: Indices | None = None) -> arrow.Strings:
        if cells is None:
            offsets = _interleaved(*self.bounds(columns))
        else:
            rows, across = np.divmod(cells, len(columns))
            offsets = _interleaved(self.starts[rows, columns[across]], self.ends[rows, columns[across]])
        return arrow.take(arrow.from_offsets(self.text.data, offsets), np.arange(0, len(offsets) - 1, 2))

    def plain_numbers(self, columns: Indices, mark: str) -> tuple[Matrix, Mask | None]:
        starts, ends = self.bounds(columns)
        # A number ends in a digit; NA, inf, 12% and most else do not. Before an empty cell stands a separator.
        plain = self.text.data.take(ends - 1) - np.uint8(ord("0")) <= 9
        # The separators between the cells are the odd slots, and null.
        valid = plain.astype("<u2").view(bool).ravel()
        values = cast_plain(arrow.from_offsets(_with_points(self.text.data, mark), _interleaved(starts, ends), valid))
        if values is None:
            return np.full(plain.shape, np.nan, order=best_order(*plain.shape)), ends > starts
        numbers = values[::2].reshape(plain.shape)
        if plain.all():
            return numbers.copy(order=best_order(*plain.shape)), None
        return np.asarray(np.where(plain, numbers, np.nan), order=best_order(*plain.shape)), (ends > starts) & ~plain

    def have_leading_zeros(self, columns: Indices) -> Mask:
        (starts, ends), data = self.bounds(columns), self.text.data
        follows = data.take(starts + 1, mode="clip") - np.uint8(ord("0")) <= 9
        found: Mask = ((data.take(starts) == ord("0")) & follows & (ends - starts > 1)).any(axis=0)
        return found

    def may_have_thousands(self, columns: Indices) -> Mask:
        if not self.has_marks:
            return np.zeros(len(columns), bool)
        starts, ends = self.bounds(columns)
        found: Mask = (((self.text.data.take(ends - 4, mode="clip") | 2) == ord(".")) & (ends - starts > 4)).any(axis=0)
        return found

    def bounds(self, columns: Indices) -> tuple[Indices, Indices]:
        return columns_of(self.starts, columns), columns_of(self.ends, columns)


def columns_of(matrix: NDArray[Any], columns: Indices) -> NDArray[Any]:
    """A view where the columns, which rise, lie side by side."""
    if columns[-1] - columns[0] == len(columns) - 1:
        return matrix[:, columns[0] : columns[-1] + 1]
    # `take` would first copy a matrix that does not lie by rows.
    return matrix.take(columns, axis=1) if matrix.flags.c_contiguous else matrix[:, columns]


def may_have_marks(data: bytes, separator: str) -> bool:
    return b"." in data or (separator != "," and b"," in data)


def check_utf8(data: bytes, place: Place) -> None:
    try:
        # Unlike `isascii`, numpy lets other threads run meanwhile.
        if np.frombuffer(data, np.uint8).max(initial=0) > 127:
            data.decode()
    except UnicodeDecodeError as error:
        place = place.ahead(count_lines(data[: error.start]))
        raise DataError(f"{place}: the byte 0x{data[error.start]:02x} is not UTF-8 text", ENCODING_HINT) from None


def _interleaved(starts: Indices, ends: Indices) -> Indices:
    offsets = np.empty(2 * starts.size + 1, np.int32)
    pairs = offsets[:-1].reshape(*starts.shape, 2)
    pairs[..., 0], pairs[..., 1] = starts, ends
    offsets[-1] = offsets[-2] if starts.size else 0
    return offsets


def _with_points(data: Bytes, mark: str) -> Bytes:
    """Swap commas and points, which differ in one bit, so that a decimal comma converts and a point does not."""
    if mark == ".":
        return data
    swapped: Bytes = data ^ (((data | 2) == ord(".")).view(np.uint8) * np.uint8(2))
    return swapped
