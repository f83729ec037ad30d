"""A result in the three shapes that the formats need, none of them built until it is asked for."""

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
    kind: Literal["text", "number", "bar", "shape"] = "number"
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


@dataclass(frozen=True, eq=False)
class Report:
    sections: Callable[[], Iterable[Section]]  # for people
    records: Callable[[], Iterable[Mapping[str, Any]]]  # for JSON
    columns: Callable[[], Mapping[str, Any]]  # for CSV
    notes: Sequence[str] = ()


def visible(text: str) -> str:
    """Users' text with its control characters spelled out, so that a terminal shows them and obeys none."""
    text = text if len(text) <= LONGEST_SHOWN else text[:LONGEST_SHOWN] + "…"
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)
