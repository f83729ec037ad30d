from typing import Any

from ridgecli.cli.options import Files
from ridgecli.cli.output import Output


def run(files: Files = None, **given: Any) -> None:
    """Follow the coefficients and the errors as λ grows.

    Example: ridgecli path data.csv --target y --plot path.png
    """
    from ridgecli.api.path import path
    from ridgecli.report.path import path_report
    from ridgecli.report.path_plots import save_plot

    output = Output("path", given, files := files or ["-"])
    traced = path(files, **output.keywords)
    if plot := output.view.plot:
        save_plot(traced, output.view.top, plot)
    output.show(path_report(traced, output.view, draw=not plot))
