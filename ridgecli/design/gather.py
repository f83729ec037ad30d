"""Reads a table once and leaves the samples to fit: rows if it is small or wide, summaries otherwise."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ridgecli.arrays import Vector
from ridgecli.design.batch import Batch
from ridgecli.design.folds import Dealer, Scheme, time_cuts
from ridgecli.design.ledger import Ledger, summarise_stream
from ridgecli.design.limits import check_memory, check_terms, count_terms, keeps_rows
from ridgecli.design.notes import reading_notes
from ridgecli.design.plan import Plan, expected_names, make_plan
from ridgecli.design.rules import check_rule_names
from ridgecli.design.samples import Sample, row_samples, summary_samples
from ridgecli.design.scan import scan
from ridgecli.design.spool import Spool
from ridgecli.design.tally import MOST_TERMS, Tally
from ridgecli.design.terms import Encoding
from ridgecli.errors import DataError
from ridgecli.numerics.simulation import MOST_COST_OF_ONE_DRAW, draw_cost
from ridgecli.options import MOST_STREAMED_FOLDS, Request
from ridgecli.parallel import Workers, start_workers
from ridgecli.phrases import counted, quoted
from ridgecli.tables.grid import Kind
from ridgecli.tables.table import Table, as_inputs
from ridgecli.tables.text import Expectation

MOST_TIMES_KEPT = 1 << 21


@dataclass(frozen=True)
class Needs:
    careful: bool = True  # λ may be tiny, so nearly collinear data need their triangular factor
    replay: bool = False  # the rows are wanted a second time
    features: bool = True


@dataclass(frozen=True)
class Gathered:
    encoding: Encoding
    scheme: Scheme
    samples: list[Sample]
    notes: tuple[str, ...]
    separator: str | None
    decimal: str


def open_table(data: Any, request: Request) -> Table:
    expect = Expectation(expected_names(request.roles))
    return Table(as_inputs(data), request.reading, expect, request.running.progress)


def gather(data: Any, request: Request, needs: Needs) -> Gathered:
    with open_table(data, request) as table, start_workers(request.running.threads) as workers:
        plan = make_plan(table, request.roles, needs.features)
        check_rule_names(table.names, plan, request.modelling)
        _check_size_early(table, plan)
        tally, rows, spool = _read(table, plan, request, needs, workers)
        _check_tally(table, plan, tally, request)
        encoding = Encoding.settle(plan, tally)
        notes = tuple(reading_notes(table, encoding, tally))
    if needs.features and not encoding.kinds:
        reasons = "".join(f"; {quoted(name)}: {reason}" for name, reason in list(encoding.left_out.items())[:3])
        raise DataError(
            f"{table.first.name} has no column to predict from{reasons}", "see `ridgecli columns`; check --sep"
        )
    scheme, intercept = Scheme.choose(request, isinstance(rows, Batch)), not request.modelling.no_intercept
    if isinstance(rows, Batch):
        check_memory(tally.rows, count_terms(plan, tally))
        samples = row_samples(rows, encoding, scheme, intercept)
    else:
        samples = summary_samples(rows, encoding, scheme, intercept, spool)
    return Gathered(encoding, scheme, samples, notes, table.separator, table.usual_mark)


def _read(
    table: Table, plan: Plan, request: Request, needs: Needs, workers: Workers
) -> tuple[Tally, Batch | Ledger, Spool | None]:
    scheme = Scheme.choose(request, rows_are_kept=False)
    if request.running.scheduler:
        from ridgecli.design.cluster import summarise_on_cluster

        tally, ledger = summarise_on_cluster(table, plan, request, scheme, needs.careful)
        # A small table's rows give more than its summary can, and reading them here costs a moment.
        if not keeps_rows(plan, tally):
            return tally, ledger, None
    tally = Tally()
    batches = scan(table, plan, tally, workers)
    held = _hold(batches, plan, tally, always=scheme.name == "loo")
    if held and (scheme.name == "loo" or keeps_rows(plan, tally)):
        return tally, Batch.join(held), None
    if held and scheme.folds > MOST_STREAMED_FOLDS:
        message = f"--cv {scheme.folds} is more folds than the {MOST_STREAMED_FOLDS:,} that a table this large can have"
        raise DataError(message, "use fewer, or --cv loo")
    stream, dealer = _chain(held, batches), Dealer(scheme)
    spool = Spool() if needs.replay or scheme.name == "time" else None
    if scheme.name == "time":
        assert spool
        dealer.cuts = time_cuts(_spool_all(stream, spool), scheme.folds)
        stream = iter(spool)
    elif spool:
        stream = _spool_while_affordable(stream, spool, plan, tally, request.checking.draws)
    ledger = summarise_stream(map(dealer.deal, stream), len(plan.targets), scheme.folds, needs.careful, workers)
    return tally, ledger, spool if spool and spool.rows == tally.rows else None


def _hold(batches: Iterator[Batch], plan: Plan, tally: Tally, always: bool) -> deque[Batch]:
    """The first batches, up to the point where the table proves neither small nor wide."""
    held: deque[Batch] = deque()
    for batch in batches:
        held.append(batch)
        check_memory(tally.rows, len(plan.numbers), *(["--cv gcv or --cv 10 keeps no rows"] if always else []))
        if not (always or keeps_rows(plan, tally, so_far=True)):
            break
    # Columns that have outgrown the limit since a batch was read must not reach the arithmetic.
    overflowed = [name for name, text in tally.texts.items() if text.overflowed]
    return deque(batch.without(overflowed) for batch in held)


def _chain(held: deque[Batch], rest: Iterator[Batch]) -> Iterator[Batch]:
    while held:
        yield held.popleft()
    yield from rest


def _spool_all(batches: Iterable[Batch], spool: Spool) -> Vector:
    """Returns the rows' times; of a very long table, an even sample of them."""
    times: list[Vector] = [np.empty(0)]
    kept, step = 0, 1
    for batch in batches:
        assert batch.times is not None
        times.append(batch.times[-spool.rows % step :: step].copy())
        spool.add(batch)
        if (kept := kept + len(times[-1])) > MOST_TIMES_KEPT:
            times, step = [np.concatenate(times)[::2].copy()], 2 * step
            kept = len(times[0])
    return np.concatenate(times)


def _spool_while_affordable(
    batches: Iterable[Batch], spool: Spool, plan: Plan, tally: Tally, draws: int | None
) -> Iterator[Batch]:
    for batch in batches:
        if draws or draw_cost(tally.rows, count_terms(plan, tally)) <= MOST_COST_OF_ONE_DRAW:
            spool.add(batch)
        yield batch


def _check_size_early(table: Table, plan: Plan) -> None:
    if (numbers := len(plan.features) - len(plan.texts)) > MOST_TERMS:
        check_terms(plan, Tally(), rows := table.first.least_rows(numbers))
        check_memory(rows, numbers)


def _check_tally(table: Table, plan: Plan, tally: Tally, request: Request) -> None:
    for edges in tally.edges.values():
        edges.check()
    if tally.rows < 2:
        reasons = "".join(
            f", after leaving out {count:,} {reason}" for reason, count in tally.left_out.items() if count
        )
        hint = "--missing mean keeps rows with gaps" if tally.left_out["with gaps"] else "a fit needs at least two"
        raise DataError(f"{table.first.name} has {counted(tally.rows, 'row')} of data{reasons}", hint)
    check_terms(plan, tally, tally.rows)
    folds = request.checking.folds or 0
    if folds + bool(plan.cv_time) > tally.rows and not plan.cv_group:
        raise DataError(f"--cv {folds} asks for more folds than {tally.rows:,} rows can fill", "use fewer, or --cv loo")
    for name, finding in tally.findings.items():
        was_empty = name in plan.features and plan.features[name].kind is Kind.EMPTY
        if was_empty and finding.column.kind is Kind.NUMBER and plan.roles.missing != "mean":
            message = f"{finding.place}: column {quoted(name)} has only gaps before this line"
            raise DataError(message, "leave the column out with --drop, or fill its gaps with --missing mean")
