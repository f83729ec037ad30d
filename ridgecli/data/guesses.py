"""What a column's name and first cells suggest that it is: an index, codes, dates or the names of the rows."""

import re
from itertools import compress

import numpy as np
import pyarrow.compute as pc

from ridgecli.data.asked import AskedTerms
from ridgecli.data.tallies import LONG_CELLS_IN_DOUBT, seem_to_name_rows
from ridgecli.errors import DataError
from ridgecli.tables import arrow
from ridgecli.tables.grid import Kind
from ridgecli.tables.table import Table, is_unnamed
from ridgecli.tables.values.dates import are_date_numbers, date_formats
from ridgecli.tables.values.decoder import not_a_number
from ridgecli.tables.values.kinds import check_one_format, date_format
from ridgecli.tables.values.numbers import read_numbers

INDEX, DATES, EMPTY, NAMES, NESTED = "row index", "dates or times", "empty", "names the rows", "lists or bytes"
DROPPED, UNLISTED = "--drop", "not in --features"
_UNUSABLE = {Kind.DATE: DATES, Kind.NESTED: NESTED}
# But not a rate per day, nor something of a day, as in day_sales.
_CALLED_DATE = re.compile(
    r"(?<![a-z])(?:(?:date|datum|fecha)(?![a-z])|(?<!per[-_ .])(?<![-_ ]a[-_ ])(?<!/)(?<!/ )day$)"
)
_CALLED_ID = re.compile(
    r"[a-z0-9]I[dD]$|(?i:^id[-_ .]|(?<![^\W_])"
    r"(?:id|(?:user|item|movie|customer|product|store|player)id|zip|(?:zip|post|postal)[-_ .]?code|fips)$)"
)
_CALLED_DURATION = r"(?<![a-z])(?:duration|elapsed|lap|pace|runtime|length)(?![a-z])"
INDEX_NAMES = frozenset({"id", "index", "rownames", "unnamed: 0"})


def code_columns(table: Table, names: list[str]) -> set[str]:
    """The columns of whole numbers that are named as ids, or in which some have a leading zero."""
    whole = [name for name in names if (column := table.columns[name]).kind is Kind.NUMBER and column.mark is None]
    if not whole or not table.first.head.rows:
        return set()
    padded = table.first.head.have_leading_zeros(np.array([table.names.find(name)[0] for name in dict.fromkeys(whole)]))
    return {*compress(dict.fromkeys(whole), padded), *filter(_CALLED_ID.search, whole)}


def likely_names(table: Table, texts: list[str]) -> frozenset[str]:
    """No guess is made about an input that could not be read again."""
    if table.pipes.is_spent or table.first.head.rows <= LONG_CELLS_IN_DOUBT:
        return frozenset()
    head = table.first.head
    return frozenset(name for name in texts if seem_to_name_rows(head.texts(np.array(table.names.find(name)[:1]))))


def date_columns(table: Table, asked: AskedTerms, available: list[str]) -> dict[str, str]:
    """The columns to read as dates, with their formats."""
    formats, named = {}, set(asked.columns)
    for name in available if table.options.derives_terms else ():
        position, is_date = table.names.find(name)[0], table.columns[name].kind is Kind.DATE
        is_asked = name in asked.calendars or (is_date and name in named)
        if is_asked or (
            table.options.auto and (is_date or (name not in named and suspicion(table, position) == DATES))
        ):
            try:
                formats[name] = date_format(table.first.head, position, name, table.options.na)
            except DataError as error:
                if is_asked:
                    raise
                table.notes.append(f"{error.message}, so it gets no calendar; {error.hint}")
    return formats


def reason_to_leave_out(table: Table, position: int) -> str | None:
    column = table.columns[name := table.names.names[position]]
    if name in table.index:
        return INDEX
    cell = column.first_text
    if cell and re.search(_CALLED_DURATION, name.lower()) and re.fullmatch(r"[\d.]*:[\d:.]*", cell.text):
        raise not_a_number(name, cell, is_feature=True)
    if reason := _UNUSABLE.get(column.kind):
        return reason
    return INDEX if (position == 0 and _is_called_index(name)) or name.startswith("__index_level_") else None


def suspicion(table: Table, position: int) -> str | None:
    """What a number column's name suggests, unless its first rows already rule that out."""
    name = table.names.names[position]
    called_index = _is_called_index(name)
    if not (called_index or _CALLED_DATE.search(name.lower())) or table.columns[name].kind is not Kind.NUMBER:
        return None
    values = read_numbers(table.first.head, np.array([position]), table.usual_mark, table.options.na).values[:, 0]
    if called_index:
        return INDEX if (np.diff(np.sort(values)) >= 1).all() else None
    return DATES if are_date_numbers(values) else None


def _is_called_index(name: str) -> bool:
    return name.lower() in INDEX_NAMES or is_unnamed(name)


def time_format(table: Table, name: str) -> str | None:
    if table.columns[name].kind in (Kind.NUMBER, Kind.EMPTY):
        return None
    cells = pc.utf8_trim_whitespace(table.first.head.texts(np.array([table.names.one(name, "--cv-time")])))
    dates = arrow.distinct(cells)[0]
    dates = arrow.take(dates, np.flatnonzero(~arrow.matches(dates, ""))[:5000])
    formats = date_formats(dates) if len(dates) else ["mixed"]
    check_one_format(formats, table.first.head, name, dates)
    return formats[0]
