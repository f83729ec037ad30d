"""Dropout done for real: random masks over the centred rows, pooled into one least-squares problem."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from ridgecli.arrays import Matrix, Vector
from ridgecli.numerics.estimates import estimates
from ridgecli.numerics.penalty import PenaltyRule
from ridgecli.numerics.problem import Problem
from ridgecli.numerics.ridge import Ridge
from ridgecli.numerics.scatter import Scatter

MOST_SIMULATED_TERMS = 2_000
# In the units of `draw_cost`, of which about 10⁸ take a second.
DEFAULT_COST, MOST_COST_OF_ONE_DRAW = 4e7, 4e8
CELLS_AT_ONCE = 1 << 18


def draw_cost(rows: int, terms: int) -> float:
    return rows * (terms + 1) * (1 + terms / 200)


def default_draws(rows: int, terms: int, fits: int = 1) -> int:
    """Enough to come within about 1% on small data, at bounded cost; 0 where that buys too few to mean anything."""
    cost = draw_cost(rows, terms)
    draws = max(1, int(min(DEFAULT_COST / fits / cost, 100_000 * (terms + 2) / rows)))
    return draws if cost <= MOST_COST_OF_ONE_DRAW and draws * rows >= 10 * terms else 0


def simulate(
    problem: Problem,
    rule: PenaltyRule,
    lam: float,
    parts: Iterable[tuple[Matrix, Vector | None]],
    draws: int,
    seed: int,
) -> Vector:
    """Least squares over `draws` masked copies of the rows, which come in `parts` with their weights.

    The copies are pooled and solved once: an average of separate fits stays biased however many there are.
    """
    columns = np.append(problem.active, problem.terms)
    keep = np.append(1 / (1 + rule.at(lam, problem.scales[:-1])[problem.active]), 1.0)
    # Dividing the kept cells by 1 − p is the same as multiplying the solution by it.
    divisors = np.append(problem.scales[problem.active], 1.0) * np.maximum(keep, 1e-12)
    random = np.random.default_rng(seed)
    pooled = np.zeros((len(columns), len(columns)))
    for design, weights in parts:
        rows = np.ascontiguousarray(problem.deviations(design)[:, columns] / divisors)
        if weights is not None:
            rows *= np.sqrt(weights)[:, None]
        at_once = max(1, CELLS_AT_ONCE // rows.size)
        for done in range(0, draws, at_once):
            masks = random.random((min(at_once, draws - done), *rows.shape), np.float32) < keep.astype(np.float32)
            masked = (rows * masks).reshape(-1, len(columns))
            pooled += masked.T @ masked
    error = Scatter.from_products(pooled / (draws * problem.weight))
    masked_problem = replace(problem, rows=problem.rows * draws, error=error, spans=(), shares=None)
    unpenalised = replace(PenaltyRule.correlation(problem.terms), nonneg=rule.nonneg)
    return estimates(Ridge(masked_problem, unpenalised).solve(0)).coefficients
