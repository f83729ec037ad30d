from typing import Any

from ridgecli.cli.job import Job
from ridgecli.cli.options import COLUMNS, FORMAT, OUTPUT, READING, THREADS, TRAINING_GAPS, Files, takes
from ridgecli.options import Request


@takes(COLUMNS, READING, TRAINING_GAPS, FORMAT, OUTPUT, THREADS)
def run(files: Files = None, **options: Any) -> None:
    """Show how each column is read, and why one is left out.

    Example: ridgecli columns houses.csv --target price
    """
    from ridgecli.api.describing import describe
    from ridgecli.report.summaries import columns_report

    job = Job(options, files := files or ["-"])
    job.show(columns_report(describe(files, Request.from_keywords(job.keywords))))
