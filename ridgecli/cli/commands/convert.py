from typing import Any

from ridgecli.cli.job import Job
from ridgecli.cli.options import FORMAT, OUTPUT, READING, TARGET, THREADS, WEIGHTS, Files, option, takes
from ridgecli.options import Request, as_number

VALUES = [
    option("Values", "p", list[str], "P", "Dropout rates. Takes commas and repeats."),
    option("Values", "lam", list[str], "λ", "Penalties. Takes commas and repeats."),
    option("Values", "rows", int, "N", "The number of rows, in place of a FILE."),
]


@takes(VALUES, TARGET, WEIGHTS, READING, FORMAT, OUTPUT, THREADS)
def run(files: Files = None, **options: Any) -> None:
    """Convert between p and λ, and into other tools' parameters.

    Example: ridgecli convert --p 0.1,0.3 --lam 0.5 --rows 442
    """
    from ridgecli.api.converting import convert
    from ridgecli.report.conversions import conversion_report

    rates, lams = (
        [as_number(name, part) for text in options.pop(name) or () for part in text.split(",")] for name in ("p", "lam")
    )
    rows = options.pop("rows")
    job = Job(options, files or ["-"])
    # Standard input is left alone unless something asks for data, so that this can run inside a loop that reads it.
    data = files or (["-"] if job.given else None)
    job.show(conversion_report(convert(rates, lams, rows, data, Request.from_keywords(job.keywords))))
