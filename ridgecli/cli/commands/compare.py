from typing import Any

from ridgecli.cli.job import Job
from ridgecli.cli.options import FITTING, Files, takes


@takes(FITTING)
def run(files: Files = None, **options: Any) -> None:
    """Set least squares, standard ridge, correlation ridge and dropout side by side.

    Example: ridgecli compare units.csv --target y --lam 0.5
    """
    from ridgecli.api.fitting import compare
    from ridgecli.report.comparison import comparison_report

    job = Job(options, files := files or ["-"])
    job.show(comparison_report(compare(files, **job.keywords), job.view))
