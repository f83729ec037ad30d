"""Row by row: what a fit gives, and what it would give had the row been held out by the fit's own scheme."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ridgecli.arrays import Indices, Matrix, Vector
from ridgecli.data.copies import first_copies
from ridgecli.data.dataset import CELLS_AT_ONCE, Fold, KeptRows
from ridgecli.data.folds import split_by_dataset
from ridgecli.design.design import Encoded
from ridgecli.fitting.fitted import Fitted
from ridgecli.fitting.leave_one_out import LeaveOneOut
from ridgecli.fitting.validation import Charged
from ridgecli.linalg.inverse import held_out_residuals
from ridgecli.moments.column_moments import filled_deviations
from ridgecli.tables.values.batch import Batch, rows_by_key
from ridgecli.vocabulary import positions


class Residuals(NamedTuple):
    fitted: Vector
    held_out: Vector  # NaN for a row that the scheme never tests
    leverage: Vector  # with the intercept's part
    folds: Indices | None


class _Line(NamedTuple):
    coefficients: Vector
    means: Vector  # of the terms
    at_means: float


class Judge:
    """Of one fit's own rows."""

    def __init__(self, fitted: Fitted, with_leverage: bool) -> None:
        self.fitted, self.design = fitted, fitted.dataset.design
        self.with_leverage = with_leverage or not fitted.dataset.scope.scheme.folds
        self._number_leverages: Callable[[Matrix], Vector] | None = None
        self.line = _Line(
            fitted.fit.per_term.estimates, fitted.solution.problem.columns.means[:-1], fitted.fit.at_means
        )

    @cached_property
    def _fold_lines(self) -> dict[int, _Line]:
        return {fold.number: self._line_of(fold) for fold in self.fitted.dataset.for_validation.folds()}

    def _line_of(self, fold: Fold) -> _Line:
        training, lams = fold.training, np.array([self.fitted.solution.lam])
        coefficients = training.in_data_units(self.fitted.path_of(training).coefficients(lams))[:, 0]
        means = training.columns.means[:-1]
        return _Line(coefficients, means, float(training.centres[-1] + (means - training.centres[:-1]) @ coefficients))

    def _predict(self, line: _Line, encoded: Encoded) -> Vector:
        return line.at_means + self.design.times(encoded, line.coefficients, line.means)

    def measure(self, batch: Batch, folds: Indices | None) -> Residuals:
        """If the dataset kept its rows, `batch` is all of them."""
        dataset, copies = self.fitted.dataset, None
        if isinstance(dataset, KeptRows):
            if dataset.for_validation is not dataset and (originals := first_copies(batch)) is not None:
                copies = np.unique(originals, return_inverse=True)[1]
            if dataset.scope.scheme.folds:
                folds = dataset.for_validation.fold_numbers()[np.s_[:] if copies is None else copies]
        parts = [self._fitted_and_leverage(part) for part in self._in_parts(batch)]
        fitted, leverage = map(np.concatenate, zip(*parts, strict=True))
        if folds is not None:
            return Residuals(fitted, self._by_folds(batch, folds), leverage, folds)
        # Copies are held out together, and so have their leverages as one.
        slack = 1 - (leverage if copies is None else np.bincount(copies, leverage).astype(float)[copies])
        held_out = held_out_residuals(batch.numbers[:, -1] - fitted, slack)
        validator = self.fitted.validator
        validator = validator.validator if isinstance(validator, Charged) else validator
        if isinstance(validator, LeaveOneOut):
            held_out = self._as_validation_does(validator)[np.s_[:] if copies is None else copies]
        return Residuals(fitted, held_out, leverage, None)

    def _in_parts(self, batch: Batch) -> Iterator[Batch]:
        is_dense = self.with_leverage and not self.fitted.solution.problem.is_sparse
        width = self.design.terms if is_dense else self.design.basis_terms
        return batch.split(1 + batch.rows * width // CELLS_AT_ONCE)

    def _fitted_and_leverage(self, batch: Batch) -> tuple[Vector, Vector]:
        encoded, route = self.design.encode(batch), self.fitted.solution.route
        if not self.with_leverage:
            return self._predict(self.line, encoded), np.full(batch.rows, np.nan)
        problem = route.problem
        shares = batch.weights_or_ones / problem.weight
        if problem.is_sparse:
            return self._predict(self.line, encoded), self._estimated_leverage(encoded, shares)
        terms = problem.deviations(self.design.matrix(encoded))[:, problem.active] / problem.scales[problem.active]
        forms = self.fitted.solution.direct.quadratic(terms)
        return self._predict(self.line, encoded), np.minimum(shares * (problem.intercept + forms), 1)

    def _estimated_leverage(self, encoded: Encoded, shares: Vector) -> Vector:
        """As if the numbers and each block of levels were unrelated. Then their odds h/(1 − h) add up."""
        from ridgecli.linalg.iterative import IterativeSolution

        route, dense = self.fitted.solution.route, np.flatnonzero(~self.design.is_coded)
        assert isinstance(route, IterativeSolution)
        deviations = filled_deviations(encoded.numbers[:, :-1], route.problem.centres[dense])
        self._number_leverages = self._number_leverages or route.number_leverages(dense)
        forms = [route.problem.intercept + self._number_leverages(deviations)]
        for block, span in self.design.coded:
            coded = encoded.coded[block.name]
            forms.append(route.level_leverages[span][positions(coded.levels, block.cells)][coded.codes])
        parts = np.minimum(shares * np.array(forms), 1 - 1e-12)
        odds: Vector = (parts / (1 - parts)).sum(axis=0)
        return odds / (1 + odds)

    def _by_folds(self, batch: Batch, folds: Indices) -> Vector:
        held_out = np.full(batch.rows, np.nan)
        for fold, rows in rows_by_key(folds):
            if line := self._fold_lines.get(fold):
                parts = self.design.in_parts(batch.take(rows), CELLS_AT_ONCE)
                predicted = np.concatenate([self._predict(line, self.design.encode(part)) for part in parts])
                held_out[rows] = batch.numbers[rows, -1] - predicted
        return held_out

    def _as_validation_does(self, validator: LeaveOneOut) -> Vector:
        """Which keeps its digits where a leverage is near 1, and refits the rows that the shortcut does not serve."""
        rows, lams = validator.dataset, np.array([self.fitted.solution.lam])
        held_out: Vector = validator.path.leave_one_out(lams)[:, 0] / np.sqrt(validator.shares)
        for row in validator.refitted_rows:
            own, line = rows.batch.take(np.array([row])), self._line_of(rows.without_row(row))
            held_out[row] = own.numbers[0, -1] - self._predict(line, self.design.encode(own))[0]
        return held_out


def judge_rows(judges: Sequence[Judge], batch: Batch) -> Iterator[tuple[Judge, Indices, Batch, Residuals]]:
    """For each fit that has rows in the batch: where they are, the rows themselves, and their residuals."""
    targets = list(dict.fromkeys(judge.fitted.fit.target for judge in judges))
    of_dataset = {(targets.index(own.fitted.fit.target), own.fitted.dataset.scope.group): own for own in judges}
    for key, rows in split_by_dataset(batch, len(targets)):
        judge = of_dataset[key]
        own = batch.take(rows).with_numbers(judge.fitted.dataset.scope.columns)
        own = own.without(own.labels.keys() - judge.design.texts)
        yield judge, rows, own, judge.measure(own, None if own.folds is None else own.folds[:, key.target])
