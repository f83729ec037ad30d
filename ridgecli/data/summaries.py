"""A stream of batches, encoded and folded into one summary per group and fold."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np

from ridgecli.arrays import Indices
from ridgecli.data.folds import FoldAssigner, split_by_group
from ridgecli.design.design import MANY_LEVELS, Design
from ridgecli.moments.summary import Summary, merge, summarise
from ridgecli.parallel import Workers
from ridgecli.tables.values.batch import Batch, rows_by_key

# Batches are summarised a few at a time: enough rows to outweigh a merge, few enough to stay in the cache.
LEAST_CELLS, MOST_CELLS = 200_000, 12 << 20
DERIVED_CELLS, ROWS_PER_DERIVED_TERM = 1 << 21, 6
ROWS_PER_COLUMN, LEAST_ROWS_PER_SUMMARY = 2, 1000


# With more groups than this, no two rows of one share a cache line of a column.
MANY_GROUPS = 16


class Key(NamedTuple):
    target: int | None  # None for rows that all the targets share: each has a value, and the same fold
    group: str | None
    fold: int


SummaryTable: TypeAlias = dict[Key, Summary]


def merge_by_key(summaries: Iterable[tuple[Key, Summary]]) -> SummaryTable:
    waiting: dict[Key, list[Summary]] = {}
    for key, summary in summaries:
        parts = waiting.setdefault(key, [])
        parts.append(summary)
        # Small summaries wait for company, since a merge of several costs little more than one of two.
        has_company = len(parts) >= (8 if len(summary.columns.low) < 128 and not summary.levels.pairs else 2)
        # And a merge rewrites every level so far, so the newcomers should bring about as many.
        if has_company and 2 * sum(part.levels.size for part in parts[1:]) >= parts[0].levels.size:
            parts[:] = [merge(parts)]
    return {key: merge(parts) for key, parts in waiting.items()}


def summarise_batches(
    batches: Iterable[Batch],
    design: Design,
    assigner: FoldAssigner,
    keep_factor: bool,
    workers: Workers,
    keep: Callable[[Batch], None] | None = None,
) -> SummaryTable:
    """`keep` is given every batch, with its folds."""

    def assign(run: list[Batch]) -> tuple[list[Batch], Indices | None]:
        folds, start = assigner.assign(run), 0
        if keep:
            for batch in run:
                keep(replace(batch, folds=None if folds is None else folds[:, start : start + batch.rows].T))
                start += batch.rows
        return run, folds

    # Derived terms make a batch much more work, which the threads could not share evenly.
    parts = (part for batch in batches for part in design.in_parts(batch, _derived_cells(design)))
    assigned = map(assign, in_runs(parts, assigner.scheme.folds, design.basis_terms))
    results = workers.map(partial(_summarise_run, design, assigner.targets, keep_factor), assigned)
    return merge_by_key(pair for summaries in results for pair in summaries)


def _derived_cells(design: Design) -> int:
    return max(DERIVED_CELLS, ROWS_PER_DERIVED_TERM * design.basis_terms**2)


def in_runs(batches: Iterable[Batch], folds: int, derived_terms: int = 0) -> Iterator[list[Batch]]:
    """Consecutive batches, with enough rows for each of their groups and folds."""
    run, rows = [], 0
    for batch in batches:
        run.append(batch)
        rows += batch.rows
        width, parts = batch.numbers.shape[1], max(folds, 1) * (len(batch.by.levels) if batch.by else 1)
        levels = sum(len(column.levels) for column in batch.labels.values())
        per_summary = max(
            LEAST_ROWS_PER_SUMMARY, ROWS_PER_COLUMN * width, 30 * levels, ROWS_PER_DERIVED_TERM * derived_terms
        )
        is_enough = rows >= parts * per_summary or rows * (width + 8 + 4 * len(batch.labels)) >= MOST_CELLS
        if is_enough and (rows * width >= LEAST_CELLS or rows * derived_terms >= DERIVED_CELLS):
            yield run
            run, rows = [], 0
    if run:
        yield run


def _summarise_run(
    design: Design, targets: int, keep_factor: bool, assigned: tuple[list[Batch], Indices | None]
) -> list[tuple[Key, Summary]]:
    run, folds = assigned
    batch = Batch.join(run, by_row=run[0].by is not None and len(run[0].by.levels) > MANY_GROUPS)
    run.clear()
    return [
        (key, merge([summarise(*design.encode(part), part.weights, keep_factor) for part in _in_parts(design, rows)]))
        for key, rows in _split(batch, folds, targets)
    ]


def _in_parts(design: Design, batch: Batch) -> Iterator[Batch]:
    """Each part sums every term for each of its levels. Sorted by a column of many levels, parts have few of them."""
    cells = 2 * _derived_cells(design)
    widest = max(batch.labels.values(), key=lambda column: len(column.levels), default=None)
    if batch.rows * design.basis_terms > cells and widest and len(widest.levels) > MANY_LEVELS:
        batch = batch.take(np.argsort(widest.codes, kind="stable"))
    return design.in_parts(batch, cells)


def _split(batch: Batch, folds: Indices | None, targets: int) -> Iterator[tuple[Key, Batch]]:
    present, features = ~np.isnan(batch.numbers.T[-targets:]), len(batch.names) - targets
    if folds is None and batch.by is None and present.all():
        yield Key(None, None, 0), batch
        return
    shared = (present if folds is None else present & (folds == folds[0])).all(axis=0)
    bare = Batch(batch.names, batch.numbers, batch.labels, batch.weights)
    for target, chosen in [(None, shared), *enumerate(present & ~shared)]:
        if not chosen.any():
            continue
        own = bare if target is None else bare.with_numbers(np.append(np.arange(features), features + target))
        for group, rows in split_by_group(batch, np.flatnonzero(chosen)):
            for fold, among in [(0, np.s_[:])] if folds is None else rows_by_key(folds[target or 0, rows]):
                yield Key(target, group, fold), own.take(rows[among])
