"""A model applied to a table, a chunk at a time and in order: read → encode → predict."""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from ridgecli.arrays import Matrix, Vector
from ridgecli.data.counts import ReadCounts
from ridgecli.data.notes import mark_notes
from ridgecli.data.rows import checked_weights, with_logarithms
from ridgecli.design.number import Number
from ridgecli.errors import UsageError
from ridgecli.model.fit import MOST_TERMS_WITH_CORRELATION, Fit, Training
from ridgecli.model.predictor import Event, Events, Predictor
from ridgecli.options import Options
from ridgecli.parallel import start_workers
from ridgecli.phrases import counted, listed, quoted
from ridgecli.tables.arrow import Strings
from ridgecli.tables.csv.source import Expectation
from ridgecli.tables.table import Part, Table
from ridgecli.tables.values.batch import Batch
from ridgecli.tables.values.decoder import Decoded, Selection
from ridgecli.tables.values.identity import MISSING, aliases, identity, remembered
from ridgecli.tables.values.labels import Labels
from ridgecli.tables.values.written import Written

_NOTES: dict[Event, str] = {
    "refitted": "with gaps: predicted by the ridge fit on the columns present",
    "filled": "with gaps: filled with the training means",
    "no correlations": (
        "with gaps: filled with the training means, "
        f"since a fit of over {MOST_TERMS_WITH_CORRELATION:,} terms, or of a tiny group, is not refitted"
    ),
    "new level": "with a new level in {}: given the column's average",
    "far out": "far outside the training range of {}",
    "new group": "of a group that the model has not seen: no prediction",
}


class Predicted(NamedTuple):
    kept: list[Strings]
    values: Matrix  # a column per target, in the target's own units
    targets: Matrix  # no columns unless labelled
    weights: Vector | None


class Prediction:
    """`kept` is known once the first chunk has come, and `notes` after the last."""

    def __init__(self, fits: Sequence[Fit], training: Training, data: Any, options: Options, labelled: bool) -> None:
        """With `labelled`, the targets and the weights are read too."""
        self.first, self.training, self.data, self.labelled = fits[0], training, data, labelled
        self.options = replace(options, na=(*training.na, *options.na))
        refit = options.missing_in_prediction == "refit"
        rule = identity((), training.has_exact_levels)
        self.predictors = {
            name: Predictor(list(own), refit, rule) for name, own in groupby(fits, lambda fit: fit.target)
        }
        self.targets = list(self.predictors)
        self.names = (
            [options.name] if len(self.targets) == 1 else [f"{options.name}_{target}" for target in self.targets]
        )
        self.kept: dict[str, int] = {}  # with their positions
        self.notes: list[str] = []
        self._weights: str | None = None
        self._identity = remembered(identity(self.options.na, training.has_exact_levels))
        tables = self.predictors[self.targets[0]].tables[: len(self.first.design.texts)]
        known: dict[str, Collection[str]] = {table.block.name: table.codes for table in tables}
        known |= {training.by: self.predictors[self.targets[0]].groups} if training.by else {}
        self._aliases = {} if training.has_exact_levels else {name: aliases(levels) for name, levels in known.items()}
        self._sizes = np.fmax.reduce(
            [np.fmax(-fit.per_term.low, fit.per_term.high)[fit.design.is_number] for fit in fits]
        )
        self._lines = [block for block in self.first.design.blocks if isinstance(block, Number)]
        self._logged = [block.name for block in self._lines if block.is_logged]

    def __iter__(self) -> Iterator[Predicted]:
        design, events, counts = self.first.design, Events(), ReadCounts()
        names = [*design.numbers[:50], *design.texts]
        expect = Expectation(names, keep_blank=True, separator=self.training.separator, decimal=self.training.decimal)
        with Table(self.data, self.options, expect) as table, start_workers(self.options.threads) as workers:
            parts = table.parts(self._select(table), "the model")
            for predicted, own_events, own_counts in workers.map(self._predict, parts, ahead=2):
                events.update(own_events)
                counts.absorb(own_counts)
                yield predicted
            self.notes += [
                *table.notes,
                *mark_notes({name: table.column(name, "the model") for name in design.numbers}),
            ]
        for event, note in _NOTES.items():
            if events[event, None]:
                columns = [name for kind, name in events if kind == event and name is not None]
                self.notes.append(f"{counted(events[event, None], 'row')} {note.format(listed(columns, 3))}")

    def parts(self) -> Iterator[dict[str, Any]]:
        """The output's columns, some rows at a time."""
        for part in self:
            yield dict(zip([*self.kept, *self.names], [*part.kept, *part.values.T], strict=True))

    def _select(self, table: Table) -> Selection:
        design, training = self.first.design, self.training
        self.kept = {table.names.names[at]: at for at in table.names.many(self.options.keep, "--keep")}
        if clash := set(self.kept) & set(self.names):
            raise UsageError(f"--keep {listed(clash)} would repeat the name of the result", "name the result with --as")
        targets = self.targets if self.labelled else []
        if targets and training.weights and table.names.find(training.weights):
            self._weights = training.weights
            self.notes.append(f"rows are weighted by {quoted(training.weights)}, as in training")
        numbers = [*design.numbers, *targets, *filter(None, [self._weights])]
        booleans = [name for name in targets if table.column(name, "the model").boolean]
        trained = {
            line.name: Written(
                training.decimal, training.units.get(line.name, ""), math.exp(size) if line.is_logged else size
            )
            for line, size in zip(self._lines, self._sizes.tolist(), strict=True)
        }
        # A column of 0 and 1 may come back as true and false.
        booleans += [name for name in trained if trained[name].size == 1 and table.column(name, "the model").boolean]
        dates = {block.name: block.date_format for block in self._lines if block.date_format}
        return Selection(
            numbers,
            [*design.texts, *filter(None, [training.by])],
            list(self.kept),
            booleans,
            dates=dates,
            written=trained,
            has_exact_levels=training.has_exact_levels,
        )

    def _predict(self, part: Part) -> tuple[Predicted, Events, ReadCounts]:
        decoded, names = part.decoder.decode(part.piece()), self.first.design.numbers
        numbers, rest = decoded.numbers[:, : len(names)], decoded.numbers[:, len(names) :]
        numbers = with_logarithms(names, numbers, self._logged, (), np.ones(len(numbers), bool), decoded)
        labels = {name: self._identified(name, cells) for name, cells in decoded.labels.items()}
        batch = Batch(names, numbers, labels, by=labels.get(self.training.by or ""))
        weights = checked_weights(self._weights, rest[:, -1], rest[:, :-1], decoded) if self._weights else None
        if self.options.missing_in_prediction == "error":
            self._refuse_gaps(batch, decoded)
        decoded.raise_first_fault()
        values, events = np.empty((batch.rows, len(self.targets))), Events()
        if batch.rows:
            for column, predictor in zip(values.T, self.predictors.values(), strict=True):
                column[:], own = predictor.predict(batch, decoded.has_gaps)
                events |= own
        if self.first.log_target:
            with np.errstate(over="ignore"):
                np.exp(values, out=values)
        predicted = Predicted(list(map(decoded.texts, self.kept)), values, rest[:, : len(self.targets)], weights)
        return predicted, events, ReadCounts.of(decoded, part.file)

    def _identified(self, name: str, cells: Labels) -> Labels:
        labels, others = cells.identified(self._identity), self._aliases.get(name)
        return labels.identified(lambda level: others.get(level, level)) if others else labels

    def _refuse_gaps(self, batch: Batch, decoded: Decoded) -> None:
        """An empty text cell is no gap where training had such cells too."""
        gaps = dict(zip(batch.names, np.isnan(batch.numbers).T, strict=True))
        trained = {table.block.name for table in self.predictors[self.targets[0]].tables if MISSING in table.codes}
        gaps |= {name: batch.labels[name].is_missing() for name in self.first.design.texts if name not in trained}
        for name, rows in gaps.items():
            decoded.refuse(name, rows, "is a gap", "fill it, or leave out --missing error")
