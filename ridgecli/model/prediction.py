"""A model applied to a table, a block at a time and in order."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ridgecli.arrays import Matrix, Vector
from ridgecli.design.notes import mark_notes
from ridgecli.design.rows import checked_weights, refuser
from ridgecli.design.tally import Tally
from ridgecli.errors import UsageError
from ridgecli.model.fit import MOST_TERMS_WITH_CORRELATION
from ridgecli.model.fitted import Fitted
from ridgecli.model.predictor import FAR_OUT, FILLED, NEW_GROUP, NEW_LEVEL, NO_MATRIX, REFITTED, Events, Predictor
from ridgecli.options import Applying, Reading, Running, fill_groups
from ridgecli.parallel import start_workers
from ridgecli.phrases import counted, listed, quoted
from ridgecli.tables.arrow import Strings
from ridgecli.tables.decoder import Selection
from ridgecli.tables.table import Part, Table, as_inputs
from ridgecli.tables.text import Expectation

_EVENTS = {
    REFITTED: "with gaps: predicted by the ridge fit on the columns present",
    FILLED: "with gaps: filled with the training means",
    NO_MATRIX: f"with gaps: no prediction above {MOST_TERMS_WITH_CORRELATION:,} terms, unless --missing mean",
    NEW_LEVEL: "with a new level in {}: given the column's average",
    FAR_OUT: "far outside the training range of {}",
    NEW_GROUP: "of a group that the model has not seen: no prediction",
}


class Predicted(NamedTuple):
    kept: list[Strings]
    values: Matrix  # a column per target, in the target's own units
    targets: Matrix  # no columns unless labelled
    weights: Vector | None


class Prediction:
    """`kept` is known once the first block has come, and `notes` after the last."""

    def __init__(self, model: Fitted, data: Any, options: Mapping[str, Any], labelled: bool = False) -> None:
        """With `labelled`, the targets and the weights are read too."""
        self.model, self.data, self.labelled = model, data, labelled
        self.applying, reading, self.running = fill_groups(options, Applying, Reading, Running)
        self.reading = replace(reading, na=(*model.na, *reading.na))
        refit = self.applying.missing == "refit"
        self.predictors = [
            Predictor([fit for fit in model.fits if fit.target == target], refit) for target in model.targets
        ]
        self.names = ["prediction"] if len(model.targets) == 1 else [f"prediction_{target}" for target in model.targets]
        self.kept: list[str] = []
        self.notes: list[str] = []
        self._weights: str | None = None

    def __iter__(self) -> Iterator[Predicted]:
        first, events, tally = self.predictors[0], Events(), Tally()
        expect = Expectation(
            [*first.numbers[:50], *first.texts], keep_blank=True, dialect=(self.model.separator, self.model.decimal)
        )
        with (
            Table(as_inputs(self.data), self.reading, expect, self.running.progress) as table,
            start_workers(self.running.threads) as workers,
        ):
            parts = table.parts(self._select(table), "the model")
            for predicted, counts, findings in workers.map(self._predict, parts, ahead=2):
                events.update(counts)
                tally.absorb(findings)
                yield predicted
            columns = {name: table.column(name, "the model") for name in first.numbers}
            self.notes += [*table.notes, *mark_notes(columns), *_event_notes(events)]

    def _select(self, table: Table) -> Selection:
        model, first = self.model, self.predictors[0]
        self.kept = [table.names.names[at] for at in table.names.many(self.applying.keep, "--keep")]
        if clash := set(self.kept) & set(self.names):
            raise UsageError(f"--keep {listed(clash)} would repeat the name of the result", "rename that column")
        targets = model.targets if self.labelled else []
        if targets and model.weights and table.names.find(model.weights):
            self._weights = model.weights
            self.notes.append(f"rows are weighted by {quoted(model.weights)}, as in training")
        numbers = [*first.numbers, *targets, *filter(None, [self._weights])]
        booleans = [name for name in targets if table.column(name, "the model").boolean]
        return Selection(numbers, [*first.texts, *filter(None, [model.by])], self.kept, booleans)

    def _predict(self, part: Part) -> tuple[Predicted, Events, Tally]:
        first, grid = self.predictors[0], part.piece()
        decoded = part.decoder.decode(grid)
        refuse, width = refuser(decoded, part), len(first.numbers)
        numbers, rest = decoded.numbers[:, :width], decoded.numbers[:, width:]
        weights = checked_weights(self._weights, rest[:, -1], rest[:, :-1], refuse) if self._weights else None
        if self.applying.missing == "error":
            gaps = dict(zip(first.numbers, np.isnan(numbers).T, strict=True))
            gaps |= {
                name: decoded.labels[name].is_missing() for name in first.texts if not first.has_missing_level(name)
            }
            for name, rows in gaps.items():
                refuse(name, rows, "is a gap", "fill it, or leave out --missing error")
        decoded.raise_first_fault()
        values, events = np.empty((grid.rows, len(self.predictors))), Events()
        for column, predictor in zip(values.T, self.predictors if grid.rows else (), strict=False):
            column[:], counts = predictor.predict(
                numbers, decoded.has_gaps, decoded.labels, decoded.labels.get(self.model.by or "")
            )
            events |= counts
        if self.model.fits[0].log_target:
            with np.errstate(over="ignore"):
                np.exp(values, out=values)
        kept = [grid.texts(np.array([part.decoder.positions[name]])) for name in self.kept]
        return Predicted(kept, values, rest[:, : len(self.predictors)], weights), events, Tally.of(decoded, part.file)


def _event_notes(events: Counter[tuple[str, str | None]]) -> Iterator[str]:
    for event, wording in _EVENTS.items():
        columns: Sequence[str] = [name for kind, name in events if kind == event and name is not None]
        if events[event, None]:
            yield f"{counted(events[event, None], 'row')} {wording.format(listed(columns, 3))}"
