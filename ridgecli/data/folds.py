"""Which dataset and which fold each row falls in. Kept rows, summaries and a cluster's workers all ask here."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

import numpy as np

from ridgecli.arrays import Indices, Vector
from ridgecli.options import Options
from ridgecli.tables.hashing import scramble
from ridgecli.tables.values.batch import Batch, rows_by_key
from ridgecli.tables.values.labels import Labels

DEFAULT_FOLDS = 10
# The first subjects are dealt in turn, which keeps the folds even. Later ones go by a hash, which takes no memory.
SUBJECTS_DEALT_IN_TURN = 10_000
MOST_TIMES_KEPT = 1 << 21


class Scheme(NamedTuple):
    name: Literal["loo", "gcv", "kfold", "group", "time"]
    folds: int = 0
    seed: int = 0
    is_default: bool = False


def choose_scheme(options: Options, rows_are_kept: bool) -> Scheme:
    folds = options.folds or DEFAULT_FOLDS
    if options.cv_group or options.cv_time:
        return Scheme("group" if options.cv_group else "time", folds)
    if options.cv in ("loo", "gcv"):
        return Scheme("loo" if options.cv == "loo" else "gcv")
    # The shortcuts hold only for a fit that is linear in the target, and GCV has no standard error.
    if options.folds or options.nonneg or (options.one_se and not rows_are_kept):
        return Scheme("kfold", folds, options.seed)
    return Scheme("loo" if rows_are_kept else "gcv", is_default=True)


class DatasetKey(NamedTuple):
    target: int
    group: str | None


def split_by_group(batch: Batch, rows: Indices) -> list[tuple[str | None, Indices]]:
    """These rows of the batch under each value of --by."""
    if batch.by is None:
        return [(None, rows)] if len(rows) else []
    return [(batch.by.levels[code], rows[own]) for code, own in rows_by_key(batch.by.codes[rows])]


def split_by_dataset(batch: Batch, targets: int) -> Iterator[tuple[DatasetKey, Indices]]:
    """A dataset has the rows of its group that have a value for its target."""
    for target, values in enumerate(batch.numbers.T[-targets:]):
        for group, rows in split_by_group(batch, np.flatnonzero(~np.isnan(values))):
            yield DatasetKey(target, group), rows


@dataclass(eq=False)
class EarlierRows:
    """All that a row's fold needs to know of the other rows of its dataset."""

    count: int = 0
    subjects: dict[str, int] = field(default_factory=dict)  # each one's turn
    times: list[Vector] = field(default_factory=list)  # of every `stride`-th row
    stride: int = 1
    cuts: Vector | None = None  # the times at which a new block begins


@dataclass(eq=False)
class FoldAssigner:
    """Gives each dataset the folds that it would get if its rows were the whole table. Batches come in order."""

    scheme: Scheme
    targets: int
    earlier: dict[DatasetKey, EarlierRows] = field(default_factory=dict)

    def survey(self, batches: Sequence[Batch]) -> None:
        """Time is cut into blocks of equal size, so under --cv-time every row comes here before any is assigned."""
        batch = self._joined(batches)
        assert batch.times is not None
        for key, rows in split_by_dataset(batch, self.targets):
            earlier = self.earlier.setdefault(key, EarlierRows())
            earlier.times.append(batch.times[rows[-earlier.count % earlier.stride :: earlier.stride]])
            earlier.count += len(rows)
            if earlier.count > MOST_TIMES_KEPT * earlier.stride:
                earlier.times, earlier.stride = [np.concatenate(earlier.times)[::2].copy()], 2 * earlier.stride

    def assign(self, batches: Sequence[Batch]) -> Indices | None:
        """The fold of each row (across) for each target (down), or None if the scheme has no folds."""
        if not self.scheme.folds:
            return None
        batch = self._joined(batches)
        folds = np.zeros((self.targets, batch.rows), np.int32)
        for key, rows in split_by_dataset(batch, self.targets):
            earlier = self.earlier.setdefault(key, EarlierRows())
            if batch.subjects:
                folds[key.target, rows] = self._by_subject(earlier, batch.subjects, rows)
            elif batch.times is not None:
                folds[key.target, rows] = self._by_time(earlier, batch.times[rows])
            else:
                folds[key.target, rows] = self._by_position(earlier, len(rows))
        return folds

    def followed_by(self, later: "FoldAssigner") -> "FoldAssigner":
        """The state after the rows that `later` saw on its own."""
        joined = {}
        for key in {**self.earlier, **later.earlier}:
            first, second = (assigner.earlier.get(key, EarlierRows()) for assigner in (self, later))
            subjects = list({**first.subjects, **second.subjects})[:SUBJECTS_DEALT_IN_TURN]
            joined[key] = EarlierRows(first.count + second.count, {name: turn for turn, name in enumerate(subjects)})
        return replace(self, earlier=joined)

    def _joined(self, batches: Sequence[Batch]) -> Batch:
        """Without the features, which no fold depends on."""
        return Batch.join([replace(part, numbers=part.numbers[:, -self.targets :], labels={}) for part in batches])

    def _by_position(self, earlier: EarlierRows, count: int) -> Indices:
        """Each run of K rows gives one to every fold, from a random start, so that no cycle in the file lines up."""
        folds = self.scheme.folds
        first, skipped = divmod(earlier.count, folds)
        earlier.count += count
        runs = np.arange(first, earlier.count // folds + 1, dtype=np.uint64)
        starts = (scramble(scramble(runs) + np.uint64(self.scheme.seed)) % np.uint64(folds)).astype(np.int64)
        positions = np.arange(skipped, skipped + count)
        dealt: Indices = (positions + starts[positions // folds]) % folds
        return dealt

    def _by_subject(self, earlier: EarlierRows, subjects: Labels, rows: Indices) -> Indices:
        codes, first_rows, places = np.unique(subjects.codes[rows], return_index=True, return_inverse=True)
        turns = np.zeros(len(codes), np.int64)
        for at in np.argsort(first_rows).tolist():
            subject = subjects.levels[codes[at]]
            if len(earlier.subjects) < SUBJECTS_DEALT_IN_TURN:
                earlier.subjects.setdefault(subject, len(earlier.subjects))
            turns[at] = earlier.subjects[subject] if subject in earlier.subjects else zlib.crc32(subject.encode())
        return (turns % self.scheme.folds)[places]

    def _by_time(self, earlier: EarlierRows, times: Vector) -> Indices:
        if earlier.cuts is None:
            earlier.cuts, earlier.times = _time_cuts(np.concatenate(earlier.times), self.scheme.folds), []
        return np.searchsorted(earlier.cuts, times, side="right")


def _time_cuts(times: Vector, folds: int) -> Vector:
    """Cut the time axis into `folds` + 1 blocks of about as many rows. Equal times share a block."""
    ordered = np.sort(times)
    distinct = ordered[np.diff(ordered, prepend=-np.inf) > 0]
    if len(distinct) <= folds + 1:
        return distinct[1:]
    cuts = np.unique(ordered[len(ordered) - len(ordered) // (folds + 1) * np.arange(1, folds + 1)])
    return cuts[cuts > ordered[0]] if cuts[-1] > ordered[0] else distinct[1:2]
