"""Ridge at one penalty, by one matrix inverse. Faster than a decomposition, if the penalty is not tiny."""

import numpy as np

from ridgecli.arrays import Matrix, Vector
from ridgecli.numerics.problem import Problem

# With at least this on the diagonal of the correlation matrix, its inverse is accurate whatever the data.
SAFE_PENALTY = 1e-3
# From this size a Cholesky inverse repays the import of scipy.
LARGE_MATRIX = 1500
MANY_LEVELS = 300


class ByTerms:
    """β = (R + L)⁻¹c, where L = diag(penalties)."""

    def __init__(self, problem: Problem, penalties: Vector) -> None:
        self.problem, self.penalties = problem, penalties
        correlation, with_target = problem.error.gram[:-1, :-1], problem.error.gram[-1, :-1]
        levels, loadings = problem.largest_text_column()
        if len(loadings) > max(len(penalties) / 2, MANY_LEVELS):
            self.inverse = _inverse_with_levels(correlation, penalties, levels, loadings)
        else:
            self.inverse = penalised_inverse(correlation.copy(), penalties)
        self.coefficients: Vector = self.inverse @ with_target
        self.mse = float(problem.error.squared_error(self.coefficients[:, None])[0])
        # AR = I − AL, whose diagonal would cancel under a large penalty.
        self.kept: Vector = np.einsum("ij,ij->i", self.inverse, correlation)
        self.df = float(self.kept.sum())
        self.spare = problem.free_rows - self.df

    def _off_diagonal(self) -> Vector:
        """Σ over k ≠ j of A_jk² L_k"""
        diagonal = self.inverse.diagonal().copy()
        np.fill_diagonal(self.inverse, 0)
        sums: Vector = np.einsum("jk,jk,k->j", self.inverse, self.inverse, self.penalties)
        np.fill_diagonal(self.inverse, diagonal)
        return sums

    def error_df(self) -> float:
        return self.spare - self.df + float(self.kept @ self.kept + self.penalties @ self._off_diagonal())

    def inflation(self) -> Vector:
        return np.maximum(self.kept * self.inverse.diagonal() - self._off_diagonal(), 0)

    def variance_along(self, direction: Vector) -> float:
        step = self.step(direction)
        return max(float(step @ (self.problem.error.gram[:-1, :-1] @ step)), 0.0)

    def leave_one_out(self) -> Vector:
        terms, target = self.problem.error.rows[:, :-1], self.problem.error.rows[:, -1]
        leverage = self.problem.base_leverage + np.einsum("ij,ij->i", terms @ self.inverse, terms)
        return _ratio(target - terms @ self.coefficients, 1 - leverage)

    def step(self, gradient: Vector) -> Vector:
        return self.inverse @ gradient


class ByRows:
    """The n × n form, for more terms than rows: β = L⁻¹Zᵀ(ZL⁻¹Zᵀ + I)⁻¹y."""

    def __init__(self, problem: Problem, penalties: Vector) -> None:
        self.problem, self.penalties = problem, penalties
        self.terms, target = problem.error.rows[:, :-1], problem.error.rows[:, -1]
        uniform = np.ptp(penalties) == 0
        scaled = self.terms if uniform else self.terms / np.sqrt(penalties)
        kernel = scaled @ scaled.T
        kernel /= penalties[0] if uniform else 1
        # I − H, apart from the intercept's direction, which is made to vanish here and not by a subtraction later.
        ones = np.sqrt(problem.base_leverage)
        self.inverse = penalised_inverse(kernel.copy(), np.ones(len(kernel)))
        self.inverse -= np.outer(self.inverse @ ones, ones)
        self.residuals = self.inverse @ target
        self.coefficients: Vector = self.residuals @ self.terms / penalties
        self.mse = float(self.residuals @ self.residuals)
        self.df = float(np.einsum("ij,ij->", self.inverse, kernel))
        self.spare = float(self.inverse.trace())

    def error_df(self) -> float:
        return float(np.einsum("ij,ij->", self.inverse, self.inverse))

    def inflation(self) -> Vector:
        response = self.terms.T @ self.inverse
        inflation: Vector = np.einsum("ij,ij->i", response, response) / self.penalties / self.penalties
        return inflation

    def variance_along(self, direction: Vector) -> float:
        return float(np.square(self.inverse @ (self.terms @ (direction / self.penalties))).sum())

    def leave_one_out(self) -> Vector:
        return _ratio(self.residuals, self.inverse.diagonal())

    def step(self, gradient: Vector) -> Vector:
        scaled = gradient / self.penalties
        return scaled - self.inverse @ (self.terms @ scaled) @ self.terms / self.penalties


def penalised_inverse(gram: Matrix, penalties: Vector) -> Matrix:
    """(gram + diag(penalties))⁻¹, using up `gram`."""
    gram[np.diag_indices(len(gram))] += penalties
    if len(gram) < LARGE_MATRIX:
        return np.linalg.inv(gram)
    from scipy.linalg.lapack import dpotrf, dpotri

    lower, _ = dpotri(dpotrf(gram.T, lower=True, overwrite_a=True)[0], lower=True, overwrite_c=True)
    inverse: Matrix = lower.T + lower
    np.fill_diagonal(inverse, lower.diagonal())
    return inverse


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


def _ratio(residuals: Vector, slack: Vector) -> Vector:
    return residuals / np.where(slack > 0, slack, np.nan)
