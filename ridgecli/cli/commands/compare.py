from typing import Any

from ridgecli.cli.options import Files
from ridgecli.cli.output import Output


def run(files: Files = None, **given: Any) -> None:
    """Set least squares, standard ridge, correlation ridge and dropout side by side.

    Example: ridgecli compare units.csv --target y --lam 0.5
    """
    from ridgecli.api.compare import compare
    from ridgecli.report.compare import comparison_report

    output = Output("compare", given, files := files or ["-"])
    output.show(comparison_report(compare(files, **output.keywords), output.view))
