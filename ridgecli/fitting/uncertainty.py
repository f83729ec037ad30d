"""Standard errors, where they can be right, and otherwise the reason that there are none."""

import math

import numpy as np

from ridgecli.arrays import Indices, Vector
from ridgecli.data.dataset import Dataset
from ridgecli.linalg.problem import Problem
from ridgecli.linalg.route import DirectRoute
from ridgecli.linalg.solve import Solution
from ridgecli.model.fit import Uncertainty

MANY_LEVELS_NOTE = "with this many levels there are no standard errors, and df is estimated by seeded random probes"
GAPS_NOTE = "no standard errors: they would hide the bias from filled gaps (--missing drop has them)"
WEIGHTS_NOTE = "no standard errors: under unequal weights they need the rows (--cv loo keeps them)"
STD_ERROR_NOTES = (MANY_LEVELS_NOTE, GAPS_NOTE, WEIGHTS_NOTE)


def why_no_std_errors(dataset: Dataset, problem: Problem) -> str | None:
    """Under a sign constraint there are none either, which needs no note."""
    if problem.is_sparse:
        return MANY_LEVELS_NOTE
    if problem.penalties.nonneg.any():
        return None
    if problem.columns.gap_weight[problem.active].any():
        return GAPS_NOTE
    return WEIGHTS_NOTE if problem.shares is None and not _has_equal_weights(dataset) else None


def _has_equal_weights(dataset: Dataset) -> bool:
    return math.isclose(dataset.effective_rows, dataset.problem.rows, rel_tol=1e-9)


def uncertainty(dataset: Dataset, solution: Solution, mse: float, count: int | None) -> Uncertainty:
    """With a `count`, only that many of the largest terms need them."""
    wanted = _largest(np.abs(solution.coefficients[solution.problem.active]), count)
    terms = solution.problem.active[wanted]
    if (distinct := dataset.for_validation).problem.rows <= 0.9 * solution.problem.rows:
        # Copies bring no news. A stray pair is let be, so that a table gets the figures that other tools give it.
        dataset = distinct
        solution = Solution(distinct.problem.with_penalties(solution.problem.penalties), solution.lam, solution.per_lam)
    problem = solution.problem
    std_errors, vifs = np.full((2, problem.terms), np.nan)
    # Under a sign constraint the estimates are not linear in the target, and no formula holds.
    if problem.is_sparse or problem.penalties.nonneg.any():
        return Uncertainty(np.nan, std_errors, vifs)
    route = solution.direct
    vifs[terms] = route.inflation(wanted)
    if why_no_std_errors(dataset, problem):
        return Uncertainty(np.nan, std_errors, vifs)
    scales = problem.scales[problem.active]
    centres = problem.centres[problem.active].astype(float) / scales
    if _has_equal_weights(dataset):
        slopes, intercept = _classical(route, mse, vifs[problem.active], centres)
    else:
        slopes, intercept = _sandwich(route, centres)
    std_errors[problem.active] = slopes / scales
    return Uncertainty(intercept if problem.intercept else np.nan, std_errors, vifs)


def _largest(sizes: Vector, count: int | None) -> Indices | slice:
    """With any that tie for the last place."""
    if count is None or count >= len(sizes):
        return slice(None)
    return np.flatnonzero(sizes >= np.sort(sizes)[-count] * (1 - 1e-6))


def _classical(route: DirectRoute, mse: float, vifs: Vector, centres: Vector) -> tuple[Vector, float]:
    """From σ̂² A XᵀX A, where σ̂² = SSE/(n − 1 − tr(2H − H²))."""
    error_df = route.error_df()
    noise = np.sqrt(mse / error_df) if error_df > 1e-100 else np.nan
    return noise * np.sqrt(vifs), float(noise * np.sqrt(1 + route.variance_along(centres)))


def _sandwich(route: DirectRoute, centres: Vector) -> tuple[Vector, float]:
    """HC3: each row's own leave-one-out residual stands for its noise, whatever its weight means."""
    response, residuals = route.response(), route.leave_one_out()
    # A row that unpenalised terms fit exactly says nothing of its noise, and is given the average.
    if (undefined := np.isnan(residuals)).any() and not undefined.all():
        residuals[undefined] = np.sqrt(np.mean(np.square(residuals[~undefined])))
    intercept = np.sqrt(route.problem.base_leverage) - centres @ response
    return np.linalg.norm(response * residuals, axis=1), float(np.linalg.norm(intercept * residuals))
