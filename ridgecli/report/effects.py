"""The table of a fit with derived terms: a row per column, cycle or pair."""

import math
from typing import Any

import numpy as np

from ridgecli.arrays import Vector
from ridgecli.design.number import Number
from ridgecli.documents import plain
from ridgecli.model.fit import Fit
from ridgecli.model.shapes import Axis, Shape, shape_of
from ridgecli.report.document import Column, Listing, Remark, Section
from ridgecli.report.figures import bars, numbers

EFFECTS_SHOWN, SPARK_WIDTH, LONGEST_PAIR = 20, 13, 26
_HEIGHTS = "▁▂▃▄▅▆▇█"


def effect_records(fit: Fit) -> list[dict[str, Any]]:
    return [
        {"effect": ":".join(effect), **plain(own)} for effect, own in zip(fit.design.effects, fit.effects, strict=True)
    ]


def effect_name(fit: Fit, effect: tuple[str, ...]) -> str:
    first = fit.design.blocks[fit.design.effects[effect][0]]
    if isinstance(first, Number):
        return first.term_names[0]
    # A long pair gets a space, so that it is broken there.
    return ":".join(effect) if len(":".join(effect)) <= LONGEST_PAIR else ": ".join(effect)


def effect_sections(fit: Fit, top: int | None) -> list[Section]:
    ranked = sorted(zip(fit.design.effects, fit.effects, strict=True), key=lambda pair: -pair[1].importance)
    shown = (
        ranked if top == 0 or (top is None and len(ranked) <= 1.5 * EFFECTS_SHOWN) else ranked[: top or EFFECTS_SHOWN]
    )
    importances = [own.importance for _, own in shown]
    columns = [
        Column("effect", [effect_name(fit, effect) for effect, _ in shown], "text"),
        Column("shape", [sparkline(shape_of(fit, effect)) for effect, _ in shown], "shape"),
        numbers("slope", [fit.slope(effect) for effect, _ in shown], 4, optional=True),
        Column("df", [f"{own.df:z.1f}" for _, own in shown]),
        Column("dropout p", [_rate(own.p) for _, own in shown]),
        numbers("importance", importances, 3),
        bars(importances, width=6),
    ]
    remarks = ["Importance is the standard deviation of what an effect adds."]
    if any(len(set(effect)) == 2 for effect, _ in shown):
        remarks.append("A pair has two shapes: the two most unlike, over the values of its other column.")
    if len(shown) < len(ranked):
        remarks.append(f"The {len(shown)} largest of {len(ranked):,} effects; --top 0 gives them all.")
    return [Listing([column for column in columns if any(column.cells)]), Remark(" ".join(remarks))]


def _rate(p: float) -> str:
    if math.isnan(p):
        return ""
    return "<0.0001" if 0 < p < 1e-4 else ">0.9999" if p > 0.9999 else f"{p:.4f}"


def sparkline(shape: Shape) -> str:
    """Along a number from low to high, through a cycle, or over a text column's levels from lowest to highest."""
    axes, values = shape
    if len(axes) == 1:
        lines = [_resampled(axes[0], values, values, SPARK_WIDTH)]
    else:
        if axes[0].kind == "levels" != axes[1].kind or len(axes[0].points) == 2:
            axes, values = axes[::-1], values.T
        centred = values - values.mean(axis=0)
        reference = centred[:, np.argmax(np.square(centred).sum(axis=0))]
        ends = sorted([np.argmin(reference @ centred), np.argmax(reference @ centred)])
        lines = [_resampled(axes[0], centred[:, end], centred[:, ends[0]], SPARK_WIDTH // 2) for end in ends]
    low, span = np.min(lines), np.ptp(lines)
    # The middle of a straight line lies between two heights, where rounding errors must not choose.
    heights = (np.floor(7 * (line - low) / (span or 1) + 0.5001).astype(int) for line in lines)
    return " ".join("".join(_HEIGHTS[height] for height in line) for line in heights)


def _resampled(axis: Axis, values: Vector, order_by: Vector, width: int) -> Vector:
    if axis.kind == "levels":
        values = values[np.argsort(order_by, kind="stable")]
    if axis.labels and len(values) <= width + 1:
        return values
    return np.interp(np.linspace(axis.points[0], axis.points[-1], width), axis.points, values)
