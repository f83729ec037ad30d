"""A stream of batches folded into one summary per group and fold."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np

from ridgecli.design.batch import Batch, rows_by_key
from ridgecli.numerics.summary import Summary, merge, summarise
from ridgecli.parallel import Workers

# Batches are summarised a few at a time: enough rows to outweigh a merge, few enough to stay in the cache.
LEAST_CELLS, MOST_CELLS = 200_000, 12 << 20
ROWS_PER_COLUMN, LEAST_ROWS_PER_SUMMARY = 2, 1000


class Key(NamedTuple):
    group: str | None
    fold: int
    target: int | None  # set for rows that have this target but lack another


@dataclass
class Ledger:
    """Summaries by key, each list in the order of its rows."""

    entries: dict[Key, list[Summary]] = field(default_factory=lambda: defaultdict(list))

    def add(self, summaries: Iterable[tuple[Key, Summary]]) -> None:
        for key, summary in summaries:
            entry = self.entries.setdefault(key, [])
            entry.append(summary)
            # Small summaries wait for company, since a merge of several costs little more than one of two.
            if len(entry) >= (8 if len(summary.profile.low) < 128 and not summary.levels.pairs else 2):
                entry[:] = [merge(entry)]

    def summaries(self) -> list[tuple[Key, Summary]]:
        return [(key, merge(entry)) for key, entry in self.entries.items()]

    def merged(self) -> "Ledger":
        """With one summary per key, which is the least there is to send."""
        return Ledger({key: [summary] for key, summary in self.summaries()})


def summarise_stream(batches: Iterable[Batch], targets: int, folds: int, careful: bool, workers: Workers) -> Ledger:
    ledger = Ledger()
    for summaries in workers.map(partial(_summarise_chunk, targets, careful), _chunks(batches, folds)):
        ledger.add(summaries)
    return ledger


def _chunks(batches: Iterable[Batch], folds: int) -> Iterator[list[Batch]]:
    chunk, rows = [], 0
    for batch in batches:
        chunk.append(batch)
        rows += batch.rows
        width, parts = batch.numbers.shape[1], max(folds, 1) * (len(batch.by.levels) if batch.by else 1)
        levels = sum(len(column.levels) for column in batch.labels.values())
        per_summary = max(LEAST_ROWS_PER_SUMMARY, ROWS_PER_COLUMN * width, 30 * levels)
        if rows * width >= LEAST_CELLS and (rows >= parts * per_summary or rows * (width + 8) >= MOST_CELLS):
            yield chunk
            chunk, rows = [], 0
    if chunk:
        yield chunk


def _summarise_chunk(targets: int, careful: bool, chunk: list[Batch]) -> list[tuple[Key, Summary]]:
    batch = Batch.join(chunk)
    chunk.clear()
    return [(key, summarise(part.numbers, part.labels, part.weights, careful)) for key, part in _split(batch, targets)]


def _split(batch: Batch, targets: int) -> Iterator[tuple[Key, Batch]]:
    if targets == 1 or (present := ~np.isnan(batch.numbers[:, -targets:])).all():
        yield from _by_group_and_fold(batch, None)
        return
    complete = np.logical_and.reduce(present, axis=1)
    for target, rows in [(None, complete), *enumerate(present.T & ~complete)]:
        yield from _by_group_and_fold(batch.take(rows), target)


def _by_group_and_fold(batch: Batch, target: int | None) -> Iterator[tuple[Key, Batch]]:
    if batch.by is None and batch.folds is None and batch.rows:
        yield Key(None, 0, target), batch
        return
    folds = np.zeros(batch.rows, np.int64) if batch.folds is None else batch.folds
    count = int(folds.max(initial=0)) + 1
    bare = Batch(batch.numbers, batch.labels, batch.weights)
    for key, rows in rows_by_key(folds + (batch.by.codes.astype(np.int64) * count if batch.by else 0)):
        yield Key(batch.by.levels[key // count] if batch.by else None, key % count, target), bare.take(rows)
