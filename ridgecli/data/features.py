"""What the features turned out to be once every row was read."""

from typing import NamedTuple

from ridgecli.data.counts import ReadCounts
from ridgecli.data.roles import DATES, EMPTY, NAMES, ColumnRoles
from ridgecli.design.design import Block, Design
from ridgecli.design.levels import Levels
from ridgecli.design.number import Number
from ridgecli.tables.grid import Kind

_REASONS = {Kind.EMPTY: EMPTY, Kind.DATE: DATES}


class Features(NamedTuple):
    design: Design  # its lists of levels are open
    left_out: dict[str, str]  # with the reason


def provisional_design(roles: ColumnRoles) -> Design:
    """For the pass over the rows, in which a column that starts empty may yet be numbers or text."""
    return Design([*map(Number, roles.numbers[: len(roles.numbers) - len(roles.targets)]), *map(Levels, roles.texts)])


def settle_features(roles: ColumnRoles, counts: ReadCounts) -> Features:
    blocks: list[Block] = []
    left_out = dict(roles.left_out)
    for name, column in roles.features.items():
        kind = counts.findings[name].column.kind if name in counts.findings else column.kind
        text = counts.texts.get(name)
        reason = NAMES if kind is Kind.TEXT and text and text.names_rows else _REASONS.get(kind)
        if reason and name not in roles.named:
            left_out[name] = reason
        elif kind in (Kind.TEXT, Kind.DATE):
            blocks.append(Levels(name, spellings=text.shown_as if text else {}))
        else:
            blocks.append(Number(name))
    return Features(Design(blocks), left_out)
