"""How far a model's predictions fall from labelled rows."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ridgecli.errors import DataError
from ridgecli.model.fit import Fit
from ridgecli.model.predict import Predicted, Prediction
from ridgecli.moments.summary import Summary, merge, summarise
from ridgecli.phrases import counted, quoted
from ridgecli.tables.values.decoder import LARGEST_NUMBER


@dataclass(frozen=True)
class Score:
    """In the target's own units."""

    target: str
    rows: int
    rmse: float
    mae: float
    r2: float
    log_rmse: float  # on the scale that a log-target model was fitted on; NaN for any other


class Measures(NamedTuple):
    """What is summed over the scored rows."""

    target: Any
    absolute_error: Any
    error: Any
    squared_log_error: Any


def score(prediction: Prediction) -> list[Score]:
    summaries: dict[str, list[Summary]] = {target: [] for target in prediction.targets}
    rows = 0
    for predicted in prediction:
        rows += len(predicted.values)
        for column, parts in enumerate(summaries.values()):
            parts += _summarise(predicted, column, prediction.first.log_target)
            if len(parts) > 16:
                parts[:] = [merge(parts)]
    scores = []
    for target, parts in summaries.items():
        if not parts:
            message = f"no row has both a prediction and a value for {quoted(target)}"
            raise DataError(message, "score needs labelled rows")
        scores.append(_score(target, merge(parts), prediction.first))
        if skipped := rows - scores[-1].rows:
            note = f"{counted(skipped, 'row')} not scored for {quoted(target)}: no target, prediction or weight"
            prediction.notes.append(note)
    return scores


def _score(target: str, summary: Summary, fit: Fit) -> Score:
    means, gaps = Measures(*summary.columns.means.astype(float).tolist()), Measures(*summary.columns.gap_weight)
    variances = Measures(*(summary.cross_products.diagonal()[: len(means)] / summary.weight).tolist())
    mse = variances.error + means.error**2
    baseline_mse = variances.target if fit.has_intercept else variances.target + means.target**2
    r2 = 1 - mse / baseline_mse if baseline_mse else math.nan
    log_rmse = math.sqrt(means.squared_log_error) if fit.log_target and not gaps.squared_log_error else math.nan
    return Score(target, summary.rows, math.sqrt(mse), means.absolute_error, r2, log_rmse)


def _summarise(predicted: Predicted, column: int, log_target: bool) -> list[Summary]:
    usable = ~np.isnan(predicted.targets[:, column]) & (np.abs(predicted.values[:, column]) <= LARGEST_NUMBER)
    if predicted.weights is not None:
        usable &= predicted.weights > 0
    if not usable.any():
        return []
    actual, values = predicted.targets[usable, column], predicted.values[usable, column]
    errors, logged = actual - values, np.zeros(len(actual))
    if log_target:
        logged = np.log(np.where((actual > 0) & (values > 0), actual / np.maximum(values, 1e-300), np.nan))
    measures = Measures(target=actual, absolute_error=np.abs(errors), error=errors, squared_log_error=logged**2)
    weights = None if predicted.weights is None else predicted.weights[usable]
    return [summarise(np.array(measures).T, {}, weights, keep_factor=False)]
