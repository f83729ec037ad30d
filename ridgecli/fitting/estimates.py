"""From a solution to the record of its fit."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from ridgecli.data.dataset import Dataset
from ridgecli.fitting.effects import block_scales, measure_effects, refit_correlation
from ridgecli.fitting.notes import fit_notes
from ridgecli.fitting.penalty import Penalty
from ridgecli.fitting.uncertainty import uncertainty
from ridgecli.fitting.validation import Validator
from ridgecli.linalg.refine import estimates
from ridgecli.linalg.solve import Solution
from ridgecli.model.deferred import Deferred, known
from ridgecli.model.fit import Fit, PenaltyUsed, PerTerm, Quality, Validation
from ridgecli.options import Options


def record_fit(dataset: Dataset, solution: Solution, validator: Validator, penalty: Penalty, options: Options) -> Fit:
    problem, lam = solution.problem, solution.lam
    found = estimates(solution, dataset.matrix)
    work = partial(uncertainty, dataset, solution, found.mse, options.std_errors)
    columns, means = problem.columns, problem.columns.means[:-1].astype(float)
    variance, held_out = float(problem.scales[-1]) ** 2 or np.nan, float(validator.mse(np.array([lam]))[0])
    p = np.nan if options.method == "standard" or options.learns_rates else lam / (1 + lam)
    scales, rows = block_scales(dataset.design, solution), dataset.rows_per_term()
    return Fit(
        method=options.method,
        target=dataset.scope.target,
        group=dataset.scope.label,
        rows=problem.rows,
        has_intercept=problem.intercept,
        log_target=options.log_target,
        intercept=found.intercept + 0.0,
        at_means=float(problem.centres[-1] + (means - problem.centres[:-1]) @ found.coefficients),
        target_range=(float(columns.low[-1]), float(columns.high[-1])),
        penalty=PenaltyUsed(lam, p, np.nan if options.learns_rates else lam * problem.weight, penalty.chosen_by),
        quality=Quality(math.sqrt(found.mse), 1 - found.mse / variance, solution.route.df),
        validation=Validation(
            scheme=dataset.scope.scheme.name,
            folds=validator.folds,
            rmse=math.sqrt(held_out),
            r2=1 - held_out / (validator.variance or np.nan),
            baseline_rmse=math.sqrt(validator.baseline),
            weight=validator.weight,
        ),
        simulation=None,
        notes=(*penalty.notes, *fit_notes(dataset, solution, rows, held_out, options)),
        design=dataset.design,
        per_term=PerTerm(
            estimates=found.coefficients + 0.0,
            simulated=np.full(problem.terms, np.nan),
            penalties=solution.penalties,
            per_lam=solution.per_lam,
            rows=rows,
            means=means,
            scales=problem.scales[:-1],
            low=np.where(columns.low <= columns.high, columns.low, np.nan)[:-1],
            high=np.where(columns.low <= columns.high, columns.high, np.nan)[:-1],
            had_gaps=columns.gap_weight[:-1] > 0,
            nonneg=problem.penalties.nonneg,
        ),
        # A model without intervals must hold no rows.
        uncertainty=known(work()) if dataset.has_rows and not options.intervals else Deferred(work),
        block_scales=scales,
        correlation=refit_correlation(dataset.design, solution, scales),
    )


def with_effects(fit: Fit, solution: Solution, lines_mse: float, notes: tuple[str, ...]) -> Fit:
    validation = replace(fit.validation, lines_rmse=math.sqrt(lines_mse))
    return replace(fit, validation=validation, notes=fit.notes + notes, effects=measure_effects(fit.design, solution))
