"""`--auto`: grows a fit on the sample, adding the curves, values and pairs that its residuals call for."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from ridgecli.data.copies import merge_copies
from ridgecli.data.sample import Sample
from ridgecli.design import choices
from ridgecli.design.basis import Basis
from ridgecli.design.cells import Cells
from ridgecli.design.design import Block
from ridgecli.design.margins import Indicators
from ridgecli.design.number import Number
from ridgecli.fitting.pairs import likely_pairs
from ridgecli.fitting.screening import bend_score, values_score
from ridgecli.fitting.trial import start_trial
from ridgecli.tables.values.batch import Batch

# With this many rows per column, every number gets a curve, and the evidence decides. With fewer they are screened.
ROWS_PER_COLUMN_FOR_CURVES = 30
STEPS_OF_ALL_CURVES, LEAST_STEPS = 250, 8
MOST_VALUES, ROWS_PER_VALUE, LEAST_VALUES_SCORE, SCORE_OF_AN_ID = 1000, 3, 0.5, 3
PAIRS_PER_ROUND = 12
# A block is let go if its variance is under this share of the noise's.
NEGLIGIBLE = 3e-4
# Every row costs the square of the terms in time, and every group and fold costs it in memory.
MOST_TERMS, TERMS_AT_ANY_SIZE, LEAST_TERMS = 800, 500, 40
PRODUCTS_IN_ALL, CELLS_IN_ALL_SUMMARIES = 4e10, 6e6


def choose_blocks(sample: Sample, asked: Sequence[Block]) -> list[Block]:
    """The targets share one design, which has the blocks that any of them needs."""
    batch, budget = sample.batch, _budget(sample, sum(len(block.term_names) for block in asked))
    features = len(batch.names) - len(sample.roles.targets)
    chosen: dict[tuple[str, tuple[str, ...]], Block] = {}
    for target in range(features, len(batch.names)):
        sample.roles.options.report("choosing terms")
        own = batch.with_numbers(np.append(np.arange(features), target))
        own = own.take(~np.isnan(own.numbers[:, -1]))
        if not own.rows or (own := merge_copies(own)).rows <= 2 * choices.LEAST_ROWS:
            continue
        share = budget._replace(terms=budget.terms // min(len(batch.names) - target, 3))
        for block in _Search(sample, own, asked, share).blocks():
            if (block.kind, block.effect) not in chosen:
                chosen[block.kind, block.effect] = block
                budget = budget._replace(terms=budget.terms - len(block.term_names))
    return [*asked, *chosen.values()]


class _Budget(NamedTuple):
    terms: int
    id_values: int  # on top of those


def _budget(sample: Sample, asked_terms: int) -> _Budget:
    worthwhile = np.clip(min(sample.rows / 2, math.sqrt(PRODUCTS_IN_ALL / sample.rows)), TERMS_AT_ANY_SIZE, MOST_TERMS)
    id_values = min(MOST_VALUES, sample.batch.rows // ROWS_PER_VALUE)
    if sample.summaries == 1:
        return _Budget(int(min(worthwhile, max(CELLS_IN_ALL_SUMMARIES / sample.plain_terms, LEAST_TERMS))), id_values)
    affordable = max(
        math.sqrt(CELLS_IN_ALL_SUMMARIES / sample.summaries) - sample.plain_terms - asked_terms, LEAST_TERMS
    )
    return _Budget(int(min(worthwhile, affordable)), int(np.clip(affordable - worthwhile, 0, id_values)))


class _Search:
    def __init__(self, sample: Sample, batch: Batch, asked: Sequence[Block], budget: _Budget) -> None:
        self.batch, self.asked, self.budget = batch, asked, budget
        self.is_small = sample.rows < 3 * sample.batch.rows
        # A column whose penalty or sign the user has set is left as it is, or a curve or a pair could undo that.
        settled = {name for names in sample.roles.patterns.values() for name in names}
        self.numbers = [line for line in sample.design.blocks if isinstance(line, Number) and line.name not in settled]
        self.texts = [name for name in sample.design.texts if name not in settled]
        self.is_crowded = batch.rows < ROWS_PER_COLUMN_FOR_CURVES * len(sample.design.blocks)
        self.trial, self.plain = start_trial(batch, {name for block in asked for name in block.columns})
        self.sides = {line.name: side for line in self.numbers if (side := choices.side(batch, line.name))}
        self.curved = [name for name, side in self.sides.items() if side.waves > 1]
        steps = min(
            min(STEPS_OF_ALL_CURVES, budget.terms // 2) / max(len(self.curved), 1), sample.rows / sample.groups / 3
        )
        self.steps = int(max(min(steps, batch.rows / 3), LEAST_STEPS))
        self.chosen: list[Block] = []
        self.ids: set[Block] = set()

    def blocks(self) -> list[Block]:
        self._add(self._opening(), given=[*self.plain, *self.asked])
        # Each better fit may show a bend that the last one hid, so every stage looks for curves again.
        stages: list[Callable[[], list[Block]]] = [
            list,
            self._values,
            lambda: self._pairs(self.room * 2 // 3),
            lambda: self._pairs(self.room),
        ]
        last: list[Block] = []
        for stage in stages:
            self._add(last)
            last = [] if self.trial.is_exact else [*self._bent(), *stage()]
        # One more trial would only tell which of the last blocks to let go, and that pays only on a large table.
        if not self.is_small:
            self._add(last)
        return [*map(self._with_gap_rule, self._useful()), *(last if self.is_small else [])]

    def _opening(self) -> list[Block]:
        gaps = filter(None, (choices.gap_indicator(self.batch, line.name) for line in self.numbers))
        blocks: list[Block] = [Basis((margin,)) for margin in islice(gaps, max(self.room, 0) // 4)]
        if not self.is_crowded and len(self.curved) * self.steps <= self.room // 2:
            blocks += self._curves(self.curved, self.steps)
        return blocks

    def _with_gap_rule(self, block: Block) -> Block:
        if isinstance(block, Basis) and block.kind == "gap" and isinstance(margin := block.margins[0], Indicators):
            return Basis((replace(margin, stands_in=not self.trial.refit_serves_gaps(margin.column)),))
        return block

    def _useful(self) -> list[Block]:
        importances = self.trial.importances[len(self.plain) + len(self.asked) :]
        least = math.sqrt(NEGLIGIBLE * self.trial.noise)
        return [block for block, importance in zip(self.chosen, importances, strict=True) if importance > least]

    @property
    def room(self) -> int:
        """What is left of the budget. Blocks that have proved useless take none of it."""
        first = len(self.plain) + len(self.asked)
        counted = set(self._useful()) - self.ids
        sizes = zip(self.chosen, self.trial.design.sizes[first:], strict=True)
        return self.budget.terms - sum(size for block, size in sizes if block in counted)

    def _add(self, blocks: Sequence[Block], given: Sequence[Block] = ()) -> None:
        self.chosen += blocks
        self.trial.add([*given, *blocks])

    def _present(self, kind: str) -> set[frozenset[str]]:
        return {frozenset(block.effect) for block in (*self.asked, *self.chosen) if block.kind == kind}

    def _curves(self, names: Sequence[str], steps: int) -> list[Block]:
        present = self._present("curve")
        curves = (choices.curve(self.batch, name, steps) for name in names if {name} not in present)
        return [Basis((margin,)) for margin in curves if margin]

    def _bent(self) -> list[Block]:
        """Curves for the columns along which the residuals bend."""
        present, bar = self._present("curve"), math.log(len(self.curved) + 1)
        scores = {
            name: bend_score(self.sides[name].coarser(5).encode(self.batch), self.trial.residuals)
            for name in self.curved
            if {name} not in present
        }
        names = sorted((name for name in scores if scores[name] > bar), key=lambda name: -scores[name])
        steps = max(min(self.steps, self.room // 4 // max(len(names), 1)), LEAST_STEPS // 2)
        return self._curves(names[: max(self.room, 0) // 4 // steps], steps)

    def _values(self) -> list[Block]:
        """A number that repeats often is often an id, whose values have no order."""
        found = []
        for line in self.numbers:
            # A logarithm's last digit may differ on another machine, and a date to predict is rarely one that was seen.
            if line.name in self.sides and not line.is_logged and not line.date_format:
                values, codes = np.unique(self.batch.column(line.name), return_inverse=True)
                if 3 < len(values) <= self.batch.rows / ROWS_PER_VALUE:
                    found.append((values_score(codes, self.trial.residuals), len(values), line.name))
        blocks: list[Block] = []
        for_ids, for_others = self.budget.id_values, self.room // 2
        for score, size, name in sorted(found, reverse=True):
            if score > SCORE_OF_AN_ID and size <= for_ids:
                for_ids -= size
                self.ids.add(Cells((name,)))
            elif score > LEAST_VALUES_SCORE and size <= for_others:
                for_others -= size
            else:
                continue
            blocks.append(Cells((name,)))
        return blocks

    def _pairs(self, room: int) -> list[Block]:
        pairs: list[Block] = []
        present = self._present("pair")
        for pair in islice(likely_pairs(self.trial, list(self.sides.values()), self.texts), 5 * PAIRS_PER_ROUND):
            if frozenset(pair.effect) not in present and len(pair.term_names) <= room:
                present.add(frozenset(pair.effect))
                pairs.append(pair)
                room -= len(pair.term_names)
            if len(pairs) == PAIRS_PER_ROUND:
                break
        return pairs
