"""A bounded sample that spans the table. Derived terms are made from one, and intervals are calibrated on one."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

import numpy as np

from ridgecli.arrays import Indices
from ridgecli.data.counts import ReadCounts
from ridgecli.data.folds import choose_scheme
from ridgecli.data.limits import check_pairs
from ridgecli.data.roles import ColumnRoles
from ridgecli.design.design import Block, Design
from ridgecli.tables.hashing import scramble
from ridgecli.tables.values.batch import Batch

MOST_ROWS, MOST_CELLS, LEAST_ROWS = 20_000, 4_000_000, 2_000


class Sample(NamedTuple):
    batch: Batch  # the design's number columns, then the targets
    design: Design  # the plain blocks
    roles: ColumnRoles
    rows: int  # of the whole table
    level_rows: Mapping[str, Mapping[str, int]]  # in the whole table, per text column that is in a pair
    plain_terms: int
    groups: int

    @property
    def summaries(self) -> int:
        return self.groups * (choose_scheme(self.roles.options, rows_are_kept=False).folds or 1)


# From a sample to the derived blocks.
Derive: TypeAlias = Callable[[Sample], Sequence[Block]]


@dataclass(eq=False)
class Sampler:
    """Keeps the rows whose numbers have the smallest hashes. The head would not do, since files come sorted."""

    size: int
    seen: int = 0  # the number of the next row
    parts: list[Batch] = field(default_factory=list)
    hashes: Indices = field(default_factory=lambda: np.empty(0, np.uint64))
    limit: int = 2**64 - 1

    @classmethod
    def for_columns(cls, count: int, first_row: int = 0, least_rows: int = 0) -> "Sampler":
        """If the whole table is known to have `least_rows`, a part of it keeps only about twice its share."""
        size = min(MOST_ROWS, max(MOST_CELLS // max(count, 1), LEAST_ROWS))
        return cls(size, first_row, limit=min(2 * size * 2**64 // max(least_rows, 1), cls.limit))

    @classmethod
    def merge(cls, samplers: Sequence["Sampler"]) -> "Sampler":
        parts = [part for sampler in samplers for part in sampler.parts]
        merged = cls(samplers[0].size, samplers[-1].seen, parts, np.concatenate([own.hashes for own in samplers]))
        if parts:
            merged.batch()
        return merged

    def add(self, batch: Batch) -> None:
        hashes = scramble(np.arange(self.seen, self.seen + batch.rows, dtype=np.uint64))
        self.seen += batch.rows
        if (kept := hashes <= np.uint64(self.limit)).any():
            self.parts.append(batch.take(kept))
            self.hashes = np.append(self.hashes, hashes[kept])
        if len(self.hashes) > 2 * self.size:
            self.batch()

    def batches(self) -> list[Batch]:
        return [self.batch()]

    def batch(self) -> Batch:
        """The sample so far, in the table's order."""
        joined = Batch.join(self.parts)
        if len(self.hashes) > self.size:
            self.limit = int(np.partition(self.hashes, self.size - 1)[self.size - 1])
            kept = self.hashes <= np.uint64(self.limit)
            joined, self.hashes = joined.take(kept), self.hashes[kept]
        self.parts = [joined]
        return joined


def sampled(batches: Iterable[Batch], sampler: Sampler, roles: ColumnRoles, counts: ReadCounts) -> Iterator[Batch]:
    """Passes the batches on, and refuses a pair as soon as the rows so far show that it is too large."""
    checked_at = 0
    for batch in batches:
        sampler.add(batch)
        if roles.asked.pairs and sampler.parts and counts.rows > 2 * checked_at:
            check_pairs(roles, counts, sampler.batch())
            checked_at = counts.rows
        yield batch


def sample_of(sampler: Sampler, design: Design, roles: ColumnRoles, counts: ReadCounts) -> Sample:
    batch, used = sampler.batch(), {*design.numbers, *roles.targets}
    check_pairs(roles, counts, batch)
    batch = batch.with_numbers(np.flatnonzero([name in used for name in batch.names]))
    batch = batch.without(batch.labels.keys() - design.texts)
    paired = {name for pair in roles.asked.pairs for name in pair}
    level_rows = {name: counts.texts[name].rows for name in design.texts if name in paired}
    terms = len(design.numbers) + sum(len(counts.texts[name]) for name in design.texts)
    return Sample(
        batch, design, roles, counts.rows, level_rows, terms, 1 if counts.groups is None else len(counts.groups)
    )
