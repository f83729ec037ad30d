"""`columns`: how each column of a table is read."""

from collections import deque
from dataclasses import dataclass, fields
from functools import partial
from typing import Any

import numpy as np

from ridgecli.data.counts import ReadCounts
from ridgecli.data.features import settle_features
from ridgecli.data.limits import check_ids, check_none_let_go
from ridgecli.data.notes import mark_notes
from ridgecli.data.read import open_table, until_settled
from ridgecli.data.refusals import gap_code_suspects
from ridgecli.data.roles import assign_roles
from ridgecli.data.rows import scan
from ridgecli.data.tallies import MOST_LEVELS
from ridgecli.errors import DataError
from ridgecli.model.model import Data
from ridgecli.options import Options, options_for
from ridgecli.parallel import start_workers
from ridgecli.phrases import counted, listed
from ridgecli.results import Result
from ridgecli.tables.grid import Kind
from ridgecli.tables.pipes import Pipes
from ridgecli.tables.values.identity import MISSING


@dataclass(frozen=True)
class ColumnReport:
    column: str
    kind: str
    role: str
    terms: int
    gaps: int | None
    detail: str


@dataclass(frozen=True, repr=False)
class Description(Result):
    rows: int
    reports: list[ColumnReport]
    notes: tuple[str, ...] = ()

    @property
    def headline(self) -> str:
        terms = sum(report.terms for report in self.reports)
        return f"{counted(self.rows, 'row')}, {counted(len(self.reports), 'column')}, {counted(terms, 'term')}"

    def columns(self) -> dict[str, Any]:
        return {field.name: [getattr(report, field.name) for report in self.reports] for field in fields(ColumnReport)}


def columns(data: Data, **options: Any) -> Description:
    """Reads the whole table as a fit would, but reports a column's faults instead of stopping at the first."""
    return until_settled(partial(_describe, data, options_for("columns", options)))


def _describe(data: Data, given: Options, pipes: Pipes, repeating: frozenset[str]) -> Description:
    counts = ReadCounts()
    with open_table(data, given, pipes) as table, start_workers(given.threads) as workers:
        roles = assign_roles(table, given, need_target=False, repeating=repeating)
        deque(scan(table, roles, counts, workers, strict=False), maxlen=0)
    check_none_let_go(counts, table)
    design, left_out, _ = settle_features(roles, counts)
    check_ids(roles, left_out)
    numbers = set(design.numbers)
    gap_counts = dict(zip(roles.numbers, np.broadcast_to(counts.gaps, len(roles.numbers)).tolist(), strict=True))
    role_of = {roles.weights: "weights", roles.by: "by"} | dict.fromkeys(roles.targets, "target")

    def report(name: str) -> ColumnReport:
        column = counts.findings[name].column if name in counts.findings else table.columns[name]
        kind, role, terms, gaps = column.kind, role_of.get(name, "left out"), 0, gap_counts.get(name)
        detail = left_out.get(name, "decimal comma" if column.mark == "," else "")
        if name in numbers:
            kind, role, terms = Kind.NUMBER, "feature", 1
        elif name in design.texts:
            kind, role, terms = Kind.TEXT, "feature", 1
            if (text := counts.texts.get(name)) is not None:
                terms, gaps, shown = len(text), counts.rows - text.filled, text.shown()
                detail = listed(sorted(shown.get(level, level) for level in text.levels.names if level != MISSING), 3)
                if text.overflowed:
                    terms, detail = round(text.distinct), "levels counted to about 2%"
                if text.is_past_limit:
                    role, detail = "error", f"over {MOST_LEVELS:,} levels"
        if name in counts.faults:
            role, detail = "error", counts.faults[name].message
        return ColumnReport(name, str(kind), role, terms, gaps if role in ("feature", "target") else None, detail)

    notes = [*table.notes, *mark_notes(table.columns)]
    notes += [f"left out {counted(count, 'row')} {reason}" for reason, count in counts.left_out.items() if count]
    notes += [error.message for _, _, error in gap_code_suspects(roles, counts)]
    for totals in counts.totals.values():
        try:
            totals.check()
        except DataError as error:
            notes.append(error.message)
    return Description(counts.rows, list(map(report, table.names.names)), tuple(notes))
