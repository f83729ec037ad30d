"""A chunk of text, split into cells. Cells are offsets into the chunk, so nothing is copied."""

import re
from dataclasses import dataclass, replace

import numpy as np

from ridgecli.arrays import Bytes, Indices, Mask
from ridgecli.tables.csv.quotes import LF, QUOTE, SPACE, QuoteRuns, line_breaks, separators
from ridgecli.tables.grid import count_lines


@dataclass(frozen=True, eq=False)
class Lines:
    """Rows of any width: row i has `widths[i]` cells, and cell j is `data[starts[j]:ends[j]]`."""

    data: Bytes
    starts: Indices
    ends: Indices
    widths: Indices
    unclosed: int | None = None  # the offset of a quote that is never closed
    original: tuple[Bytes, Indices] | None = None  # if quotes were cut out of `data`: the text before, and where

    def lines_before(self, offset: int) -> int:
        text = self.data
        if self.original:
            text, offset = self.original[0], offset + int(np.searchsorted(self.original[1], offset))
        return count_lines(text[:offset].tobytes())

    @property
    def firsts(self) -> Indices:
        if len(self.widths) and self.widths.min() == self.widths.max():
            return np.arange(0, len(self.starts), self.widths[0])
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
        begins = self.starts.take(firsts)
        blank = ~_ink(self.data.take(begins), separator)
        if blank.any():
            stops = self.ends[firsts + self.widths - 1]
            blank &= ~_ink(self.data[stops - 1], separator)
        if blank.any():
            bounds = np.column_stack([begins[blank], stops[blank] + 1]).ravel()
            blank[blank] = ~np.logical_or.reduceat(np.append(_ink(self.data, separator), False), bounds)[::2]
        return blank


def unescaped(text: bytes) -> bytes:
    """With each quote that is escaped by a backslash, as Spark writes it, doubled instead."""
    return re.sub(rb'\\(["\\])', lambda found: b'""' if found[1] == b'"' else b"\\", text)


def split_lines(text: bytes, separator: str, keep_empty: bool = False) -> Lines:
    """Lines with nothing at all on them are left out, unless each is the one empty cell of a row."""
    if keep_empty:
        text = re.sub(rb"(?m)^(?=\r?\n)", b" ", text)
    # By the usual rules a quote that follows a backslash closes its cell or is doubled, so no other text follows it.
    if b"\\" in text and re.search(rb'\\"[^"\r\n ' + re.escape(separator.encode()) + b"]|" + rb'\\" +\w', text):
        text = unescaped(text)
    data = np.frombuffer(text if text.endswith((b"\n", b"\r")) else text + b"\n", np.uint8)
    breaks, marks = line_breaks(data) if b"\r" in text else data == LF, separators(data, separator)
    marks |= breaks
    if b'"' not in text:
        return _between(data, marks, breaks, separator)
    quotes = int(np.count_nonzero(data == QUOTE))
    # Following many quotes is slow, and where there are many, they seldom hide a separator.
    if quotes > len(data) / 32 and (lines := _inside_quotes(_between(data, marks, breaks, separator), quotes)):
        return lines
    runs = QuoteRuns.find(data, separator)
    marks &= runs.outside()
    marks[-1] = True
    lines, unclosed = _between(data, marks, breaks, separator), runs.unclosed()
    if unclosed is None and (unwrapped := _inside_quotes(lines, quotes)):
        return unwrapped
    syntax = runs.syntax()
    starts, ends = (offsets - np.searchsorted(syntax, offsets) for offsets in (lines.starts, lines.ends))
    unclosed = None if unclosed is None else unclosed - int(np.searchsorted(syntax, unclosed))
    return Lines(np.delete(data, syntax), starts, ends, lines.widths, unclosed, (data, syntax - np.arange(len(syntax))))


def _inside_quotes(lines: Lines, quotes: int) -> Lines | None:
    """The cells without their quotes, provided that every quote is one of a pair around a whole cell."""
    data, starts, ends = lines.data, lines.starts, lines.ends
    wrapped = (data.take(starts) == QUOTE) & (data.take(ends - 1) == QUOTE) & (ends - starts > 1)
    if 2 * np.count_nonzero(wrapped) != quotes:
        return None
    return replace(lines, starts=starts + wrapped, ends=ends - wrapped)


def _between(data: Bytes, marks: Mask, breaks: Mask, separator: str) -> Lines:
    ends = np.flatnonzero(marks)
    starts = np.empty_like(ends)
    starts[0] = 0
    np.add(ends[:-1], 1, out=starts[1:])
    width, uneven = divmod(len(ends), int(np.count_nonzero(breaks)))
    if separator != " " and width > 1 and not uneven and breaks.take(ends[width - 1 :: width]).all():
        return Lines(data, starts, ends, np.full(len(ends) // width, width))
    lasts = np.flatnonzero(breaks.take(ends))
    if separator == " ":
        filled = ends > starts
        widths = np.diff(np.cumsum(filled)[lasts], prepend=0)
        return Lines(data, starts[filled], ends[filled], widths[widths > 0])
    widths = np.diff(lasts, prepend=-1)
    lines = Lines(data, starts, ends, widths)
    return lines.keep((widths > 1) | (ends[lasts] > starts[lasts])) if widths.min() == 1 else lines


def _ink(data: Bytes, separator: str) -> Mask:
    ink: Mask = (data > SPACE) & (data != ord(separator)) & (data != QUOTE)
    return ink
