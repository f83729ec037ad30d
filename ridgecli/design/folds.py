"""Which scheme validates a fit, and which fold each row falls in."""

import zlib
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from ridgecli.arrays import Indices, Vector
from ridgecli.design.batch import Batch
from ridgecli.options import Request
from ridgecli.tables.labels import Labels

DEFAULT_FOLDS = 10
# The first groups are dealt in turn, which keeps the folds even. Later ones go by a hash, which takes no memory.
GROUPS_DEALT_IN_TURN = 10_000


@dataclass(frozen=True)
class Scheme:
    name: Literal["loo", "gcv", "kfold", "group", "time"]
    folds: int = 0
    seed: int = 0

    @classmethod
    def choose(cls, request: Request, rows_are_kept: bool) -> "Scheme":
        checking, roles = request.checking, request.roles
        folds = checking.folds or DEFAULT_FOLDS
        if roles.cv_group or roles.cv_time:
            return cls("group" if roles.cv_group else "time", folds)
        if checking.cv == "loo" or checking.cv == "gcv":
            return cls("loo" if checking.cv == "loo" else "gcv")
        # The shortcuts hold only for a fit that is linear in the target, and GCV has no standard error.
        if checking.folds or request.modelling.nonneg or (checking.one_se and not rows_are_kept):
            return cls("kfold", folds, checking.seed)
        return cls("loo" if rows_are_kept else "gcv")


@dataclass
class Dealer:
    """Gives folds to batches that come in the table's order. Its state is all that it needs of the earlier rows."""

    scheme: Scheme
    rows: int = 0
    groups: dict[str, int] = field(default_factory=dict)
    cuts: Vector = field(default_factory=lambda: np.empty(0))  # the times at which a new block begins

    def deal(self, batch: Batch) -> Batch:
        folds = None
        if self.scheme.name == "kfold":
            folds = self._by_position(batch.rows)
        elif batch.subjects:
            folds = self._by_group(batch.subjects)
        elif batch.times is not None:
            folds = np.searchsorted(self.cuts, batch.times, side="right")
        self.rows += batch.rows
        return replace(batch, folds=folds, subjects=None, times=None)

    def followed_by(self, later: "Dealer") -> "Dealer":
        """The state after the rows that `later` saw on its own."""
        groups = list(dict.fromkeys([*self.groups, *later.groups]))[:GROUPS_DEALT_IN_TURN]
        return Dealer(self.scheme, self.rows + later.rows, {group: turn for turn, group in enumerate(groups)})

    def _by_position(self, count: int) -> Indices:
        """Each run of K rows gives one to every fold, from a random start, so that no cycle in the file lines up."""
        folds = self.scheme.folds
        first, skipped = divmod(self.rows, folds)
        runs = np.arange(first, (self.rows + count) // folds + 1, dtype=np.uint64)
        starts = (_scramble(_scramble(runs) + np.uint64(self.scheme.seed)) % np.uint64(folds)).astype(np.int64)
        positions = np.arange(skipped, skipped + count)
        dealt: Indices = (positions + starts[positions // folds]) % folds
        return dealt

    def _by_group(self, subjects: Labels) -> Indices:
        codes, first_rows = np.unique(subjects.codes, return_index=True)
        folds = np.zeros(len(subjects.levels), np.int64)
        for code in codes[np.argsort(first_rows)].tolist():
            group = subjects.levels[code]
            if len(self.groups) < GROUPS_DEALT_IN_TURN:
                self.groups.setdefault(group, len(self.groups))
            folds[code] = self.groups[group] if group in self.groups else zlib.crc32(group.encode())
        return (folds % self.scheme.folds)[subjects.codes]


def time_cuts(times: Vector, folds: int) -> Vector:
    """Cut the time axis into `folds` + 1 blocks of about as many rows. Equal times share a block."""
    ordered = np.sort(times)
    distinct = ordered[np.diff(ordered, prepend=-np.inf) > 0]
    if len(distinct) <= folds + 1:
        return distinct[1:]
    cuts = np.unique(ordered[len(ordered) - len(ordered) // (folds + 1) * np.arange(1, folds + 1)])
    return cuts[cuts > ordered[0]] if cuts[-1] > ordered[0] else distinct[1:2]


def _scramble(values: Indices) -> Indices:
    """A hash of 64-bit integers: multiply by an odd constant and fold the high bits down, twice."""
    for _ in range(2):
        values = (values + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
        values ^= values >> np.uint64(31)
    return values
