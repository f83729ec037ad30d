import sys
from typing import Any

from ridgecli.cli.job import Job
from ridgecli.cli.options import DRAWS, FITTING, SAVE, VIF, Files, takes


@takes(FITTING, DRAWS, SAVE, VIF)
def run(files: Files = None, **options: Any) -> None:
    """Fit dropout exactly and by simulation. With no data, convert p to λ.

    Example: ridgecli dropout data.csv --target y --p 0.3
    """
    job = Job(options, files or ["-"])
    if not files and not job.save and job.given.keys() in ({"p"}, {"lam"}) and _nothing_is_piped():
        from ridgecli.api.converting import convert
        from ridgecli.report.conversions import dropout_rate_report

        rates, lams = ([job.given[name]] if name in job.given else [] for name in ("p", "lam"))
        job.show(dropout_rate_report(convert(rates, lams)))
    else:
        from ridgecli.api.fitting import dropout

        job.show_model(dropout(files or ["-"], **job.keywords))


def _nothing_is_piped() -> bool:
    stdin: Any = sys.stdin
    return stdin is None or stdin.isatty() or not stdin.buffer.peek(1)
