import sys
from typing import Any

from ridgecli.cli.options import Files
from ridgecli.cli.output import Output


def run(files: Files = None, **given: Any) -> None:
    """Fit dropout exactly and by simulation. With no data, convert p to λ.

    Example: ridgecli dropout data.csv --target y --p 0.3
    """
    output = Output("dropout", given, files or ["-"])
    if not files and not output.view.save and output.others.keys() in ({"p"}, {"lam"}) and _nothing_is_piped():
        from ridgecli.api.convert import convert
        from ridgecli.report.convert import dropout_rate_report

        output.show(dropout_rate_report(convert(**output.others)))
    else:
        from ridgecli.api.fit import dropout

        output.show_model(dropout(files or ["-"], **output.model_keywords))


def _nothing_is_piped() -> bool:
    stdin: Any = sys.stdin
    return stdin is None or stdin.isatty() or not stdin.buffer.peek(1)
