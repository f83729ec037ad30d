"""The notes on how a table was read: one line for each kind of guess, however many columns it touched."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

import numpy as np

from ridgecli.design.plan import DROPPED, EMPTY, UNLISTED
from ridgecli.design.tally import Tally
from ridgecli.design.terms import Encoding
from ridgecli.phrases import counted, listed, quoted
from ridgecli.tables.grid import Kind
from ridgecli.tables.kinds import Column
from ridgecli.tables.names import fold
from ridgecli.tables.table import Table, is_unnamed


def reading_notes(table: Table, encoding: Encoding, tally: Tally) -> Iterator[str]:
    plan = encoding.plan
    yield from table.notes
    found = {name: finding.column for name, finding in tally.findings.items()}
    numbers = [name for name in plan.selection.numbers if name in encoding.kinds or name not in plan.features]
    yield from mark_notes({name: found.get(name, table.columns[name]) for name in numbers})
    if plan.booleans:
        yield f"{listed(sorted(plan.booleans))} read as 1 for true or yes, and 0 for false or no"
    yield from _left_out_columns(encoding)
    if left_out := [f"{counted(count, 'row')} {reason}" for reason, count in tally.left_out.items() if count]:
        yield "left out " + " and ".join(left_out)
    gaps = {plan.numbers[at]: int(tally.gaps[at]) for at in np.flatnonzero(tally.gaps).tolist()}
    if filled := {name: count for name, count in gaps.items() if encoding.kinds.get(name) is Kind.NUMBER}:
        columns = listed(sorted(filled, key=lambda name: -filled[name]), 3)
        yield f"{counted(sum(filled.values()), 'gap')} in {columns} took the column's mean (--missing changes this)"
    if lacking := [f"{counted(gaps[target], 'row')} for {quoted(target)}" for target in plan.targets if target in gaps]:
        yield f"left out, with no value for that target: {', '.join(lacking)}"
    yield from _similar_levels(encoding, tally)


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


def _left_out_columns(encoding: Encoding) -> Iterator[str]:
    by_reason = defaultdict(list)
    for name, reason in encoding.left_out.items():
        if reason not in (DROPPED, UNLISTED) and not (reason == EMPTY and is_unnamed(name)):
            by_reason[reason].append(name)
    if by_reason:
        parts = "; ".join(f"{listed(names, 3)} ({reason})" for reason, names in by_reason.items())
        yield f"left out {parts}; --categorical or --features overrides"


def _similar_levels(encoding: Encoding, tally: Tally) -> Iterator[str]:
    examples = {}
    for name in encoding.texts:
        first: dict[str, str] = {}
        for level in sorted(tally.texts[name].levels):
            if (twin := first.setdefault(fold(level).removesuffix("."), level)) != level:
                examples[name] = f"{quoted(twin)} and {quoted(level)}"
    if examples:
        example = next(iter(examples.values()))
        yield f"in {listed(examples)}, levels that differ only in case or form stay apart, such as {example}"
