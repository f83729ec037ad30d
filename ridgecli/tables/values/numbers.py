"""Numbers as people write them: decimal commas, thousands marks, currencies, per cent, and the words for a gap."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ridgecli.arrays import Indices, Mask, Matrix, Vector
from ridgecli.tables import arrow
from ridgecli.tables.grid import Grid
from ridgecli.tables.names import INVISIBLE

GAP = r"|na|n/a|<na>|-?nan|null|none|\?|\.|[-–—−]|#n/a|#[a-z/0]+[!?]|#{3,}"
TRUE, FALSE = "true|yes", "false|no"
_INFINITY = r"[-+−]?(?:inf|infinity|∞)"
_SPACE = "[ \u00a0\u202f\u2009]"
# How a cell is written: PLAIN, in some way that needs more than a cast, or with one of these signs.
UNITS = ("", "", "%", "$", *(f"{country}$" for country in ("CA", "AU", "NZ", "HK", "R", "A", "C")), *"€£¥₹₩₽₺₪฿¢")
PLAIN, SPELLED, PER_CENT = range(3)
_SIGNS = "|".join(map(re.escape, UNITS[PER_CENT + 1 :]))
_CURRENCY = f"(?:US\\$|{_SIGNS}){_SPACE}*"
_PLAINLY_TEXT = r"[a-z]+[-_ ]?\d[a-z0-9_ -]*|[a-z][a-z ]{7,}[a-z]"


def _plain(mark: str) -> str:
    return rf"(?:[0-9]+[{mark}]?[0-9]*|[{mark}][0-9]+)(?:[eE][-+]?[0-9]+)?"


def number_pattern(mark: str) -> str:
    other = "," if mark == "." else "."
    groups = [rf"(?:{between}[0-9]{{3}})+" for between in (f"[{other}]", _SPACE, "['’]")]
    if mark == ".":
        groups.append(r"(?:,[0-9]{2})+,[0-9]{3}")  # lakhs and crores
    grouped = rf"[1-9][0-9]{{0,2}}(?:{'|'.join(groups)})(?:[{mark}][0-9]*)?"
    digits = f"(?:{_plain(mark).replace('[-+]', '[-+−]')}|{grouped})"
    after = f"(?:{_SPACE}*(?:%|{_CURRENCY}))?"
    signed = f"(?:[-+−–]?(?:{_CURRENCY})?|{_CURRENCY}[-+−–]){digits}{after}"
    amount = f"(?:{_CURRENCY})?{digits}{after}"
    return rf"{signed}|(?:{_CURRENCY})?\({amount}\){after}|{amount}-"


_ANY_NUMBER = f"{number_pattern('.')}|{number_pattern(',')}"


def looks_like_number(cell: str) -> bool:
    # The full pattern takes a while to compile, and backtracks on long cells.
    if len(cell) > 400 or not re.search(r"^[^a-z_]{0,8}\d", cell):
        return False
    return bool(re.fullmatch(r"-?\d+(\.\d+)?", cell) or re.fullmatch(_ANY_NUMBER, cell))


def is_gap(cell: str) -> bool:
    return re.fullmatch(GAP, cell.lower()) is not None


def are_gaps(strings: arrow.Strings, na: Sequence[str]) -> Mask:
    gaps = arrow.matches(strings, GAP)
    return gaps | are_named_by(strings, na) if na else gaps


def are_named_by(strings: arrow.Strings, na: Sequence[str]) -> Mask:
    return arrow.to_mask(pc.is_in(pc.utf8_lower(strings), arrow.from_texts([text.strip().lower() for text in na])))


class Numbers(NamedTuple):
    values: Matrix  # NaN for a gap or an odd cell
    odd: Mask | None  # neither a number nor a gap
    spelled: Indices | None  # how each number is written, as a place in UNITS


def read_numbers(grid: Grid, columns: Indices, mark: str, na: Sequence[str], booleans: bool = False) -> Numbers:
    values, unsure = grid.plain_numbers(columns, mark)
    odd = spelled = None
    if unsure is not None and unsure.any():
        odd, spelled = np.zeros(values.shape, bool), np.zeros(values.shape, np.uint8)
        texts = grid.texts(columns, np.flatnonzero(unsure))
        values[unsure], odd[unsure], spelled[unsure] = _parse(texts, mark, na, booleans)
    if na:
        codes = [_parse(arrow.from_texts(na), own, (), False)[0] for own in (mark, ".")]
        gaps = np.where(np.isnan(codes[0]), codes[1], codes[0])
        # A typed table may hold the code in single precision.
        with np.errstate(over="ignore"):
            values = np.where(np.isin(values, np.append(gaps, gaps.astype(np.float32))), np.nan, values)
    return Numbers(values, odd, spelled)


def cast_plain(strings: arrow.Strings) -> Vector | None:
    """The strings as numbers, or None if any is not one."""
    try:
        # A failing cast is slow, so a few cells go first.
        pc.cast(strings.slice(0, 256), pa.float64())
        return arrow.to_numpy(pc.cast(strings, pa.float64()), float)
    except pa.ArrowInvalid:
        return None


def _parse(texts: arrow.Strings, mark: str, na: Sequence[str], booleans: bool) -> tuple[Vector, Mask, Indices]:
    strings = pc.utf8_trim_whitespace(texts)
    padded = ~arrow.to_mask(pc.equal(pc.binary_length(strings), pc.binary_length(texts)))
    if mark == "." and (cast := cast_plain(strings)) is not None and np.isfinite(cast).all():
        return cast, np.zeros(len(cast), bool), padded.view(np.uint8)
    strings, codes = arrow.distinct(strings)
    values = np.full(len(strings), np.nan)
    plain = arrow.matches(strings, f"[-+]?{_plain(mark)}")
    values[plain] = _digits(arrow.take(strings, np.flatnonzero(plain)), mark)
    # Most words need no closer look than this.
    odd = np.zeros(len(strings), bool) if na else arrow.matches(strings, _PLAINLY_TEXT)
    rest, spelled = np.flatnonzero(~plain & ~odd), np.zeros(len(strings), np.uint8)
    if len(rest):
        others = arrow.take(strings, rest)
        values[rest], odd[rest] = _parse_spelled(others, mark, na, booleans)
    if len(numbers := rest[~np.isnan(values[rest])]):
        spelled[numbers] = _units(arrow.take(strings, numbers))
    return values[codes], odd[codes], np.maximum(spelled[codes], padded) * ~np.isnan(values)[codes]


def _units(strings: arrow.Strings) -> Indices:
    units, text = np.full(len(strings), SPELLED, np.uint8), arrow.bounds_and_bytes(strings)[1].tobytes()
    # A longer sign overrides the one that it ends in.
    for unit in sorted(UNITS[PER_CENT:], key=len):
        if unit.encode() in text:
            units[arrow.to_mask(pc.match_substring(strings, unit))] = UNITS.index(unit)
    return units


def _parse_spelled(strings: arrow.Strings, mark: str, na: Sequence[str], booleans: bool) -> tuple[Vector, Mask]:
    strings, values = pc.utf8_trim(strings, INVISIBLE), np.full(len(strings), np.nan)
    gap = are_gaps(strings, na)
    if gap.all():
        return values, ~gap
    numeric = np.flatnonzero(arrow.matches(strings, number_pattern(mark)) & ~gap)
    if arrow.to_mask(pc.ends_with(strings, "-")).any():
        # 1939- is more likely a span of years than a debt.
        numeric = numeric[~arrow.matches(strings, r"(?:1[5-9]|20)\d\d-")[numeric]]
    # Accounts write a zero as $ -.
    rest = np.setdiff1d(np.flatnonzero(~gap), numeric, assume_unique=True)
    values[rest[arrow.matches(arrow.take(strings, rest), f"{_CURRENCY}[-–—]|[-–—]{_SPACE}*{_CURRENCY}")]] = 0
    numbers = pc.replace_substring(arrow.take(strings, numeric), "−", "-")
    negative = arrow.matches(numbers, r"[^0-9]*[-–(].*|.*-")
    bare = pc.ascii_trim(pc.replace_substring_regex(numbers, f"[^-0-9eE{mark}]+", ""), "-")
    values[numeric] = np.where(negative, -1, 1) * _digits(bare, mark)
    words = {_INFINITY: np.inf} | ({TRUE: 1.0, FALSE: 0.0} if booleans else {})
    for pattern, value in words.items():
        values[arrow.matches(strings, pattern) & ~gap] = value
    return values, np.isnan(values) & ~gap


def _digits(strings: arrow.Strings, mark: str) -> Vector:
    return arrow.to_floats(strings if mark == "." else pc.replace_substring(strings, ",", "."))
