from typing import Any

from ridgecli.cli.options import Files, ModelFile
from ridgecli.cli.output import Output


def run(model: ModelFile, files: Files = None, **given: Any) -> None:
    """Predict every row of a table, as CSV.

    Example: ridgecli predict model.json new.csv --keep id
    """
    from ridgecli.model.model import load
    from ridgecli.report.predict import prediction_csv

    output = Output("predict", given, [model, *(files := files or ["-"])])
    # The rows themselves show progress on a terminal.
    prediction = load(model).apply("predict", files, output.others if output.to_terminal else output.keywords)
    output.write(prediction_csv(prediction, output.view.verbatim), is_csv=True)
    output.note(prediction.notes)
