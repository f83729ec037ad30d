"""Ridge at every λ from one decomposition, down to and including λ = 0."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from ridgecli.arrays import Indices, Matrix, Vector
from ridgecli.linalg.problem import Problem, Products
from ridgecli.linalg.reweighing import reweigh
from ridgecli.moments.cross_products import CrossProducts

# 1 − h_ii is found a second way below the first of these, and is zero below the second.
SMALL_SLACK, NO_SLACK = 1e-4, 1e-19


class Spectrum:
    """β(λ) = directions · (kept(λ) ⊙ projection), where kept = e/(e + λ) for each eigenvalue e.

    Term j pays λ · per_lam_j · β_j². Unpenalised directions have e = ∞.
    """

    def __init__(self, problem: Problem, per_lam: Vector, ties: Vector | None = None) -> None:
        """Among unpenalised collinear terms, the solution has the least Σ ties_j · β_j²."""
        self.problem, svd = problem, problem.svd
        self.rotation = None
        if len(per_lam) and (per_lam.min() == 0 or np.ptp(per_lam) > 0):
            self.eigenvalues, self.directions, self.rotation = reweigh(svd, per_lam, ties)
        else:
            self.eigenvalues, self.directions = svd.singular**2 / per_lam[:1], svd.right / svd.singular
        self.projection = svd.projection if self.rotation is None else svd.projection @ self.rotation
        self.unspanned = problem.free_rows - len(self.eigenvalues)
        self.floor = svd.floor if self.unspanned else 0.0

    def kept(self, lams: Vector) -> Matrix:
        kept: Matrix = 1 / (1 + lams / self.eigenvalues[:, None])
        return kept

    def lost(self, lams: Vector) -> Matrix:
        lost: Matrix = lams / (self.eigenvalues[:, None] + lams)
        return lost

    def coefficients(self, lams: Vector) -> Matrix:
        return self.directions @ (self.kept(lams) * self.projection[:, None])

    def mse(self, lams: Vector) -> Vector:
        unexplained: Vector = np.square(self.projection) @ np.square(self.lost(lams))
        return self.floor + unexplained

    def df(self, lams: Vector) -> Vector:
        df: Vector = self.kept(lams).sum(axis=0)
        return df

    def residual_df(self, lams: Vector) -> Vector:
        residual_df: Vector = self.unspanned + self.lost(lams).sum(axis=0)
        return residual_df

    def held_out(self, rows: Products) -> Callable[[Vector], Vector]:
        """The error on other rows as a function of λ. It keeps neither this problem's rows nor those."""
        assert isinstance(rows, CrossProducts)
        directions = self.problem.in_data_units(self.directions) * self.projection
        reduced = rows.mapped(lambda matrix: np.column_stack([matrix[:, :-1] @ directions, matrix[:, -1]]))
        eigenvalues = self.eigenvalues[:, None]
        return lambda lams: reduced.squared_error(1 / (1 + lams / eigenvalues))

    def leave_one_out(self, lams: Vector) -> Matrix:
        left, residuals, slack = self.least_squares_rows
        lost = self.lost(lams)
        errors, slacks = left @ (lost * self.projection[:, None]), np.square(left) @ lost
        errors += residuals[:, None]
        slacks += slack[:, None]
        # Where least squares fits a row exactly, both vanish in proportion to λ. Dividing it out gives the limit.
        exact, lost_per_lam = slack == 0, 1 / (self.eigenvalues[:, None] + lams)
        errors[exact] = left[exact] @ (lost_per_lam * self.projection[:, None])
        penalised = np.square(left[exact][:, np.isfinite(self.eigenvalues)]).sum(axis=1, keepdims=True) > NO_SLACK
        slacks[exact] = np.where(penalised, np.square(left[exact]) @ lost_per_lam, np.nan)
        errors /= slacks
        return errors

    @cached_property
    def least_squares_rows(self) -> tuple[Matrix, Vector, Vector]:
        """The left singular vectors, and each row's residual and 1 − h_ii at λ = 0."""
        left, target = self.problem.svd.left, self.problem.cross_products.rows[:, -1]
        assert left is not None
        left = left if self.rotation is None else left @ self.rotation
        if not self.unspanned:
            return left, np.zeros(len(left)), np.zeros(len(left))
        residuals = target - left @ self.projection
        leverage = self.problem.base_leverage + np.einsum("ij,ij->i", left, left)
        slack = 1 - leverage
        # H is a projection, so h_ii(1 − h_ii) = Σ_{j≠i} h_ij² and He = 0: sums in which nothing cancels.
        tight, ones = np.flatnonzero(slack < SMALL_SLACK), np.sqrt(self.problem.base_leverage)
        hat = left[tight] @ left.T + np.outer(ones[tight], ones)
        hat[np.arange(len(tight)), tight] = 0
        slack[tight] = np.einsum("ij,ij->i", hat, hat) / leverage[tight]
        residuals[tight] = -(hat @ residuals) / leverage[tight]
        return left, residuals, np.where(slack < NO_SLACK, 0, slack)


class SpectralSolution:
    """The solution at one λ."""

    def __init__(self, spectrum: Spectrum, lam: float, penalties: Vector) -> None:
        self.problem, self.penalties = spectrum.problem, penalties
        self.spectrum, self.lams = spectrum, np.array([lam])
        self.kept = spectrum.kept(self.lams)[:, 0]
        self.coefficients = spectrum.coefficients(self.lams)[:, 0]
        self.mse = float(spectrum.mse(self.lams)[0])
        self.df, self.residual_df = float(self.kept.sum()), float(spectrum.residual_df(self.lams)[0])

    def term_df(self) -> Vector:
        svd, rotation = self.problem.svd, self.spectrum.rotation
        loadings = svd.right * svd.singular if rotation is None else svd.right * svd.singular @ rotation
        return (self.spectrum.directions * loadings) @ self.kept

    def error_df(self) -> float:
        return self.spectrum.unspanned + float(np.square(self.spectrum.lost(self.lams)).sum())

    def inflation(self, terms: Indices | slice) -> Vector:
        return np.square(self.spectrum.directions[terms]) @ np.square(self.kept)

    def variance_along(self, direction: Vector) -> float:
        return float(np.square(direction @ self.spectrum.directions * self.kept).sum())

    def quadratic(self, rows: Matrix) -> Vector:
        return np.square(rows @ self.spectrum.directions) @ self.kept

    def leave_one_out(self) -> Vector:
        return self.spectrum.leave_one_out(self.lams)[:, 0]

    def response(self) -> Matrix:
        return (self.spectrum.directions * self.kept) @ self.spectrum.least_squares_rows[0].T

    def step(self, gradient: Vector) -> Vector:
        return self.spectrum.directions @ (self.kept * (gradient @ self.spectrum.directions))
