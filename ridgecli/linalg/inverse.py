"""Ridge at one penalty, by one matrix inverse. Faster than a decomposition, if the penalty is not tiny."""

import numpy as np

from ridgecli.arrays import Matrix, Vector
from ridgecli.linalg.problem import Problem

# With at least this on the diagonal of the correlation matrix, its inverse is accurate whatever the data.
SAFE_PENALTY = 1e-3
# A learned penalty is never below this, and one step of refinement then wins back the digits.
LEAST_LEARNED_PENALTY = 1e-8
# From this size LAPACK's inverse in place repays the import of scipy. Below the other, numpy's general one is as fast.
LARGE_MATRIX, SMALL_MATRIX = 3000, 64
MANY_LEVELS = 300


class InverseSolution:
    """β = (R + L)⁻¹r, where L = diag(penalties)."""

    def __init__(self, problem: Problem, penalties: Vector) -> None:
        self.problem, self.penalties = problem, penalties
        correlation, with_target = problem.cross_products.gram[:-1, :-1], problem.cross_products.gram[-1, :-1]
        levels, loadings = problem.largest_text_column()
        if len(loadings) > max(len(penalties) / 2, MANY_LEVELS):
            self.inverse = _inverse_with_levels(correlation, penalties, levels, loadings)
        else:
            self.inverse = penalised_inverse(correlation.copy(), penalties)
        self.coefficients: Vector = self.inverse @ with_target
        if penalties.min() < SAFE_PENALTY:
            self.coefficients += self.step(
                with_target - correlation @ self.coefficients - penalties * self.coefficients
            )
        self.mse = float(problem.cross_products.squared_error(self.coefficients[:, None])[0])
        # AR = I − AL, whose diagonal would cancel under a large penalty.
        self.kept: Vector = np.einsum("ij,ij->i", self.inverse, correlation)
        small = penalties < SAFE_PENALTY
        self.kept[small] = 1 - (self.inverse.diagonal() * penalties)[small]
        self.df = float(self.kept.sum())
        self.residual_df = problem.free_rows - self.df

    def _off_diagonal(self) -> Vector:
        """Σ over k ≠ j of A_jk² L_k"""
        diagonal = self.inverse.diagonal().copy()
        np.fill_diagonal(self.inverse, 0)
        sums: Vector = np.einsum("jk,jk,k->j", self.inverse, self.inverse, self.penalties)
        np.fill_diagonal(self.inverse, diagonal)
        return sums

    def term_df(self) -> Vector:
        return self.kept

    def error_df(self) -> float:
        return self.residual_df - self.df + float(self.kept @ self.kept + self.penalties @ self._off_diagonal())

    def inflation(self) -> Vector:
        return np.maximum(self.kept * self.inverse.diagonal() - self._off_diagonal(), 0)

    def variance_along(self, direction: Vector) -> float:
        step = self.step(direction)
        return max(float(step @ (self.problem.cross_products.gram[:-1, :-1] @ step)), 0.0)

    def leave_one_out(self) -> Vector:
        terms, target = self.problem.cross_products.rows[:, :-1], self.problem.cross_products.rows[:, -1]
        leverage = self.problem.base_leverage + np.einsum("ij,ij->i", terms @ self.inverse, terms)
        return held_out_residuals(target - terms @ self.coefficients, 1 - leverage)

    def response(self) -> Matrix:
        return self.inverse @ self.problem.cross_products.rows[:, :-1].T

    def step(self, gradient: Vector) -> Vector:
        return self.inverse @ gradient


def penalised_inverse(gram: Matrix, penalties: Vector) -> Matrix:
    """(gram + diag(penalties))⁻¹, using up `gram`."""
    gram[np.diag_indices(len(gram))] += penalties
    if len(gram) < LARGE_MATRIX:
        root = _lower_inverse(np.linalg.cholesky(gram))
        return root.T @ root
    from scipy.linalg.lapack import dpotrf, dpotri

    lower, _ = dpotri(dpotrf(gram.T, lower=True, overwrite_a=True)[0], lower=True, overwrite_c=True)
    inverse: Matrix = lower.T + lower
    np.fill_diagonal(inverse, lower.diagonal())
    return inverse


def _lower_inverse(lower: Matrix) -> Matrix:
    """In place, by halves. numpy has no triangular inverse, and its general one takes several times as long."""
    if len(lower) <= SMALL_MATRIX:
        lower[:] = np.linalg.inv(lower)
        return lower
    half = len(lower) // 2
    first, second = _lower_inverse(lower[:half, :half]), _lower_inverse(lower[half:, half:])
    lower[half:, :half] = -(second @ lower[half:, :half]) @ first
    return lower


def _inverse_with_levels(correlation: Matrix, penalties: Vector, levels: slice, loadings: Vector) -> Matrix:
    """(R + L)⁻¹ in time m², when most terms are the levels of one column.

    Their block is a diagonal matrix minus loadings·loadingsᵀ, so only the other terms need a real inverse.
    """
    others = np.delete(np.arange(len(penalties)), levels)
    diagonal = correlation.diagonal()[levels] + penalties[levels] + loadings**2
    lifted = loadings / diagonal
    lifted /= np.sqrt(1 - loadings @ lifted)
    cross = correlation[levels, others]
    reach = cross / diagonal[:, None] + np.outer(lifted, lifted @ cross)
    rest = penalised_inverse(correlation[np.ix_(others, others)] - cross.T @ reach, penalties[others])
    factor = np.zeros((len(penalties), len(others) + 1))
    factor[levels, :-1], factor[others, :-1], factor[levels, -1] = -reach, np.eye(len(others)), lifted
    inverse: Matrix = np.column_stack([factor[:, :-1] @ rest, factor[:, -1]]) @ factor.T
    inverse[levels, levels][np.diag_indices(len(diagonal))] += 1 / diagonal
    return inverse


def held_out_residuals(residuals: Vector, slack: Vector) -> Vector:
    """e_i/(1 − h_ii)"""
    return residuals / np.where(slack > 0, slack, np.nan)
