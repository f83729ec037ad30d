"""Leave-one-out by the shortcut e_i/(1 − h_ii), with real refits for the few rows that it does not serve."""

from collections.abc import Callable

import numpy as np

from ridgecli.arrays import Indices, Matrix, Vector
from ridgecli.data.dataset import KeptRows
from ridgecli.linalg.problem import Problem
from ridgecli.linalg.solve import Path

# In operations, of which a refit takes about n·m·(min(n, m) + 200).
REFIT_BUDGET, MOST_REFITS = 4e9, 200
DOMINANT_PART = 0.7


class LeaveOneOut:
    """The shortcut holds the scales and α fixed, which hides a row that sets a column's scale. That row is refitted.

    So is a row that unpenalised terms fit exactly, for which the shortcut is 0/0.
    """

    folds = 0

    def __init__(self, dataset: KeptRows, problem: Problem, path_of: Callable[[Problem], Path]) -> None:
        assert problem.shares is not None
        self.dataset, self.path_of, self.path, self.shares = dataset, path_of, path_of(problem), problem.shares
        self.weight, self.variance, slack = problem.weight, float(problem.scales[-1]) ** 2, 1 - problem.base_leverage
        self.baseline = float(np.square(problem.cross_products.rows[:, -1] / np.where(slack > 0, slack, np.nan)).sum())
        cost = problem.rows * problem.terms * (min(problem.rows, problem.terms) + 200)
        self._most = int(np.clip(REFIT_BUDGET / cost, 1, MOST_REFITS)) if problem.rows > 1 else 0
        self._dominant = _dominant_rows(dataset)[: self._most]
        self._refits: dict[int, Callable[[Vector], Vector]] = {}

    def mse(self, lams: Vector) -> Vector:
        mse: Vector = self._squared_errors(lams).sum(axis=0)
        return mse

    def std_error(self, lam: float) -> float:
        return std_error_of_mean(self._squared_errors(np.array([lam]))[:, 0] / self.shares, self.shares)

    @property
    def refitted_rows(self) -> list[int]:
        return list(self._refits)

    def per_row(self, lam: float) -> Vector:
        return self._squared_errors(np.array([lam]))[:, 0]

    def _squared_errors(self, lams: Vector) -> Matrix:
        """Each times its row's share of the weight."""
        squares = self.path.leave_one_out(lams) ** 2
        for row in self._dominant.tolist():
            squares[row] = self.shares[row] * self._refit(row)(lams)
        if self._most and np.isnan(squares.sum()):
            rows = np.flatnonzero(np.isnan(squares).any(axis=1))
            # Past the budget, some rows from across the target's range stand for them all.
            rows = rows[np.argsort(self.dataset.batch.numbers[rows, -1], kind="stable")]
            step = -(-len(rows) // self._most)
            refitted = np.array([self._refit(row)(lams) for row in rows[step // 2 :: step].tolist()])
            nearest = refitted[np.minimum(np.arange(len(rows)) // step, len(refitted) - 1)]
            squares[rows] = np.where(np.isnan(squares[rows]), self.shares[rows, None] * nearest, squares[rows])
        return squares

    def _refit(self, row: int) -> Callable[[Vector], Vector]:
        if row not in self._refits:
            fold = self.dataset.without_row(row)
            self._refits[row] = self.path_of(fold.training).held_out(fold.held_out)
        return self._refits[row]


def std_error_of_mean(errors: Vector, shares: Vector) -> float:
    if len(errors) < 2:
        return np.nan
    return float(np.sqrt(shares @ np.square(errors - shares @ errors) / (len(errors) - 1)))


def _dominant_rows(dataset: KeptRows) -> Indices:
    """Rows that hold most of a number column's variance, and would lie twice as far out without their own part.

    A row that holds the part s of a variance has a squared standard score in proportion to s, and to s/(1 − s) when it
    is left out. The farthest come first.
    """
    problem, is_number = dataset.problem, dataset.design.is_number
    assert problem.shares is not None
    slack = np.maximum(1 - problem.base_leverage, 1e-300)
    columns, centres = problem.columns, problem.centres.astype(float)
    reach = np.maximum(columns.high - centres, centres - columns.low)[problem.active] / problem.scales[problem.active]
    suspects = np.flatnonzero(is_number[problem.active] & (reach**2 * (problem.shares / slack).max() > DOMINANT_PART))
    if not len(suspects):
        return suspects
    parts = np.square(problem.cross_products.rows[:, suspects]) / slack[:, None]
    growth, numbers = np.zeros(problem.rows), np.cumsum(is_number)[problem.active] - 1
    for row, at in zip(*np.nonzero(parts > DOMINANT_PART), strict=True):
        others = np.delete(dataset.batch.numbers[:, numbers[suspects[at]]], row)
        # A column that is constant without the row takes no part in that fit, which the shortcut has right.
        constant = np.fmin.reduce(others, initial=np.inf) if problem.intercept else 0
        if np.nan_to_num(others - constant).any():
            growth[row] += parts[row, at] ** 2 / max(1 - parts[row, at], 1e-16)
    rows = np.flatnonzero(growth)
    rows = rows[growth[rows] > np.square(problem.cross_products.rows[rows, :-1]).sum(axis=1) / slack[rows]]
    farthest_first: Indices = rows[np.argsort(-growth[rows], kind="stable")]
    return farthest_first
