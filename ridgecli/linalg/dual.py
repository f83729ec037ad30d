"""Ridge at one penalty when terms outnumber rows."""

import numpy as np

from ridgecli.arrays import Indices, Matrix, Vector
from ridgecli.linalg.inverse import BAND, held_out_residuals, penalised_inverse
from ridgecli.linalg.problem import Problem


class DualSolution:
    """The n × n form: β = L⁻¹Zᵀ(ZL⁻¹Zᵀ + I)⁻¹y."""

    def __init__(self, problem: Problem, penalties: Vector) -> None:
        self.problem, self.penalties = problem, penalties
        self.terms, target = problem.cross_products.rows[:, :-1], problem.cross_products.rows[:, -1]
        uniform = np.ptp(penalties) == 0
        scaled = self.terms if uniform else self.terms / np.sqrt(penalties)
        kernel = scaled @ scaled.T
        kernel /= penalties[0] if uniform else 1
        # I − H, apart from the intercept's direction, which is made to vanish here and not by a subtraction later.
        ones = np.sqrt(problem.base_leverage)
        self.inverse = penalised_inverse(kernel, np.ones(len(kernel)))
        along = self.inverse @ ones
        for start in range(0, len(ones), BAND):
            self.inverse[start : start + BAND] -= np.outer(along[start : start + BAND], ones)
        self.residuals = self.inverse @ target
        self.coefficients: Vector = self.residuals @ self.terms / penalties
        self.mse = float(self.residuals @ self.residuals)
        self.residual_df = float(self.inverse.trace())
        self.df = problem.free_rows - self.residual_df
        if self.df < problem.free_rows / 100:
            # Under a large penalty that difference cancels.
            self.df = float(self.term_df().sum())

    def term_df(self) -> Vector:
        df: Vector = np.einsum("ij,ij->j", self.inverse @ self.terms, self.terms) / self.penalties
        return df

    def error_df(self) -> float:
        return float(np.einsum("ij,ij->", self.inverse, self.inverse))

    def inflation(self, terms: Indices | slice) -> Vector:
        response, penalties = self.terms[:, terms].T @ self.inverse, self.penalties[terms]
        inflation: Vector = np.einsum("ij,ij->i", response, response) / penalties / penalties
        return inflation

    def variance_along(self, direction: Vector) -> float:
        return float(np.square(self.inverse @ (self.terms @ (direction / self.penalties))).sum())

    def quadratic(self, rows: Matrix) -> Vector:
        kernel = (scaled := rows / self.penalties) @ self.terms.T
        forms: Vector = np.einsum("ij,ij->i", scaled, rows) - np.einsum("ij,ij->i", kernel @ self.inverse, kernel)
        return forms

    def leave_one_out(self) -> Vector:
        return held_out_residuals(self.residuals, self.inverse.diagonal())

    def response(self) -> Matrix:
        response: Matrix = self.terms.T @ self.inverse / self.penalties[:, None]
        return response

    def step(self, gradient: Vector) -> Vector:
        scaled = gradient / self.penalties
        return scaled - self.inverse @ (self.terms @ scaled) @ self.terms / self.penalties
