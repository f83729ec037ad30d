"""Sections as GitHub-flavoured Markdown."""

import re
from collections.abc import Iterable

from ridgecli.report.document import Facts, Heading, Listing, Remark, Section, visible

_SPECIAL = re.compile(r"[\\`*\[\]<>|$&~#]|(?<![^\W_])_|_(?![^\W_])")


def render(sections: Iterable[Section]) -> str:
    return "\n\n".join(filter(None, map(_block, sections))) + "\n"


def row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(map(_escaped, cells))} |"


def _escaped(text: str) -> str:
    return _SPECIAL.sub(r"\\\g<0>", visible(text))


def _block(section: Section) -> str:
    match section:
        case Heading(text):
            return f"**{_escaped(text)}**"
        case Remark(text):
            return _escaped(text)
        case Facts(rows):
            return "\n".join(f"- {label}: {_escaped(text)}" for label, text in rows)
        case Listing():
            columns = [column for column in section.columns if column.kind != "bar"]
            rule = row("---:" if column.kind == "number" else "---" for column in columns)
            cells = zip(*(column.cells for column in columns), strict=True)
            return "\n".join([row(column.header for column in columns), rule, *map(row, cells)])
    return ""
