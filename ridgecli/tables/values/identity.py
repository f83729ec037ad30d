"""Which cells of a text column mean the same level, in any file or format."""

import re
from collections.abc import Callable, Collection, Mapping
from functools import lru_cache, partial
from typing import TypeAlias

from ridgecli.tables.names import tidy

MISSING = "(missing)"
Identity: TypeAlias = Callable[[str], str]

_BOOLEANS = {"true": "1", "false": "0", "yes": "yes", "no": "no"}
_WHOLE_NUMBER = re.compile(r"(-?[0-9]+)\.0+")
_DECIMAL = re.compile(r"[-+]?(?:(?:0|[1-9][0-9]*)?\.[0-9]+(?:[eE][-+]?[0-9]{1,3})?|[0-9][eE][-+][0-9]{1,3})")
_MOMENT = re.compile(r"(\d{4})[-/](\d\d)[-/](\d\d)(?:[T ](\d\d:\d\d)(:\d\d)?(\.\d+)?(Z|[-+]\d\d:?\d\d)?)?")
# Three letters on their own make a word. Case is the whole point of a genotype such as AaBb, and of many ids.
_WORD = re.compile(r"(?<![^\W_])[^\W\d_]{3,}(?![^\W_])")
_GENOTYPE = re.compile(r"(?:([a-z])\1)+")


def spelling_of(text: str) -> str:
    """A cell as it is shown."""
    spelling = tidy(text)
    if len(spelling) <= 5 and spelling.lower() in ("true", "false"):
        return spelling.lower()
    # pandas and spreadsheets turn the code 3 into 3.0.
    if spelling.endswith("0") and (whole := _WHOLE_NUMBER.fullmatch(spelling)):
        return whole[1]
    return spelling or MISSING


def exact_level_of(text: str) -> str:
    """For a model whose levels were told apart by their spelling, as those of format version 1 were."""
    spelling = spelling_of(text)
    return spelling.lower() if len(spelling) <= 3 and spelling.lower() in _BOOLEANS else spelling


def level_of(text: str) -> str:
    """One form for cells that mean the same: 2.50 and 2.5, True and 1, Male and MALE, a date and its midnight."""
    if text.isascii() and text.isalnum() and (text.isdigit() or not text.isalpha()):
        return text
    level = spelling_of(text)
    if level[0] in "0123456789-+.":
        if len(level) < 30 and _DECIMAL.fullmatch(level):
            return repr(float(level) + 0.0).removesuffix(".0")
        if moment := _MOMENT.fullmatch(level):
            return _moment(*moment.groups(""))
    folded = level.casefold()
    if folded in _BOOLEANS:
        return _BOOLEANS[folded]
    return folded if folded != level and _WORD.search(level) and not _GENOTYPE.fullmatch(folded) else level


def _moment(year: str, month: str, day: str, minutes: str, seconds: str, fraction: str, zone: str) -> str:
    clock = (minutes or "00:00") + (seconds or ":00") + fraction.rstrip("0").rstrip(".")
    zone = "" if zone.strip("Z+-0:") == "" else zone.replace(":", "")
    return f"{year}-{month}-{day}" + ("" if clock + zone == "00:00:00" else f" {clock}{zone}")


def identity(na: Collection[str], is_exact: bool = False) -> Identity:
    """From a cell to its level, where the `na` values are gaps."""
    own = exact_level_of if is_exact else level_of
    return partial(_unless_gap, own, {own(text).lower() for text in na}) if na else own


def _unless_gap(rule: Identity, gaps: Collection[str], text: str) -> str:
    return MISSING if (level := rule(text)).lower() in gaps else level


def remembered(rule: Identity) -> Identity:
    return lru_cache(maxsize=1 << 16)(rule)


def aliases(levels: Collection[str]) -> Mapping[str, str]:
    """Other forms in which a model's levels may come back: as numbers that lost their leading zeros, or yes as true."""
    for pairs in ({"1": "yes", "0": "no"}, {"yes": "1", "no": "0"}):
        if len(levels) <= 3 and set(levels) <= {*pairs.values(), MISSING}:
            return pairs
    bare = {level.lstrip("0") or "0": level for level in levels if level.startswith("0") and level.isdecimal()}
    return {number: bare[number] for number in bare.keys() - levels} if bare else {}
