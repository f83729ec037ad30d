"""Predictions of one target for a batch of rows, across all of its groups at once."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Literal, TypeAlias

import numpy as np

from ridgecli.arrays import Indices, Mask, Matrix, Vector
from ridgecli.model.fit import Fit
from ridgecli.model.gaps import CELLS_AT_ONCE, Refitter
from ridgecli.moments.level_sums import Coded
from ridgecli.tables.values.batch import Batch, rows_by_key
from ridgecli.tables.values.identity import MISSING, Identity
from ridgecli.vocabulary import positions

Event: TypeAlias = Literal["refitted", "filled", "no correlations", "new level", "far out", "new group"]
# Rows counted by what happened to them, and by that together with the column.
Events: TypeAlias = Counter[tuple[Event, str | None]]


class CellEffects:
    """What each cell of one coded block adds, per group. A cell that a group has not seen adds nothing."""

    def __init__(self, fits: Sequence[Fit], number: int) -> None:
        blocks = [fit.design.coded[number] for fit in fits]
        self.block = blocks[0][0]
        cells = dict.fromkeys(cell for block, _ in blocks for cell in block.cells)
        self.codes = {cell: code for code, cell in enumerate(cells)}
        # The last column stands for every cell that no group has.
        self.effects = np.zeros((len(fits), len(cells) + 1))
        self.is_seen = np.zeros(self.effects.shape, bool)
        for group, (fit, (block, span)) in enumerate(zip(fits, blocks, strict=True)):
            own = [self.codes[cell] for cell in block.cells]
            self.effects[group, own] = block.effects(fit.per_term.estimates[span], fit.per_term.means[span])
            self.is_seen[group, own] = True

    def apply(self, coded: Coded, groups: Indices) -> tuple[Vector, Mask]:
        """What each row gets from the block, and the rows whose cell is new."""
        codes = np.array([self.codes.get(cell, -1) for cell in coded.levels], np.intp)[coded.codes]
        return self.effects[groups, codes], ~self.is_seen[groups, codes]


class Predictor:
    def __init__(self, fits: Sequence[Fit], refit: bool, identity: Identity) -> None:
        self.fits, self.refit, self.design = fits, refit, fits[0].design
        self.groups = [identity(fit.group or "") for fit in fits]
        self.tables = [CellEffects(fits, number) for number in range(len(self.design.coded))]
        self.estimates, self.means, low, high, scales = (
            np.array([getattr(fit.per_term, name)[~fit.design.is_coded] for fit in fits])
            for name in ("estimates", "means", "low", "high", "scales")
        )
        # Far outside is more than the whole training range beyond either end of it.
        self.lines = lines = np.s_[:, : len(self.design.numbers)]
        self.middles = np.where(high > low, (low + high) / 2 - self.means, 0)[lines]
        self.reach = np.where(high > low, 1.5 * (high - low), np.inf)[lines]
        self.needs_refit = (scales[lines] > 0) & ~self.design.learned_gaps
        self.values = {
            table.block.columns[0]: np.sort([float(cell) for cell in table.codes if cell != MISSING])
            for table in self.tables
            if table.block.kind == "values" and len(table.codes) > 1
        }
        # A new value is worth a note only where the values tell much, as those of an id do.
        scales_of = {
            block.effect: scale
            for (block, _), scale in zip(self.design.derived, fits[0].block_scales, strict=True)
            if block.kind == "values"
        }
        self.noted = [
            at
            for at, table in enumerate(self.tables)
            if table.block.kind == "levels" or scales_of.get(table.block.effect, 0) > fits[0].quality.rmse / 2
        ]
        self.at_means = np.array([fit.at_means for fit in fits])
        self.refitter = cache(lambda group: Refitter(fits[group]))

    def predict(self, batch: Batch, has_gaps: bool) -> tuple[Vector, Events]:
        """A row of a group that the model has not seen gets NaN."""
        parts = [self._predict_known(part, has_gaps) for part in self.design.in_parts(batch, CELLS_AT_ONCE)]
        return np.concatenate([values for values, _ in parts]), sum((events for _, events in parts), Events())

    def _predict_known(self, batch: Batch, has_gaps: bool) -> tuple[Vector, Events]:
        groups: Indices = np.zeros(batch.rows, np.intp)
        if batch.by:
            groups = positions(batch.by.levels, self.groups)[batch.by.codes]
        if (known := groups >= 0).all():
            return self._predict(batch, groups, has_gaps)
        values, events = np.full(batch.rows, np.nan), Events()
        if known.any():
            values[known], events = self._predict(batch.take(known), groups[known], has_gaps)
        events["new group", None] = int(np.count_nonzero(~known))
        return values, events

    def _predict(self, batch: Batch, groups: Indices, has_gaps: bool) -> tuple[Vector, Events]:
        encoded, events = self.design.encode(batch := self._snapped(batch)), Events()
        # With one group, its row of each array serves all the rows as it is.
        each = groups if batch.by else slice(0, 1)
        deviations = encoded.numbers - self.means[each]
        filled, incomplete = np.zeros((2, batch.rows), bool)
        if has_gaps:
            deviations[self.lines][gaps := np.isnan(deviations[self.lines])] = 0
            filled, incomplete = gaps.any(axis=1), (gaps & self.needs_refit[each]).any(axis=1)
        lines = (
            np.einsum("ij,ij->i", deviations, self.estimates[groups]) if batch.by else deviations @ self.estimates[0]
        )
        values = self.at_means[each] + lines
        self._count_far(events, deviations[self.lines], each)

        unseen, absent = np.zeros((2, len(self.tables), batch.rows), bool)
        for at, table in enumerate(self.tables):
            effects, unseen[at] = table.apply(encoded.coded[table.block.name], groups)
            values += effects
            if at < len(self.design.texts):
                absent[at] = unseen[at] & batch.labels[table.block.name].is_missing()
        _count(
            events,
            "new level",
            [self.tables[at].block.columns[0] for at in self.noted],
            (unseen & ~absent)[self.noted].T,
        )

        incomplete |= absent.any(axis=0)
        refitted = np.flatnonzero(incomplete & self.refit)
        events["filled", None] = int(np.count_nonzero(filled | incomplete)) - len(refitted)
        for group, among in rows_by_key(groups[refitted]):
            rows, fit = refitted[among], self.fits[group]
            if fit.correlation is None:
                events["no correlations", None] += len(rows)
                continue
            events["refitted", None] += len(rows)
            for some in np.array_split(rows, min(len(rows), 1 + len(rows) * len(fit.design.names) // CELLS_AT_ONCE)):
                values[some] = self._refit(group, batch.take(some), unseen[:, some], absent[:, some])
        return values, events

    def _snapped(self, batch: Batch) -> Batch:
        """A value that has been through single precision is still the value that training saw."""
        numbers = batch.numbers.copy(order="K") if self.values else batch.numbers
        for name, known in self.values.items():
            cells = numbers[:, batch.names.index(name)]
            nearest = known[np.searchsorted((known[:-1] + known[1:]) / 2, cells)]
            is_same = (np.abs(cells - nearest) <= 1.2e-7 * np.abs(nearest)) & (nearest != np.round(nearest))
            np.copyto(cells, nearest, where=is_same)
        return replace(batch, numbers=numbers)

    def _count_far(self, events: Events, deviations: Matrix, each: slice | Indices) -> None:
        if isinstance(each, slice):
            extremes = np.array([deviations.min(axis=0), deviations.max(axis=0)])
            if not (np.abs(extremes - self.middles) > self.reach).any():
                return
        _count(events, "far out", self.design.numbers, np.abs(deviations - self.middles[each]) > self.reach[each])

    def _refit(self, group: int, batch: Batch, unseen: Mask, absent: Mask) -> Vector:
        """`unseen` and `absent` have a row per coded block."""
        fit = self.fits[group]
        deviations: Matrix = fit.design.matrix(fit.design.encode(batch)) - fit.per_term.means
        deviations[gaps := np.isnan(deviations)] = 0
        gaps[:, np.flatnonzero(fit.design.is_number)[fit.design.learned_gaps]] = False
        for at, (_, span) in enumerate(fit.design.coded):
            deviations[unseen[at], span], gaps[absent[at], span] = 0, True
        if not fit.has_intercept:
            deviations += fit.per_term.means
        if fit.design.derived:
            deviations, gaps = _with_blocks_as_terms(fit, deviations, gaps)
        refitter: Refitter = self.refitter(group)
        return fit.at_means * fit.has_intercept + refitter.predict(deviations, gaps)


def _with_blocks_as_terms(fit: Fit, deviations: Matrix, gaps: Mask) -> tuple[Matrix, Mask]:
    """In the `refit_terms`. A gap takes away every block of its column, except the one that marks the gap."""
    design, plain = fit.design, len(fit.design.plain.names)
    first_terms = {block.columns[0]: span.start for block, span in zip(design.plain.blocks, design.spans, strict=False)}
    effects = [deviations[:, span] @ fit.per_term.estimates[span] for _, span in design.derived]
    absent = [
        gaps[:, [first_terms[name] for name in block.columns]].any(axis=1) & (block.kind != "gap")
        for block, _ in design.derived
    ]
    return np.column_stack([deviations[:, :plain], *effects]), np.column_stack([gaps[:, :plain], *absent])


def _count(events: Events, event: Event, names: Sequence[str], cells: Mask) -> None:
    events[event, None] += int(np.count_nonzero(cells.any(axis=1)))
    events.update((event, names[at]) for at in np.flatnonzero(cells.any(axis=0)).tolist())
