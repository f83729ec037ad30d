"""Predictions of one target for a batch of rows, across all of its groups at once."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Literal, TypeAlias

import numpy as np

from ridgecli.arrays import Indices, Mask, Matrix, Vector
from ridgecli.design.basis import Basis
from ridgecli.model.fit import Fit
from ridgecli.model.gaps import CELLS_AT_ONCE, Refitter
from ridgecli.moments.level_sums import Coded
from ridgecli.tables.values.batch import Batch, rows_by_key
from ridgecli.tables.values.identity import MISSING, Identity, level_of
from ridgecli.vocabulary import Numbered, Vocabulary, positions

Event: TypeAlias = Literal["refitted", "filled", "no correlations", "new level", "far out", "far target", "new group"]
# Rows counted by what happened to them, and by that together with the column.
Events: TypeAlias = Counter[tuple[Event, str | None]]


@dataclass(eq=False)
class Predicted:
    """On the scale of the fit. A row of a group that the model has not seen has NaN."""

    values: Vector
    groups: Indices
    lost: Vector  # the variance that its gaps and new levels leave unexplained, if that was asked for
    contributions: Matrix  # a column per effect, if they were asked for
    events: Events


class CellEffects:
    """What each cell of one coded block adds, per group. A cell that a group has not seen adds nothing."""

    def __init__(self, fits: Sequence[Fit], number: int) -> None:
        blocks = [fit.design.coded[number] for fit in fits]
        self.block, self.cells = blocks[0][0], Vocabulary()
        places = [self.cells.add(block.cells) for block, _ in blocks]
        self._names = tuple(self.cells.names)
        # The last column stands for every cell that no group has.
        self.effects = np.zeros((len(fits), len(self.cells.names) + 1))
        self.is_seen, self.variances = np.zeros(self.effects.shape, bool), np.zeros(len(fits))
        for group, (fit, (block, span), own) in enumerate(zip(fits, blocks, places, strict=True)):
            self.effects[group, own] = block.effects(fit.per_term.estimates[span], fit.per_term.means[span])
            self.is_seen[group, own] = True
            self.variances[group] = fit.per_term.means[span] @ self.effects[group, own] ** 2

    def apply(self, coded: Coded, groups: Indices) -> tuple[Vector, Mask]:
        """What each row gets from the block, and the rows whose cell is new."""
        # Either way, a chunk costs no pass over all of the cells.
        is_numbered = isinstance(coded.levels, Numbered)
        places = positions(coded.levels, self._names) if is_numbered else self.cells.find(coded.levels)
        codes = places[coded.codes]
        return self.effects[groups, codes], ~self.is_seen[groups, codes]


class BasisEffects:
    """What one curve, cycle or pair adds, per group."""

    def __init__(self, fits: Sequence[Fit], block: Basis, number: int) -> None:
        spans = [(fit.per_term, fit.design.derived[number][1]) for fit in fits]
        self.block = block
        self.estimates = np.array([terms.estimates[span] for terms, span in spans])
        self.at_means = np.array([terms.estimates[span] @ terms.means[span] for terms, span in spans])

    def apply(self, batch: Batch, groups: Indices | int) -> Vector:
        effects: Vector = self.block.times(batch, self.estimates[groups]) - self.at_means[groups]
        return effects


class Predictor:
    def __init__(self, fits: Sequence[Fit], refit: bool, identity: Identity = level_of) -> None:
        self.fits, self.refit, self.identity, self.design = fits, refit, identity, fits[0].design
        self.groups = [identity(fit.group or "") for fit in fits]
        self.tables = [CellEffects(fits, number) for number in range(len(self.design.coded))]
        derived = enumerate(self.design.derived)
        self.bases = [BasisEffects(fits, block, at) for at, (block, _) in derived if isinstance(block, Basis)]
        self.estimates, self.means, low, high, scales = (
            np.array([getattr(fit.per_term, name)[fit.design.is_number] for fit in fits])
            for name in ("estimates", "means", "low", "high", "scales")
        )
        # Far outside is more than the whole training range beyond either end of it.
        self.middles = np.where(high > low, (low + high) / 2 - self.means, 0)
        self.reach = np.where(high > low, 1.5 * (high - low), np.inf)
        self.needs_refit = (scales > 0) & ~self.design.learned_gaps
        self.values = {
            table.block.columns[0]: np.sort([float(cell) for cell in table.cells.names if cell != MISSING])
            for table in self.tables
            if table.block.kind == "values" and len(table.cells.names) > 1
        }
        # A new value is worth a note only where the values tell much, as those of an id do.
        self.noted = [
            at
            for at, table in enumerate(self.tables)
            if table.block.kind == "levels"
            or (table.block.kind == "values" and 4 * table.variances[0] > fits[0].quality.rmse ** 2)
        ]
        self.at_means = np.array([fit.at_means for fit in fits])
        self.refitter = cache(lambda group: Refitter(fits[group]))

    @cached_property
    def _effect_of(self) -> Indices:
        """For each block, the place of its effect."""
        places = {effect: at for at, effect in enumerate(self.design.effects)}
        return np.array([places[block.effect] for block in self.design.blocks])

    @cached_property
    def _line_variances(self) -> Matrix:
        places = self._effect_of[self.design.is_number[self.design.starts]]
        variances: Matrix = np.array([fit.importances[places] ** 2 for fit in self.fits]) * self.needs_refit
        return variances

    def predict(
        self, batch: Batch, has_gaps: bool = True, with_lost: bool = False, with_contributions: bool = False
    ) -> Predicted:
        groups = positions(batch.by.levels, self.groups)[batch.by.codes] if batch.by else np.zeros(batch.rows, np.intp)
        contributions = np.full((batch.rows, len(self.design.effects) if with_contributions else 0), np.nan)
        result = Predicted(
            np.full(batch.rows, np.nan), groups, np.zeros(batch.rows * with_lost), contributions, Events()
        )
        known = np.flatnonzero(groups >= 0)
        result.events["new group", None] = batch.rows - len(known)
        widest = max((len(block.term_names) for block in self.design.bases), default=0)
        parts = min(1 + len(known) * widest // CELLS_AT_ONCE, len(known))
        for rows in np.array_split(known, parts) if parts else ():
            self._predict(self._snapped(batch if len(rows) == batch.rows else batch.take(rows)), has_gaps, result, rows)
        return result

    def _predict(self, batch: Batch, has_gaps: bool, result: Predicted, rows: Indices) -> None:
        """Fill in these rows of the result."""
        events, groups = result.events, result.groups[rows]
        # With one group, its row of each array serves all the rows as it is.
        each = groups if batch.by else 0
        deviations = batch.numbers - self.means[each]
        filled, incomplete = np.zeros((2, batch.rows), bool)
        if has_gaps:
            deviations[gaps := np.isnan(deviations)] = 0
            filled, incomplete = gaps.any(axis=1), (gaps & self.needs_refit[each]).any(axis=1)
            if len(result.lost):
                result.lost[rows] = (gaps * self._line_variances[each]).sum(axis=1)
        lines = np.einsum("ij,ij->i", deviations, self.estimates[each]) if batch.by else deviations @ self.estimates[0]
        self._count_far(events, deviations, each)
        bases = [basis.apply(batch, each) for basis in self.bases]

        cells = np.zeros((len(self.tables), batch.rows))
        unseen, absent = np.zeros((2, *cells.shape), bool)
        for at, table in enumerate(self.tables):
            cells[at], unseen[at] = table.apply(table.block.encode(batch), groups)
            if table.block.kind == "levels":
                absent[at] = unseen[at] & batch.labels[table.block.name].is_missing()
        noted = [self.tables[at].block.columns[0] for at in self.noted]
        _count(events, "new level", noted, (unseen & ~absent)[self.noted].T)
        result.values[rows] = self.at_means[each] + lines + sum(bases) + cells.sum(axis=0)
        if result.contributions.size:
            result.contributions[rows] = self._contributions(deviations * self.estimates[each], bases, cells)

        incomplete |= absent.any(axis=0)
        refitted = np.flatnonzero(incomplete & self.refit)
        events["filled", None] += int(np.count_nonzero(filled | incomplete)) - len(refitted)
        for group, among in rows_by_key(groups[refitted]):
            own, fit = refitted[among], self.fits[group]
            if fit.correlation is None:
                events["no correlations", None] += len(own)
                continue
            events["refitted", None] += len(own)
            for some in np.array_split(own, min(len(own), 1 + len(own) * fit.design.terms // CELLS_AT_ONCE)):
                self._refit(group, batch.take(some), unseen[:, some], absent[:, some], result, rows[some])
            unseen[:, own] &= ~absent[:, own]
        for at in self.noted if len(result.lost) else ():
            result.lost[rows] += unseen[at] * self.tables[at].variances[groups]

    def _contributions(self, lines: Matrix, bases: Sequence[Vector], cells: Matrix) -> Matrix:
        is_line, is_coded = self.design.is_number[self.design.starts], self.design.is_coded[self.design.starts]
        per_block = np.empty((len(is_line), len(lines)))
        per_block[is_line], per_block[is_coded] = lines.T, cells
        per_block[~is_line & ~is_coded] = np.reshape(bases, (-1, len(lines)))
        return self._by_effect(per_block.T)

    def _by_effect(self, per_block: Matrix) -> Matrix:
        plain = len(self.design.plain.blocks)
        effects = np.pad(per_block[:, :plain], ((0, 0), (0, len(self.design.effects) - plain)))
        for at in range(plain, per_block.shape[1]):
            effects[:, self._effect_of[at]] += per_block[:, at]
        return effects

    def _snapped(self, batch: Batch) -> Batch:
        """A value that has been through single precision is still the value that training saw."""
        numbers = batch.numbers.copy(order="K") if self.values else batch.numbers
        for name, known in self.values.items():
            cells = numbers[:, batch.names.index(name)]
            nearest = known[np.searchsorted((known[:-1] + known[1:]) / 2, cells)]
            is_same = (np.abs(cells - nearest) <= 1.2e-7 * np.abs(nearest)) & (nearest != np.round(nearest))
            np.copyto(cells, nearest, where=is_same)
        return replace(batch, numbers=numbers)

    def _count_far(self, events: Events, deviations: Matrix, each: Indices | int) -> None:
        if isinstance(each, int):
            extremes = np.array([deviations.min(axis=0), deviations.max(axis=0)])
            if not (np.abs(extremes - self.middles) > self.reach).any():
                return
        _count(events, "far out", self.design.numbers, np.abs(deviations - self.middles[each]) > self.reach[each])

    def _refit(self, group: int, batch: Batch, unseen: Mask, absent: Mask, result: Predicted, rows: Indices) -> None:
        """`unseen` and `absent` have a row per coded block."""
        fit = self.fits[group]
        deviations: Matrix = fit.design.matrix(fit.design.encode(batch)) - fit.per_term.means
        deviations[gaps := np.isnan(deviations)] = 0
        gaps[:, np.flatnonzero(fit.design.is_number)[fit.design.learned_gaps]] = False
        for at, (_, span) in enumerate(fit.design.coded):
            deviations[unseen[at], span], gaps[absent[at], span] = 0, True
        if fit.design.derived:
            deviations, gaps = _with_blocks_as_terms(fit, deviations, gaps)
        coefficients, lost = self.refitter(group).refit(gaps)
        at_means = fit.at_means if fit.has_intercept else coefficients @ fit.refit_terms.means
        result.values[rows] = at_means + np.einsum("ij,ij->i", deviations, coefficients)
        if len(result.lost):
            result.lost[rows] = lost
        if result.contributions.size:
            starts = np.append(fit.design.plain.starts, np.arange(fit.design.plain.terms, gaps.shape[1]))
            result.contributions[rows] = self._by_effect(np.add.reduceat(deviations * coefficients, starts, axis=1))


def _with_blocks_as_terms(fit: Fit, deviations: Matrix, gaps: Mask) -> tuple[Matrix, Mask]:
    """In the `refit_terms`. A gap takes away every block of its column, except the one that marks the gap."""
    design, plain = fit.design, fit.design.plain.terms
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
