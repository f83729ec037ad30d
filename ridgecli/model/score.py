"""How far a model's predictions fall from labelled rows."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ridgecli.arrays import Indices, Matrix
from ridgecli.data.tallies import LevelCounts
from ridgecli.errors import DataError
from ridgecli.model.predict import Chunk, Prediction
from ridgecli.phrases import counted, quoted
from ridgecli.tables.values.decoder import LARGEST_NUMBER


@dataclass(frozen=True)
class Score:
    """In the target's own units."""

    target: str
    group: str | None  # the segment, under --by
    rows: int
    rmse: float
    mae: float
    r2: float
    log_rmse: float  # on the scale that a log-target model was fitted on; NaN for any other
    coverage: float | None  # of the interval, if one was asked for
    width: float | None

    def record(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value is not None}


class Sums(NamedTuple):
    """What is summed over the scored rows. All but `rows` are weighted."""

    rows: Any
    weight: Any
    target: Any  # less its first value, so that its variance keeps its digits
    squared_target: Any
    absolute_error: Any
    squared_error: Any
    squared_log_error: Any
    covered: Any
    width: Any


class _Tally:
    """The sums of one target, with a column per segment."""

    def __init__(self, column: int, log_target: bool) -> None:
        self.column, self.log_target = column, log_target
        self.sums: Matrix = np.zeros((len(Sums._fields), 1))
        self.origin: float | None = None

    def add(self, chunk: Chunk, segments: Indices) -> None:
        outcome = chunk.outcomes[self.column]
        weights = np.ones(len(segments)) if chunk.weights is None else chunk.weights
        usable = ~np.isnan(chunk.targets[:, self.column]) & (np.abs(outcome.values) <= LARGEST_NUMBER) & (weights > 0)
        if not usable.any():
            return
        actual, values, weights = chunk.targets[usable, self.column], outcome.values[usable], weights[usable]
        self.origin = float(actual[0]) if self.origin is None else self.origin
        errors, shifted, logged = actual - values, actual - self.origin, np.zeros(len(actual))
        if self.log_target:
            logged = np.log(np.where((actual > 0) & (values > 0), actual / np.maximum(values, 1e-300), np.nan))
        lower, upper = outcome.bounds[:, usable] if len(outcome.bounds) else (values, values)
        measures = (
            1,
            shifted,
            shifted**2,
            np.abs(errors),
            errors**2,
            logged**2,
            (lower <= actual) & (actual <= upper),
            upper - lower,
        )
        size = max(self.sums.shape[1], int(segments.max()) + 1)
        self.sums = np.pad(self.sums, ((0, 0), (0, size - self.sums.shape[1])))
        self.sums += [
            np.bincount(segments[usable], own, size) for own in (None, *(weights * each for each in measures))
        ]


def score(prediction: Prediction) -> tuple[list[Score], list[Score]]:
    """For each target over all the rows, and for each target and segment."""
    tallies = [_Tally(at, prediction.first.log_target) for at in range(len(prediction.targets))]
    segments, rows = LevelCounts(prediction.inputs.identity, limit=2**62), 0
    for chunk in prediction:
        numbers: Indices = np.zeros(len(chunk.targets), np.intp)
        if chunk.segments:
            labels = segments.count(chunk.segments)
            numbers = segments.levels.find(labels.levels)[labels.codes]
        rows += len(numbers)
        for tally in tallies:
            tally.add(chunk, numbers)
    whole, parts, shown = [], [], segments.shown()
    for target, tally in zip(prediction.targets, tallies, strict=True):
        if tally.origin is None:
            raise DataError(
                f"no row has both a prediction and a value for {quoted(target)}", "score needs labelled rows"
            )
        whole.append(_score(prediction, target, None, Sums(*tally.sums.sum(axis=1).tolist()), tally.origin))
        named = sorted(
            zip((shown.get(name, name) for name in segments.levels.names), tally.sums.T.tolist(), strict=False)
        )
        parts += [_score(prediction, target, name, Sums(*sums), tally.origin) for name, sums in named if sums[0]]
        if skipped := rows - whole[-1].rows:
            note = f"{counted(skipped, 'row')} not scored for {quoted(target)}: no target, prediction or weight"
            prediction.notes.append(note)
    return whole, parts


def _score(prediction: Prediction, target: str, group: str | None, sums: Sums, origin: float) -> Score:
    fit, means = prediction.first, Sums(*(own / sums.weight for own in sums))
    variance = means.squared_target - means.target**2
    variance = variance if variance > 1e-13 * means.squared_target else 0
    baseline = variance if fit.has_intercept else variance + (means.target + origin) ** 2
    return Score(
        target=target,
        group=group,
        rows=int(sums.rows),
        rmse=math.sqrt(means.squared_error),
        mae=means.absolute_error,
        r2=1 - means.squared_error / baseline if baseline else math.nan,
        log_rmse=math.sqrt(means.squared_log_error) if fit.log_target else math.nan,
        coverage=means.covered if prediction.intervals else None,
        width=means.width if prediction.intervals else None,
    )
