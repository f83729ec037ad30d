"""A penalty for each block, by the marginal likelihood ("evidence") of the ridge model.

A block's coefficients, each times its unit, are taken to be drawn from N(0, τ²). Its penalty is then σ²/(nτ²), and
MacKay's fixed point for τ² is the block's sum of squares over its degrees of freedom.

Here σ²/τ² is the block's strength. A term's cost, (unit/scale)², turns that into its penalty on the correlation matrix.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ridgecli.arrays import Indices, Vector
from ridgecli.data.dataset import Dataset
from ridgecli.design.basis import Basis
from ridgecli.design.design import MANY_LEVELS, Design
from ridgecli.design.penalties import line_scales
from ridgecli.linalg.inverse import LEAST_LEARNED_PENALTY
from ridgecli.linalg.penalties import TermPenalties
from ridgecli.linalg.problem import Problem
from ridgecli.linalg.solve import Solution
from ridgecli.options import Options
from ridgecli.solvers import Solver

# Stopping short of the fixed point keeps weak blocks alive, and predicts better than reaching it.
MOST_ROUNDS, ROUNDS_FROM_A_START, SETTLED = 4, 3, 0.3
# A block that rests on this many rows is trusted halfway. The rest of its τ² is that which is typical of its kind.
ROWS_FOR_HALF_TRUST = 10
# No row's effect is expected to be more than this many times that of a typical row.
FARTHEST_REACH = 5
# The typical τ² counts for this many degrees of freedom, and for more in proportion to the columns per row.
PULL, PULL_WHEN_SQUARE = 0.2, 3


class Part(NamedTuple):
    """One of the problems that share the blocks' rates: a --by group, or the whole table."""

    problem: Problem
    design: Design
    rows: float  # the effective number, under weights


class Learned(NamedTuple):
    strengths: Vector  # σ²/τ² per block
    solutions: list[Solution]


class _Prior:
    """A part's terms as the evidence sees them."""

    def __init__(self, part: Part, solver: Solver) -> None:
        problem, design = part.problem, part.design
        self.problem, self.rows, self.solver = problem, part.rows, solver
        self.blocks: Indices = np.repeat(np.arange(len(design.blocks)), design.sizes)
        self.count = len(design.blocks)
        below, above = (
            np.nan_to_num(np.abs(end - problem.centres)[:-1].astype(float), posinf=0)
            for end in (problem.columns.low, problem.columns.high)
        )
        reach, near = np.maximum(np.maximum(below, above), problem.sigma), np.minimum(below, above)
        self.costs = np.where(problem.scales[:-1] > 0, (_units(design, problem, reach) / problem.sigma) ** 2, 0)
        # (Σd)²/Σd² over the distances d from the nearer end, which is k for a constant with k equal exceptions.
        self.support = self.per_block(part.rows * near**2 / (near**2 + problem.sigma**2))
        self.is_learned = (
            (problem.scales[:-1] > 0) & (problem.penalties.factors > 0) & np.isnan(problem.penalties.fixed)
        )
        self._even = problem.penalties._replace(factors=np.ones(problem.terms), are_learned=True)
        self._per_lam = solver(problem.with_penalties(self._even), 1).per_lam

    def per_block(self, values: Vector) -> Vector:
        return np.bincount(self.blocks, values, self.count).astype(float)

    def factors(self, strengths: Vector) -> Vector:
        """Those that give these strengths at λ = 1."""
        penalties = np.clip(self.costs * strengths[self.blocks] / self.rows, LEAST_LEARNED_PENALTY, 1e12)
        factors: Vector = penalties / self._per_lam
        return factors

    def trial(self, strengths: Vector) -> Solution:
        """Without sign constraints, and with free terms as good as free, so that one inverse serves."""
        fixed = np.where(self.problem.penalties.factors == 0, 0, self._even.fixed)
        penalties = self._even._replace(
            factors=self.factors(strengths),
            fixed=np.maximum(fixed, LEAST_LEARNED_PENALTY),
            nonneg=np.zeros(len(fixed), bool),
        )
        return self.solver(self.problem.with_penalties(penalties).for_trials(True), 1)

    def final(self, strengths: Vector) -> Solution:
        factors = self.factors(strengths) * self.problem.penalties.factors
        return self.solver(self.problem.with_penalties(self._even._replace(factors=factors)), 1)


def _units(design: Design, problem: Problem, reach: Vector) -> Vector:
    """A number's coefficient is measured per standard deviation, and a level's as it is."""
    units = np.where(design.is_number, np.maximum(problem.sigma, reach / FARTHEST_REACH), 1.0)
    for block, span in design.derived:
        if isinstance(block, Basis):
            units[span] = line_scales(block, design, units) * (
                1 if (roughness := block.roughness) is None else roughness
            )
    return units


def learn(
    parts: Sequence[Part], solver: Solver, start: Vector | None = None, on_round: Callable[[], None] = lambda: None
) -> Learned:
    """`start` has strengths for the leading blocks. Each solution is at λ = 1, and is computed on demand."""
    priors, design = [_Prior(part, solver) for part in parts], parts[0].design
    kinds = np.unique([block.kind for block in design.blocks], return_inverse=True)[1]
    rows, columns = sum(part.rows for part in parts), len(design.plain.blocks) * len(parts)
    support = sum(prior.support for prior in priors) + np.zeros(len(kinds))
    trust = support / (support + ROWS_FOR_HALF_TRUST)
    # With few rows per column, one block's own evidence is mostly noise.
    pull = PULL + PULL_WHEN_SQUARE * columns / rows
    strengths = np.full(len(kinds), 3 * np.sqrt(rows / len(parts)) * max(1, columns / rows))
    if rows > 10 * columns:
        # Lines that start free take what they can explain, which a curve would otherwise keep.
        strengths[[block.kind == "line" for block in design.blocks]] = 1e-8
    # From a strong penalty, a block of many levels would need many rounds to come down.
    strengths[np.array(design.sizes) > MANY_LEVELS] = 10
    if start is not None:
        strengths[: len(start)] = start
    for _ in range(MOST_ROUNDS if start is None else ROUNDS_FROM_A_START):
        on_round()
        df, sizes, noise = _measure(priors, strengths)
        log_variances = np.log(np.maximum(sizes, 1e-30 * noise) / df)
        typical = np.exp(np.bincount(kinds, df * trust * log_variances) / np.bincount(kinds, df * trust + 1e-300))[
            kinds
        ]
        variances = ((sizes + pull * typical) / (df + pull)) ** trust * typical ** (1 - trust)
        updated = np.clip(noise / variances, 1e-12, 1e12)
        change = np.max(np.sqrt(np.minimum(df, 25)) * np.abs(np.log(updated / strengths)))
        strengths = updated
        if change < SETTLED:
            break
    return Learned(strengths, [prior.final(strengths) for prior in priors])


def with_learned_rates(
    datasets: Sequence[Dataset], problems: Sequence[Problem], solver: Solver, options: Options
) -> list[Problem]:
    """The problems of one target's groups, with factors that give the learned penalties at λ = 1."""
    parts = [
        Part(problem, dataset.design, dataset.for_validation.effective_rows)
        for dataset, problem in zip(datasets, problems, strict=True)
    ]
    learned = learn(parts, solver, on_round=lambda: options.report("learning rates"))
    return [solution.problem for solution in learned.solutions]


def relearned(part: Problem, dataset: Dataset, penalties: TermPenalties, solver: Solver) -> Problem:
    """A fold's training rows, with the rates that they alone give. `penalties` are those that the options set."""
    rows = part.rows * dataset.for_validation.effective_rows / dataset.for_validation.problem.rows
    return learn([Part(part.with_penalties(penalties), dataset.design, rows)], solver).solutions[0].problem


def _measure(priors: Sequence[_Prior], strengths: Vector) -> tuple[Vector, Vector, float]:
    """Each block's degrees of freedom and sum of squares, and the variance of the noise."""
    df, sizes = np.zeros((2, len(strengths)))
    squared_error = residual_df = total = 0.0
    for prior in priors:
        solution, problem = prior.trial(strengths), prior.problem
        df += prior.per_block(solution.term_df * prior.is_learned)
        sizes += prior.per_block(prior.costs * solution.coefficients**2 * prior.is_learned)
        squared_error += prior.rows * solution.route.mse
        residual_df += max(solution.route.residual_df - (problem.rows - prior.rows), 0)
        total += prior.rows * float(problem.scales[-1]) ** 2
    noise = max(squared_error, 1e-14 * total, 1e-290) / max(residual_df, 1)
    return np.maximum(df, 1e-12), sizes, noise
