"""The way in: read → assign group and fold → encode → summarise → merge. A small or wide table keeps its rows.

Derived terms must be fixed before any row is summarised, so for them the rows are first sampled and set aside.
"""

from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal, NamedTuple, TypeVar

import numpy as np

from ridgecli.data.copies import first_copies
from ridgecli.data.counts import ReadCounts
from ridgecli.data.dataset import Dataset, kept_datasets, summarised_datasets
from ridgecli.data.features import Features, provisional_design, settle_features
from ridgecli.data.folds import FoldAssigner, Scheme, choose_scheme
from ridgecli.data.limits import (
    ReadAgain,
    check_derived_terms,
    check_ids,
    check_memory,
    check_size_early,
    is_searched_for_copies,
    keeps_rows,
    least_terms,
    may_keep_rows,
    too_many_levels,
)
from ridgecli.data.notes import reading_notes
from ridgecli.data.refusals import check_features, check_names, check_rows
from ridgecli.data.roles import ColumnRoles, assign_roles
from ridgecli.data.rows import scan
from ridgecli.data.sample import Derive, Sampler, sample_of, sampled
from ridgecli.data.spool import Spool
from ridgecli.data.summaries import SummaryTable, in_runs, summarise_batches
from ridgecli.design.design import Block, Design
from ridgecli.errors import DataError
from ridgecli.linalg.masks import MOST_COST_OF_ONE_DRAW, draw_cost
from ridgecli.options import MOST_STREAMED_FOLDS, Options
from ridgecli.parallel import Workers, start_workers
from ridgecli.phrases import argument, listed
from ridgecli.tables.csv.source import Expectation
from ridgecli.tables.pipes import Pipes
from ridgecli.tables.table import Table
from ridgecli.tables.values.batch import Batch


class Needs(NamedTuple):
    keep_factor: bool = True  # λ may be tiny, so nearly collinear columns need their triangular factor
    replay: bool = False  # the rows are wanted a second time
    features: bool = True
    derive: Derive | None = None
    # The rows to judge the fit on afterwards, with their folds, if the table is too large to keep.
    judged: Literal["none", "sample", "all"] = "none"


@dataclass(frozen=True, eq=False)
class TableData:
    datasets: list[Dataset]  # by target, then by group
    roles: ColumnRoles
    left_out: dict[str, str]
    scheme: Scheme
    notes: tuple[str, ...]
    separator: str | None
    decimal: str
    units: dict[str, str]  # of the number columns that are written with one
    judged: Callable[[], Iterable[Batch]]
    inputs: int


T = TypeVar("T")


def open_table(data: Any, options: Options, pipes: Pipes | None = None) -> Table:
    # The names that are asked for help to find the header.
    return Table(data, options, Expectation(() if "" in options.target else options.target or options.features), pipes)


class _Rows(NamedTuple):
    counts: ReadCounts
    data: Batch | SummaryTable
    derived: Sequence[Block] = ()
    spool: Spool | None = None
    judged: Sampler | Spool | None = None
    features: Features | None = None  # if they are settled and checked already


def read(data: Any, options: Options, needs: Needs) -> TableData:
    return until_settled(partial(_read, data, options, needs))


def until_settled(read_once: Callable[[Pipes, frozenset[str]], T]) -> T:
    """Read a table, and again whenever its later rows overturn what the first ones suggested of a column."""
    repeating = frozenset[str]()
    with closing(Pipes()) as pipes:
        while True:
            try:
                return read_once(pipes, repeating)
            except ReadAgain as again:
                if again.columns <= repeating:
                    # Nothing but the limit lets these go, though their estimated count may lie just under it.
                    raise too_many_levels(min(again.columns)) from None
                if pipes.is_spent:
                    message = (
                        f"{listed(again.columns)} has many levels, and the input cannot be read again to keep them"
                    )
                    raise DataError(message, f"pass --categorical {argument(','.join(again.columns))}") from None
                repeating |= again.columns


def _read(data: Any, options: Options, needs: Needs, pipes: Pipes, repeating: frozenset[str]) -> TableData:
    with open_table(data, options, pipes) as table, start_workers(options.threads) as workers:
        roles = assign_roles(table, options, needs.features, repeating=repeating)
        if needs.judged == "all":
            roles = replace(roles, kept=tuple(table.names.names[at] for at in table.names.many(options.keep, "--keep")))
        check_size_early(table, roles)
        read_rows = _read_on_cluster if options.scheduler else _read_here
        counts, rows, derived, spool, judged, settled = read_rows(table, roles, needs, workers)
    features = settled or _checked_features(table, roles, counts, needs)
    design = Design([*features.design.blocks, *derived]) if derived else features.design
    scheme, terms = choose_scheme(options, rows_are_kept=isinstance(rows, Batch)), features.terms + design.basis_terms
    if isinstance(rows, Batch):
        check_memory(counts.rows, terms)
        datasets = list(kept_datasets(rows, roles, design, scheme))
    else:
        datasets = list(summarised_datasets(rows, roles, design, scheme, spool))
    shown = {} if counts.groups is None else counts.groups.shown()
    for dataset in datasets if roles.by else ():
        dataset.scope = dataset.scope._replace(label=shown.get(dataset.scope.group or "", dataset.scope.group))
    datasets.sort(key=lambda dataset: (dataset.scope.columns[-1], dataset.scope.label or ""))
    check_names(datasets[0].design if datasets else design)
    check_derived_terms(datasets[0].design if datasets else design)
    units = {name: unit for name in (*design.numbers, *roles.targets) if (unit := table.columns[name].unit)}
    notes = tuple(reading_notes(table, roles, features, counts))
    return TableData(
        datasets,
        roles,
        features.left_out,
        scheme,
        notes,
        table.separator,
        table.usual_mark,
        units,
        judged.batches if judged else lambda: [rows] if isinstance(rows, Batch) else [],
        len(table.inputs),
    )


def _checked_features(table: Table, roles: ColumnRoles, counts: ReadCounts, needs: Needs) -> Features:
    features = settle_features(roles, counts)
    check_ids(roles, features.left_out)
    check_rows(table, roles, features, counts)
    if needs.features:
        check_features(table, roles, features)
    return features


def _derive(
    table: Table, roles: ColumnRoles, needs: Needs, counts: ReadCounts, sampler: Sampler, workers: Workers
) -> Sequence[Block]:
    assert needs.derive
    design = _checked_features(table, roles, counts, needs).design
    with workers.idle():
        return needs.derive(sample_of(sampler, design, roles, counts))


def _read_on_cluster(table: Table, roles: ColumnRoles, needs: Needs, workers: Workers) -> _Rows:
    from ridgecli.data.cluster import sample_on_cluster, summarise_on_cluster

    derived: Sequence[Block] = ()
    if needs.derive:
        counts, sampler = sample_on_cluster(table, roles)
        if may_keep_rows(roles, counts):
            return _read_here(table, roles, needs, workers)
        derived = _derive(table, roles, needs, counts, sampler, workers)
    assigner = FoldAssigner(choose_scheme(roles.options, rows_are_kept=False), len(roles.targets))
    design = provisional_design(roles, derived)
    counts, summaries, judged = summarise_on_cluster(
        table, roles, design, assigner, needs.keep_factor, needs.judged == "sample"
    )
    # A small table's rows give more than its summary can, and reading them here costs a moment.
    if may_keep_rows(roles, counts):
        return _read_here(table, roles, needs, workers)
    return _Rows(counts, summaries, derived, None, judged)


def _read_here(table: Table, roles: ColumnRoles, needs: Needs, workers: Workers) -> _Rows:
    counts, sampler = ReadCounts(), Sampler.for_columns(len(roles.features))
    assigner = FoldAssigner(scheme := choose_scheme(roles.options, rows_are_kept=False), len(roles.targets))
    batches = scan(table, roles, counts, workers)
    if needs.derive:
        batches = sampled(batches, sampler, roles, counts)
    held, is_whole = _hold(batches, roles, counts)
    derived = _derive(table, roles, needs, counts, sampler, workers) if needs.derive and is_whole else ()
    if held and is_whole:
        features = _checked_features(table, roles, counts, needs)
        held = deque([Batch.join(held).without(features.left_out)])
        if scheme.name == "loo" or _is_worth_keeping(held[0], features, Design(derived)):
            return _Rows(counts, held[0], derived, features=features)
    if held and scheme.folds > MOST_STREAMED_FOLDS:
        message = f"--cv {scheme.folds} is more folds than the {MOST_STREAMED_FOLDS:,} that a table this large can have"
        raise DataError(message, "use fewer, or --cv loo")

    batches, spool = _held_then_rest(held, batches), None
    must_derive = needs.derive is not None and not is_whole
    if scheme.name == "time" or must_derive:
        spool = _set_aside(batches, assigner)
        derived = _derive(table, roles, needs, counts, sampler, workers) if must_derive else derived
        batches = _reported(spool, settle_features(roles, counts).left_out, roles.options)
    elif needs.replay:
        batches = _spool_while_affordable(batches, spool := Spool(), roles, counts)
    judged: Sampler | Spool | None = None
    if needs.judged != "none":
        judged = Spool() if needs.judged == "all" else Sampler.for_columns(len(roles.features))
    design = provisional_design(roles, derived)
    summaries = summarise_batches(batches, design, assigner, needs.keep_factor, workers, judged.add if judged else None)
    return _Rows(counts, summaries, derived, spool if spool and spool.rows == counts.rows else None, judged)


def _set_aside(batches: Iterable[Batch], assigner: FoldAssigner) -> Spool:
    spool = Spool()
    for run in in_runs(batches, folds=0):
        if assigner.scheme.name == "time":
            assigner.survey(run)
        for batch in run:
            spool.add(batch)
    return spool


def _reported(spool: Spool, left_out: Collection[str], options: Options) -> Iterator[Batch]:
    done = 0
    for batch in spool.batches():
        options.report("summarising", (done := done + batch.rows) / spool.rows)
        yield batch.without(left_out)


def _hold(batches: Iterator[Batch], roles: ColumnRoles, counts: ReadCounts) -> tuple[deque[Batch], bool]:
    """The batches up to the point where the table proves too large to keep, and whether that is all of them."""
    held, always = deque[Batch](), roles.options.cv == "loo"
    for batch in batches:
        held.append(batch)
        check_memory(counts.rows, len(roles.numbers), for_leave_one_out=always)
        if not (always or may_keep_rows(roles, counts)):
            return deque(batch.without(counts.overflowed) for batch in held), False
    return held, True


def _is_worth_keeping(batch: Batch, features: Features, derived: Design) -> bool:
    terms = features.terms + derived.basis_terms + sum(len(block.encode(batch).levels) for block, _ in derived.coded)
    if keeps_rows(batch.rows, terms, terms - len(features.design.numbers) - derived.basis_terms):
        return True
    if not is_searched_for_copies(batch.rows, terms):
        return False
    used = np.flatnonzero([name not in features.left_out for name in batch.names])
    return first_copies(batch.with_numbers(used)) is not None


def _held_then_rest(held: deque[Batch], rest: Iterator[Batch]) -> Iterator[Batch]:
    """Unlike `chain`, this lets go of each held batch as it passes."""
    while held:
        yield held.popleft()
    yield from rest


def _spool_while_affordable(
    batches: Iterable[Batch], spool: Spool, roles: ColumnRoles, counts: ReadCounts
) -> Iterator[Batch]:
    for batch in batches:
        if roles.options.draws or draw_cost(counts.rows, least_terms(roles, counts)) <= MOST_COST_OF_ONE_DRAW:
            spool.add(batch)
        yield batch
