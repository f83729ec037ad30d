"""From a standardised solution to coefficients in the data's own units, and their uncertainty."""

from dataclasses import dataclass

import numpy as np

from ridgecli.arrays import Matrix, Vector
from ridgecli.numerics.ridge import Solved

# Long double arithmetic has no BLAS. Above this size it is kept for penalties too small to steady the solution.
ALWAYS_REFINED = 200_000
MOST_REFINED = 2_000_000


@dataclass(frozen=True)
class Estimates:
    coefficients: Vector
    intercept: float
    mse: float


@dataclass(frozen=True)
class Uncertainty:
    std_errors: Vector
    intercept_std_error: float
    vifs: Vector


def estimates(solved: Solved) -> Estimates:
    problem = solved.problem
    coefficients = np.zeros(problem.terms)
    coefficients[problem.active] = solved.solution.coefficients / problem.scales[problem.active]
    return Estimates(
        coefficients, float(problem.centres[-1] - problem.centres[:-1] @ coefficients), solved.solution.mse
    )


def worth_refining(solved: Solved) -> bool:
    size = solved.problem.rows * (solved.problem.terms + 1)
    return size <= (MOST_REFINED if solved.penalties.min(initial=1) < 1e-6 else ALWAYS_REFINED)


def refined_estimates(solved: Solved, design: Matrix) -> Estimates:
    """Correct the solution with residuals taken in long double from the rows as they were read."""
    problem, shares = solved.problem, solved.problem.shares
    assert shares is not None
    columns = np.append(problem.active, problem.terms)
    values = design[:, columns].astype(np.longdouble)
    values = np.where(np.isnan(values), problem.profile.means[columns], values)
    centres = problem.centres[columns]
    if problem.intercept:
        centres += shares @ (values - centres)
    values -= centres
    terms, target, scales = values[:, :-1], values[:, -1], problem.scales[problem.active]
    standardised = solved.solution.coefficients.astype(np.longdouble)
    for _ in range(3):
        residuals = target - terms @ (standardised / scales)
        gradient = (shares * residuals) @ terms / scales - solved.penalties * standardised
        step = solved.solution.step(gradient.astype(float))
        # A large step means that rounding swamps the gradient, and following it would only do harm.
        if not np.abs(step).max(initial=0) <= 1e-3 * np.abs(standardised).max(initial=0):
            break
        standardised += step
    weights = standardised / scales
    coefficients = np.zeros(problem.terms)
    coefficients[problem.active] = weights
    mse = float(shares @ np.square(target - terms @ weights))
    return Estimates(coefficients, float(centres[-1] - centres[:-1] @ weights), mse)


def uncertainty(solved: Solved, mse: float) -> Uncertainty:
    """Standard errors from σ̂² A XᵀX A, where σ̂² = SSE/(n − 1 − tr(2H − H²))."""
    problem, solution = solved.problem, solved.solution
    scales, error_df = problem.scales[problem.active], solution.error_df()
    variance = mse / error_df if error_df > 1e-100 else np.nan
    std_errors, vifs = np.full((2, problem.terms), np.nan)
    vifs[problem.active] = solution.inflation()
    std_errors[problem.active] = np.sqrt(variance) * np.sqrt(vifs[problem.active]) / scales
    lever = 1 + solution.variance_along(problem.centres[problem.active].astype(float) / scales)
    return Uncertainty(std_errors, float(np.sqrt(variance * lever)) if problem.intercept else np.nan, vifs)
