from typing import Any

from ridgecli.cli.options import Files, ModelFile
from ridgecli.cli.output import Output


def run(model: ModelFile, files: Files = None, **given: Any) -> None:
    """Predict every row of a table, with an interval if asked.

    Example: ridgecli predict model.json new.csv --keep id --interval 0.9
    """
    from ridgecli.model.model import load

    output = Output("predict", given, [model, *(files := files or ["-"])])
    # The rows themselves show progress on a terminal.
    prediction = load(model).apply("predict", files, output.others if output.to_terminal else output.keywords)
    output.write_rows(prediction.parts())
    output.note(prediction.notes)
