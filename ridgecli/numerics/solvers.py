"""The three solvers as plain functions.

X has n rows and m columns, and y has n values. C = Cov(X, X), c = Cov(X, y), σ_j = √C_jj and R = Corr(X), all with
divisor n. The intercept, mean(y) − mean(X)·w, is never penalised; without one, nothing is centred.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ridgecli.arrays import Matrix, Vector
from ridgecli.errors import DataError, UsageError
from ridgecli.numerics.estimates import estimates, refined_estimates, worth_refining
from ridgecli.numerics.penalty import PenaltyRule, check_lam, p_to_lam
from ridgecli.numerics.problem import Problem
from ridgecli.numerics.ridge import Ridge
from ridgecli.numerics.simulation import simulate


class Line(NamedTuple):
    """The prediction for a row x is x · coefficients + intercept."""

    coefficients: Vector
    intercept: float


def standard_ridge(X: ArrayLike, y: ArrayLike, lam: float, *, intercept: bool = True) -> Line:
    """Minimise MSE + λ‖w‖², so w = (C + λI)⁻¹c."""
    design = _design(X, y)
    return _solve(design, PenaltyRule.standard(design.shape[1] - 1), lam, intercept)


def correlation_ridge(X: ArrayLike, y: ArrayLike, lam: float, *, intercept: bool = True) -> Line:
    """Minimise MSE + λ‖w ⊙ σ‖², so w = diag(1/σ)(R + λI)⁻¹diag(1/σ)c."""
    design = _design(X, y)
    return _solve(design, PenaltyRule.correlation(design.shape[1] - 1), lam, intercept)


def dropout_regression(
    X: ArrayLike, y: ArrayLike, p: float, *, intercept: bool = True, draws: int = 0, seed: int = 0
) -> Line:
    """Minimise the MSE over rows whose centred cells are each dropped with probability p.

    In expectation that is correlation ridge at λ = p/(1 − p). With `draws`, that many random masks stand in for it.
    """
    if draws < 0:
        raise UsageError("draws cannot be negative")
    if not draws:
        return correlation_ridge(X, y, p_to_lam(p), intercept=intercept)
    design = _design(X, y)
    problem = Problem.from_rows(design.copy(order="F"), None, intercept)
    coefficients = simulate(problem, PenaltyRule.correlation(problem.terms), p_to_lam(p), [(design, None)], draws, seed)
    return Line(coefficients, float(problem.centres[-1] - problem.centres[:-1] @ coefficients))


def _solve(design: Matrix, rule: PenaltyRule, lam: float, intercept: bool) -> Line:
    check_lam(lam)
    solved = Ridge(Problem.from_rows(design.copy(order="K"), None, intercept), rule).solve(lam)
    found = refined_estimates(solved, design) if worth_refining(solved) else estimates(solved)
    return Line(found.coefficients, found.intercept)


def _design(X: ArrayLike, y: ArrayLike) -> Matrix:
    try:
        terms, target = np.asarray(X, float), np.asarray(y, float)
    except (TypeError, ValueError) as error:
        raise DataError(f"X and y must hold numbers: {error}", "ridgecli.fit takes text columns") from error
    if terms.ndim not in (1, 2) or target.shape != terms.shape[:1] or not terms.size:
        raise DataError(f"X must be n × m and y must have n values, not shapes {terms.shape} and {target.shape}")
    design = np.column_stack([terms, target])
    if not max(design.max(), -design.min()) <= 1e150:
        raise DataError("X and y must be finite and at most 1e150 in size", "ridgecli.fit fills gaps")
    return design
