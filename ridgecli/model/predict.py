"""A model applied to a table, a chunk at a time and in order: read → predict."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from ridgecli.arrays import Matrix, Vector
from ridgecli.data.counts import ReadCounts
from ridgecli.data.notes import mark_notes
from ridgecli.data.rows import checked_weights
from ridgecli.errors import UsageError
from ridgecli.model.fit import MOST_TERMS_WITH_CORRELATION, Fit, Spread, Training
from ridgecli.model.inputs import Inputs
from ridgecli.model.intervals import Intervals
from ridgecli.model.predictor import Event, Events, Predicted, Predictor
from ridgecli.options import Options
from ridgecli.parallel import start_workers
from ridgecli.phrases import counted, listed, quoted
from ridgecli.tables.arrow import Strings
from ridgecli.tables.table import Part, Table
from ridgecli.tables.values.batch import Batch
from ridgecli.tables.values.decoder import Decoded, Selection
from ridgecli.tables.values.identity import identity
from ridgecli.tables.values.lookup import Found, Lookup

# A prediction is far out if it is beyond the training targets by this share of their range.
FAR_TARGET = 0.25
_NOTES: dict[Event, str] = {
    "refitted": "with gaps: predicted by the ridge fit on the columns present",
    "filled": "with gaps: filled with the training means",
    "no correlations": (
        "with gaps: filled with the training means, "
        f"since a fit of over {MOST_TERMS_WITH_CORRELATION:,} terms, or of a tiny group, is not refitted"
    ),
    "new level": "with a new level in {}: given the column's average",
    "far out": "far outside the training range of {}",
    "far target": "with a prediction far outside the training values of {}",
    "new group": "of a group that the model has not seen: no prediction",
}


class Outcome(NamedTuple):
    """Of one target, in its own units."""

    values: Vector
    bounds: Matrix  # a row of lower and one of upper ends, if an interval was asked for
    baselines: Vector  # with the contributions, on the scale of the fit
    contributions: Matrix


class Chunk(NamedTuple):
    kept: list[Strings]
    outcomes: list[Outcome]
    targets: Matrix  # no columns unless they are scored
    weights: Vector | None
    segments: Found | None
    decoded: Decoded


class Prediction:
    """`kept` is known once the first chunk has come, and `notes` after the last."""

    def __init__(
        self,
        command: str,
        fits: Sequence[Fit],
        spreads: Sequence[Spread],
        training: Training,
        data: Any,
        options: Options,
    ) -> None:
        self.command, self.first, self.training, self.data = command, fits[0], training, data
        self.options = options = replace(options, na=(*training.na, *options.na))
        refit, rule = options.missing_in_prediction == "refit", identity((), training.has_exact_levels)
        self.predictors = {
            name: Predictor(list(own), refit, rule) for name, own in groupby(fits, lambda fit: fit.target)
        }
        self.intervals = {
            name: Intervals(
                predictor, [own for fit, own in zip(fits, spreads, strict=True) if fit.target == name], options.interval
            )
            for name, predictor in self.predictors.items()
            if options.interval
        }
        self.targets = list(self.predictors)
        self.inputs = Inputs(list(self.predictors.values()), training, options)
        self.ranges = {name: _target_range(predictor.fits) for name, predictor in self.predictors.items()}
        self.kept: dict[str, int] = {}  # with their positions
        self.notes: list[str] = []
        self._weights: str | None = None

    def __iter__(self) -> Iterator[Chunk]:
        events, counts = Events(), ReadCounts()
        with (
            Table(self.data, self.options, self.inputs.expectation) as table,
            start_workers(self.options.threads) as workers,
        ):
            parts = table.parts(
                self._select(table), "the model" if self.options.segment is None else "the model or --by"
            )
            for chunk, own_events, own_counts in workers.read(self._predict, parts):
                events.update(own_events)
                counts.absorb(own_counts)
                yield chunk
            columns = {name: table.column(name, "the model") for name in self.first.design.numbers}
            self.notes += [*table.notes, *mark_notes(columns)]
        for event, note in _NOTES.items():
            if events[event, None]:
                names = [name for kind, name in events if kind == event and name is not None]
                self.notes.append(f"{counted(events[event, None], 'row')} {note.format(listed(names, 3))}")

    def parts(self) -> Iterator[dict[str, Any]]:
        """The output's columns, some rows at a time."""
        for chunk in self:
            columns: dict[str, Any] = dict(zip(self.kept, chunk.kept, strict=True))
            for target, outcome in zip(self.targets, chunk.outcomes, strict=True):
                own = [outcome.values, *outcome.bounds]
                if self.command == "explain":
                    own = [outcome.baselines, *outcome.contributions.T, outcome.values]
                columns.update(zip(self._names(target), own, strict=True))
            yield columns

    def no_rows(self) -> dict[str, Any]:
        return {
            name: np.empty(0) for name in (*self.kept, *(own for target in self.targets for own in self._names(target)))
        }

    def _names(self, target: str) -> list[str]:
        names = [self.options.name, *(("lower", "upper") if self.intervals else ())]
        if self.command == "explain":
            taken = {*self.kept, "baseline", *names}
            effects = [":".join(effect) for effect in self.predictors[target].design.effects]
            names = ["baseline", *(f"{name} (effect)" if name in taken else name for name in effects), *names]
        return names if len(self.targets) == 1 else [f"{name}_{target}" for name in names]

    def _select(self, table: Table) -> Selection:
        self.kept = {table.names.names[at]: at for at in table.names.many(self.options.keep, "--keep")}
        names = Counter([*self.kept, *(name for target in self.targets for name in self._names(target))])
        if clash := [name for name, count in names.items() if count > 1]:
            raise UsageError(f"the output would have two columns called {listed(clash)}", "rename one, or pass --as")
        targets = {name: max(map(abs, self.ranges[name])) for name in self.targets if self.command == "score"}
        if targets and self.training.weights and table.names.find(self.training.weights):
            self._weights = self.training.weights
            self.notes.append(f"rows are weighted by {quoted(self._weights)}, as in training")
        return self.inputs.selection(table, targets, self._weights, [*self.kept, *filter(None, [self.options.segment])])

    def _predict(self, part: Part) -> tuple[Chunk, Events, ReadCounts]:
        decoded, events = part.decoder.decode(part.piece()), Events()
        batch, rest = self.inputs.batch(decoded)
        weights = checked_weights(self._weights, rest[:, -1], rest[:, :-1], decoded) if self._weights else None
        decoded.raise_first_fault()
        outcomes = []
        for target, predictor in self.predictors.items():
            predicted = predictor.predict(batch, decoded.has_gaps, bool(self.intervals), self.command == "explain")
            outcomes.append(self._outcome(target, predicted, batch))
            events |= predicted.events
        segments = Lookup().find(decoded.texts(self.options.segment)) if self.options.segment else None
        chunk = Chunk(
            list(map(decoded.texts, self.kept)), outcomes, rest[:, : len(self.targets)], weights, segments, decoded
        )
        return chunk, events, ReadCounts.of(decoded, part.file)

    def _outcome(self, target: str, predicted: Predicted, batch: Batch) -> Outcome:
        values, baselines = predicted.values, np.empty(0)
        bounds = self.intervals[target].around(predicted, batch) if self.intervals else np.empty((0, batch.rows))
        if self.command == "explain":
            predictor = self.predictors[target]
            # With no intercept, a refit for a gap moves even the prediction for an average row.
            baselines = np.where(predicted.groups < 0, np.nan, predictor.at_means[predicted.groups])
            baselines = baselines if self.first.has_intercept else values - predicted.contributions.sum(axis=1)
        if self.first.log_target:
            with np.errstate(over="ignore"):
                values, bounds = np.exp(values), np.exp(bounds)
        low, high = self.ranges[target]
        if far := int(np.count_nonzero(np.abs(values - (low + high) / 2) > (0.5 + FAR_TARGET) * (high - low))):
            predicted.events.update({("far target", None): far, ("far target", target): 1})
        return Outcome(values, bounds, baselines, predicted.contributions)


def _target_range(fits: Sequence[Fit]) -> tuple[float, float]:
    """Over all the groups, in the target's own units. It is NaN for a model that did not record it."""
    ends = np.array([fit.target_range for fit in fits])
    ends = np.exp(ends) if fits[0].log_target else ends
    return float(np.fmin.reduce(ends[:, 0])), float(np.fmax.reduce(ends[:, 1]))
