"""Adds the simulation of dropout to an exact fit."""

from dataclasses import replace

import numpy as np

from ridgecli.api.tuning import Tuned
from ridgecli.arrays import Vector
from ridgecli.model.fit import Fit, Simulation
from ridgecli.numerics.estimates import estimates
from ridgecli.numerics.ridge import Ridge
from ridgecli.numerics.simulation import MOST_SIMULATED_TERMS, default_draws, simulate
from ridgecli.options import Checking
from ridgecli.phrases import counted

WIDE_GAP = 0.1


def with_simulation(fit: Fit, tuned: Tuned, checking: Checking, fits: int) -> Fit:
    """`fits` share the default cost among them."""
    problem, rule, terms = tuned.ridge.problem, tuned.ridge.rule, len(tuned.ridge.problem.active)
    draws = default_draws(problem.rows, terms, fits) if checking.draws is None else checking.draws
    rows = tuned.sample.replay() if draws and terms <= MOST_SIMULATED_TERMS else None
    simulated, notes = np.full(problem.terms, np.nan), fit.notes
    if rows is not None:
        simulated = simulate(problem, rule, tuned.lam, rows, draws, checking.seed)
    elif checking.draws != 0:
        size = f"{counted(problem.rows, 'row')} of {counted(terms, 'term')}"
        remedy = " (on one machine, --draws N does it anyway)" if terms <= MOST_SIMULATED_TERMS else ""
        notes += (f"simulating {size} is too costly, so it is skipped{remedy}; the exact fit stands",)

    def expected_mse(mse: float, coefficients: Vector) -> float:
        return mse + float(fit.per_term.penalties @ np.square(coefficients * fit.per_term.scales))

    unpinned = replace(rule, pinned=np.full(problem.terms, np.nan))
    least_squares = estimates(Ridge(problem, unpinned).solve(0))
    size_of_exact = float(np.linalg.norm(fit.standardized)) or np.nan
    simulation = Simulation(
        draws=0 if rows is None else draws,
        seed=checking.seed,
        gap=float(np.linalg.norm(simulated * fit.per_term.scales - fit.standardized)) / size_of_exact,
        expected_mse=expected_mse(fit.quality.rmse**2, fit.per_term.estimates),
        least_squares_expected_mse=expected_mse(least_squares.mse, least_squares.coefficients),
    )
    if simulation.gap > WIDE_GAP:
        notes += ("the simulation is still far from the exact fit; four times the --draws about halves the gap",)
    return replace(fit, simulation=simulation, per_term=replace(fit.per_term, simulated=simulated), notes=notes)
