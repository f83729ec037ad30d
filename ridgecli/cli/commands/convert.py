from typing import Any

from ridgecli.cli.options import Files
from ridgecli.cli.output import Output


def run(files: Files = None, **given: Any) -> None:
    """Convert between p and λ, and into other tools' parameters.

    Example: ridgecli convert --p 0.1,0.3 --lam 0.5 --rows 442
    """
    from ridgecli.api.convert import convert
    from ridgecli.report.convert import conversion_report

    output = Output("convert", given, files or ["-"])
    # Standard input is left alone unless something asks for data, so that this can run inside a loop that reads it.
    asks_for_data = output.others.keys() - {"p", "lam", "rows", "method"}
    output.show(conversion_report(convert(files or (["-"] if asks_for_data else None), **output.keywords)))
