"""The kinds of value that an option takes. A Python keyword and a command-line option pass the same check."""

import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple, get_args

from ridgecli.errors import UsageError
from ridgecli.phrases import quoted

LARGEST_PENALTY = 1e100


class Value(NamedTuple):
    typed_as: Any  # the type that the command line reads
    check: Callable[[str, Any], Any]  # from the flag and what was given to the value, or a UsageError


def require(holds: bool, message: str, hint: str = "") -> None:
    if not holds:
        raise UsageError(message, hint)


def _switch(flag: str, given: Any) -> bool:
    require(str(given) in ("True", "False", "1", "0"), f"{flag} is True or False, not {given!r}")
    return str(given) in ("True", "1")


def _text(flag: str, given: Any) -> str:
    require(isinstance(given, str) or not isinstance(given, Iterable), f"{flag} takes one value, not {given!r}")
    return str(given)


def _texts(flag: str, given: Any) -> tuple[str, ...]:
    several = isinstance(given, Iterable) and not isinstance(given, str)
    return tuple(map(str, given)) if several else (str(given),)


def _pairs(flag: str, given: Any) -> tuple[str, ...]:
    """A:B, or in Python (A, B) too."""
    several = isinstance(given, Iterable) and not isinstance(given, str)
    return tuple(":".join(_texts(flag, pair)) for pair in (given if several else [given]))


def _function(flag: str, given: Any) -> Any:
    require(callable(given), f"{flag.lstrip('-')} takes a function, not {given!r}")
    return given


def _number(flag: str, given: Any) -> float:
    try:
        number = math.nan if isinstance(given, bool) else float(given)
    except (TypeError, ValueError, OverflowError):
        number = math.nan
    require(math.isfinite(number), f"{flag} needs a finite number, not {quoted(str(given))}")
    return number + 0.0


def _rate(flag: str, given: Any) -> float:
    p = _number(flag, given)
    require(0 <= p < 1, f"{flag} must be at least 0 and below 1, not {p:g}", "p is the share of cells dropped")
    return p


def _share(flag: str, given: Any) -> float:
    share = _number(flag, given)
    require(0 < share < 1, f"{flag} must be between 0 and 1, not {share:g}", "0.9 means 90%")
    return share


def _size(flag: str, given: Any) -> float:
    size = _number(flag, given)
    require(0 <= size <= LARGEST_PENALTY, f"{flag} must be from 0 to {LARGEST_PENALTY:g}, not {size:g}")
    return size


def _positive(flag: str, given: Any) -> float:
    require((size := _size(flag, given)) > 0, f"{flag} must be above 0")
    return size


SWITCH = Value(bool, _switch)
TEXT = Value(str, _text)
TEXTS = Value(list[str], _texts)
PAIRS = Value(list[str], _pairs)
FUNCTION = Value(None, _function)
RATE = Value(float, _rate)
SHARE = Value(float, _share)
SIZE = Value(float, _size)
POSITIVE = Value(float, _positive)


def whole(least: int, most: int = 2**63 - 1) -> Value:
    def check(flag: str, given: Any) -> int:
        digits = str(given).removesuffix(".0")
        require(digits.removeprefix("-").isdecimal(), f"{flag} needs a whole number, not {quoted(str(given))}")
        require(least <= int(digits) <= most, f"{flag} must be from {least} to {most:,}")
        return int(digits)

    return Value(int, check)


def choice(literal: Any) -> Value:
    def check(flag: str, given: Any) -> Any:
        choices = get_args(literal)
        require(isinstance(given, str) and given in choices, f"{flag} is one of {', '.join(choices)}, not {given!r}")
        return given

    return Value(literal, check)


def several(number: Value) -> Value:
    """Numbers given with commas, by repeating the option, or as a list."""

    def check(flag: str, given: Any) -> tuple[float, ...]:
        return tuple(number.check(flag, part) for text in _texts(flag, given) for part in text.split(","))

    return Value(list[str], check)


def per_column(number: Value) -> Value:
    """COLUMN=NUMBER, any number of times, or a mapping."""

    def check(flag: str, given: Any) -> tuple[tuple[str, float], ...]:
        pairs = given.items() if isinstance(given, Mapping) else [t.rpartition("=")[::2] for t in _texts(flag, given)]
        require(all(name != "" for name, _ in pairs), f"{flag} takes COLUMN=NUMBER")
        return tuple((str(name), number.check(flag, value)) for name, value in pairs)

    return Value(list[str], check)
