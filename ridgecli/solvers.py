"""The three solvers. Every fit gets its coefficients from one of them.

A problem has standardised terms: R is their correlation matrix, σ their standard deviations and r = Cov(X, y)/σ. The
solution β is in those units, so the coefficients in the data's own are w = β/σ.
"""

from collections.abc import Callable
from typing import TypeAlias

from ridgecli.checks import RATE, SIZE
from ridgecli.linalg.masks import Masks
from ridgecli.linalg.problem import Problem
from ridgecli.linalg.solve import Solution, solve

Solver: TypeAlias = Callable[[Problem, float], Solution]


def standard_ridge(problem: Problem, lam: float) -> Solution:
    """Minimise MSE + λ‖w‖², so β = (R + λ·diag(1/σ²))⁻¹r."""
    return solve(problem, lam, diagonal=1 / problem.sigma**2)


def correlation_ridge(problem: Problem, lam: float) -> Solution:
    """Minimise MSE + λ‖w ⊙ σ‖², so β = (R + λI)⁻¹r."""
    return solve(problem, lam, diagonal=1)


def dropout_regression(problem: Problem, lam: float, masks: Masks | None = None) -> Solution:
    """Drop each cell with probability p = λ/(1 + λ). The expected MSE is MSE + λ‖w ⊙ σ‖², so β = (R + λI)⁻¹r.

    With `masks`, cells are really dropped, and the fit is least squares on what is left.
    It takes λ and not p, which rounds to 1 when λ is large.
    """
    exact = correlation_ridge(problem, lam)
    if masks is None:
        return exact
    return solve(masks.pool(problem, keep=1 / (1 + exact.penalties)), 0, diagonal=1)


def solver_for(method: str) -> Solver:
    solvers: dict[str, Solver] = {
        "standard": standard_ridge,
        "correlation": correlation_ridge,
        "dropout": dropout_regression,
    }
    return solvers[method]


def p_to_lam(p: float) -> float:
    """The ridge penalty equal to dropping each cell with probability p: the dropout odds."""
    p = float(RATE.check("p", p))
    return p / (1 - p)


def lam_to_p(lam: float) -> float:
    """The dropout rate equal to correlation ridge at λ."""
    lam = float(SIZE.check("lam", lam))
    return lam / (1 + lam)
