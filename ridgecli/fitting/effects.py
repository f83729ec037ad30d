"""What a fit with derived terms is shown by: each column, cycle and pair as one effect."""

import math

import numpy as np

from ridgecli.arrays import Indices, Matrix, Vector
from ridgecli.design.design import Design
from ridgecli.linalg.solve import Solution
from ridgecli.model.fit import MOST_TERMS_WITH_CORRELATION, Effect


def importance(solution: Solution, standardised: Vector, terms: Indices) -> float:
    """The standard deviation of what these terms add to the prediction."""
    problem, terms = solution.problem, terms[standardised[terms] != 0]
    if len(terms) < 2:
        return float(np.abs(standardised[terms]).sum())
    return math.sqrt(problem.products.sum_of_squares(np.searchsorted(problem.active, terms), standardised[terms]))


def measure_effects(design: Design, solution: Solution) -> tuple[Effect, ...]:
    standardised, term_df, effects = solution.coefficients, solution.term_df, []
    for blocks in design.effects.values():
        terms = np.concatenate([np.arange(design.spans[at].start, design.spans[at].stop) for at in blocks])
        squares = standardised[terms] ** 2
        # The one penalty under which these coefficients would pay what they do.
        penalty = np.average(solution.penalties[terms], weights=squares if squares.any() else None)
        p = float(penalty / (1 + penalty)) if solution.problem.scales[terms].any() else math.nan
        effects.append(Effect(float(term_df[terms].sum()), p, importance(solution, standardised, terms)))
    return tuple(effects)


def block_scales(design: Design, solution: Solution) -> Vector:
    standardised = solution.coefficients
    return np.array(
        [importance(solution, standardised, np.arange(span.start, span.stop)) for _, span in design.derived]
    )


def refit_correlation(design: Design, solution: Solution, scales: Vector) -> Matrix | None:
    """Of the plain terms, and of each derived block's effect as one term. `scales` are those effects'."""
    problem, plain = solution.problem, design.plain.terms
    if plain + len(scales) > MOST_TERMS_WITH_CORRELATION or problem.is_sparse:
        return None
    if not design.derived:
        return problem.cross_products.gram
    weights = np.zeros((problem.terms, len(scales)))
    for own, (_, span), scale in zip(weights.T, design.derived, scales, strict=True):
        own[span] = solution.coefficients[span] / (scale or 1)
    weights, leading = weights[problem.active][:, scales > 0], int(np.searchsorted(problem.active, plain))
    collapsed = problem.cross_products.mapped(
        lambda terms: np.hstack([terms[:, :leading], terms[:, :-1] @ weights, terms[:, -1:]])
    )
    return collapsed.gram
