"""A model's effects as a page of small charts."""

from typing import Any

import numpy as np

from ridgecli.api.explain import Explanation, Profile
from ridgecli.model.shapes import Axis
from ridgecli.report.document import visible
from ridgecli.report.explain import shown_levels, slope_text, spaced
from ridgecli.report.fit import FITS_SHOWN, subject
from ridgecli.report.pictures import GREY, INK, WARM, amounts, page

ACROSS, CHARTS, MOST_CHARTS, BARS, LINES, LONGEST_LABEL = 3, 8, 59, 10, 7, 24


def save_effects(explanation: Explanation, top: int | None, file: str) -> None:
    fits = explanation.model.fits[:FITS_SHOWN]
    count = min(CHARTS if top is None else top or MOST_CHARTS, MOST_CHARTS, len(fits[0].design.effects))
    down = count // ACROSS + 1
    with page(file, 4.3 * min(count + 1, ACROSS), (3 * down + 0.5) * len(fits)) as figure:
        for fit, part in zip(fits, figure.subfigures(len(fits), 1, squeeze=False)[:, 0], strict=True):
            about = subject(fit, explanation.model.training.by).replace(f"log({fit.target})", fit.target, 1)
            part.suptitle(visible(f"What moves {about}"), fontweight="bold", fontsize="x-large")
            profiles = explanation.profiles(fit)
            panels = part.subplots(down, min(count + 1, ACROSS), squeeze=False).ravel()
            ranked = profiles[:BARS]
            _bars(panels[0], [own.name for own in ranked], [own.importance for own in ranked], fit.log_target)
            panels[0].set(title="Importance", xlabel="standard deviation of the effect")
            for profile, panel in zip(profiles[:count], panels[1:], strict=False):
                _draw(profile, panel)
            for panel in panels[1 + min(count, len(profiles)) :]:
                panel.remove()


def _short(text: str, most: int = LONGEST_LABEL) -> str:
    return visible(text if len(text) <= most else text[: most - 1] + "…")


def _bars(panel: Any, names: list[str], sizes: list[float], in_per_cent: bool) -> None:
    panel.barh(range(len(names)), sizes, height=0.65, color=[INK if size >= 0 else WARM for size in sizes])
    panel.set_yticks(range(len(names)), list(map(_short, names)))
    panel.set_ylim(max(len(names) - 0.4, (len(names) + 3) / 2), min(-0.6, (len(names) - 5) / 2))
    panel.axvline(0, color=GREY, linewidth=0.8)
    panel.spines["left"].set_visible(False)
    panel.tick_params(axis="y", length=0)
    amounts(panel.xaxis, in_per_cent)


def _draw(profile: Profile, panel: Any) -> None:
    axes, changes, fit = profile.axes, profile.changes, profile.fit
    panel.set_title(_short(profile.name, 40))
    if profile.rows is not None:
        shown = shown_levels(profile, BARS)
        names = [f"{_short(axes[0].labels[at], 15)} ({profile.rows[at]:,})" for at in shown]
        _bars(panel, names, changes[shown].tolist(), fit.log_target)
        panel.set_xlabel(f"against {_short(axes[0].labels[int(np.argmax(profile.rows))])}; rows in brackets")
        if len(shown) < len(changes):
            panel.set_title(f"{_short(profile.name, 20)}: the ends of {len(changes):,} levels")
        return
    if len(axes) == 2 and len(axes[0].labels) and not 0 < len(axes[1].labels) < len(axes[0].labels):
        axes, changes = axes[::-1], changes.T
    panel.axhline(0, color=GREY, linewidth=0.8)
    style = {"marker": "o", "markersize": 4} if len(axes[0].points) <= 12 and profile.slope is None else {}
    if len(axes) == 1:
        panel.plot(axes[0].values, changes, color=INK, linewidth=2, **style)
        panel.set_xlabel("" if profile.slope is None else slope_text(profile))
    else:
        _lines(panel, axes, changes, style)
    _points(panel, axes[0])
    amounts(panel.yaxis, fit.log_target)
    panel.set_ylabel(f"change in {_short(fit.target)}")


def _lines(panel: Any, axes: tuple[Axis, ...], changes: Any, style: dict[str, Any]) -> None:
    """Along the first column, at a few values of the second."""
    from matplotlib import colormaps

    shown, labels = spaced(axes[1], LINES if axes[1].labels else 4), axes[1].texts(4)
    for number, at in enumerate(shown):
        shade = 0.85 * number / max(len(shown) - 1, 1)
        colour = colormaps["tab10"](number) if axes[1].labels else colormaps["viridis"](shade)
        panel.plot(axes[0].values, changes[:, at], color=colour, linewidth=1.6, label=_short(labels[at], 14), **style)
    panel.legend(
        title=_short(axes[1].name, 16),
        fontsize="x-small",
        title_fontsize="x-small",
        frameon=False,
        handlelength=1,
        loc="center left",
        bbox_to_anchor=(1, 0.5),
    )
    panel.set_xlabel(_short(axes[0].name))


def _points(panel: Any, axis: Axis) -> None:
    if axis.kind in ("number", "log"):
        from matplotlib.ticker import FuncFormatter, MaxNLocator

        panel.xaxis.set_major_locator(MaxNLocator(5, integer=np.ptp(axis.values) > 3))
        panel.xaxis.set_major_formatter(FuncFormatter(lambda value, _: axis.text(value, 6)))
        return
    if axis.kind == "season":
        panel.set_xticks([0, 90, 181, 273], ["Jan", "Apr", "Jul", "Oct"])
        return
    shown = spaced(axis, 8 if axis.labels else 3 if axis.kind == "date" else 4)
    labels = axis.texts()
    panel.set_xticks(
        axis.values[shown], [_short(labels[at], 12) for at in shown], rotation=30 * (axis.kind == "levels")
    )
