"""A result in the three shapes that the formats need, none of them built until it is asked for."""

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeAlias

# A level can be a whole document, which would take rich hours to wrap.
LONGEST_SHOWN = 1000
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


class Column(NamedTuple):
    header: str
    cells: Sequence[str]
    kind: Literal["text", "number", "bar"] = "number"
    optional: bool = False  # gives way in a narrow terminal


class Listing(NamedTuple):
    columns: Sequence[Column]
    marked_row: int | None = None


class Heading(NamedTuple):
    text: str


class Facts(NamedTuple):
    rows: Sequence[tuple[str, str]]


class Remark(NamedTuple):
    text: str


class Picture(NamedTuple):
    draw: Callable[[int], str]  # from the width to text with colour codes


Section: TypeAlias = Listing | Heading | Facts | Remark | Picture


@dataclass(frozen=True)
class Report:
    sections: Callable[[], Iterable[Section]]  # for people
    records: Callable[[], Iterable[Mapping[str, Any]]]  # for JSON
    columns: Callable[[], Mapping[str, Any]]  # for CSV
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class View:
    top: int | None = None  # 0 shows everything
    vif: bool = False


def visible(text: str) -> str:
    """Users' text with its control characters spelled out, so that a terminal shows them and obeys none."""
    text = text if len(text) <= LONGEST_SHOWN else text[:LONGEST_SHOWN] + "…"
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def figure(value: float, digits: int = 5) -> str:
    """To so many significant digits, but never short of a whole number's own."""
    if not math.isfinite(value):
        return "–"
    if value == 0:
        return "0"
    if 10 ** (digits - 1) <= abs(value) < 1e12:
        return f"{value:.0f}"
    return f"{value:#.{digits}g}".removesuffix(".")


def brief(value: float, digits: int = 6) -> str:
    """Without trailing zeros, for values that people type."""
    return f"{value:.0f}" if 10**digits <= value < 1e12 else f"{value:.{digits}g}" if math.isfinite(value) else "–"


def rate(p: float) -> str:
    """A dropout rate, with enough digits that one just below 1 does not read as 1."""
    return brief(p, min(3 - math.floor(math.log10(1 - p)), 16) if 0.99 < p < 1 else 4)


def numbers(header: str, values: Iterable[float], digits: int = 5, optional: bool = False) -> Column:
    return Column(
        header, [figure(value, digits) if math.isfinite(value) else "" for value in values], "number", optional
    )


def bars(sizes: Sequence[float], width: int = 8) -> Column:
    largest = max((abs(size) for size in sizes if math.isfinite(size)), default=0) or 1
    eighths = [round(8 * width * abs(size) / largest) if math.isfinite(size) else 0 for size in sizes]
    return Column("", ["█" * (count // 8) + " ▏▎▍▌▋▊▉"[count % 8].strip() for count in eighths], "bar", optional=True)
