"""Ridge at one penalty, by one matrix inverse. Faster than a decomposition, if the penalty is not tiny."""

from functools import cached_property

import numpy as np

from ridgecli.arrays import Indices, Matrix, Vector
from ridgecli.linalg.cholesky import Inverse
from ridgecli.linalg.problem import Problem

# With at least this on the diagonal of the correlation matrix, its inverse is accurate whatever the data.
SAFE_PENALTY = 1e-3
# A learned penalty is never below this, and one step of refinement then wins back the digits.
LEAST_LEARNED_PENALTY = 1e-8
# Past this penalty, 1 − L_j·A_jj loses digits to cancellation.
LARGE_PENALTY = 100


class InverseSolution:
    """β = (R + L)⁻¹r, where L = diag(penalties)."""

    def __init__(self, problem: Problem, penalties: Vector) -> None:
        self.problem, self.penalties = problem, penalties
        correlation, with_target = problem.cross_products.gram[:-1, :-1], problem.cross_products.gram[-1, :-1]
        self.inverse = Inverse(correlation.copy(), penalties)
        self.coefficients = self.step(with_target)
        if penalties.min() < SAFE_PENALTY:
            self.coefficients += self.step(
                with_target - correlation @ self.coefficients - penalties * self.coefficients
            )
        self.mse = float(problem.cross_products.squared_error(self.coefficients[:, None])[0])
        # AR = I − AL. Learning solves many times, and needs few digits of a df.
        if problem.penalties.are_learned or penalties.max() < LARGE_PENALTY:
            self.kept: Vector = 1 - penalties * self.inverse.diagonal()
        else:
            self.kept = np.einsum("ij,ij->i", self.inverse.matrix(), correlation)
        self.df = float(self.kept.sum())
        self.residual_df = problem.free_rows - self.df

    @cached_property
    def _off_diagonal(self) -> Vector:
        """Σ over k ≠ j of A_jk² L_k"""
        squares = self.inverse.matrix()
        squares *= squares
        np.fill_diagonal(squares, 0)
        sums: Vector = squares @ self.penalties
        return sums

    def term_df(self) -> Vector:
        return self.kept

    def error_df(self) -> float:
        return self.residual_df - self.df + float(self.kept @ self.kept + self.penalties @ self._off_diagonal)

    def inflation(self, terms: Indices | slice) -> Vector:
        return np.maximum(self.kept * self.inverse.diagonal() - self._off_diagonal, 0)[terms]

    def variance_along(self, direction: Vector) -> float:
        step = self.step(direction)
        return max(float(step @ (self.problem.cross_products.gram[:-1, :-1] @ step)), 0.0)

    def quadratic(self, rows: Matrix) -> Vector:
        return self.inverse.quadratic(rows)

    def leave_one_out(self) -> Vector:
        return self._held_out.copy()

    @cached_property
    def _held_out(self) -> Vector:
        terms, target = self.problem.cross_products.rows[:, :-1], self.problem.cross_products.rows[:, -1]
        leverage = self.problem.base_leverage + self.quadratic(terms)
        return held_out_residuals(target - terms @ self.coefficients, 1 - leverage)

    def response(self) -> Matrix:
        return self.inverse.matrix() @ self.problem.cross_products.rows[:, :-1].T

    def step(self, gradient: Vector) -> Vector:
        return self.inverse.times(gradient)


def held_out_residuals(residuals: Vector, slack: Vector) -> Vector:
    """e_i/(1 − h_ii)"""
    return residuals / np.where(slack > 0, slack, np.nan)
