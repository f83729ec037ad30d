"""Sections as rich tables. A number is never cut: names wrap, extras give way, and at worst the line runs on."""

import io
import re
from collections.abc import Iterable, Sequence

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from ridgecli.report.document import Column, Facts, Heading, Listing, Picture, Remark, Section, visible

GAP = 2
# Extras give way before a name of the first length is broken; a name is never squeezed below the second.
UNBROKEN_TEXT, NARROWEST_TEXT = 26, 14
PAD = "\ue000"
_RULE_UNDER_HEADER = box.Box("    \n    \n ── \n    \n    \n    \n    \n    \n")


def render(sections: Iterable[Section], is_terminal: bool) -> str:
    console = Console(file=io.StringIO(), force_terminal=is_terminal, markup=False, highlight=False, emoji=False)
    screen, shown = console.width, []
    for section in sections:
        with console.capture() as capture:
            console.width = screen
            _print(console, section)
        lines = capture.get().replace(PAD, " ").rstrip("\n").split("\n")
        shown.append("".join(line.rstrip(" ") + "\n" for line in lines))
    return "\n".join(shown)


def _print(console: Console, section: Section) -> None:
    match section:
        case Heading(text):
            console.print(Text(visible(text), "bold"))
        case Remark(text):
            console.print(Text(visible(text), "dim"))
        case Picture(draw):
            console.print(Text.from_ansi(draw(console.width)), no_wrap=True, crop=False)
        case Facts(rows):
            grid = Table.grid(padding=(0, GAP))
            grid.add_column(style="bold", no_wrap=True)
            grid.add_column(overflow="fold")
            for label, text in rows:
                grid.add_row(Text(label), Text(visible(text)))
            console.width = max(console.width, 40)
            console.print(grid)
        case Listing():
            _print_listing(console, section)


def _print_listing(console: Console, listing: Listing) -> None:
    columns = [_ready(column) for column in listing.columns]
    while _least_width(columns, UNBROKEN_TEXT) > console.width and (
        extras := [column for column in columns if column.optional]
    ):
        columns.remove(extras[-1])
    console.width = max(console.width, _least_width(columns))
    widths, spare = [_narrowest(column) for column in columns], console.width - _least_width(columns)
    for at, column in enumerate(columns):
        extra = min(spare, _natural(column) - widths[at])
        widths[at], spare = widths[at] + extra, spare - extra
    table = Table(
        box=_RULE_UNDER_HEADER, show_edge=False, pad_edge=False, padding=(0, 0, 0, GAP - 1), border_style="dim"
    )
    for column, width in zip(columns, widths, strict=True):
        style, is_number = "cyan" if column.kind in ("bar", "shape") else "", column.kind == "number"
        table.add_column(
            Text(column.header), justify="right" if is_number else "left", width=width, overflow="fold", style=style
        )
    for at, cells in enumerate(zip(*(column.cells for column in columns), strict=True)):
        table.add_row(*map(Text, cells), style="bold" if at == listing.marked_row else None)
    console.print(table)


def _ready(column: Column) -> Column:
    cells = _aligned(column.cells) if column.kind == "number" else list(map(visible, column.cells))
    return column._replace(header=visible(column.header), cells=cells)


def _aligned(cells: Sequence[str]) -> list[str]:
    """Padded so that the decimal points line up. The pad turns into spaces later, since rich would trim those."""
    tails = [len(found[0]) if (found := re.search(r"[.e].*", cell)) else 0 for cell in cells]
    longest = max(tails, default=0)
    return [cell + PAD * (longest - tail) for cell, tail in zip(cells, tails, strict=True)]


def _natural(column: Column) -> int:
    return max(map(cell_len, [column.header, *column.cells]))


def _narrowest(column: Column, text: int = NARROWEST_TEXT) -> int:
    if column.kind == "text":
        return min(_natural(column), text)
    return max(
        *map(cell_len, column.cells), *(min(cell_len(word), NARROWEST_TEXT) for word in column.header.split(" "))
    )


def _least_width(columns: Sequence[Column], text: int = NARROWEST_TEXT) -> int:
    return sum(_narrowest(column, text) + GAP for column in columns) - GAP
