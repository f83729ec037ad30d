"""Estimates of the error on new rows, as functions of λ."""

from collections.abc import Callable, Sequence
from typing import Protocol, TypeAlias

import numpy as np

from ridgecli.arrays import Vector
from ridgecli.data.dataset import Dataset, KeptRows
from ridgecli.fitting.leave_one_out import LeaveOneOut, std_error_of_mean
from ridgecli.linalg.problem import Problem
from ridgecli.linalg.solve import Path

ROWS_PER_TERM_FOR_GCV = 100
# From a problem to its solutions along λ, by the solver in use.
PathOf: TypeAlias = Callable[[Problem], Path]


class Errors(Protocol):
    def mse(self, lams: Vector) -> Vector: ...

    def std_error(self, lam: float) -> float:
        """The standard error of `mse`."""


class Validator(Errors, Protocol):
    weight: float  # of the rows that are scored
    variance: float  # of their target, about 0 if there is no intercept
    folds: int
    baseline: float  # the MSE of predicting the mean, under the same scheme

    def per_row(self, lam: float) -> Vector:
        """Each row's part of the MSE or, if the scheme has no error per row, the MSE as one part."""
        return self.mse(np.array([lam]))


def validator_for(dataset: Dataset, problem: Problem, path_of: PathOf) -> Validator:
    """`problem` is that of the whole dataset."""
    if (distinct := dataset.for_validation) is not dataset:
        problem = distinct.problem
    if dataset.scope.scheme.folds:
        return Folds(distinct, path_of)
    if dataset.scope.scheme.name == "loo":
        assert isinstance(distinct, KeptRows)
        return LeaveOneOut(distinct, problem, path_of)
    # A few heavy rows have far more leverage than the average that GCV assumes.
    is_uneven = dataset.scope.scheme.is_default and dataset.effective_rows < ROWS_PER_TERM_FOR_GCV * problem.terms
    return Generalised(path_of(problem), dataset.effective_rows if is_uneven else problem.rows)


class Generalised(Validator):
    """GCV: MSE/(1 − (df + 1)/n)²."""

    folds = 0

    def __init__(self, path: Path, rows: float) -> None:
        self.path, self.rows, problem = path, rows, path.problem
        self.weight, self.variance = problem.weight, float(problem.scales[-1]) ** 2
        self.baseline = self.variance * (rows / (rows - problem.intercept or np.nan)) ** 2

    def mse(self, lams: Vector) -> Vector:
        path = self.path
        residual_df = path.residual_df(lams) - (path.problem.rows - self.rows)
        rmse: Vector = np.sqrt(path.mse(lams)) * self.rows / np.where(residual_df > 0, residual_df, np.nan)
        return rmse * rmse

    def std_error(self, lam: float) -> float:
        return np.nan


class Folds(Validator):
    """Each fold is scored by a fit that has seen nothing of it, and the errors are pooled over the rows."""

    def __init__(self, dataset: Dataset, path_of: PathOf) -> None:
        self._scorers: list[Callable[[Vector], Vector]] = []
        weights, baselines, means, variances = [], [], [], []
        for fold in dataset.folds():
            self._scorers.append(path_of(fold.training).held_out(fold.held_out))
            weights.append(fold.weight)
            baselines.append(fold.held_out.diagonal()[-1])
            means.append(fold.target_mean)
            variances.append(fold.target_variance)
        self.folds, self.weight = len(weights), float(sum(weights))
        self._shares = np.array(weights) / (self.weight or 1)
        self.baseline = float(self._shares @ baselines) if weights else np.nan
        # In time order the first block is never tested, so this is not the whole dataset's variance.
        centre = self._shares @ means if dataset.scope.intercept else -float(dataset.problem.columns.means[-1])
        self.variance = float(self._shares @ (np.array(variances) + np.square(np.array(means) - centre)))

    def mse(self, lams: Vector) -> Vector:
        if not self._scorers:
            return np.full(len(lams), np.nan)
        mse: Vector = self._shares @ np.array([scorer(lams) for scorer in self._scorers])
        return mse

    def std_error(self, lam: float) -> float:
        return std_error_of_mean(np.array([scorer(np.array([lam]))[0] for scorer in self._scorers]), self._shares)


class Charged:
    """Another validator's error, times a charge for the tuning that it does not see."""

    def __init__(self, validator: Validator, charge: float) -> None:
        self.validator, self.charge = validator, charge
        self.weight, self.variance = validator.weight, validator.variance
        self.folds, self.baseline = validator.folds, validator.baseline

    def mse(self, lams: Vector) -> Vector:
        return self.charge * self.validator.mse(lams)

    def std_error(self, lam: float) -> float:
        return self.charge * self.validator.std_error(lam)

    def per_row(self, lam: float) -> Vector:
        return self.charge * self.validator.per_row(lam)


class Pooled:
    """One error over the rows of several groups."""

    def __init__(self, parts: Sequence[Validator]) -> None:
        self.parts, weights = parts, np.array([part.weight for part in parts])
        self._shares = weights / weights.sum()

    def mse(self, lams: Vector) -> Vector:
        mse: Vector = self._shares @ np.array([part.mse(lams) for part in self.parts])
        return mse

    def std_error(self, lam: float) -> float:
        return float(np.linalg.norm(np.nan_to_num(self._shares * [part.std_error(lam) for part in self.parts])))
