from typing import Any

from ridgecli.cli.job import Job
from ridgecli.cli.options import FITTING, METHOD, Files, option, takes


@takes(FITTING, METHOD, option("Output", "plot", str, "FILE", "Draw the path into a .png or .svg file."))
def run(files: Files = None, **options: Any) -> None:
    """Follow the coefficients and the errors as λ grows.

    Example: ridgecli path data.csv --target y --plot path.png
    """
    from ridgecli.api.tracing import path
    from ridgecli.report.paths import path_report
    from ridgecli.report.plots import check_plot_path, save_plot

    if (plot := options.pop("plot")) is not None:
        check_plot_path(plot)
    job = Job(options, files := files or ["-"], plot)
    traced = path(files, **job.keywords)
    if plot:
        save_plot(traced, job.view.top, plot)
    job.show(path_report(traced, job.view, draw=not plot))
