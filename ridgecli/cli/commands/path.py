from typing import Any

from ridgecli.cli.options import Files
from ridgecli.cli.output import Output


def run(files: Files = None, **given: Any) -> None:
    """Follow the coefficients and the errors as λ grows.

    Example: ridgecli path data.csv --target y --plot path.png
    """
    from ridgecli.api.path import path
    from ridgecli.report.path import path_report
    from ridgecli.report.plots import check_plot_path, save_plot

    output = Output("path", given, files := files or ["-"])
    if (plot := output.view.plot) is not None:
        check_plot_path(plot)
    traced = path(files, **output.keywords)
    if plot:
        save_plot(traced, output.view.top, plot)
    output.show(path_report(traced, output.view, draw=not plot))
