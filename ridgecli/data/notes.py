"""The notes on how a table was read: one line for each kind of guess, however many columns it touched."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import islice

import numpy as np

from ridgecli.data.counts import ReadCounts
from ridgecli.data.features import Features
from ridgecli.data.guesses import DROPPED, EMPTY, UNLISTED
from ridgecli.data.refusals import gap_code_suspects
from ridgecli.data.roles import ColumnRoles
from ridgecli.data.tallies import LevelCounts
from ridgecli.phrases import counted, listed, quoted
from ridgecli.tables.table import Table, is_unnamed
from ridgecli.tables.values.kinds import Column


def reading_notes(table: Table, roles: ColumnRoles, features: Features, counts: ReadCounts) -> Iterator[str]:
    used = set(features.design.numbers)
    yield from table.notes
    found = {name: finding.column for name, finding in counts.findings.items()}
    numbers = [name for name in roles.selection.numbers if name in used or name not in roles.features]
    yield from mark_notes({name: found.get(name, table.columns[name]) for name in numbers})
    if roles.booleans:
        yield f"{listed(sorted(roles.booleans))} read as 1 for true or yes, and 0 for false or no"
    yield from _left_out_columns(features)
    if left_out := [f"{counted(count, 'row')} {reason}" for reason, count in counts.left_out.items() if count]:
        yield "left out " + " and ".join(left_out)
    gaps = {roles.numbers[at]: int(counts.gaps[at]) for at in np.flatnonzero(counts.gaps).tolist()}
    if filled := {name: count for name, count in gaps.items() if name in used}:
        columns = listed(sorted(filled, key=lambda name: -filled[name]), 3)
        yield f"{counted(sum(filled.values()), 'gap')} in {columns} took the column's mean (--missing changes this)"
    if lacking := [
        f"{counted(gaps[target], 'row')} for {quoted(target)}" for target in roles.targets if target in gaps
    ]:
        yield f"left out, with no value for that target: {', '.join(lacking)}"
    for name, layout in roles.dates.items():
        if layout.startswith(("%d", "%m", "%y")) and "%m" in layout and "%d" in layout:
            first = {"d": "day", "m": "month", "y": "year"}[layout[1]]
            yield f"dates in {quoted(name)} are read with the {first} first"
    if codes := [name for name in roles.codes if name in features.design.texts]:
        yield f"{listed(codes)} read as codes, with a term for each value (--numeric overrides)"
    for name, _, error in islice(gap_code_suspects(roles, counts), 3):
        yield from [f"{error.message}; {error.hint}"] if name in used or name in roles.targets else []
    yield from _joined_levels(
        {name: counts.texts[name] for name in features.design.texts}
        | ({roles.by: counts.groups} if roles.by and counts.groups is not None else {})
    )


def mark_notes(columns: Mapping[str, Column]) -> Iterator[str]:
    """Say how 1,234 was read where nothing in its column settles it. 1.234 as a fraction goes without saying."""
    for mark in ".,":
        unsure = {
            name: column.ambiguous
            for name, column in columns.items()
            if column.mark == mark and column.ambiguous and (mark == "," or "," in column.ambiguous)
        }
        if unsure:
            example = next(iter(unsure.values()))
            role = "a decimal mark" if mark in example else "a thousands mark"
            yield f"in {listed(unsure)}, {quoted(example)} is read with {role} (--decimal overrides)"


def _left_out_columns(features: Features) -> Iterator[str]:
    by_reason = defaultdict(list)
    for name, reason in features.left_out.items():
        if reason not in (DROPPED, UNLISTED) and not (reason == EMPTY and is_unnamed(name)):
            by_reason[reason].append(name)
    if by_reason:
        parts = "; ".join(f"{listed(names, 3)} ({reason})" for reason, names in by_reason.items())
        yield f"left out {parts}; --categorical or --features overrides"


def _joined_levels(texts: Mapping[str, LevelCounts]) -> Iterator[str]:
    variants = {name: own for name, text in texts.items() if (own := text.variants())}
    if variants:
        first = next(iter(variants.values()))
        yield f"in {listed(variants)}, spellings such as {listed(sorted(first[min(first)]), 3)} are one level"
