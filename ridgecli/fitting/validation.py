"""Estimates of the error on new rows, as functions of λ."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeAlias

import numpy as np

from ridgecli.arrays import Vector
from ridgecli.data.dataset import Dataset
from ridgecli.linalg.problem import Problem
from ridgecli.linalg.solve import Path

# From a problem to its solutions along λ, by the solver in use.
PathOf: TypeAlias = Callable[[Problem], Path]


class Validator(Protocol):
    weight: float  # of the rows that are scored
    folds: int
    baseline: float  # the MSE of predicting the mean, under the same scheme

    def mse(self, lams: Vector) -> Vector: ...

    def std_error(self, lam: float) -> float:
        """The standard error of `mse`."""


def validator_for(dataset: Dataset, problem: Problem, path_of: PathOf) -> Validator:
    """`problem` is that of the whole dataset."""
    if dataset.scope.scheme.folds:
        return Folds(dataset, path_of)
    return LeaveOneOut(path_of(problem)) if dataset.scope.scheme.name == "loo" else Generalised(path_of(problem))


class LeaveOneOut:
    """PRESS: e_i/(1 − h_ii), with the scales and α held fixed."""

    folds = 0

    def __init__(self, path: Path) -> None:
        self.path, problem = path, path.problem
        self.weight, slack = problem.weight, 1 - problem.base_leverage
        self.baseline = float(np.square(problem.cross_products.rows[:, -1] / np.where(slack > 0, slack, np.nan)).sum())

    def mse(self, lams: Vector) -> Vector:
        errors = self.path.leave_one_out(lams)
        mse: Vector = np.einsum("ij,ij->j", errors, errors)
        return mse

    def std_error(self, lam: float) -> float:
        shares = self.path.problem.shares
        assert shares is not None
        return _std_error(np.square(self.path.leave_one_out(np.array([lam]))[:, 0]) / shares, shares)


class Generalised:
    """GCV: MSE/(1 − (df + 1)/n)²."""

    folds = 0

    def __init__(self, path: Path) -> None:
        self.path, problem = path, path.problem
        self.weight = problem.weight
        self.baseline = float(problem.scales[-1] * problem.rows / (problem.free_rows or np.nan)) ** 2

    def mse(self, lams: Vector) -> Vector:
        path = self.path
        residual_df = path.residual_df(lams)
        rmse: Vector = np.sqrt(path.mse(lams)) * self.path.problem.rows / np.where(residual_df > 0, residual_df, np.nan)
        return rmse * rmse

    def std_error(self, lam: float) -> float:
        return np.nan


class Folds:
    """Each fold is scored by a fit that has seen nothing of it, and the errors are pooled over the rows."""

    def __init__(self, dataset: Dataset, path_of: PathOf) -> None:
        self._scorers: list[Callable[[Vector], Vector]] = []
        weights, baselines = [], []
        for fold in dataset.folds():
            self._scorers.append(path_of(fold.training).held_out(fold.held_out))
            weights.append(fold.weight)
            baselines.append(fold.held_out.diagonal()[-1])
        self.folds, self.weight = len(weights), float(sum(weights))
        self._shares = np.array(weights) / (self.weight or 1)
        self.baseline = float(self._shares @ baselines) if weights else np.nan

    def mse(self, lams: Vector) -> Vector:
        if not self._scorers:
            return np.full(len(lams), np.nan)
        mse: Vector = self._shares @ np.array([scorer(lams) for scorer in self._scorers])
        return mse

    def std_error(self, lam: float) -> float:
        return _std_error(np.array([scorer(np.array([lam]))[0] for scorer in self._scorers]), self._shares)


@dataclass
class Pooled:
    """One error over the rows of several groups."""

    parts: Sequence[Validator]
    folds = 0

    def __post_init__(self) -> None:
        self.weight = sum(part.weight for part in self.parts)
        self._shares = np.array([part.weight / self.weight for part in self.parts])
        self.baseline = float(self._shares @ [part.baseline for part in self.parts])

    def mse(self, lams: Vector) -> Vector:
        mse: Vector = self._shares @ np.array([part.mse(lams) for part in self.parts])
        return mse

    def std_error(self, lam: float) -> float:
        return float(np.linalg.norm(np.nan_to_num(self._shares * [part.std_error(lam) for part in self.parts])))


def _std_error(errors: Vector, shares: Vector) -> float:
    if len(errors) < 2:
        return np.nan
    return float(np.sqrt(shares @ np.square(errors - shares @ errors) / (len(errors) - 1)))
