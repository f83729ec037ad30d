"""Columns as CSV, with floats that round-trip."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ridgecli.arrays import Mask
from ridgecli.tables import arrow
from ridgecli.tables.values.numbers import number_pattern

_FORMULA = r"(?s)[ ]*[-=+@\t\r].*"
_HARMLESS = f" *(?:-|{number_pattern('.')}|{number_pattern(',')}) *"


def header(names: Sequence[str], verbatim: bool) -> bytes:
    return rows([[name] for name in names], verbatim)


def rows(columns: Sequence[Any], verbatim: bool) -> bytes:
    """Each column is a numpy array, a list of text or numbers, or Arrow strings."""
    comma, newline, nothing, quotes = arrow.as_large(arrow.from_texts([",", "\n", "", '""']))
    cells = [arrow.as_large(_cells(column, verbatim)) for column in columns]
    if len(cells) == 1:
        # A bare empty line would be skipped by whatever reads this next.
        cells = [pc.if_else(pc.equal(pc.coalesce(cells[0], nothing), nothing), quotes, cells[0])]
    lines = cells[0] if len(cells) == 1 else pc.binary_join_element_wise(*cells, comma, null_handling="replace")
    bounds, text = arrow.bounds_and_bytes(pc.binary_join_element_wise(lines, nothing, newline))
    return text[: bounds[-1]].tobytes()


def _cells(column: Any, verbatim: bool) -> arrow.Strings:
    if isinstance(column, list):
        is_text = all(isinstance(cell, str) for cell in column)
        column = arrow.from_texts(column) if is_text else np.array(column, float)
    if not isinstance(column, np.ndarray):
        return _quoted(column if verbatim else _wrapped(column, _formulas(column), "'", ""))
    if column.dtype == bool:
        return arrow.take(arrow.from_texts(["false", "true"]), column.astype(np.int8))
    return pc.cast(arrow.from_numpy(column, valid=~np.isnan(column)), pa.string())


def _formulas(strings: arrow.Strings) -> Mask:
    """The cells that a spreadsheet would run. A signed number is no formula."""
    suspect = arrow.matches(strings, _FORMULA)
    return suspect & ~arrow.matches(strings, _HARMLESS) if suspect.any() else suspect


def _quoted(strings: arrow.Strings) -> arrow.Strings:
    special = arrow.matches(strings, r'(?s).*[",\r\n].*')
    return _wrapped(pc.replace_substring(strings, '"', '""'), special, '"', '"') if special.any() else strings


def _wrapped(strings: arrow.Strings, chosen: Mask, before: str, after: str) -> arrow.Strings:
    if not chosen.any():
        return strings
    prefix, suffix, nothing = pc.cast(arrow.from_texts([before, after, ""]), strings.type)
    condition = pc.cast(arrow.from_numpy(chosen.view(np.uint8)), pa.bool_())
    return pc.if_else(condition, pc.binary_join_element_wise(prefix, strings, suffix, nothing), strings)
