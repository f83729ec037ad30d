"""The reports of `explain`: the effects of a model, and the contributions to some rows' predictions."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from ridgecli.api.explain import Explanation, Profile, in_shown_units
from ridgecli.arrays import Indices, Vector
from ridgecli.documents import plain
from ridgecli.model.fit import Fit
from ridgecli.model.predict import Chunk, Outcome, Prediction
from ridgecli.model.shapes import Axis, Shape
from ridgecli.options import View
from ridgecli.report.document import Column, Heading, Listing, Picture, Remark, Report, Section
from ridgecli.report.effects import sparkline
from ridgecli.report.figures import bars, figure, signed_bars
from ridgecli.report.fit import FITS_SHOWN, as_records, subject
from ridgecli.report.pictures import amount, chart
from ridgecli.tables.values.dates import DAYS_PER_YEAR

RANKED, DRAWN, LEVELS_SHOWN, GRID, ROWS_SHOWN, CONTRIBUTIONS_SHOWN = 20, 8, 12, (7, 5), 3, 8


def explanation_report(explanation: Explanation, view: View) -> Report:
    def records() -> Iterator[dict[str, Any]]:
        for fit in explanation.model.fits:
            for profile in explanation.profiles(fit):
                points = {name: own for name, own in profile.columns().items() if name not in ("effect", "importance")}
                labels = {"target": fit.target, **explanation.model.labels(fit), "in_per_cent": fit.log_target}
                yield {
                    "effect": profile.name,
                    "importance": plain(profile.importance),
                    **labels,
                    "points": as_records(points),
                }

    return Report(partial(_sections, explanation, view), records, explanation.columns)


def _sections(explanation: Explanation, view: View) -> Iterator[Section]:
    fits = explanation.model.fits[: FITS_SHOWN if view.top is None else None]
    for fit in fits:
        profiles = explanation.profiles(fit)
        ranked = profiles[: RANKED if view.top is None else view.top or None]
        yield Heading(f"Effects on {subject(fit, explanation.model.training.by)}")
        yield Listing(
            [
                Column("effect", [profile.name for profile in ranked], "text"),
                Column("shape", [sparkline(Shape(profile.axes, profile.changes)) for profile in ranked], "shape"),
                Column("importance", [sized(fit, profile.importance).lstrip("+") for profile in ranked]),
                bars([profile.importance for profile in ranked], width=20),
            ]
        )
        remark = "Importance is the standard deviation of what an effect adds."
        if len(ranked) < len(profiles):
            remark += f" The {len(ranked)} largest of {len(profiles):,}; --top 0 gives them all."
        yield Remark(remark)
        for profile in [] if view.plot else ranked[: DRAWN if view.top is None else None]:
            yield from _drawn(profile)
    if len(fits) < len(explanation.model.fits):
        yield Remark(
            f"The first {len(fits)} of {len(explanation.model.fits):,} fits. --top N or --format csv gives them all."
        )


def sized(fit: Fit, change: float) -> str:
    if change == 0:
        return "0"
    return ("+" if change > 0 else "") + (f"{figure(change, 3)}%" if fit.log_target else figure(change, 4))


def slope_text(profile: Profile) -> str:
    kind, slope = profile.axes[0].kind, profile.slope or 0.0
    step, unit = {"log": (np.log(2), "doubling"), "date": (DAYS_PER_YEAR, "year")}.get(kind, (1, "unit"))
    return f"{sized(profile.fit, float(in_shown_units(profile.fit, np.array(slope * step))))} per {unit}"


def shown_levels(profile: Profile, most: int) -> Indices:
    """From the highest effect to the lowest, without the middle if there are too many."""
    ranked = np.argsort(-profile.changes, kind="stable")
    return ranked if len(ranked) <= most else np.append(ranked[: most // 2], ranked[-(most // 2) :])


def spaced(axis: Axis, count: int) -> Indices:
    """The places of so many points, about evenly apart."""
    wanted = np.linspace(axis.points[0], axis.points[-1], count + (axis.kind in ("season", "hour")))[:count]
    return np.unique(np.abs(axis.points - wanted[:, None]).argmin(axis=1))


def _drawn(profile: Profile) -> Iterator[Section]:
    fit, changes, axis = profile.fit, profile.changes, profile.axes[0]
    if profile.slope is not None:
        ends = " to ".join(axis.text(value, 4) for value in axis.values[[0, -1]])
        yield Heading(f"{profile.name}: {slope_text(profile)}, from {ends}")
    elif len(profile.axes) == 2:
        yield Heading(f"{profile.name}, on top of the two columns' own effects")
        yield _grid(profile)
    elif profile.rows is not None:
        shown = shown_levels(profile, LEVELS_SHOWN)
        some = f" (the highest and lowest of {len(changes):,} levels)" if len(shown) < len(changes) else ""
        yield Heading(f"{profile.name}, against {axis.labels[int(np.argmax(profile.rows))]}{some}")
        levels = Column("level", [axis.labels[at] for at in shown], "text")
        yield Listing(
            [levels, Column("rows", [f"{rows:,}" for rows in profile.rows[shown]]), *_changes(fit, changes[shown])]
        )
    else:
        yield Heading(f"{profile.name}, against an average row")
        if axis.labels:
            yield Listing([Column("", axis.labels, "text"), *_changes(fit, changes)])
        else:
            labels = partial(axis.text, digits=6), partial(amount, in_per_cent=fit.log_target)
            yield Picture(partial(chart, axis.values.tolist(), changes.tolist(), True, 10, labels))


def _changes(fit: Fit, changes: Vector) -> list[Column]:
    return [Column("effect", [sized(fit, change) for change in changes.tolist()]), signed_bars(changes.tolist())]


def _grid(profile: Profile) -> Listing:
    axes, changes = profile.axes, profile.changes
    if len(axes[1].labels) > GRID[1] >= len(axes[0].labels):
        axes, changes = axes[::-1], changes.T
    down, across = (
        spaced(axis, LEVELS_SHOWN if axis.labels and count == GRID[0] else count)
        for axis, count in zip(axes, GRID, strict=True)
    )
    # Digits far below the largest change would only be noise.
    changes = np.round(changes, 2 - int(np.floor(np.log10(np.abs(changes).max() or 1))))
    sign = "%" * profile.fit.log_target
    rows, columns = (axis.texts(4) for axis in axes)
    return Listing(
        [
            Column(f"{axes[0].name} \\ {axes[1].name}", [rows[at] for at in down], "text"),
            *(
                Column(columns[at], [f"{change:+z.12g}{sign}" for change in changes[down, at].tolist()])
                for at in across
            ),
        ]
    )


def contributions_sections(prediction: Prediction, top: int | None) -> list[Section]:
    """The first few rows. The rest of the table is not read."""
    sections: list[Section] = []
    rows = ((chunk, row) for chunk in prediction for row in range(len(chunk.targets)))
    for chunk, row in islice(rows, ROWS_SHOWN if top is None else top or None):
        for target, outcome in zip(prediction.targets, chunk.outcomes, strict=True):
            sections += _contributions(prediction, target, chunk, outcome, row)
    is_log = prediction.first.log_target
    rule = "A prediction is the baseline, of an average row, " + (
        "changed by each per cent." if is_log else "plus the contributions."
    )
    return [*sections, Remark(f"{rule} --top N shows more rows, and --format csv gives them all.")]


def _contributions(prediction: Prediction, target: str, chunk: Chunk, outcome: Outcome, row: int) -> Iterator[Section]:
    fit, place = prediction.predictors[target].fits[0], chunk.decoded.grid.place(row)
    kept = "".join(f", {name} {cells[row].as_py()}" for name, cells in zip(prediction.kept, chunk.kept, strict=True))
    which = f"{place.unit} {place.number}{kept}"
    if np.isnan(outcome.values[row]):
        yield Heading(f"{which}: no prediction, for a group that the model has not seen")
        return
    baseline = np.exp(outcome.baselines[row]) if fit.log_target else outcome.baselines[row]
    yield Heading(f"{which}: {target} {figure(outcome.values[row])}, from a baseline of {figure(baseline)}")
    effects, sizes = list(fit.design.effects), outcome.contributions[row]
    order = np.argsort(-np.abs(sizes), kind="stable")
    shown = order if len(order) <= CONTRIBUTIONS_SHOWN + 1 else order[:CONTRIBUTIONS_SHOWN]
    names, cells = [":".join(effects[at]) for at in shown], [_cells(fit, effects[at], chunk, row) for at in shown]
    changes = sizes[shown]
    if len(shown) < len(order):
        names, cells = [*names, f"{len(order) - len(shown):,} others"], [*cells, ""]
        changes = np.append(changes, sizes[order[len(shown) :]].sum())
    change, drawn = _changes(fit, in_shown_units(fit, changes))
    yield Listing(
        [Column("effect", names, "text"), Column("value", cells, "text"), change._replace(header="contribution"), drawn]
    )


def _cells(fit: Fit, effect: Sequence[str], chunk: Chunk, row: int) -> str:
    columns = dict.fromkeys(fit.design.blocks[fit.design.effects[tuple(effect)][0]].columns)
    return ", ".join(chunk.decoded.cell(name, row).text or "(gap)" for name in columns)
