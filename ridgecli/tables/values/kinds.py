"""What each column holds, and which decimal mark it uses, judged from one grid."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import compress
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from ridgecli.arrays import Indices, Mask, Matrix, Vector
from ridgecli.errors import DataError
from ridgecli.options import Options
from ridgecli.phrases import listed, quoted
from ridgecli.tables import arrow
from ridgecli.tables.grid import Grid, Kind, Place
from ridgecli.tables.values.dates import DATE, ISO, calendar_formats, days
from ridgecli.tables.values.numbers import FALSE, PER_CENT, PLAIN, TRUE, UNITS, Numbers, are_gaps, read_numbers

MOST_SPELLINGS, FEW_ROWS = 2000, 16
DATE_HINT = "write the column's dates one way, such as 2024-01-31, or read the cell as a gap with --na"
_AMOUNT = r"[-+]?[$€£]? ?(?:\d[\d.,]*|\.\d+) ?%?"
_QUALIFIED = rf"(?:[<>]=?|[≤≥~≈]|ca?\.|approx\.?|about) ?{_AMOUNT}|{_AMOUNT} ?(?:[-+*†?]+|±.*|\(.*\)|\[.*\])"
_SCALED = rf"{_AMOUNT} ?(?:[kmbt]|bn|mn|mm|thousand|million|billion)\+?"
_DURATION = (
    r"(?:2[5-9]|[3-9]\d|\d{3,}):[0-5]\d(?::[0-5]\d)?(?:\.\d+)?|\d+:[0-5]\d\.\d+|-?\d+ days?,? \+?[\d:.]+"
    r"|\d+ ?(?:h|hrs?|m|min) ?\d+ ?(?:m|min|s|sec)(?: ?\d+ ?s)?|pt(?:\d+[hms])+"
)
_SHORT_DURATION = r"\d\d?:[0-5]\d(?::[0-5]\d)?(?:\.\d+)?|\d+ ?(?:h|hrs?|m|min|s|sec)"
_CODE = r"(?:19|20)\d\d[^\W\d_]{3,}|\d+[A-Z]{4,}"
_WITH_UNIT = r"[-+]?\d[\d.,]*\s?(?!(?:st|nd|rd|th)$)([^\W\d_°][^\W\d_/]{0,7}(?:/\w{1,4}|[23])?|°[CF]?)"


class Cell(NamedTuple):
    place: Place
    text: str


class Column(NamedTuple):
    kind: Kind
    mark: str | None = None  # None while only whole numbers have been seen
    spelled: bool = False  # some of its numbers need more than a cast
    ambiguous: str | None = None  # a cell like 1,234, where no other cell of the column settles the mark
    unit: str = ""  # the per cent or currency sign of its cells
    is_guessed: bool = False  # its mark is `ambiguous`, and no other column settles it either
    boolean: bool = False
    first_text: Cell | None = None


# The thousands of columns of a wide table are nearly all alike, and so share a few objects.
_shared = lru_cache(maxsize=64)(Column)


class Judgement(NamedTuple):
    columns: list[Column]
    usual_mark: str


def judge(grid: Grid, columns: Indices, options: Options, usual_mark: str) -> Judgement:
    """Where a column's own cells leave its mark open, the other columns decide, and failing them `usual_mark`."""
    usual_mark = options.decimal or usual_mark
    declared = [grid.declared(position) for position in columns.tolist()]
    open_columns = columns[[kind is None for kind in declared]]
    judged = iter([Column(Kind.EMPTY)] * len(open_columns))
    if grid.rows and len(open_columns):
        found, usual_mark = _judge_open(grid, open_columns, options, usual_mark)
        judged = iter(found)
    return Judgement([Column(kind) if kind else next(judged) for kind in declared], usual_mark)


def date_format(grid: Grid, column: int, name: str, na: Sequence[str], expected: str | None = None) -> str:
    """The format of a column of dates. It is `expected`, if the cells fit that."""
    cells = arrow.distinct(texts := pc.utf8_trim_whitespace(grid.texts(np.array([column]))))[0]
    filled = np.flatnonzero(~are_gaps(cells, na))
    if not len(filled):
        return expected or ISO
    cells = arrow.take(cells, filled[:: 1 + len(filled) // 5000])
    formats = calendar_formats(cells, expected)
    check_one_format(formats, grid, name, cells)
    if len(faulty := np.flatnonzero(np.isnan(days(cells, formats[0]))) if formats else np.zeros(1, int)):
        cell = cell_at(grid, pc.index(texts, cells[faulty[0]]).as_py(), column)
        raise cell_error(name, cell, "cannot be read as a date", DATE_HINT)
    return formats[0]


def check_one_format(formats: Sequence[str], grid: Grid, name: str, dates: arrow.Strings) -> None:
    if len(formats) > 1:
        examples = listed(dates[:2].to_pylist())
        message = f"{grid.place(0).source}, column {quoted(name)}: {examples} could be day or month first"
        raise DataError(message, "write the dates as 2024-01-31")


def cell_error(name: str, cell: Cell, complaint: str, hint: str) -> DataError:
    return DataError(f"{cell.place}, column {quoted(name)}: {quoted(cell.text)} {complaint}", hint)


def cell_at(grid: Grid, row: int, column: int) -> Cell:
    return Cell(grid.place(row), grid.texts(np.array([column]), np.array([row]))[0].as_py().strip())


class _Trial:
    """The columns as one decimal mark reads them, with a count per column."""

    def __init__(self, grid: Grid, columns: Indices, mark: str, na: Sequence[str]) -> None:
        self.mark, self.numbers = mark, read_numbers(grid, columns, mark, na)
        values, odd, spelled = self.numbers
        self.known, self.odd = (
            [0] * len(columns) if mask is None else _count(mask) for mask in (~np.isnan(values), odd)
        )
        self.fractions = has_fractions(values).tolist()
        self.spelled = [PLAIN] * len(columns) if spelled is None else spelled.max(axis=0).tolist()

    def unit(self, at: int) -> str:
        """The first that the column's cells have."""
        if self.numbers.spelled is None or self.spelled[at] < PER_CENT:
            return ""
        cells = self.numbers.spelled[:, at]
        return UNITS[int(cells[np.argmax(cells >= PER_CENT)])]

    def beats(self, rival: "_Trial") -> list[bool]:
        return [odd < min(theirs, known) for odd, theirs, known in zip(self.odd, rival.odd, self.known, strict=True)]


def _count(cells: Mask) -> list[int]:
    return [len(cells)] * cells.shape[1] if cells.all() else list(cells.sum(axis=0).tolist())


def has_fractions(values: Matrix) -> Mask:
    """Per column. Most show it in their first few rows."""
    found: Mask = np.logical_or.reduce(values[:FEW_ROWS] > np.floor(values[:FEW_ROWS]))
    rest = values[FEW_ROWS:, ~found] if found.any() else values[FEW_ROWS:]
    found[~found] = (rest > np.floor(rest)).any(axis=0)
    return found


def _judge_open(grid: Grid, columns: Indices, options: Options, usual_mark: str) -> tuple[list[Column], str]:
    usual = other = _Trial(grid, columns, usual_mark, options.na)
    if options.decimal is None and (usual_mark == "," or any(usual.odd) or any(usual.spelled)):
        other = _Trial(grid, columns, "," if usual_mark == "." else ".", options.na)
    is_usual, is_other = usual.beats(other), other.beats(usual)
    proves_other = (not _are_lists(grid, position) for position in compress(columns.tolist(), is_other))
    if other.mark == "," != usual.mark and not any(proves_other):
        # Several answers in one cell, such as 1,2, prove no decimal comma.
        is_usual = [mine or theirs for mine, theirs in zip(is_usual, is_other, strict=True)]
        is_other = [False] * len(columns)
    fallback = other if any(is_other) and not any(is_usual) else usual
    examples = {} if other is usual else _ambiguous_cells(grid, columns, usual.numbers.values, other.numbers.values)
    nothing_proved = not (any(is_usual) or any(is_other))
    judged, has_mark = [], grid.may_have_thousands(columns).tolist()
    for at, position in enumerate(columns.tolist()):
        proved = usual if is_usual[at] else other if is_other[at] else None
        trial, example = proved or fallback, None if proved else examples.get(at)
        if trial.odd[at] and (text := _text_column(grid, position, trial.numbers, at)):
            judged.append(text)
        elif not trial.known[at] and not trial.odd[at]:
            judged.append(Column(Kind.EMPTY))
        else:
            settled = trial.fractions[at] or has_mark[at] or proved or example or options.decimal
            mark, is_guessed = trial.mark if settled else None, example is not None and nothing_proved
            judged.append(_shared(Kind.NUMBER, mark, bool(trial.spelled[at]), example, trial.unit(at), is_guessed))
    return judged, fallback.mark


def _ambiguous_cells(grid: Grid, columns: Indices, usual: Matrix, other: Matrix) -> dict[int, str]:
    """The first cell of each column that the two marks read as different numbers."""
    differs = (usual < other) | (usual > other)
    ambiguous = np.flatnonzero(differs.any(axis=0)).tolist()
    return {at: cell_at(grid, int(np.argmax(differs[:, at])), int(columns[at])).text for at in ambiguous}


def _are_lists(grid: Grid, column: int) -> bool:
    """Whether the cells with a comma are all rising lists of small numbers, and not just halves."""
    cells = arrow.distinct(grid.texts(np.array([column])))[0]
    if len(cells) > 200:
        return False
    lists = [cell.strip().split(",") for cell in cells.to_pylist() if "," in cell]
    if not all(len(part) <= 2 and part.isdecimal() and part[0] != "0" for parts in lists for part in parts):
        return False
    return len({parts[-1] for parts in lists}) > 1 and all(int(parts[0]) < int(parts[1]) for parts in lists)


def _text_column(grid: Grid, column: int, numbers: Numbers, at: int) -> Column | None:
    """None if the odd cells are better seen as faults in a column of numbers."""
    assert numbers.odd is not None
    rows, values = np.flatnonzero(numbers.odd[:, at]), numbers.values[:, at]
    values = values[~np.isnan(values)]
    spellings, codes = arrow.distinct(pc.utf8_trim_whitespace(grid.texts(np.array([column]), rows)))
    filled = len(rows) + len(values)
    first = cell_at(grid, int(rows[0]), column)
    if not arrow.matches(spellings.slice(0, 200), rf".*\d.*|{TRUE}|{FALSE}").any() and not len(values):
        return Column(Kind.TEXT, first_text=first)
    # With very many spellings, those of the first rows stand for them all.
    spellings, codes = spellings.slice(0, MOST_SPELLINGS), codes[codes < MOST_SPELLINGS]
    if arrow.matches(spellings, f"{_DURATION}|{_SHORT_DURATION}").all() and arrow.matches(spellings, _DURATION).any():
        return None
    if arrow.matches(spellings, DATE)[codes].mean() * len(rows) > 0.75 * filled:
        return Column(Kind.DATE, first_text=first)
    if arrow.matches(spellings, f"{TRUE}|{FALSE}").all() and np.isin(values, (0, 1)).all():
        return Column(Kind.TEXT, boolean=True, first_text=first)
    few_spellings = len(spellings) <= 2 and (len(values) >= len(rows) or len(np.unique(values)) > 10)
    if len(rows) < filled / 10 or few_spellings or _are_nearly_numbers(spellings.slice(0, 200), values, len(rows)):
        return None
    return Column(Kind.TEXT, first_text=first)


def _are_nearly_numbers(spellings: arrow.Strings, numbers: Vector, others: int) -> bool:
    """Whether the column's odd cells are amounts, and no codes or bands. It has these numbers, and so many others."""
    qualified = _QUALIFIED + (
        f"|{_AMOUNT} ?(?:[-–/]|to) ?{_AMOUNT}" if len(numbers) > others and len(np.unique(numbers)) > 5 else ""
    )
    if len(np.unique(numbers)) > 1 and arrow.matches(spellings, f"{qualified}|{_SCALED}").mean() > 0.6:
        return True
    if arrow.matches(spellings, _SCALED).all() and arrow.matches(spellings, r".*(?:\d\.\d|\d\d\d|[$€£]).*").any():
        return True
    texts = spellings.to_pylist()
    units = [
        found[1]
        for text in texts
        if len(text) < 40 and (found := re.fullmatch(_WITH_UNIT, text)) and not re.fullmatch(_CODE, text)
    ]
    # 12A and 12B are seats or flats, where 12 kg and 12 lb are amounts.
    most = 2 if len(units) > 20 and not all(len(unit) == 1 and unit.isupper() for unit in units) else 1
    return len(units) > max(2, 0.9 * len(texts)) and len(set(units)) <= most
