"""Ridge at one penalty, by one matrix inverse. Faster than a decomposition, if the penalty is not tiny."""

from functools import cached_property

import numpy as np

from ridgecli.arrays import Indices, Matrix, Vector
from ridgecli.linalg.problem import Problem

# With at least this on the diagonal of the correlation matrix, its inverse is accurate whatever the data.
SAFE_PENALTY = 1e-3
# A learned penalty is never below this, and one step of refinement then wins back the digits.
LEAST_LEARNED_PENALTY = 1e-8
# From the larger size, LAPACK's inverse in place repays the import of scipy.
LARGE_MATRIX, SMALL_MATRIX = 3000, 64
# A large matrix is changed in place, this many rows at a time: a copy costs more than the change.
BAND = 128


class InverseSolution:
    """β = (R + L)⁻¹r, where L = diag(penalties)."""

    def __init__(self, problem: Problem, penalties: Vector) -> None:
        self.problem, self.penalties = problem, penalties
        correlation, with_target = problem.cross_products.gram[:-1, :-1], problem.cross_products.gram[-1, :-1]
        # Learning solves many times and wants only β and diag(A), which a triangular root of A gives in half the time.
        self._root = None
        if problem.penalties.are_learned:
            self._root = inverse_root(_penalised(correlation.copy(), penalties))
        self.coefficients = self.step(with_target)
        if penalties.min() < SAFE_PENALTY:
            self.coefficients += self.step(
                with_target - correlation @ self.coefficients - penalties * self.coefficients
            )
        self.mse = float(problem.cross_products.squared_error(self.coefficients[:, None])[0])
        if self._root is not None:
            self.kept: Vector = 1 - penalties * np.einsum("ij,ij->j", self._root, self._root)
        else:
            # AR = I − AL, whose diagonal would cancel under a large penalty.
            self.kept = np.einsum("ij,ij->i", self.inverse, correlation)
        self.df = float(self.kept.sum())
        self.residual_df = problem.free_rows - self.df

    @cached_property
    def inverse(self) -> Matrix:
        if self._root is not None:
            return self._root.T @ self._root
        return penalised_inverse(self.problem.cross_products.gram[:-1, :-1].copy(), self.penalties)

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

    def inflation(self, terms: Indices | slice) -> Vector:
        return np.maximum(self.kept * self.inverse.diagonal() - self._off_diagonal(), 0)[terms]

    def variance_along(self, direction: Vector) -> float:
        step = self.step(direction)
        return max(float(step @ (self.problem.cross_products.gram[:-1, :-1] @ step)), 0.0)

    def quadratic(self, rows: Matrix) -> Vector:
        forms: Vector = np.einsum("ij,ij->i", rows @ self.inverse, rows)
        return forms

    def leave_one_out(self) -> Vector:
        terms, target = self.problem.cross_products.rows[:, :-1], self.problem.cross_products.rows[:, -1]
        leverage = self.problem.base_leverage + self.quadratic(terms)
        return held_out_residuals(target - terms @ self.coefficients, 1 - leverage)

    def response(self) -> Matrix:
        return self.inverse @ self.problem.cross_products.rows[:, :-1].T

    def step(self, gradient: Vector) -> Vector:
        return self.inverse @ gradient if self._root is None else self._root @ gradient @ self._root


def _penalised(gram: Matrix, penalties: Vector) -> Matrix:
    gram[np.diag_indices(len(gram))] += penalties
    return gram


def penalised_inverse(gram: Matrix, penalties: Vector) -> Matrix:
    """(gram + diag(penalties))⁻¹, using up `gram`."""
    _penalised(gram, penalties)
    if len(gram) < LARGE_MATRIX:
        root = inverse_root(gram)
        return root.T @ root
    from scipy.linalg.lapack import dpotrf, dpotri

    lower, _ = dpotri(dpotrf(gram.T, lower=True, overwrite_a=True)[0], lower=True, overwrite_c=True)
    inverse: Matrix = lower.T
    for start in range(0, len(inverse), BAND):
        band = slice(start, start + BAND)
        inverse[band, :start] = inverse[:start, band].T
        inverse[band, band] += np.triu(inverse[band, band], 1).T
    return inverse


def inverse_root(gram: Matrix) -> Matrix:
    """The inverse of the Cholesky factor, in place of `gram`. By halves, nearly all of the work is matrix products."""
    if len(gram) <= SMALL_MATRIX:
        gram[:] = np.tril(np.linalg.inv(np.linalg.cholesky(gram)))
        return gram
    half = len(gram) // 2
    first = inverse_root(gram[:half, :half])
    below = gram[half:, :half] @ first.T
    gram[half:, half:] -= below @ below.T
    gram[half:, :half], gram[:half, half:] = inverse_root(gram[half:, half:]) @ (below @ -first), 0
    return gram


def held_out_residuals(residuals: Vector, slack: Vector) -> Vector:
    """e_i/(1 − h_ii)"""
    return residuals / np.where(slack > 0, slack, np.nan)
