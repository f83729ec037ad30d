"""One pass over a table, in order, with the tally kept up to date."""

from collections.abc import Iterator
from functools import partial

from ridgecli.design.batch import Batch
from ridgecli.design.limits import check_terms
from ridgecli.design.plan import Plan
from ridgecli.design.rows import read_part
from ridgecli.design.tally import Tally
from ridgecli.parallel import Workers
from ridgecli.tables.grid import Span
from ridgecli.tables.table import Table


def scan(
    table: Table, plan: Plan, tally: Tally, workers: Workers, span: Span | None = None, strict: bool = True
) -> Iterator[Batch]:
    # Workers read this set as it grows. When they learn of a name changes only how much work they skip.
    settled: set[str] = set()
    parts = table.parts(plan.selection, "the fit", plan.allowed, span)
    for batch, counts in workers.map(partial(read_part, plan, settled, strict=strict), parts, ahead=2):
        tally.absorb(counts)
        if strict:
            check_terms(plan, tally, tally.rows)
        settled.update(name for name, text in tally.texts.items() if text.is_settled)
        if batch.rows:
            yield batch.without([name for name, text in tally.texts.items() if text.overflowed])
