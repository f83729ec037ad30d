"""What every input becomes: grids of cells that know where they came from."""

import enum
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol, TypeAlias

import numpy as np

from ridgecli.arrays import Indices, Mask, Matrix
from ridgecli.tables.arrow import Strings


class Kind(enum.StrEnum):
    NUMBER = "number"
    TEXT = "text"
    DATE = "date"
    EMPTY = "empty"
    NESTED = "nested"


@dataclass(frozen=True)
class Place:
    """A line of a file, or a row of a typed table."""

    source: str
    number: int = 1
    unit: str = "line"

    def ahead(self, count: int) -> "Place":
        return replace(self, number=self.number + count)

    def __str__(self) -> str:
        return f"{self.source}, {self.unit} {self.number}"


def count_lines(data: bytes) -> int:
    """How many line ends there are, whether LF, CRLF or CR."""
    codes = np.frombuffer(data, np.uint8)
    feeds = codes == ord("\n")
    if b"\r" not in data:
        return int(np.count_nonzero(feeds))
    returns = codes == ord("\r")
    return int(np.count_nonzero(feeds) + np.count_nonzero(returns) - np.count_nonzero(returns[:-1] & feeds[1:]))


class Grid(Protocol):
    """Some consecutive rows. `columns` are always in rising order."""

    @property
    def rows(self) -> int: ...

    def place(self, row: int) -> Place: ...

    def lines(self) -> Indices:
        """The number of each row's place."""

    def leading_cells(self, row: int) -> list[str]:
        """The first few cells of a row, where a label would stand."""

    def declared(self, column: int) -> Kind | None:
        """The kind that the format itself gives the column, if any."""

    def texts(self, columns: Indices, cells: Indices | None = None) -> Strings:
        """The cells as text, row after row; with `cells`, only those at these positions."""

    def plain_numbers(self, columns: Indices, mark: str) -> tuple[Matrix, Mask | None]:
        """The cells that are plainly numbers or empty (NaN), and a mask of those that need a closer look."""

    def have_leading_zeros(self, columns: Indices) -> Mask:
        """Per column, whether a cell is written like 007."""

    def may_have_thousands(self, columns: Indices) -> Mask:
        """Per column, whether a cell is written like 2.000, which is a whole number by either decimal mark."""


# Called on a worker thread, where the costly part of reading is done.
Piece: TypeAlias = Callable[[], Grid]


class Span(NamedTuple):
    """Bytes of a text file, or row groups of a Parquet file."""

    start: int
    stop: int
    lines_before: int = 0  # counted only when a message needs them


class Source(Protocol):
    """One file, pipe or frame."""

    name: str
    names: tuple[str, ...]
    usual_mark: str  # the decimal mark where the cells do not settle it
    notes: tuple[str, ...]
    index: frozenset[str]  # the columns that the format stores as its index

    @property
    def head(self) -> Grid:
        """The first rows, from which the columns are judged."""

    def least_rows(self, enough: int) -> int:
        """How many rows there are at least, as far as that is quick to tell. It need not count past `enough`."""

    def pieces(self, columns: Indices, span: Span | None = None) -> Iterator[Piece]:
        """All rows, the head's too, with at least these columns."""

    def spans(self, size: int) -> list[Span]:
        """Parts of about `size` bytes that can be read on their own; none if it can only be read whole."""
