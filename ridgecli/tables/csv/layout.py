"""Where the table is in a text file: its separator, its header, and what stands above it."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ridgecli.errors import DataError
from ridgecli.options import Options
from ridgecli.phrases import counted, quoted
from ridgecli.tables.csv.lines import Lines, split_lines
from ridgecli.tables.grid import count_lines
from ridgecli.tables.names import fold, tidy
from ridgecli.tables.values.numbers import is_gap, looks_like_number

MOST_COLUMNS = 100_000
# In order of preference: a tab or a semicolon is rarely in a file by chance, a comma or a space often.
SEPARATORS = "\t;|, "
ROWS_SAMPLED, CELLS_SAMPLED, MOST_MORE_HEADERS = 200, 40, 3


@dataclass(frozen=True)
class Layout:
    separator: str
    names: tuple[str, ...]  # empty for a column that has none
    preamble: bytes  # all that comes before the first row of data
    notes: tuple[str, ...]


class _Sample:
    """The first rows as one separator splits them."""

    def __init__(self, text: bytes, separator: str) -> None:
        self.text, self.separator = text, separator
        lines = split_lines(text, separator)
        self.lines: Lines = lines.keep(~lines.blank(separator))
        self.widths: list[int] = self.lines.widths[:ROWS_SAMPLED].tolist()
        self.firsts: list[int] = self.lines.firsts[:ROWS_SAMPLED].tolist()
        counts = Counter(self.widths)
        # The table's width is the one that most cells share: many short lines above it do not outvote it.
        self.width = max(counts, key=lambda width: ((counts[width] - 1) * width, width), default=0)
        self.full = [row for row, width in enumerate(self.widths) if width == self.width]

    def cells(self, row: int, most: int = MOST_COLUMNS + 1) -> list[str]:
        return [tidy(cell) for cell in self.lines.cells(self.firsts[row], min(self.widths[row], most))]

    def filled(self, row: int) -> int:
        cells = slice(self.firsts[row], self.firsts[row] + self.widths[row])
        return int(np.count_nonzero(self.lines.ends[cells] > self.lines.starts[cells]))

    def line(self, row: int, past: bool = False) -> int:
        """How many lines come before the row or, with `past`, up to its end."""
        offset = (
            self.lines.ends[self.firsts[row] + self.widths[row] - 1] if past else self.lines.starts[self.firsts[row]]
        )
        return self.lines.lines_before(offset) + past

    @cached_property
    def numeric(self) -> list[bool]:
        """Which of the first columns hold numbers."""
        rows = [self.cells(row, CELLS_SAMPLED) for row in self.full[1:][-8:]]
        columns = [[cell for cell in column if not is_gap(cell)] for column in zip(*rows, strict=True)]
        return [2 * sum(map(looks_like_number, column)) > len(column) for column in columns]

    def score(self) -> float:
        if not self.widths:
            return -1
        regular, numeric = len(self.full) / len(self.widths), sum(self.numeric) / max(len(self.numeric), 1)
        if self.width == 1:
            return (regular + numeric) / 2 - (0.25 if self.separator == "," else 2)
        if self.separator == " ":
            return regular + numeric / 2 - 0.2 if numeric else 0
        return regular + numeric / 2

    @cached_property
    def first_data_row(self) -> int | None:
        return next(filter(self.is_data, self.full), None)

    def is_data(self, row: int) -> bool:
        """Whether the row has numbers, and nothing else, where the rows below it do."""
        if self.widths[row] != self.width:
            return False
        # "Rows,120,," is a detail of the export, if a row of names follows it.
        if self.filled(row) < self.width and any(map(self._is_names, [at for at in self.full if at > row][:10])):
            return False
        numeric = self.numeric or [True] * CELLS_SAMPLED
        above = [cell for cell, is_numeric in zip(self.cells(row, CELLS_SAMPLED), numeric, strict=False) if is_numeric]
        if row == self.full[0] and self.width > CELLS_SAMPLED and not self._ends_like_data(row):
            return False
        return any(map(looks_like_number, above)) and all(is_gap(cell) or looks_like_number(cell) for cell in above)

    def _is_names(self, row: int) -> bool:
        cells = self.cells(row, CELLS_SAMPLED)
        words = [not (is_gap(cell) or looks_like_number(cell)) for cell in cells[1:]]
        return any(self.numeric[1:]) and 2 * sum(words) > len(words) and not any(map(looks_like_number, cells))

    def _ends_like_data(self, row: int) -> bool:
        last, below = (self.lines.cells(self.firsts[at] + self.width - 1, 1)[0].strip() for at in (row, self.full[-1]))
        return looks_like_number(last) or is_gap(last) or not looks_like_number(below)

    def names_any(self, row: int, wanted: Collection[str]) -> bool:
        return any(fold(cell) in wanted for cell in self.cells(row))


def find_layout(
    text: bytes, name: str, options: Options, expected: Collection[str], usual: str | None = None
) -> Layout:
    """`text` is the start of the file in whole lines, and `expected` are names that the header should have.

    A header that is just one of those shows no separator, and so the file has the `usual` one.
    """
    start, separator = _offset_of_line(text, options.skip or 0), options.separator
    if declared := re.match(rb'"?sep=([\t -~])"?[\t,; ]*(?:\r\n?|\n)', text[start : start + 200], re.IGNORECASE):
        start, separator = start + declared.end(), separator or declared[1].decode()
    body, wanted = text[start:], {fold(part) for whole in expected for part in (whole, *whole.split(","))} - {""}
    if (
        usual
        and usual != " "
        and fold(re.split(rb"[\r\n]", body, maxsplit=1)[0].decode(errors="replace").strip('"')) in wanted
    ):
        separator = separator or usual
    sample = _Sample(body, separator) if separator else _likeliest(body, wanted)
    if not sample.widths:
        raise DataError(f"{name} is empty: it has no rows", "check --skip" if options.skip else "check the export")
    if sample.width > MOST_COLUMNS:
        raise DataError(f"{name} has {sample.width:,} columns; the limit is {MOST_COLUMNS:,}", "select fewer first")
    notes: list[str] = []
    if options.no_header:
        first = 0 if options.skip is not None else _first_headless_row(sample)
        width = sample.widths[first]
        names, data_line = [str(number + 1) for number in range(width)], sample.line(first)
    else:
        if (header := 0 if options.skip is not None else _header_row(sample, wanted)) is None:
            raise _no_header_found(sample, name, count_lines(text[:start]))
        if options.skip is None and header == sample.first_data_row:
            notes.append("the first row of numbers is taken as the header (--no-header overrides)")
        first = header
        names, last = _names(sample, first, notes), _last_header_row(sample, first, options.na)
        data_line = sample.line(last, past=True)
        if last > first:
            notes.append(f"{counted(last - first, 'more header row')} skipped, of words above the numbers")
            # pandas names its index on a row of its own.
            names[0] = sample.cells(last, 1)[0] if sample.filled(last) == 1 and last > first + 1 else names[0]
    if first:
        notes.append(f"{counted(sample.line(first), 'line')} above the table skipped (--skip overrides)")
    return Layout(sample.separator, tuple(names), text[: start + _offset_of_line(body, data_line)], tuple(notes))


def _likeliest(body: bytes, wanted: Collection[str]) -> _Sample:
    samples = [_Sample(body, separator) for separator in SEPARATORS if separator == "," or separator.encode() in body]
    if len(samples) == 1:
        return samples[0]

    def score(sample: _Sample) -> float:
        headed = wanted and any(sample.names_any(row, wanted) for row in sample.full[:1])
        return sample.score() + (0.4 if headed else 0)

    return max(samples, key=score)


def _first_headless_row(sample: _Sample) -> int:
    first = sample.full[0] if sample.first_data_row is None else sample.first_data_row
    # A row that holds a number may be data with a fault in it, which must not pass for a title.
    return next((row for row in range(first) if any(map(looks_like_number, sample.cells(row, CELLS_SAMPLED)))), first)


def _header_row(sample: _Sample, wanted: Collection[str]) -> int | None:
    """The fullest row above the data, since titles, group names and export details fill fewer cells."""
    data = sample.first_data_row
    above = list(range(sample.full[0] + 1 + (len(sample.full) > 2) if data is None else data))
    # A sentence may have more words, or commas, than the table has columns.
    fitting = [row for row in above if sample.filled(row) <= sample.width + (sample.cells(row, 1)[0] == "#")]
    above = fitting if any(2 * sample.filled(row) > sample.width for row in fitting) else above
    # Of lines of words or comments, the last is the header.
    if above and (sample.separator == " " or all(sample.cells(row, 1)[0].startswith("#") for row in above)):
        above = above[::-1]
    fullest = min(
        max(map(sample.filled, above), default=0),
        sample.width if above is fitting or sample.separator == " " else MOST_COLUMNS,
    )
    likely = [row for row in above if 2 * sample.filled(row) > fullest]
    if len(likely) == 1 and 2 * fullest > sample.width > 3:
        return likely[0]
    if named := [row for row in likely if sample.names_any(row, wanted)]:
        return max(named, key=sample.filled)
    # A header may be numbers itself or, in a narrow table, stand below export details that pass for data.
    rivals = [row for row in sample.full[:20] if row == data or (sample.width <= 3 and not sample.is_data(row))]
    if named := [row for row in rivals if sample.names_any(row, wanted)]:
        return named[0]
    # A header that is too short is still the header, so that the rows below it are reported as too long.
    if likely and (data is None or 2 * fullest >= sample.width or 1 < sample.widths[likely[-1]] < sample.width):
        return next(row for row in likely if sample.filled(row) + (not sample.cells(row, 1)[0]) >= fullest)
    return None


def _last_header_row(sample: _Sample, header: int, na: Collection[str]) -> int:
    """Units, questions or tickers may follow the names: rows with words, and no number, in the number columns.

    A word that comes again further down is a fault in the data, or a word for a gap, and makes no header.
    """
    data = sample.first_data_row
    if data is None or not header < data <= header + 1 + MOST_MORE_HEADERS or sum(sample.numeric) < 2:
        return header

    def words(row: int) -> list[str]:
        cells = (
            cell for cell, numeric in zip(sample.cells(row, CELLS_SAMPLED), sample.numeric, strict=False) if numeric
        )
        return [cell for cell in cells if not is_gap(cell) and cell not in na]

    between = [words(row) for row in range(header + 1, data)]
    if (
        not between
        or len(between[0]) < 2
        or any(re.match(r"\W{0,2}\d", cell) and len(cell) < 12 and "/" not in cell for row in between for cell in row)
    ):
        return header
    later = {cell for row in sample.full if row >= data for cell in words(row)}
    return data - 1 if all(later.isdisjoint(row) for row in between) else header


def _no_header_found(sample: _Sample, name: str, skipped: int) -> DataError:
    row = sample.first_data_row or 0
    line, text = skipped + sample.line(row), quoted(sample.separator.join(sample.cells(row, CELLS_SAMPLED)))
    hint = f"if it is data, pass --no-header; if it is the header, name a cell of it in --target or pass --skip {line}"
    return DataError(f"{name}, line {line + 1}: the first row, {text}, holds numbers like the rows below it", hint)


def _names(sample: _Sample, header: int, notes: list[str]) -> list[str]:
    names = sample.cells(header)
    # numpy writes its header as a comment. "# of rooms" is a name.
    if names[0] == "#" and len(names) > sample.width:
        names = names[1:]
    elif re.match(r"# ?(?!of )[^\W\d]", names[0]) and not any(name.startswith("#") for name in names[1:]):
        names[0] = names[0][1:].strip()
    rows = [row for row in range(header + 1, len(sample.widths)) if sample.widths[row] == sample.width]
    if not rows or sample.widths[header + 1] != sample.width or len(names) == sample.width:
        return names
    if len(names) > sample.width:
        return names if any(names[sample.width :]) else names[: sample.width]
    beyond = sample.width - len(names)
    if not any(cell.strip() for row in rows for cell in sample.lines.cells(sample.firsts[row] + len(names), beyond)):
        return names + [""] * beyond
    if beyond == 1 and _has_row_names(sample, rows):
        notes.append("the header is one cell short, so the first column is taken as row names")
        return ["", *names]
    return names


def _has_row_names(sample: _Sample, rows: list[int]) -> bool:
    """Whether the first column is as R writes it, and not the sign of an unquoted separator in every row."""
    labels = [sample.cells(row, 1)[0] for row in rows]
    if len(set(labels)) < len(labels):
        return False
    counts_rows = labels == [str(number + 1) for number in range(len(labels))]
    is_quoted = all(b'"' + label.encode() + b'"' in sample.text for label in labels[:3])
    return counts_rows or is_quoted or sample.separator != "," or not any(map(looks_like_number, labels))


def _offset_of_line(text: bytes, line: int) -> int:
    if not line:
        return 0
    ends = (found.end() for number, found in enumerate(re.finditer(rb"\r\n?|\n", text), 1) if number == line)
    return next(ends, len(text))
