"""How far a model's predictions fall from labelled rows."""

from dataclasses import dataclass

import numpy as np

from ridgecli.errors import DataError
from ridgecli.model.prediction import Predicted, Prediction
from ridgecli.numerics.summary import Summary, merge, summarise
from ridgecli.phrases import counted, quoted
from ridgecli.tables.decoder import LARGEST_NUMBER


@dataclass(frozen=True)
class Score:
    """In the target's own units."""

    target: str
    rows: int
    rmse: float
    mae: float
    r2: float
    log_rmse: float  # on the scale that a log-target model was fitted on; NaN for any other


def score(prediction: Prediction) -> list[Score]:
    targets, first = prediction.model.targets, prediction.model.fits[0]
    summaries: list[list[Summary]] = [[] for _ in targets]
    rows = 0
    for block in prediction:
        rows += len(block.values)
        for column, parts in enumerate(summaries):
            parts += _summarise(block, column, first.log_target)
            parts[:] = [merge(parts)] if len(parts) > 16 else parts
    scores = []
    for target, parts in zip(targets, summaries, strict=True):
        if not parts:
            raise DataError(
                f"no row has both a prediction and a value for {quoted(target)}", "score needs labelled rows"
            )
        whole = merge(parts)
        mean, absolute, _, log_squared = whole.profile.means.astype(float)
        variance, _, spread, _ = whole.scatter.diagonal() / whole.weight
        mse, total = spread + float(whole.profile.means[2]) ** 2, variance + (0 if first.has_intercept else mean**2)
        log_rmse = np.sqrt(log_squared) if first.log_target and not whole.profile.gap_weight[3] else np.nan
        scores.append(
            Score(
                target,
                whole.rows,
                float(np.sqrt(mse)),
                float(absolute),
                float(1 - mse / total) if total else np.nan,
                float(log_rmse),
            )
        )
        if whole.rows < rows:
            prediction.notes.append(
                f"{counted(rows - whole.rows, 'row')} not scored for {quoted(target)}: no target, prediction or weight"
            )
    return scores


def _summarise(block: Predicted, column: int, log_target: bool) -> list[Summary]:
    """Moments of the target, the absolute error, the error and the squared log error."""
    usable = ~np.isnan(block.targets[:, column]) & (np.abs(block.values[:, column]) <= LARGEST_NUMBER)
    if block.weights is not None:
        usable &= block.weights > 0
    actual, predicted = block.targets[usable, column], block.values[usable, column]
    errors, logged = actual - predicted, np.zeros(len(actual))
    if log_target:
        logged = np.log(np.where((actual > 0) & (predicted > 0), actual / np.maximum(predicted, 1e-300), np.nan)) ** 2
    weights = None if block.weights is None else block.weights[usable]
    return (
        [summarise(np.array([actual, np.abs(errors), errors, logged]).T, {}, weights, careful=False)]
        if len(actual)
        else []
    )
