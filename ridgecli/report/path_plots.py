"""The path as pictures: in the terminal with plotext, and as PNG or SVG with matplotlib."""

from typing import Any

import numpy as np

from ridgecli.api.path import RidgePath, Trace
from ridgecli.arrays import Indices
from ridgecli.report.document import visible
from ridgecli.report.figures import brief, rate
from ridgecli.report.fit import FITS_SHOWN, scheme_name, subject
from ridgecli.report.pictures import blank_chart, page

TERMS_PLOTTED, MOST_BACKGROUND_LINES = 6, 300
_COLOURS = {"blue+": 94, "orange+": 93, "green+": 92, "red+": 91, "magenta+": 95, "cyan+": 96}


def plotted_terms(trace: Trace, top: int | None) -> Indices:
    """The largest terms at the marked λ."""
    return np.argsort(-np.abs(trace.fit.standardized), kind="stable")[: TERMS_PLOTTED if top is None else top or None]


def _error_limits(trace: Trace) -> tuple[float, float]:
    """Near λ = 0 the validation error can explode, which must not flatten the dip."""
    errors = np.concatenate([trace.train_rmse[1:], trace.validation_rmse[1:]])
    low, high = float(np.nanmin(errors)), float(np.nanmax(errors))
    high = min(high, 1.5 * float(np.nanmax([trace.train_rmse[-1], trace.fit.validation.rmse])))
    margin = 0.04 * (high - low) or 1.0
    return max(low - margin, 0), high + margin


def draw_in_terminal(trace: Trace, top: int | None, width: int) -> str:
    terms = plotted_terms(trace, top)[:TERMS_PLOTTED]
    sizes = {
        f"{number} {visible(trace.fit.design.names[term])[:24]}": trace.standardized[1:, term]
        for number, term in enumerate(terms, 1)
    }
    errors = {"t training": trace.train_rmse[1:], "v validation": trace.validation_rmse[1:]}
    width = min(max(width, 40), 100)
    return "\n\n".join(
        [
            _panel("standardised coefficients", sizes, trace, width, None),
            _panel("RMSE", errors, trace, width, _error_limits(trace)),
        ]
    )


def _panel(title: str, lines: dict[str, Any], trace: Trace, width: int, limits: tuple[float, float] | None) -> str:
    """Each line starts with the first character of its label, so that it can be told apart without colour."""
    import plotext

    figure, powers = blank_chart(width, 15), np.log10(trace.lams[1:])
    legend, marks = [title], []
    for number, ((label, values), (colour, code)) in enumerate(zip(lines.items(), _COLOURS.items(), strict=False)):
        drawn = np.flatnonzero(np.isfinite(values) & (values <= (limits[1] if limits else np.inf)))
        if len(drawn):
            x, y, pixel = powers[drawn].tolist(), values[drawn].tolist(), plotext.pixel(colour)
            figure.draw(figure.signal(x, y, marker=plotext.marker("braille", pixel=pixel)).lines())
            at = slice(min(number, len(x) - 1), min(number + 1, len(x)))
            marks.append(figure.signal(x[at], y[at], marker=plotext.marker(label[0], pixel=pixel)))
            entry = f"\x1b[{code}m{label}\x1b[0m"
            fits = len(plotext.uncolorize(legend[-1])) + len(label) + 3 <= width
            legend[-1:] = [f"{legend[-1]}   {entry}"] if fits else [legend[-1], entry]
    for mark in marks:
        figure.draw(mark)
    if trace.fit.penalty.lam > 0:
        figure.line(float(np.log10(trace.fit.penalty.lam)), "vertical")
    ticks = list(range(int(np.ceil(powers[0])), int(powers[-1]) + 1, 1 + int(np.ptp(powers)) * 9 // width))
    figure.ruler("x").ticks(ticks, [f"{'λ=' * (power == ticks[0])}{brief(10.0**power, 4)}" for power in ticks])
    if limits:
        figure.ruler("y").lim(*limits)
    return "\n".join([*legend, str(figure.build().string()).rstrip()])


def save_plot(path: RidgePath, top: int | None, file: str) -> None:
    traces = path.traces[:FITS_SHOWN]
    with page(file, 11, 4.6 * len(traces)) as figure:
        for trace, row in zip(traces, figure.subfigures(len(traces), 1, squeeze=False)[:, 0], strict=True):
            row.suptitle(visible(f"Ridge path of {subject(trace.fit, path.model.training.by)}"), fontweight="bold")
            _draw_axes(trace, top, *row.subplots(1, 2))


def _draw_axes(trace: Trace, top: int | None, sizes: Any, errors: Any) -> None:
    from matplotlib.ticker import FuncFormatter, NullFormatter

    fit, lams, terms = trace.fit, trace.lams[1:], plotted_terms(trace, top)[:10]
    sizes.plot(lams, trace.standardized[1:, plotted_terms(trace, MOST_BACKGROUND_LINES)], color="0.85", linewidth=0.8)
    lines = sizes.plot(lams, trace.standardized[1:, terms])
    sizes.legend(lines, [visible(fit.design.names[term])[:30] for term in terms], frameon=False, fontsize="small")
    sizes.set_ylabel("standardised coefficient")
    errors.plot(lams, trace.train_rmse[1:], label="training")
    errors.plot(lams, trace.validation_rmse[1:], label=f"validation ({scheme_name(fit.validation)})")
    errors.axhline(fit.validation.baseline_rmse, color="0.6", linestyle=":", label="mean alone")
    errors.set(ylabel="RMSE", ylim=_error_limits(trace))
    for axes in (sizes, errors):
        axes.set(xscale="log", xlabel="λ", xlim=(lams[0], lams[-1]))
        axes.xaxis.set_major_formatter(FuncFormatter(lambda lam, _: brief(lam, 4)))
        axes.xaxis.set_minor_formatter(NullFormatter())
        axes.axvline(
            max(fit.penalty.lam, lams[0]),
            color="black",
            linestyle="--",
            linewidth=1,
            label=f"λ = {brief(fit.penalty.lam, 4)}",
        )
        if not np.isnan(fit.penalty.p):
            rates = np.array([p for p in (0.0001, 0.01, 0.1, 0.5, 0.9, 0.99) if lams[0] <= p / (1 - p) <= lams[-1]])
            above = axes.secondary_xaxis("top", xlabel="dropout rate p")
            above.set_xticks(rates / (1 - rates), list(map(rate, rates)))
            above.minorticks_off()
    errors.legend(edgecolor="none", framealpha=1, fontsize="small")
