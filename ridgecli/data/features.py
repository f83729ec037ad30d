"""What the features turned out to be once every row was read."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ridgecli.data.counts import ReadCounts
from ridgecli.data.guesses import DATES, EMPTY, INDEX, NAMES
from ridgecli.data.roles import ColumnRoles
from ridgecli.design.design import Block, Design
from ridgecli.design.levels import Levels
from ridgecli.design.number import Number
from ridgecli.tables.grid import Kind
from ridgecli.tables.values.dates import are_date_numbers

_REASONS = {Kind.EMPTY: EMPTY, Kind.DATE: DATES}


class Features(NamedTuple):
    design: Design  # its lists of levels are open
    left_out: dict[str, str]  # with the reason
    terms: int  # over the whole table


def provisional_design(roles: ColumnRoles, derived: Sequence[Block]) -> Design:
    """For the pass over the rows, in which a column that starts empty may yet be numbers or text."""
    features = roles.numbers[: len(roles.numbers) - len(roles.targets)]
    return Design([*map(Number, features), *map(Levels, roles.texts), *derived])


def settle_features(roles: ColumnRoles, counts: ReadCounts) -> Features:
    blocks: list[Block] = []
    left_out, terms = dict(roles.left_out), 0
    is_in_doubt = {*counts.findings, *counts.texts, *roles.doubtful, *roles.asked.logs, *roles.dates}
    for name, column in roles.features.items():
        if name not in is_in_doubt:
            blocks.append(Number(name))
            terms += 1
            continue
        kind = counts.findings[name].column.kind if name in counts.findings else column.kind
        text = counts.texts.get(name)
        reason = NAMES if kind is Kind.TEXT and text is not None and text.names_rows else _REASONS.get(kind)
        if name in roles.doubtful and _is_borne_out(name, roles.doubtful[name], counts):
            reason = roles.doubtful[name]
        if reason and name not in roles.named:
            left_out[name] = reason
        elif kind in (Kind.TEXT, Kind.DATE):
            blocks.append(Levels(name, spellings=counts.texts[name].shown()))
            terms += len(counts.texts[name])
        else:
            blocks.append(Number(name, name in roles.asked.logs, roles.dates.get(name)))
            terms += 1
    return Features(Design(blocks), left_out, terms)


def _is_borne_out(name: str, reason: str, counts: ReadCounts) -> bool:
    """An index may start again in each file."""
    ranges = [values for (_, column), values in counts.ranges.items() if column == name]
    if reason == INDEX:
        return sum(values.rows for values in ranges) > 3 and all(values.counts_up for values in ranges)
    ends = np.array([(values.low, values.high) for values in ranges])
    return are_date_numbers(ends[np.isfinite(ends)])
