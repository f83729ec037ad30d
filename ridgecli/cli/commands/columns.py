from typing import Any

from ridgecli.cli.options import Files
from ridgecli.cli.output import Output


def run(files: Files = None, **given: Any) -> None:
    """Show how each column is read, and why one is left out.

    Example: ridgecli columns houses.csv --target price
    """
    from ridgecli.api.columns import columns
    from ridgecli.report.columns import columns_report

    output = Output("columns", given, files := files or ["-"])
    output.show(columns_report(columns(files, **output.keywords)))
