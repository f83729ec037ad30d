"""Intervals around predictions: quantiles of held-out errors, times each row's expected size of error."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ridgecli.arrays import Matrix, Vector
from ridgecli.errors import DataError
from ridgecli.model.fit import Fit, Spread
from ridgecli.model.predictor import Predicted, Predictor
from ridgecli.phrases import quoted
from ridgecli.tables.values.batch import Batch

STEPS = 5


def ramps(predictions: Vector, knots: Matrix) -> Matrix:
    """How far each prediction has come through each step between knots."""
    through: Matrix = np.clip(predictions[:, None], knots[:, :-1], knots[:, 1:]) - knots[:, :-1]
    return through


def widened(sizes: Vector, lost: Vector) -> Vector:
    """With the variance that a row's gaps and new levels leave unexplained. A normal error's mean size is √(2/π)·σ."""
    return np.hypot(sizes, np.sqrt(2 / np.pi * np.maximum(lost, 0)))


class Intervals:
    """Of one target, across its groups."""

    def __init__(self, predictor: Predictor, spreads: Sequence[Spread], level: float) -> None:
        tail = (1 - level) / 2
        for fit, spread in zip(predictor.fits, spreads, strict=True):
            if not len(spread.shares) or tail * (1 + 1e-9) < max(spread.shares[0], 1 - spread.shares[-1]):
                raise _too_few_rows(fit, spread, level)
        self.ends = np.array([_ends(spread, tail) for spread in spreads])
        as_fits = [
            replace(fit, at_means=spread.at_means, per_term=replace(fit.per_term, estimates=spread.estimates))
            for fit, spread in zip(predictor.fits, spreads, strict=True)
        ]
        self.sizes = Predictor(as_fits, refit=False, identity=predictor.identity)
        self.knots, self.slopes, self.floors = (
            np.array([getattr(own, name) for own in spreads]) for name in ("knots", "slopes", "floor")
        )
        self.least = np.array(
            [0 if fit.target_range[0] >= 0 and not fit.log_target else -np.inf for fit in predictor.fits]
        )

    def around(self, predicted: Predicted, batch: Batch) -> Matrix:
        """A row of lower ends and one of upper ends, on the scale of the fit."""
        values, groups = predicted.values, predicted.groups
        bends = np.einsum("ij,ij->i", ramps(values, self.knots[groups]), self.slopes[groups])
        sizes = widened(np.maximum(self.sizes.predict(batch).values + bends, self.floors[groups]), predicted.lost)
        lower, upper = values + sizes * self.ends[groups].T
        # A target that was never negative is not expected to be. Whatever else, an interval holds its prediction.
        return np.array([np.minimum(np.maximum(lower, self.least[groups]), values), np.maximum(upper, values)])


def _ends(spread: Spread, tail: float) -> Vector:
    """Each is rounded outwards to the next error, so that the level is a floor and not just an average."""
    lower = np.searchsorted(spread.shares, tail * (1 + 1e-9), side="right") - 1
    upper = np.searchsorted(spread.shares, 1 - tail * (1 + 1e-9))
    return spread.ratios[[lower, upper]]


def _too_few_rows(fit: Fit, spread: Spread, level: float) -> DataError:
    group = "" if fit.group is None else f" in the group {quoted(fit.group)}"
    message = f"the fit of {quoted(fit.target)}{group} has too few held-out rows for an interval of {level:g}"
    most = 1 - 2 * max(spread.shares[0], 1 - spread.shares[-1]) if len(spread.shares) else 0
    needed = f"that takes {int(np.ceil(2 / (1 - level) - 1 - 1e-9)):,} rows of equal weight"
    return DataError(
        message, f"{needed}; these allow up to {np.floor(most * 1e4 + 1e-9) / 1e4:g}" if most > 0 else needed
    )
