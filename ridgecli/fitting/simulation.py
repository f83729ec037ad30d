"""Adds the simulation of dropout to an exact fit."""

from contextlib import nullcontext
from dataclasses import replace

import numpy as np

from ridgecli import solvers
from ridgecli.arrays import Vector
from ridgecli.data.dataset import KeptRows
from ridgecli.fitting.fitted import Fitted
from ridgecli.linalg.masks import MOST_SIMULATED_TERMS, Masks, default_draws
from ridgecli.linalg.refine import estimates
from ridgecli.model.fit import Fit, Simulation
from ridgecli.options import Options
from ridgecli.parallel import Workers, start_workers
from ridgecli.phrases import counted

WIDE_GAP = 0.1


def with_simulation(exact: Fitted, options: Options, fits: int) -> Fit:
    """`fits` share the default cost among them."""
    fit, problem = exact.fit, exact.solution.problem
    terms = len(problem.active)
    draws = default_draws(problem.rows, terms, fits) if options.draws is None else options.draws
    rows = exact.dataset.replay() if draws and terms <= MOST_SIMULATED_TERMS else None
    simulated, notes = np.full(problem.terms, np.nan), fit.notes
    if rows is not None:
        # Rows that are kept come as one part, which BLAS's threads serve better.
        with (
            nullcontext(Workers()) if isinstance(exact.dataset, KeptRows) else start_workers(options.threads) as workers
        ):
            masks = Masks(rows, draws, options.seed, workers)
            simulated = estimates(solvers.dropout_regression(problem, exact.solution.lam, masks)).coefficients
    elif options.draws != 0:
        size = f"{counted(problem.rows, 'row')} of {counted(terms, 'term')}"
        remedy = " (on one machine, --draws N does it anyway)" if terms <= MOST_SIMULATED_TERMS else ""
        notes += (f"simulating {size} is too costly, so it is skipped{remedy}; the exact fit stands",)

    def expected_mse(mse: float, coefficients: Vector) -> float:
        return mse + float(fit.per_term.penalties @ np.square(coefficients * fit.per_term.scales))

    unfixed = problem.with_penalties(
        problem.penalties._replace(fixed=np.full(problem.terms, np.nan), are_learned=False)
    )
    least_squares = estimates(solvers.correlation_ridge(unfixed, 0))
    size_of_exact = float(np.linalg.norm(fit.standardized)) or np.nan
    simulation = Simulation(
        draws=0 if rows is None else draws,
        seed=options.seed,
        gap=float(np.linalg.norm(simulated * fit.per_term.scales - fit.standardized)) / size_of_exact,
        expected_mse=expected_mse(fit.quality.rmse**2, fit.per_term.estimates),
        least_squares_expected_mse=expected_mse(least_squares.mse, least_squares.coefficients),
    )
    if simulation.gap > WIDE_GAP:
        notes += ("the simulation is still far from the exact fit; four times the --draws about halves the gap",)
    return replace(fit, simulation=simulation, per_term=replace(fit.per_term, simulated=simulated), notes=notes)
