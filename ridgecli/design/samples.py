"""The rows behind one fit, held either as they are or as summaries."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate
from typing import Protocol

import numpy as np

from ridgecli.arrays import Matrix, Vector
from ridgecli.design.batch import Batch, rows_by_key
from ridgecli.design.folds import Dealer, Scheme, time_cuts
from ridgecli.design.ledger import Ledger
from ridgecli.design.spool import Spool
from ridgecli.design.terms import Encoding, Terms
from ridgecli.numerics.problem import Problem
from ridgecli.numerics.scatter import Scatter
from ridgecli.numerics.summary import Summary, merge
from ridgecli.numerics.validation import Fold


class Sample(Protocol):
    target: str
    group: str | None
    terms: Terms

    @property
    def problem(self) -> Problem: ...

    def folds(self) -> Iterator[Fold]: ...

    def design(self) -> Matrix | None:
        """The rows as read, one column per term and then the target, if they were kept."""

    def replay(self) -> Iterable[tuple[Matrix, Vector | None]] | None:
        """The design and the weights, some rows at a time, if they can be had again."""


class RowSample:
    def __init__(
        self, batch: Batch, encoding: Encoding, target: str, group: str | None, scheme: Scheme, intercept: bool
    ) -> None:
        self.batch, self.target, self.group, self.scheme, self.intercept = batch, target, group, scheme, intercept
        self.terms, self.map = encoding.lay_out({name: batch.labels[name].levels for name in encoding.texts}, target)

    def design(self) -> Matrix:
        return self.map.expand_rows(self.batch.numbers, self.batch.labels)

    def replay(self) -> Iterable[tuple[Matrix, Vector | None]]:
        return [(self.design(), self.batch.weights)]

    @cached_property
    def problem(self) -> Problem:
        return Problem.from_rows(self.design(), self.batch.weights, self.intercept, self.map.spans)

    def folds(self) -> Iterator[Fold]:
        dealer = Dealer(self.scheme)
        if self.batch.times is not None:
            dealer.cuts = time_cuts(self.batch.times, self.scheme.folds)
        design, folds = self.design(), dealer.deal(self.batch).folds
        assert folds is not None
        weights = np.ones(len(design)) if self.batch.weights is None else self.batch.weights
        for fold, held in rows_by_key(folds):
            rows = np.flatnonzero(folds < fold if self.scheme.name == "time" else folds != fold)
            if len(rows):
                training = Problem.from_rows(
                    design.T.take(rows, axis=1).T, weights[rows], self.intercept, self.map.spans
                )
                weight = float(weights[held].sum())
                held_out = Scatter(training.deviations(design[held]) * np.sqrt(weights[held] / weight)[:, None])
                yield Fold(training.compact(), held_out.compressed(careful=True), weight)


class SummarySample:
    def __init__(
        self,
        parts: Sequence[Summary],
        encoding: Encoding,
        target: str,
        group: str | None,
        scheme: Scheme,
        intercept: bool,
        spool: Spool | None,
    ) -> None:
        """`parts` has one summary per fold, in order."""
        self.parts, self.target, self.group, self.scheme, self.intercept = parts, target, group, scheme, intercept
        self.spool = spool
        levels = {
            name: {level for part in parts for level in part.levels.columns[name].levels} for name in encoding.texts
        }
        self.terms, self.map = encoding.lay_out(levels, target)

    def design(self) -> None:
        return None

    def replay(self) -> Iterable[tuple[Matrix, Vector | None]] | None:
        return None if self.spool is None else self._replay(self.spool)

    def _replay(self, spool: Spool) -> Iterator[tuple[Matrix, Vector | None]]:
        for batch in spool:
            own = ~np.isnan(batch.numbers[:, self.map.sources[-1]])
            if batch.by:
                own &= np.array([level == self.group for level in batch.by.levels])[batch.by.codes]
            rows = np.flatnonzero(own)
            step = max(1, (1 << 20) // self.map.width)
            for part in (batch.take(rows[start : start + step]) for start in range(0, len(rows), step)):
                yield self.map.expand_rows(part.numbers, part.labels), part.weights

    @cached_property
    def problem(self) -> Problem:
        return Problem.from_summary(merge(self.parts), self.map, self.intercept)

    def folds(self) -> Iterator[Fold]:
        before: list[Summary] = []
        after = (
            []
            if self.scheme.name == "time"
            else list(accumulate(self.parts[:0:-1], lambda rest, part: merge([part, rest])))
        )
        for part in self.parts:
            if others := before + ([after.pop()] if after else []):
                training = Problem.from_summary(merge(others), self.map, self.intercept)
                profile, scatter = self.map.expand_summary(part, fills=training.profile.means)
                yield Fold(
                    training, scatter.with_rows((profile.means - training.centres).astype(float)[None]), part.weight
                )
            before = [merge([*before, part])]


def row_samples(batch: Batch, encoding: Encoding, scheme: Scheme, intercept: bool) -> list[Sample]:
    targets, samples = encoding.plan.targets, list[Sample]()
    for column, target in enumerate(targets, -len(targets)):
        labelled = ~np.isnan(batch.numbers[:, column])
        own = batch if labelled.all() else batch.take(labelled)
        groups = (
            [(own.by.levels[code], own.take(rows)) for code, rows in rows_by_key(own.by.codes)]
            if own.by
            else [(None, own)]
        )
        samples += [RowSample(part, encoding, target, group, scheme, intercept) for group, part in groups if part.rows]
    return samples


def summary_samples(
    ledger: Ledger, encoding: Encoding, scheme: Scheme, intercept: bool, spool: Spool | None
) -> list[Sample]:
    summaries, samples = ledger.summaries(), list[Sample]()
    for number, target in enumerate(encoding.plan.targets):
        groups: dict[str | None, dict[int, list[Summary]]] = defaultdict(lambda: defaultdict(list))
        for key, summary in summaries:
            if key.target in (None, number):
                groups[key.group][key.fold].append(summary)
        for group in sorted(groups, key=str):
            parts = [merge(groups[group][fold]) for fold in sorted(groups[group])]
            samples.append(SummarySample(parts, encoding, target, group, scheme, intercept, spool))
    return samples
