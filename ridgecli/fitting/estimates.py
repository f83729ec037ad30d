"""From a solution to the record of its fit: coefficients in the data's own units, their uncertainty, and the errors."""

import math
from typing import NamedTuple

import numpy as np

from ridgecli.arrays import Vector
from ridgecli.data.dataset import Dataset
from ridgecli.fitting.notes import fit_notes
from ridgecli.fitting.penalty import Penalty
from ridgecli.fitting.validation import Validator
from ridgecli.linalg.refine import estimates
from ridgecli.linalg.solve import Solution
from ridgecli.model.fit import MOST_TERMS_WITH_CORRELATION, Fit, PenaltyUsed, PerTerm, Quality, Validation
from ridgecli.options import Options
from ridgecli.solvers import lam_to_p


class Uncertainty(NamedTuple):
    std_errors: Vector
    intercept_std_error: float
    vifs: Vector


def record_fit(dataset: Dataset, solution: Solution, validator: Validator, penalty: Penalty, options: Options) -> Fit:
    problem, lam = solution.problem, solution.lam
    found = estimates(solution, dataset.matrix)
    spread = _uncertainty(solution, found.mse)
    columns, means = problem.columns, problem.columns.means[:-1].astype(float)
    variance, held_out = float(problem.scales[-1]) ** 2 or np.nan, float(validator.mse(np.array([lam]))[0])
    return Fit(
        method=options.method,
        target=dataset.scope.target,
        group=dataset.scope.group,
        rows=problem.rows,
        has_intercept=problem.intercept,
        log_target=options.log_target,
        intercept=found.intercept + 0.0,
        intercept_std_error=spread.intercept_std_error,
        at_means=float(problem.centres[-1] + (means - problem.centres[:-1]) @ found.coefficients),
        penalty=PenaltyUsed(
            lam, np.nan if options.method == "standard" else lam_to_p(lam), lam * problem.weight, penalty.chosen_by
        ),
        quality=Quality(math.sqrt(found.mse), 1 - found.mse / variance, solution.route.df),
        validation=Validation(
            scheme=dataset.scope.scheme.name,
            folds=validator.folds,
            rmse=math.sqrt(held_out),
            r2=1 - held_out / variance,
            baseline_rmse=math.sqrt(validator.baseline),
        ),
        simulation=None,
        notes=(*penalty.notes, *fit_notes(dataset, solution, held_out)),
        design=dataset.design,
        per_term=PerTerm(
            estimates=found.coefficients + 0.0,
            std_errors=spread.std_errors,
            vifs=spread.vifs,
            simulated=np.full(problem.terms, np.nan),
            penalties=solution.penalties,
            per_lam=solution.per_lam,
            means=means,
            scales=problem.scales[:-1],
            low=np.where(columns.low <= columns.high, columns.low, np.nan)[:-1],
            high=np.where(columns.low <= columns.high, columns.high, np.nan)[:-1],
            had_gaps=columns.gap_weight[:-1] > 0,
            nonneg=problem.penalties.nonneg,
        ),
        correlation=problem.cross_products.gram if problem.terms <= MOST_TERMS_WITH_CORRELATION else None,
    )


def _uncertainty(solution: Solution, mse: float) -> Uncertainty:
    """Standard errors from σ̂² A XᵀX A, where σ̂² = SSE/(n − 1 − tr(2H − H²))."""
    problem, route = solution.problem, solution.route
    std_errors, vifs = np.full((2, problem.terms), np.nan)
    if problem.penalties.nonneg.any():
        # The estimates are not linear in the target, and the formula does not hold.
        return Uncertainty(std_errors, np.nan, vifs)
    scales, error_df = problem.scales[problem.active], route.error_df()
    variance = mse / error_df if error_df > 1e-100 else np.nan
    vifs[problem.active] = route.inflation()
    std_errors[problem.active] = np.sqrt(variance) * np.sqrt(vifs[problem.active]) / scales
    lever = 1 + route.variance_along(problem.centres[problem.active].astype(float) / scales)
    return Uncertainty(std_errors, float(np.sqrt(variance * lever)) if problem.intercept else np.nan, vifs)
