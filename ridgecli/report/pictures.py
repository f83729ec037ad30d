"""The canvases: plotext in the terminal, and matplotlib for PNG and SVG."""

import math
import os
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any

from ridgecli.errors import UsageError
from ridgecli.files import replacing

INK, WARM, GREY = "#1f5f8b", "#c8553d", "#8a8f98"
_STYLE: Any = {
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "ridgecli",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.titlelocation": "left",
    "axes.titlesize": "medium",
    "axes.titleweight": "bold",
    "xtick.labelsize": "small",
    "ytick.labelsize": "small",
}


def check_plot_path(path: str) -> None:
    if os.path.splitext(path)[1].lower() not in (".png", ".svg"):
        raise UsageError(f"--plot writes .png or .svg files, not {path}")
    if find_spec("matplotlib") is None:
        raise UsageError("--plot needs matplotlib", "install ridgecli with its extra: pip install '.[plot]'")


@contextmanager
def page(file: str, width: float, height: float) -> Iterator[Any]:
    """A figure of so many inches, which is saved at the end of the block."""
    import matplotlib
    from matplotlib.figure import Figure

    # A name in a script that the font lacks is no reason to fill stderr.
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings(action="ignore", category=UserWarning):
        yield (figure := Figure(figsize=(width, height), layout="constrained"))
        with replacing(file) as stream:
            figure.savefig(stream, format=file.rpartition(".")[2].lower(), dpi=130, metadata={"Date": None})


def blank_chart(width: int, height: int) -> Any:
    import plotext

    plotext.terminal.limit(False, False)
    plotext.figure.clear()
    plotext.figure.theme("colorless")
    plotext.figure.plot_size(min(max(width, 40), 100), height)
    return plotext.figure


def _round_values(low: float, high: float, most: int) -> list[float]:
    if not low < high:
        return [low]
    unit = 10.0 ** math.floor(math.log10((high - low) / most))
    step = next(unit * size for size in (1, 2, 2.5, 5, 10) if (high - low) / (unit * size) <= most)
    return [step * count for count in range(math.ceil(low / step), math.floor(high / step) + 1)]


def amounts(axis: Any, in_per_cent: bool = False) -> None:
    """A few round ticks, written out in full."""
    from matplotlib.ticker import FuncFormatter, MaxNLocator

    axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]))
    axis.set_major_formatter(FuncFormatter(lambda value, _: amount(value, in_per_cent)))


def amount(value: float, in_per_cent: bool = False) -> str:
    return f"{float(f'{value:.9g}') + 0:,.12g}{'%' * in_per_cent}"


def chart(
    x: list[float],
    y: list[float],
    is_line: bool,
    height: int,
    labels: tuple[Callable[[float], str], Callable[[float], str]],
    width: int,
) -> str:
    """`labels` word a value of each axis."""
    import plotext

    figure = blank_chart(min(width, 80), height)
    signal = figure.signal(x, y, marker=plotext.marker("braille", pixel=plotext.pixel("cyan")))
    figure.draw(signal.lines() if is_line else signal)
    for axis, values, label, count in (("x", x, labels[0], 6), ("y", y, labels[1], 4)):
        ticks = _round_values(min(values), max(values), count)
        figure.ruler(axis).ticks(ticks, list(map(label, ticks)))
    return str(figure.build().string()).rstrip()
