"""The way in: read → assign group and fold → encode → summarise → merge. A small or wide table keeps its rows."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ridgecli.data.copies import first_copies
from ridgecli.data.counts import ReadCounts
from ridgecli.data.dataset import Dataset, kept_datasets, summarised_datasets
from ridgecli.data.features import Features, provisional_design, settle_features
from ridgecli.data.folds import FoldAssigner, Scheme, choose_scheme
from ridgecli.data.limits import (
    check_memory,
    check_size_early,
    is_searched_for_copies,
    keeps_rows,
    least_terms,
    may_keep_rows,
)
from ridgecli.data.notes import reading_notes
from ridgecli.data.refusals import check_features, check_rows
from ridgecli.data.roles import ColumnRoles, assign_roles
from ridgecli.data.rows import scan
from ridgecli.data.spool import Spool
from ridgecli.data.summaries import SummaryTable, in_runs, summarise_batches
from ridgecli.errors import DataError
from ridgecli.linalg.masks import MOST_COST_OF_ONE_DRAW, draw_cost
from ridgecli.options import MOST_STREAMED_FOLDS, Options
from ridgecli.parallel import Workers, start_workers
from ridgecli.tables.csv.source import Expectation
from ridgecli.tables.table import Table
from ridgecli.tables.values.batch import Batch


class Needs(NamedTuple):
    keep_factor: bool = True  # λ may be tiny, so nearly collinear columns need their triangular factor
    replay: bool = False  # the rows are wanted a second time
    features: bool = True


@dataclass(frozen=True)
class TableData:
    datasets: list[Dataset]  # by target, then by group
    roles: ColumnRoles
    left_out: dict[str, str]
    scheme: Scheme
    notes: tuple[str, ...]
    separator: str | None
    decimal: str


def open_table(data: Any, options: Options) -> Table:
    # The names that are asked for help to find the header.
    return Table(data, options, Expectation(() if "" in options.target else options.target or options.features))


def read(data: Any, options: Options, needs: Needs) -> TableData:
    with open_table(data, options) as table, start_workers(options.threads) as workers:
        roles = assign_roles(table, options, needs.features)
        check_size_early(table, roles)
        counts, rows, spool = _rows_or_summaries(table, roles, needs, workers)
    features = settle_features(roles, counts)
    check_rows(table, roles, features, counts)
    if needs.features:
        check_features(table, roles, features)
    scheme = choose_scheme(options, rows_are_kept=isinstance(rows, Batch))
    check_memory(counts.rows if isinstance(rows, Batch) else features.terms, features.terms)
    if isinstance(rows, Batch):
        datasets = kept_datasets(rows, roles, features.design, scheme)
    else:
        datasets = summarised_datasets(rows, roles, features.design, scheme, spool)
    notes = tuple(reading_notes(table, roles, features, counts))
    return TableData(list(datasets), roles, features.left_out, scheme, notes, table.separator, table.usual_mark)


def _rows_or_summaries(
    table: Table, roles: ColumnRoles, needs: Needs, workers: Workers
) -> tuple[ReadCounts, Batch | SummaryTable, Spool | None]:
    options, design = roles.options, provisional_design(roles)
    assigner = FoldAssigner(scheme := choose_scheme(options, rows_are_kept=False), len(roles.targets))
    if options.scheduler:
        from ridgecli.data.cluster import summarise_on_cluster

        counts, summaries = summarise_on_cluster(table, roles, design, assigner, needs.keep_factor)
        # A small table's rows give more than its summary can, and reading them here costs a moment.
        if not may_keep_rows(roles, counts):
            return counts, summaries, None

    counts = ReadCounts()
    batches = scan(table, roles, counts, workers)
    held, is_whole = _hold(batches, roles, counts)
    if held and is_whole:
        features = settle_features(roles, counts)
        held = deque([Batch.join(held).without(features.left_out)])
        if scheme.name == "loo" or _is_worth_keeping(held[0], features):
            return counts, held[0], None
    if held and scheme.folds > MOST_STREAMED_FOLDS:
        message = f"--cv {scheme.folds} is more folds than the {MOST_STREAMED_FOLDS:,} that a table this large can have"
        raise DataError(message, "use fewer, or --cv loo")

    batches, spool = _held_then_rest(held, batches), None
    if scheme.name == "time":
        spool = Spool()
        for run in in_runs(batches, folds=0):
            assigner.survey(run)
            for batch in run:
                spool.add(batch)
        batches = spool.batches()
    elif needs.replay:
        batches = _spool_while_affordable(batches, spool := Spool(), roles, counts)
    summaries = summarise_batches(batches, design, assigner, needs.keep_factor, workers)
    return counts, summaries, spool if spool and spool.rows == counts.rows else None


def _hold(batches: Iterator[Batch], roles: ColumnRoles, counts: ReadCounts) -> tuple[deque[Batch], bool]:
    """The batches up to the point where the table proves too large to keep, and whether that is all of them."""
    held, always = deque[Batch](), roles.options.cv == "loo"
    for batch in batches:
        held.append(batch)
        check_memory(counts.rows, len(roles.numbers), for_leave_one_out=always)
        if not (always or may_keep_rows(roles, counts)):
            return deque(batch.without(counts.overflowed) for batch in held), False
    return held, True


def _is_worth_keeping(batch: Batch, features: Features) -> bool:
    if keeps_rows(batch.rows, features.terms):
        return True
    if not is_searched_for_copies(batch.rows, features.terms):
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
