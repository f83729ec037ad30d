"""From a standardised solution to coefficients in the data's own units, to the last digit."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ridgecli.arrays import Matrix, Vector
from ridgecli.linalg.route import DirectRoute
from ridgecli.linalg.solve import Solution

# Long double arithmetic has no BLAS. Above this size it is kept for penalties too small to steady the solution.
ALWAYS_REFINED = 200_000
MOST_REFINED = 2_000_000


class Estimates(NamedTuple):
    coefficients: Vector
    intercept: float
    mse: float


def estimates(solution: Solution, rows: Callable[[], Matrix] | None = None) -> Estimates:
    """`rows` gives the terms and the target as they were read, if they were kept."""
    problem, route = solution.problem, solution.route
    most = MOST_REFINED if route.penalties.min(initial=1) < 1e-6 else ALWAYS_REFINED
    if rows and problem.rows * (problem.terms + 1) <= most:
        return _refined(solution.direct, rows())
    coefficients = solution.coefficients / np.where(problem.scales[:-1] > 0, problem.scales[:-1], 1)
    return Estimates(coefficients, float(problem.centres[-1] - problem.centres[:-1] @ coefficients), route.mse)


def _refined(route: DirectRoute, matrix: Matrix) -> Estimates:
    """Correct the solution with residuals taken in long double, on which `np.dot` is faster than `@`."""
    problem = route.problem
    assert problem.shares is not None
    shares = problem.shares.astype(np.longdouble)
    columns = np.append(problem.active, problem.terms)
    values = matrix[:, columns].astype(np.longdouble)
    if problem.columns.gap_weight.any():
        values = np.where(np.isnan(values), problem.columns.means[columns], values)
    centres = problem.centres[columns]
    if problem.intercept:
        centres += np.dot(shares, values - centres)
    values -= centres
    terms, target, scales = values[:, :-1], values[:, -1], problem.scales[problem.active]
    standardised = route.coefficients.astype(np.longdouble)
    for _ in range(3):
        residuals = target - np.dot(terms, standardised / scales)
        gradient = np.dot(shares * residuals, terms) / scales - route.penalties * standardised
        step = route.step(gradient.astype(float))
        # A large step means that rounding swamps the gradient, and following it would only do harm.
        if not np.abs(step).max(initial=0) <= 1e-3 * np.abs(standardised).max(initial=0):
            break
        standardised += step
        # After a step this small in every coefficient, no other would show.
        if (np.abs(step) <= 1e-13 * np.abs(standardised)).all():
            break
    weights = standardised / scales
    coefficients = np.zeros(problem.terms)
    coefficients[problem.active] = weights
    mse = float(np.dot(shares, np.square(target - np.dot(terms, weights))))
    return Estimates(coefficients, float(centres[-1] - centres[:-1] @ weights), mse)
