"""Predictions of one target for decoded rows, across all of its groups at once."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np

from ridgecli.arrays import Indices, Mask, Matrix, Vector
from ridgecli.design.batch import rows_by_key
from ridgecli.model.fit import Fit
from ridgecli.numerics.levels import positions
from ridgecli.numerics.problem import Problem
from ridgecli.numerics.refit import PartialRidge
from ridgecli.tables.labels import MISSING, Labels, level_of

NEW_LEVEL, FAR_OUT, REFITTED, FILLED, NO_MATRIX, NEW_GROUP = "level", "far", "refit", "filled", "no matrix", "group"
# Rows counted by what happened to them, and by that together with the column.
Events = Counter[tuple[str, str | None]]
CELLS_AT_ONCE = 1 << 20


class _TextColumn:
    """Per group and level: the level's term, or −1, and what it adds. The last level stands for all unknown ones."""

    def __init__(self, fits: Sequence[Fit], feature: int) -> None:
        own = [[level_of(level) for level in fit.terms.features[feature].levels or ()] for fit in fits]
        self.feature, self.codes = feature, {level: code for code, level in enumerate(sorted(set().union(*own)))}
        self.terms = np.full((len(fits), len(self.codes) + 1), -1)
        self.effects = np.zeros(self.terms.shape)
        for group, (fit, levels) in enumerate(zip(fits, own, strict=True)):
            span, codes = fit.terms.spans[feature], [self.codes[level] for level in levels]
            estimates = fit.per_term.estimates[span]
            self.terms[group, codes] = np.arange(span.start, span.stop)
            self.effects[group, codes] = estimates - estimates @ fit.per_term.means[span]

    def recode(self, labels: Labels) -> Indices:
        return np.array([self.codes.get(level, -1) for level in labels.levels], np.intp)[labels.codes]


class Predictor:
    def __init__(self, fits: Sequence[Fit], refit: bool) -> None:
        self.fits, self.refit, features = fits, refit, fits[0].terms.features
        self.groups = [level_of(fit.group or "") for fit in fits]
        self.numbers = [name for name, levels in features if levels is None]
        self.texts = {name: _TextColumn(fits, at) for at, (name, levels) in enumerate(features) if levels is not None}
        self.estimates, self.means, low, high, scales, had_gaps = (
            np.array([getattr(fit.per_term, name)[~fit.terms.is_level] for fit in fits])
            for name in ("estimates", "means", "low", "high", "scales", "had_gaps")
        )
        # Far outside is more than the whole training range beyond either end of it.
        self.middles = np.where(high > low, (low + high) / 2 - self.means, 0)
        self.reach = np.where(high > low, 1.5 * (high - low), np.inf)
        self.needs_refit = (scales > 0) & ~had_gaps
        self.at_means = np.array([fit.at_means for fit in fits])
        self.partial_ridge = cache(self._partial_ridge)

    def predict(
        self, numbers: Matrix, has_gaps: bool, labels: Mapping[str, Labels], by: Labels | None
    ) -> tuple[Vector, Events]:
        """`numbers` has this model's number columns in order. A row that cannot be predicted gets NaN."""
        events: Events = Counter()
        groups = np.zeros(len(numbers), np.intp) if by is None else positions(by.levels, self.groups)[by.codes]
        known, each = groups >= 0, slice(0, 1) if by is None else groups
        deviations = numbers - self.means[each]
        gaps = np.isnan(deviations) if has_gaps else np.zeros((1, len(self.numbers)), bool)
        if has_gaps:
            deviations[gaps] = 0
        values = self.at_means[each] + (
            deviations @ self.estimates[0] if by is None else np.einsum("ij,ij->i", deviations, self.estimates[each])
        )
        self._count_far(events, deviations, each, known)
        absent, terms = {}, {}
        for name, column in self.texts.items():
            codes = column.recode(labels[name])
            values += column.effects[groups, codes]
            terms[name] = column.terms[groups, codes]
            absent[name] = (terms[name] < 0) & labels[name].is_missing()
        new_levels = [(terms[name] < 0) & ~absent[name] & known for name in self.texts]
        _count(events, NEW_LEVEL, list(self.texts), np.array(new_levels, bool).reshape(-1, len(values)).T)
        open_gaps = gaps & self.needs_refit[each] if has_gaps and self.refit else np.zeros((1, 0), bool)
        incomplete = np.logical_or.reduce([open_gaps.any(axis=1) & known, *(rows & known for rows in absent.values())])
        refitted = incomplete if self.refit else np.zeros(len(values), bool)
        events[FILLED, None] = int(np.count_nonzero((gaps.any(axis=1) | incomplete) & known & ~refitted))
        for group, among in rows_by_key(groups[refitted]):
            rows, fit = np.flatnonzero(refitted)[among], self.fits[group]
            events[REFITTED if fit.correlation is not None else NO_MATRIX, None] += len(rows)
            for some in np.array_split(rows, min(len(rows), 1 + len(rows) * len(fit.terms.names) // CELLS_AT_ONCE)):
                texts = {name: (terms[name][some], absent[name][some]) for name in self.texts}
                number_gaps = open_gaps[some] if has_gaps else np.zeros((len(some), len(self.numbers)), bool)
                values[some] = self._refit(group, deviations[some], number_gaps, texts)
        events[NEW_GROUP, None] = int(np.count_nonzero(~known))
        values[~known] = np.nan
        return values, events

    def _count_far(self, events: Events, deviations: Matrix, each: slice | Indices, known: Mask) -> None:
        if isinstance(each, slice) and len(deviations):
            extremes = np.array([deviations.min(axis=0), deviations.max(axis=0)])
            if not (np.abs(extremes - self.middles) > self.reach).any():
                return
        _count(
            events, FAR_OUT, self.numbers, (np.abs(deviations - self.middles[each]) > self.reach[each]) & known[:, None]
        )

    def _refit(self, group: int, deviations: Matrix, gaps: Mask, texts: Mapping[str, tuple[Indices, Mask]]) -> Vector:
        fit = self.fits[group]
        if fit.correlation is None:
            return np.full(len(gaps), np.nan)
        means, scales = fit.per_term.means, fit.per_term.scales
        if texts:
            deviations, gaps = self._with_levels(fit, deviations, gaps, texts)
        base = fit.at_means
        if not fit.has_intercept:
            deviations, base = np.where(gaps, 0, deviations + means), 0.0
        if not scales.all():
            deviations, gaps = deviations[:, scales > 0], gaps[:, scales > 0]
        predictions: Vector = base + self.partial_ridge(group).predict(deviations / scales[scales > 0], gaps)
        return predictions

    def _with_levels(
        self, fit: Fit, numbers: Matrix, number_gaps: Mask, texts: Mapping[str, tuple[Indices, Mask]]
    ) -> tuple[Matrix, Mask]:
        deviations = np.zeros((len(numbers), len(fit.terms.names)))
        gaps = np.zeros(deviations.shape, bool)
        deviations[:, ~fit.terms.is_level], gaps[:, ~fit.terms.is_level] = numbers, number_gaps
        for name, (terms, absent) in texts.items():
            span, seen = fit.terms.spans[self.texts[name].feature], np.flatnonzero(terms >= 0)
            deviations[seen, span] = -fit.per_term.means[span]
            deviations[seen, terms[seen]] += 1
            gaps[absent, span] = True
        return deviations, gaps

    def _partial_ridge(self, group: int) -> PartialRidge:
        fit = self.fits[group]
        assert fit.correlation is not None
        varies, per_term = fit.per_term.scales > 0, fit.per_term
        problem = Problem.from_correlation(fit.correlation, fit.rows, fit.has_intercept)
        return PartialRidge(problem, fit.standardized[varies], per_term.penalties[varies], per_term.nonneg[varies])

    def has_missing_level(self, name: str) -> bool:
        return MISSING in self.texts[name].codes


def _count(events: Events, event: str, names: Sequence[str], cells: Mask) -> None:
    events[event, None] += int(np.count_nonzero(cells.any(axis=1)))
    events.update((event, names[at]) for at in np.flatnonzero(cells.any(axis=0)).tolist())
