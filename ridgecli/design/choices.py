"""Margins that suit some rows: where a curve's knots go, which cycles the dates support, which levels get a term."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from ridgecli.arrays import Indices, Vector
from ridgecli.design.margins import DAYS_PER_CYCLE, WEEKDAYS, Curve, Cycle, Indicators, Margin
from ridgecli.design.number import Number
from ridgecli.tables.values.batch import Batch
from ridgecli.tables.values.dates import SECONDS_PER_DAY
from ridgecli.tables.values.identity import MISSING

# Fewer rows than this get no term of their own, which they could not support and which would give them away.
LEAST_ROWS = 5
SHARE_OF_KNOTS_BY_VALUE, STEPS_OF_A_SIDE = 0.25, 12
LEAST_DAYS = {"season": 360, "weekday": 13, "hour": 1.5}
MOST_HARMONICS = {"season": 26, "hour": 24}


def curve(batch: Batch, column: str, steps: int) -> Curve | None:
    """None for a column with too few values to bend."""
    knots = _knots(batch.column(column), steps)
    return Curve(column, knots, len(knots) - 1).centred_on(batch) if len(knots) > 2 else None


def side(batch: Batch, column: str) -> Curve | None:
    """A coarse curve, as one side of a surface. None for a column that hardly varies."""
    knots = _knots(batch.column(column), STEPS_OF_A_SIDE)
    return Curve(column, knots, len(knots) - 1, has_ramp=True).centred_on(batch) if len(knots) > 1 else None


def _knots(cells: Vector, steps: int) -> Vector:
    """Values of the column, spaced mostly by rank and partly by size, so that a long tail gets some too."""
    ordered = np.sort(cells[~np.isnan(cells)])
    # The outermost rows must not have a bend to themselves.
    trimmed = min(LEAST_ROWS - 1, len(ordered) // 50)
    ordered = ordered[trimmed : len(ordered) - trimmed]
    firsts = np.flatnonzero(np.diff(ordered, prepend=-np.inf))
    values, counts = ordered[firsts], np.diff(firsts, append=len(ordered))
    chosen = np.arange(len(values)) if len(values) <= steps + 1 else _spaced(values, counts, steps)
    # Nor may any others: a knot is kept only if enough rows lie between its neighbours.
    kept = chosen[:1].tolist()
    for knot, following in pairwise(chosen[1:].tolist()):
        if firsts[following] - firsts[kept[-1] + 1] >= LEAST_ROWS:
            kept.append(knot)
    return values[np.unique([*kept, *chosen[-1:]]).astype(np.intp)]


def _spaced(values: Vector, counts: Indices, steps: int) -> Indices:
    # However often a value repeats, it can use only one knot.
    masses = np.minimum(counts, counts.sum() / steps)
    ranks = np.cumsum(masses) - masses / 2
    by_rank, by_value = ((axis - axis[0]) / (axis[-1] - axis[0]) for axis in (ranks, values))
    places = np.interp(
        np.linspace(0, 1, steps + 1), by_rank + SHARE_OF_KNOTS_BY_VALUE * (by_value - by_rank), np.arange(len(values))
    )
    # The nudge keeps rounding from settling a tie, differently in other units.
    return np.unique(np.floor(places + 0.5001).astype(np.intp))


def cycles(batch: Batch, dates: Number) -> list[Margin]:
    """The season, the weekday and the hour, each if the dates span it and are close enough together to trace it."""
    seconds = np.unique(np.round(batch.column(dates.name) * SECONDS_PER_DAY))
    seconds = seconds[~np.isnan(seconds)]
    if len(seconds) < 3:
        return []
    span, step = np.ptp(seconds) / SECONDS_PER_DAY, float(np.quantile(np.diff(seconds), 0.25)) / SECONDS_PER_DAY
    weekdays, clock = np.unique((seconds // SECONDS_PER_DAY + 3) % 7).astype(int), np.unique(seconds % SECONDS_PER_DAY)
    has_no_day = (dates.date_format or "").startswith(("%H", "%I"))
    margins: list[Margin] = []
    if span + step >= LEAST_DAYS["season"]:
        margins += _waves(dates.name, "season", step, batch.rows)
    # Monthly dates fall on every weekday, which says nothing about any of them.
    moments = seconds.astype("datetime64[s]")
    is_by_day = step < 6.5 or len(np.unique(moments.astype("datetime64[D]") - moments.astype("datetime64[M]"))) > 12
    if span >= LEAST_DAYS["weekday"] and len(weekdays) > 1 and is_by_day and dates.date_format != "years":
        margins.append(Indicators(dates.name, "weekday", tuple(WEEKDAYS[day] for day in weekdays)))
    # Midnight in another time zone moves by an hour in summer, which is no time of day.
    is_by_hour = len(clock) > 2 or (len(clock) == 2 and 3600 < np.ptp(clock) < 23 * 3600)
    if (span >= LEAST_DAYS["hour"] or has_no_day) and is_by_hour and dates.date_format != "years":
        margins += _waves(dates.name, "hour", float(np.median(np.diff(clock))) / SECONDS_PER_DAY, batch.rows)
    return [margin.centred_on(batch) for margin in margins]


def _waves(column: str, period: str, step: float, rows: int) -> list[Margin]:
    """No more harmonics than dates `step` days apart can tell from each other."""
    harmonics = min(round(DAYS_PER_CYCLE[period] / step) // 2, MOST_HARMONICS[period], max(rows // 4, 1))
    return [Cycle(column, period, 2 * harmonics)] if harmonics else []


def indicators(batch: Batch, column: str, rows: Mapping[str, int], most: int | None = None) -> Indicators | None:
    """For the commonest levels, given the rows of each. None if under two have enough."""
    common = sorted((level for level in rows if rows[level] >= LEAST_ROWS), key=lambda level: (-rows[level], level))
    return Indicators(column, "level", tuple(sorted(common[:most]))).centred_on(batch) if len(common) > 1 else None


def gap_indicator(batch: Batch, column: str) -> Indicators | None:
    gaps = int(np.count_nonzero(np.isnan(batch.column(column))))
    return Indicators(column, "gap", (MISSING,)).centred_on(batch) if LEAST_ROWS <= gaps < batch.rows else None
