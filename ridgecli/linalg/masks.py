"""Dropout done for real: random masks over the centred rows, pooled into one least-squares problem."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ridgecli.arrays import Matrix, Vector
from ridgecli.linalg.penalties import TermPenalties
from ridgecli.linalg.problem import Problem
from ridgecli.moments.cross_products import CrossProducts
from ridgecli.parallel import Workers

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


class Masks(NamedTuple):
    """`draws` masked copies of a problem's rows, which come in `parts` with their weights."""

    parts: Iterable[tuple[Matrix, Vector | None]]
    draws: int
    seed: int
    workers: Workers = Workers()

    def pool(self, problem: Problem, keep: Vector) -> Problem:
        """The copies as one problem, in which a cell of term j was kept with probability keep_j.

        They are pooled and solved once: an average of separate fits stays biased however many there are.
        """
        columns, keep = np.append(problem.active, problem.terms), np.append(keep[problem.active], 1.0)
        # Dividing the kept cells by 1 − p is the same as multiplying the solution by it.
        divisors = np.append(problem.scales[problem.active], 1.0) * np.maximum(keep, 1e-12)
        chances = keep.astype(np.float32)

        def masked_products(numbered: tuple[int, tuple[Matrix, Vector | None]]) -> Matrix:
            number, (matrix, weights) = numbered
            # A stream for each part, so that the masks do not depend on the number of threads.
            random, products = np.random.default_rng([self.seed, number]), np.zeros((len(columns), len(columns)))
            rows = np.ascontiguousarray(problem.deviations(matrix)[:, columns] / divisors)
            if weights is not None:
                rows *= np.sqrt(weights)[:, None]
            at_once = max(1, CELLS_AT_ONCE // rows.size)
            for done in range(0, self.draws, at_once):
                masks = random.random((min(at_once, self.draws - done), *rows.shape), np.float32) < chances
                masked = (rows * masks).reshape(-1, len(columns))
                products += masked.T @ masked
            return products

        pooled = sum(self.workers.map(masked_products, enumerate(self.parts)), np.zeros((len(columns), len(columns))))
        return replace(
            problem,
            rows=problem.rows * self.draws,
            products=CrossProducts.from_products(pooled / (self.draws * problem.weight)),
            penalties=TermPenalties.even(problem.terms)._replace(nonneg=problem.penalties.nonneg),
            spans=(),
            shares=None,
        )
