"""The notes on how a table was read: one line for each kind of guess, however many columns it touched."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

import numpy as np

from ridgecli.data.counts import ReadCounts
from ridgecli.data.features import Features
from ridgecli.data.roles import DROPPED, EMPTY, UNLISTED, ColumnRoles
from ridgecli.phrases import counted, listed, quoted
from ridgecli.tables.names import fold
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
    yield from _similar_levels(features, counts)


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


def _similar_levels(features: Features, counts: ReadCounts) -> Iterator[str]:
    examples = {}
    for name in features.design.texts:
        first: dict[str, str] = {}
        for level in sorted(counts.texts[name].levels):
            if (twin := first.setdefault(fold(level).removesuffix("."), level)) != level:
                examples[name] = f"{quoted(twin)} and {quoted(level)}"
    if examples:
        example = next(iter(examples.values()))
        yield f"in {listed(examples)}, levels that differ only in case or form stay apart, such as {example}"
