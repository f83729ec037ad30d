"""Ridge at one penalty when terms outnumber rows."""

from functools import cached_property

import numpy as np

from ridgecli.arrays import Indices, Matrix, Vector
from ridgecli.linalg.cholesky import BAND, Inverse
from ridgecli.linalg.inverse import held_out_residuals
from ridgecli.linalg.problem import Problem


class DualSolution:
    """The n × n form: β = L⁻¹Zᵀ(ZL⁻¹Zᵀ + I)⁻¹y."""

    def __init__(self, problem: Problem, penalties: Vector) -> None:
        self.problem, self.penalties = problem, penalties
        self.terms, target = problem.cross_products.rows[:, :-1], problem.cross_products.rows[:, -1]
        inverse, self._ones = self._invert(), np.sqrt(problem.base_leverage)
        self._along = inverse.times(self._ones)
        self._slack = inverse.diagonal() - self._along * self._ones
        self.residuals = inverse.times(target) - self._along * (self._ones @ target)
        self._unused = [inverse]
        self.coefficients: Vector = self.residuals @ self.terms / penalties
        self.mse = float(self.residuals @ self.residuals)
        self.residual_df = float(self._slack.sum())
        self.df = problem.free_rows - self.residual_df
        if self.df < problem.free_rows / 100:
            # Under a large penalty that difference cancels.
            self.df = float(self.term_df().sum())

    def _invert(self) -> Inverse:
        """(ZL⁻¹Zᵀ + I)⁻¹"""
        if np.ptp(self.penalties) > 0:
            scaled = self.terms / np.sqrt(self.penalties)
            return Inverse(scaled @ scaled.T, 1.0)
        kernel = self.terms @ self.terms.T
        kernel /= self.penalties[0]
        return Inverse(kernel, 1.0)

    @cached_property
    def residual_maker(self) -> Matrix:
        """I − H. The intercept's direction is made to vanish here, and not by a subtraction later."""
        # It is taken away before it is used up, so that a second try after an interruption starts afresh.
        matrix = (self._unused.pop() if self._unused else self._invert()).matrix(use_up=True)
        for start in range(0, len(matrix), BAND):
            matrix[start : start + BAND] -= np.outer(self._along[start : start + BAND], self._ones)
        return matrix

    def term_df(self) -> Vector:
        df: Vector = np.einsum("ij,ij->j", self.residual_maker @ self.terms, self.terms) / self.penalties
        return df

    def error_df(self) -> float:
        return float(np.einsum("ij,ij->", self.residual_maker, self.residual_maker))

    def inflation(self, terms: Indices | slice) -> Vector:
        response, penalties = self.terms[:, terms].T @ self.residual_maker, self.penalties[terms]
        inflation: Vector = np.einsum("ij,ij->i", response, response) / penalties / penalties
        return inflation

    def variance_along(self, direction: Vector) -> float:
        return float(np.square(self.residual_maker @ (self.terms @ (direction / self.penalties))).sum())

    def quadratic(self, rows: Matrix) -> Vector:
        kernel = (scaled := rows / self.penalties) @ self.terms.T
        forms: Vector = np.einsum("ij,ij->i", scaled, rows) - np.einsum(
            "ij,ij->i", kernel @ self.residual_maker, kernel
        )
        return forms

    def leave_one_out(self) -> Vector:
        return held_out_residuals(self.residuals, self._slack)

    def response(self) -> Matrix:
        response: Matrix = self.terms.T @ self.residual_maker / self.penalties[:, None]
        return response

    def step(self, gradient: Vector) -> Vector:
        scaled = gradient / self.penalties
        return scaled - self.residual_maker @ (self.terms @ scaled) @ self.terms / self.penalties
