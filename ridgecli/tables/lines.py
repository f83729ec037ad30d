"""A block of text, split into cells. Cells are offsets into the block, so nothing is copied."""

from dataclasses import dataclass, replace

import numpy as np

from ridgecli.arrays import Bytes, Indices, Mask
from ridgecli.tables.quotes import CR, LF, QUOTE, SPACE, TAB, QuoteRuns, line_breaks, separators


@dataclass(frozen=True)
class Lines:
    """Rows of any width: row i has `widths[i]` cells, and cell j is `data[starts[j]:ends[j]]`."""

    data: Bytes
    starts: Indices
    ends: Indices
    widths: Indices
    unclosed: int | None = None  # the offset of a quote that is never closed

    @property
    def firsts(self) -> Indices:
        return np.cumsum(self.widths) - self.widths

    def keep(self, rows: Mask) -> "Lines":
        if rows.all():
            return self
        cells = np.repeat(rows, self.widths)
        return replace(self, starts=self.starts[cells], ends=self.ends[cells], widths=self.widths[rows])

    def cells(self, first: int, count: int) -> list[str]:
        bounds = zip(
            self.starts[first : first + count].tolist(), self.ends[first : first + count].tolist(), strict=True
        )
        data = self.data.data
        return [str(data[start:end], "utf-8", "replace") for start, end in bounds]

    def blank(self, separator: str) -> Mask:
        """The rows that hold nothing but spaces, separators and empty quotes."""
        firsts = self.firsts
        begins, stops = self.starts[firsts], self.ends[firsts + self.widths - 1]
        blank = ~_ink(self.data[begins], separator) & ~_ink(self.data[stops - 1], separator)
        if blank.any():
            ink = np.append(_ink(self.data, separator), False)
            bounds = np.column_stack([begins[blank], stops[blank] + 1]).ravel()
            blank[blank] = ~np.logical_or.reduceat(ink, bounds)[::2]
        blank[begins == stops] = True
        return blank


def split_lines(text: bytes, separator: str) -> Lines:
    """Lines with nothing at all on them are left out."""
    data = np.frombuffer(text if text.endswith((b"\n", b"\r")) else text + b"\n", np.uint8)
    marks = separators(data, separator)
    marks |= line_breaks(data) if b"\r" in text else data == LF
    lines = _between(data, marks, separator)
    if b'"' not in text:
        return lines
    # Usually each quote is the first or last byte of a cell, and it is enough to step inside them.
    wrapped = (data[lines.starts] == QUOTE) & (data[lines.ends - 1] == QUOTE) & (lines.ends - lines.starts > 1)
    if 2 * np.count_nonzero(wrapped) == np.count_nonzero(data == QUOTE):
        return replace(lines, starts=lines.starts + wrapped, ends=lines.ends - wrapped)
    runs = QuoteRuns.find(data, separator)
    marks &= runs.outside()
    marks[-1] = True
    lines, syntax, unclosed = _between(data, marks, separator), runs.syntax(), runs.unclosed()
    starts, ends = (offsets - np.searchsorted(syntax, offsets) for offsets in (lines.starts, lines.ends))
    unclosed = None if unclosed is None else unclosed - int(np.searchsorted(syntax, unclosed))
    return Lines(np.delete(data, syntax), starts, ends, lines.widths, unclosed)


def _between(data: Bytes, marks: Mask, separator: str) -> Lines:
    ends = np.flatnonzero(marks)
    starts = np.empty_like(ends)
    starts[0] = 0
    np.add(ends[:-1], 1, out=starts[1:])
    lasts = np.flatnonzero(line_breaks(data.take(ends)))
    if separator == " ":
        filled = ends > starts
        widths = np.diff(np.cumsum(filled)[lasts], prepend=0)
        return Lines(data, starts[filled], ends[filled], widths[widths > 0])
    widths = np.diff(lasts, prepend=-1)
    lines = Lines(data, starts, ends, widths)
    return lines.keep((widths > 1) | (ends[lasts] > starts[lasts])) if widths.min() == 1 else lines


def _ink(data: Bytes, separator: str) -> Mask:
    ink: Mask = data != ord(separator)
    for nothing in (SPACE, TAB, LF, CR, QUOTE):
        ink &= data != nothing
    return ink
