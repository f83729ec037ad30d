"""What intervals need: a second ridge fit to the sizes of held-out residuals, and quantiles of their ratios to it."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

import numpy as np

from ridgecli import solvers
from ridgecli.arrays import Indices, Matrix, Vector
from ridgecli.design.choices import LEAST_ROWS
from ridgecli.fitting.fitted import Fitted
from ridgecli.fitting.residuals import Judge, Residuals, judge_rows
from ridgecli.fitting.validation import Charged
from ridgecli.linalg.problem import Problem
from ridgecli.model.fit import Fit, Spread
from ridgecli.model.intervals import STEPS, ramps, widened
from ridgecli.model.predictor import Predictor
from ridgecli.tables.values.batch import Batch, rows_by_key
from ridgecli.vocabulary import positions

MOST_ROWS, MOST_LINES, MOST_LEVELS = 20_000, 100, 150
# No spread is under this share of the average one, or an interval could have no width.
FLOOR = 0.5
# A few wild residuals would otherwise set the whole second fit.
LARGEST_SIZE = 0.98
# The prediction itself is the likeliest guide to the size of its error, and so pays less than the terms.
RAMP_FACTOR = 0.1
# Predictions that are closer than this share of the errors differ mostly by which rows were held out.
LEAST_STEP = 0.3
LAMS = np.logspace(-1.5, 3, 10)
# A group with fewer rows takes its quantiles from all the groups together.
ROWS_FOR_OWN_QUANTILES, ROWS_FOR_A_SHAPE = 200, 30
# About √(2/π), the mean size of a standard normal error.
SIZE_PER_RMSE = 0.8
CELLS_AT_ONCE = 1 << 21
TAIL_KEPT, MIDDLE_KEPT = 100, 601


class _Scores(NamedTuple):
    """Held-out residuals over their held-out spreads."""

    ratios: Vector
    weights: Vector


def calibrate(fitted: Sequence[Fitted], batches: Iterable[Batch]) -> list[Spread]:
    """`batches` has one batch: the table, or a sample of it."""
    judges = [Judge(own, with_leverage=False) for own in fitted]
    found = {
        id(judge): (rows, residuals) for batch in batches for judge, _, rows, residuals in judge_rows(judges, batch)
    }
    spreads: list[Spread] = []
    for _, alike in groupby(judges, lambda judge: judge.fitted.fit.target):
        groups = list(alike)
        errors = np.array([[own.fitted.fit.rows, own.fitted.fit.validation.rmse**2] for own in groups])
        errors = errors[np.isfinite(errors[:, 1])]
        usual = float(np.average(errors[:, 1], weights=errors[:, 0])) if len(errors) else 0.0
        shapes = [_spread(judge.fitted, usual, found.get(id(judge))) for judge in groups]
        pooled = _quantiles(_Scores(*map(np.concatenate, zip(*(scores for _, scores in shapes), strict=True))))
        for spread, scores in shapes:
            shares, ratios = _quantiles(scores) if len(scores.ratios) >= ROWS_FOR_OWN_QUANTILES else pooled
            spreads.append(replace(spread, shares=shares, ratios=ratios))
    return spreads


def _spread(fitted: Fitted, usual_mse: float, found: tuple[Batch, Residuals] | None) -> tuple[Spread, _Scores]:
    fit = fitted.fit
    # A small group's own error is unsure, and leans on that of all the groups.
    own_mse = fit.validation.rmse**2 if math.isfinite(fit.validation.rmse) else usual_mse
    rmse = math.sqrt((fit.rows * own_mse + LEAST_ROWS * usual_mse) / (fit.rows + LEAST_ROWS))
    size = max(SIZE_PER_RMSE * rmse, 1e-300)
    spread = Spread(size, np.zeros(fit.design.terms), np.zeros(STEPS + 1), np.zeros(STEPS), FLOOR * size)
    if found is None or not len(tested := np.flatnonzero(np.isfinite(found[1].held_out))):
        return spread, _Scores(np.empty(0), np.empty(0))
    tested, (sample, judged) = tested[:: 1 + len(tested) // (MOST_ROWS + 1)], found
    batch, folds = sample.take(tested), None if judged.folds is None else judged.folds[tested]
    weights = batch.weights_or_ones
    # Held out, a row pulls the mean away from itself. Put back, or the prediction would give its residual away.
    pull = weights / fitted.solution.problem.weight if fit.has_intercept and folds is None else 0
    # A row with gaps is judged by the refit that prediction would give it.
    predicted = Predictor([fit], refit=True).predict(
        replace(batch, numbers=batch.numbers[:, :-1], by=None), with_lost=True
    )
    held_out, lost = judged.held_out[tested] + (judged.fitted[tested] - predicted.values), predicted.lost
    predictions = batch.numbers[:, -1] - (1 - pull) * held_out
    residuals = held_out * math.sqrt(fitted.validator.charge if isinstance(fitted.validator, Charged) else 1)
    sizes: Vector = np.full(batch.rows, size)
    if batch.rows >= ROWS_FOR_A_SHAPE and residuals.any():
        spread, sizes = _shaped(fit, batch, predictions, np.abs(residuals) * size / widened(sizes, lost), folds)
    return spread, _Scores(residuals / widened(sizes, lost), weights)


def _shaped(fit: Fit, batch: Batch, predictions: Vector, sizes: Vector, folds: Indices | None) -> tuple[Spread, Vector]:
    """The spread as a function of the terms and the prediction, and its value at each row when that row is held out."""
    sizes = np.minimum(sizes, np.quantile(sizes, LARGEST_SIZE) or np.inf)
    knots = np.quantile(predictions, np.linspace(0.005, 0.995, STEPS + 1))
    for at in range(STEPS):
        if knots[at + 1] - knots[at] < LEAST_STEP * sizes.mean():
            knots[at + 1] = knots[at]
    features, directions = _features(fit, batch)
    bends = ramps(predictions, knots[None])
    matrix = np.column_stack([features, bends, sizes])
    problem = Problem.from_rows(matrix.copy(order="F"), batch.weights, intercept=True)
    factors = np.append(np.ones(features.shape[1]), np.full(STEPS, RAMP_FACTOR))
    problem = problem.with_penalties(problem.penalties._replace(factors=factors))
    path = solvers.correlation_ridge(problem, 1).path
    assert problem.shares is not None
    if folds is None:
        errors: Matrix = path.leave_one_out(LAMS) / np.sqrt(problem.shares)[:, None]
    else:
        errors = _fold_errors(problem, matrix, batch.weights, folds)
    best = int(np.argmin(np.nan_to_num(problem.shares @ errors**2, nan=np.inf)))
    slopes = problem.in_data_units(path.coefficients(LAMS[best : best + 1]))[:, 0]
    means, floor = problem.columns.means.astype(float), FLOOR * float(problem.columns.means[-1])
    estimates = np.zeros(fit.design.terms)
    for (terms, direction), slope in zip(directions, slopes, strict=False):
        estimates[terms] += slope * direction
    spread = Spread(float(means[-1] - means[:-1] @ slopes), estimates, knots, slopes[-STEPS:], floor)
    return spread, np.fmax(sizes - errors[:, best], floor)


def _fold_errors(whole: Problem, matrix: Matrix, weights: Vector | None, folds: Indices) -> Matrix:
    errors = np.tile(matrix[:, -1:] - float(whole.columns.means[-1]), len(LAMS))
    for fold, rows in rows_by_key(folds % 10):
        if (others := folds % 10 != fold).any():
            training = Problem.from_rows(matrix[others], None if weights is None else weights[others], intercept=True)
            path = solvers.correlation_ridge(training.with_penalties(whole.penalties), 1).path
            deviations = training.deviations(matrix[rows])
            errors[rows] = deviations[:, -1:] - deviations[:, :-1] @ training.in_data_units(path.coefficients(LAMS))
    return errors


def _features(fit: Fit, batch: Batch) -> tuple[Matrix, list[tuple[slice, Vector]]]:
    """The main lines, the common levels, and each derived block's effect. Each is some terms times a direction."""
    design, terms = fit.design, fit.per_term
    lines, levels = np.flatnonzero(design.is_number), np.flatnonzero(design.plain.is_coded)
    lines = lines[np.argsort(-np.abs(fit.standardized[lines]), kind="stable")[:MOST_LINES]]
    levels = levels[np.argsort(-terms.rows[levels], kind="stable")[:MOST_LEVELS]]
    levels = levels[terms.rows[levels] >= 2 * LEAST_ROWS]
    directions: list[tuple[slice, Vector]] = [
        (slice(term, term + 1), np.ones(1)) for term in (*lines.tolist(), *levels.tolist())
    ]
    directions += [(span, terms.estimates[span]) for _, span in design.derived]
    dense = np.cumsum(~design.is_coded) - 1
    owners = {
        term: (block, span)
        for block, span in design.coded
        for term in (span.start, *levels[(span.start <= levels) & (levels < span.stop)].tolist())
    }
    parts = []
    for part in design.in_parts(batch, CELLS_AT_ONCE):
        encoded, columns = design.encode(part), []
        cells = {
            block.name: positions(own.levels, block.cells)[own.codes]
            for block, _ in design.coded
            for own in [encoded.coded[block.name]]
        }
        for span, direction in directions:
            if span.start in owners:
                block, whole = owners[span.start]
                places = cells[block.name] - (span.start - whole.start)
                values = np.where((places >= 0) & (places < len(direction)), direction.take(places, mode="clip"), 0)
            else:
                values = encoded.numbers[:, dense[span.start] : dense[span.start] + len(direction)] @ direction
            columns.append(np.nan_to_num(values - terms.means[span] @ direction))
        parts.append(np.array(columns).reshape(-1, part.rows).T)
    return np.vstack(parts), directions


def _quantiles(scores: _Scores) -> tuple[Vector, Vector]:
    """A new score falls below the i-th of n with probability i/(n + 1). The tails are kept whole.

    Weights may say how common a row is or how precise, so the level has to hold both by weight and by row.
    """
    order, count = np.argsort(scores.ratios, kind="stable"), len(scores.ratios)
    if not count:
        return np.empty(0), np.empty(0)
    weights = scores.weights[order] / scores.weights.mean()
    by_weight, by_row = np.cumsum(weights) + (1 - weights) / 2, np.arange(1.0, count + 1)
    # Whichever is nearer the middle gives the wider interval.
    shares = np.clip(0.5, np.minimum(by_weight, by_row) / (count + 1), np.maximum(by_weight, by_row) / (count + 1))
    tail = np.arange(min(TAIL_KEPT, count))
    kept = np.unique(np.concatenate([tail, np.linspace(0, count - 1, MIDDLE_KEPT).astype(int), count - 1 - tail]))
    return shares[kept], scores.ratios[order][kept]
