"""The three solvers on arrays: X has n rows and m columns, and y has n values.

The intercept, mean(y) − mean(X)·w, is never penalised; without one, nothing is centred.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ridgecli import solvers
from ridgecli.arrays import Matrix, Vector
from ridgecli.checks import SIZE, SWITCH
from ridgecli.errors import DataError
from ridgecli.linalg.masks import Masks
from ridgecli.linalg.problem import Problem
from ridgecli.linalg.refine import estimates
from ridgecli.options import options_for


class Line(NamedTuple):
    """The prediction for a row x is x · coefficients + intercept."""

    coefficients: Vector
    intercept: float


def standard_ridge(X: ArrayLike, y: ArrayLike, lam: float, *, intercept: bool = True) -> Line:
    """Minimise MSE + λ‖w‖²."""
    return _line(solvers.standard_ridge, _matrix(X, y), lam, intercept)


def correlation_ridge(X: ArrayLike, y: ArrayLike, lam: float, *, intercept: bool = True) -> Line:
    """Minimise MSE + λ‖w ⊙ σ‖², where σ holds the columns' standard deviations."""
    return _line(solvers.correlation_ridge, _matrix(X, y), lam, intercept)


def dropout_regression(
    X: ArrayLike, y: ArrayLike, p: float, *, intercept: bool = True, draws: int = 0, seed: int = 0
) -> Line:
    """Minimise the MSE over rows whose centred cells are each dropped with probability p.

    In expectation that is correlation ridge at λ = p/(1 − p). With `draws`, that many random masks stand in for it.
    """
    matrix = _matrix(X, y)
    given = options_for("dropout", {"draws": draws, "seed": seed}, method="dropout")
    masks = Masks([(matrix, None)], given.draws, given.seed) if given.draws else None
    return _line(partial(solvers.dropout_regression, masks=masks), matrix, solvers.p_to_lam(p), intercept)


def _line(solver: solvers.Solver, matrix: Matrix, lam: float, intercept: bool) -> Line:
    lam, intercept = SIZE.check("lam", lam), SWITCH.check("intercept", intercept)
    solution = solver(Problem.from_rows(matrix.copy(order="K"), None, intercept), lam)
    found = estimates(solution, None if solution.problem.shares is None else lambda: matrix)
    return Line(found.coefficients, found.intercept)


def _matrix(X: ArrayLike, y: ArrayLike) -> Matrix:
    try:
        terms, target = np.asarray(X, float), np.asarray(y, float)
    except (TypeError, ValueError) as error:
        raise DataError(f"X and y must hold numbers: {error}", "ridgecli.fit takes text columns") from error
    if terms.ndim not in (1, 2) or target.shape != terms.shape[:1] or not terms.size:
        raise DataError(f"X must be n × m and y must have n values, not shapes {terms.shape} and {target.shape}")
    matrix = np.column_stack([terms, target])
    if not max(matrix.max(), -matrix.min()) <= 1e150:
        raise DataError("X and y must be finite and at most 1e150 in size", "ridgecli.fit fills gaps")
    return matrix
