"""What every route to a ridge solution gives."""

from typing import Protocol

from ridgecli.arrays import Indices, Matrix, Vector
from ridgecli.linalg.problem import Problem


class Route(Protocol):
    """The solution at one penalty, in standardised units. R is the correlation matrix and A = (R + penalty)⁻¹."""

    problem: Problem  # without the terms that a sign constraint holds at zero
    penalties: Vector
    coefficients: Vector
    mse: float
    df: float  # tr H
    residual_df: float  # n − 1 − tr H, found without cancellation

    def term_df(self) -> Vector:
        """diag(A R), which adds up to df"""


class DirectRoute(Route, Protocol):
    """One that has A itself."""

    def error_df(self) -> float:
        """n − 1 − tr(2H − H²)"""

    def inflation(self, terms: Indices | slice) -> Vector:
        """diag(A R A), at these terms"""

    def variance_along(self, direction: Vector) -> float:
        """directionᵀ A R A direction"""

    def quadratic(self, rows: Matrix) -> Vector:
        """z A zᵀ for each row z"""

    def leave_one_out(self) -> Vector:
        """e_i / (1 − h_ii), each times the root of its row's share of the weight."""

    def step(self, gradient: Vector) -> Vector:
        """A · gradient"""

    def response(self) -> Matrix:
        """A Zᵀ: how β moves with each row's target, times the root of its share."""
