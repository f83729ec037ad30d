from typing import Any

from ridgecli.cli.job import Job
from ridgecli.cli.options import OUTPUT, PREDICTION_GAPS, READING, THREADS, Files, ModelFile, option, takes


@takes(
    option("Columns", "keep", list[str], "COLS", "Copy these columns to the output, as typed."),
    READING,
    PREDICTION_GAPS,
    OUTPUT,
    THREADS,
)
def run(model: ModelFile, files: Files = None, **options: Any) -> None:
    """Predict every row of a table, as CSV.

    Example: ridgecli predict model.json new.csv --keep id
    """
    from ridgecli.model.prediction import Prediction
    from ridgecli.model.storage import load
    from ridgecli.report.delimited import prediction_blocks

    job = Job(options, [model, *(files := files or ["-"])])
    # The rows themselves show progress on a terminal.
    prediction = Prediction(load(model), files, job.given if job.to_terminal else job.keywords)
    job.write(prediction_blocks(prediction, job.verbatim), is_csv=True)
    job.note(prediction.notes)
