"""The derived blocks of a fit: those that the options name and, under --auto, those that the sample calls for."""

from collections.abc import Iterator

import numpy as np

from ridgecli.data.limits import check_derived_terms, check_summaries
from ridgecli.data.sample import Sample
from ridgecli.design import choices
from ridgecli.design.basis import Basis
from ridgecli.design.cells import Cells
from ridgecli.design.design import Block, Design
from ridgecli.design.margins import Line, Margin
from ridgecli.design.number import Number
from ridgecli.errors import UsageError
from ridgecli.fitting.auto import choose_blocks
from ridgecli.phrases import quoted

MOST_STEPS_ASKED_FOR, HOURS_BY_WEEKDAY = 40, 24


def derived_blocks(sample: Sample) -> list[Block]:
    blocks = [
        *_curves(sample),
        *_calendars(sample),
        *(block for pair in sample.roles.asked.pairs for block in _pair(sample, pair)),
    ]
    check_derived_terms(design := Design([*sample.design.blocks, *blocks]))
    check_summaries(design.basis_terms, sample.summaries)
    return choose_blocks(sample, blocks) if sample.roles.options.auto else blocks


def _curves(sample: Sample) -> Iterator[Block]:
    steps = int(np.clip(sample.rows // sample.groups // 5, 3, MOST_STEPS_ASKED_FOR))
    for name in sample.roles.asked.curves:
        if margin := choices.curve(sample.batch, name, steps):
            yield Basis((margin,))


def _calendars(sample: Sample) -> Iterator[Block]:
    roles = sample.roles
    for dates in sample.design.blocks:
        if (
            isinstance(dates, Number)
            and dates.date_format
            and (roles.options.auto or dates.name in roles.asked.calendars)
        ):
            cycles = {margin.name.rpartition(".")[2]: margin for margin in choices.cycles(sample.batch, dates)}
            yield from (Basis((margin,)) for margin in cycles.values())
            if "hour" in cycles and "weekday" in cycles:
                yield Basis((cycles["hour"].coarser(HOURS_BY_WEEKDAY), cycles["weekday"]))


def _pair(sample: Sample, pair: tuple[str, str]) -> Iterator[Block]:
    if all(name in sample.design.texts for name in pair):
        if pair[0] == pair[1]:
            raise UsageError(f"--interact crosses the text column {quoted(pair[0])} with itself", "name two columns")
        yield Cells(pair)
        return
    first, second = (_side(sample, name, is_square=pair[0] == pair[1]) for name in pair)
    if first and second:
        yield Basis((first, second))


def _side(sample: Sample, name: str, is_square: bool) -> Margin | None:
    if name in sample.design.texts:
        return choices.indicators(sample.batch, name, sample.level_rows[name])
    if name in sample.roles.asked.curves and not is_square:
        return choices.side(sample.batch, name)
    return Line(name).centred_on(sample.batch)
