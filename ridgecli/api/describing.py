"""How each column of a table is read."""

from collections import deque
from dataclasses import dataclass, replace

import numpy as np

from ridgecli.design.gather import open_table
from ridgecli.design.notes import mark_notes
from ridgecli.design.plan import Plan, make_plan
from ridgecli.design.scan import scan
from ridgecli.design.tally import MOST_TERMS, Tally
from ridgecli.design.terms import Encoding
from ridgecli.errors import DataError
from ridgecli.model.model import Data
from ridgecli.options import Request
from ridgecli.parallel import start_workers
from ridgecli.phrases import counted, listed
from ridgecli.tables.grid import Kind
from ridgecli.tables.labels import MISSING
from ridgecli.tables.table import Table


@dataclass(frozen=True)
class ColumnReport:
    column: str
    kind: str
    role: str
    terms: int
    gaps: int | None
    detail: str


@dataclass(frozen=True)
class Description:
    rows: int
    columns: list[ColumnReport]
    notes: tuple[str, ...]


def describe(data: Data, request: Request) -> Description:
    """Reads the whole table as a fit would, but reports a column's faults instead of stopping at the first."""
    tally = Tally()
    with open_table(data, request) as table, start_workers(request.running.threads) as workers:
        plan = make_plan(table, request.roles, need_target=False)
        deque(scan(table, plan, tally, workers, strict=False), maxlen=0)
    encoding = Encoding.settle(
        replace(plan, features={name: column._replace(first_text=None) for name, column in plan.features.items()}),
        tally,
    )
    gaps = dict(zip(plan.numbers, np.broadcast_to(tally.gaps, len(plan.numbers)).tolist(), strict=True))
    columns = [_report(name, table, plan, encoding, tally, gaps.get(name)) for name in table.names.names]
    notes = [*table.notes, *mark_notes(table.columns)]
    notes += [f"left out {counted(count, 'row')} {reason}" for reason, count in tally.left_out.items() if count]
    for edges in tally.edges.values():
        try:
            edges.check()
        except DataError as error:
            notes.append(error.message)
    return Description(tally.rows, columns, tuple(notes))


def _report(name: str, table: Table, plan: Plan, encoding: Encoding, tally: Tally, gaps: int | None) -> ColumnReport:
    column = tally.findings[name].column if name in tally.findings else table.columns[name]
    roles = {plan.weights: "weights", plan.by: "by", plan.cv_group: "cv-group", plan.cv_time: "cv-time"}
    role = (
        "target" if name in plan.targets else roles.get(name) or ("feature" if name in encoding.kinds else "left out")
    )
    kind, terms = encoding.kinds.get(name, column.kind), int(name in encoding.kinds)
    detail = encoding.left_out.get(name, "decimal comma" if column.mark == "," else "")
    if role == "feature" and kind is Kind.TEXT and (text := tally.texts.get(name)):
        spellings = encoding.spellings.get(name, {})
        terms, gaps = len(text.levels), tally.rows - text.filled
        detail = listed((spellings.get(level, level) for level in sorted(text.levels - {MISSING})), 3)
        if text.overflowed:
            role, detail = "error", f"over {MOST_TERMS:,} levels"
    if name in tally.faults:
        role, detail = "error", tally.faults[name].message
    return ColumnReport(name, str(kind), role, terms, gaps if role in ("feature", "target") else None, detail)
