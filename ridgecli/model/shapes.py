"""Each effect of a fit as a function of its one or two columns, ready to be drawn."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np

from ridgecli.arrays import Matrix, Vector
from ridgecli.design.basis import Basis
from ridgecli.design.cells import JOINER, Cells
from ridgecli.design.design import Block
from ridgecli.design.levels import Levels
from ridgecli.design.margins import DAYS_PER_CYCLE, WEEKDAYS, Curve, Cycle, Indicators
from ridgecli.design.number import Number
from ridgecli.model.fit import Fit
from ridgecli.tables.values.batch import Batch
from ridgecli.tables.values.labels import Labels
from ridgecli.vocabulary import positions

POINTS, POINTS_OF_A_PAIR = 96, 24
_TIME_TEXTS = {"date": "%Y-%m-%d", "season": "%b %d", "hour": "%H:%M"}


class Axis(NamedTuple):
    name: str
    kind: str  # number, log, date, season, hour, weekday or levels
    points: Vector  # as the column was read; for levels, their positions
    labels: Sequence[str]  # of weekdays and levels
    rows: Batch  # one for each point

    @property
    def values(self) -> Vector:
        """The points in the column's own units."""
        return np.exp(self.points) if self.kind == "log" else self.points

    def text(self, value: float, digits: int = 15) -> str:
        if self.kind not in _TIME_TEXTS:
            return f"{float(f'{value:.{digits}g}'):.15g}"
        # To the minute, and within the years that Python's dates have.
        moment = datetime(1970, 1, 1) + timedelta(minutes=round(min(max(value, -7e5), 29e5) * 1440))
        is_short = self.kind == "date" and np.ptp(self.points) < 5
        return moment.strftime("%Y-%m-%d %H:%M" if is_short else _TIME_TEXTS[self.kind])

    def texts(self, digits: int = 15) -> list[str]:
        return list(self.labels) or [self.text(value, digits) for value in self.values.tolist()]


class Shape(NamedTuple):
    axes: tuple[Axis, ...]
    values: Matrix  # what it adds to the prediction for an average row, with a dimension per axis


def shape_of(fit: Fit, effect: tuple[str, ...], points: int | None = None) -> Shape:
    blocks = [(fit.design.blocks[at], fit.design.spans[at]) for at in fit.design.effects[effect]]
    axes = tuple(
        _axis(fit, name, [block for block, _ in blocks], points or (POINTS if len(effect) == 1 else POINTS_OF_A_PAIR))
        for name in effect
    )
    values = np.sum([_values(fit, block, span, axes) for block, span in blocks], axis=0)
    return Shape(axes[:1], values.diagonal()) if effect[:1] == effect[1:] else Shape(axes, values)


def _axis(fit: Fit, name: str, blocks: Sequence[Block], count: int) -> Axis:
    margins = [
        margin for block in blocks if isinstance(block, Basis) for margin in block.margins if margin.name == name
    ]
    for margin in margins:
        if isinstance(margin, Cycle):
            return _of_numbers(
                name, margin.column, margin.period, np.linspace(0, DAYS_PER_CYCLE[margin.period], count, endpoint=False)
            )
        if isinstance(margin, Indicators) and margin.of == "weekday":
            # Day 4 was a Monday.
            return _of_numbers(name, margin.column, "weekday", 4.0 + positions(margin.levels, WEEKDAYS), margin.levels)
        if isinstance(margin, Indicators) and margin.of == "level":
            return _of_levels(name, margin.levels, fit.design.shown(name, margin.levels))
    at = fit.design.effects[name,][0]
    plain, term = fit.design.blocks[at], fit.design.spans[at].start
    if isinstance(plain, Levels):
        return _of_levels(name, plain.cells, plain.levels)
    assert isinstance(plain, Number)
    ends = np.nan_to_num([fit.per_term.low[term], fit.per_term.high[term]], nan=fit.per_term.means[term])
    points = np.linspace(ends[0], ends[1], count)
    for margin in margins:
        if isinstance(margin, Curve):
            # The outer knots leave out the few farthest rows, which would squeeze the rest of the picture.
            points = np.union1d(margin.knots, np.linspace(margin.knots[0], margin.knots[-1], count))
    for block in blocks:
        if isinstance(block, Cells):
            points = np.sort(list(_as_numbers(block.cells))) if len(block.cells) > 1 else points
    return _of_numbers(name, name, "date" if plain.date_format else "log" if plain.is_logged else "number", points)


def _as_numbers(cells: Sequence[str]) -> list[float]:
    numbers = []
    for cell in cells:
        with suppress(ValueError):
            numbers.append(float(cell))
    return numbers


def _of_numbers(name: str, column: str, kind: str, points: Vector, labels: Sequence[str] = ()) -> Axis:
    return Axis(name, kind, points, labels, Batch((column,), points[:, None]))


def _of_levels(name: str, cells: Sequence[str], levels: Sequence[str]) -> Axis:
    codes = np.arange(len(levels))
    rows = Batch((), np.empty((len(levels), 0)), {name: Labels(cells, codes)})
    return Axis(name, "levels", codes.astype(float), levels, rows)


def _values(fit: Fit, block: Block, span: slice, axes: Sequence[Axis]) -> Matrix:
    estimates, means = fit.per_term.estimates[span], fit.per_term.means[span]
    if isinstance(block, Number):
        line: Vector = (axes[0].points - means) * estimates
        return line
    if isinstance(block, Basis):
        weights = block.as_table(estimates)
        sides = [margin.encode(axis.rows) for margin, axis in zip(block.margins, axes, strict=True)]
        values: Matrix = sides[0].T @ weights @ sides[1] if len(sides) == 2 else weights @ sides[0]
        return values - float(estimates @ means)
    if isinstance(block, Levels):
        return block.effects(estimates, means)
    labels = [axis.rows.as_labels(axis.name) for axis in axes]
    sides_of_cells = zip(*(cell.split(JOINER) if len(axes) == 2 else [cell] for cell in block.cells), strict=True)
    places = tuple(positions(cells, own.levels) for cells, own in zip(sides_of_cells, labels, strict=True))
    # The last place of each axis takes the cells that are not on it.
    values = np.zeros([len(own.levels) + 1 for own in labels])
    values[places] = block.effects(estimates, means)
    return values[np.ix_(*(own.codes for own in labels))]
