from typing import Any

from ridgecli.cli.options import Files, ModelFile
from ridgecli.cli.output import Output


def run(model: ModelFile, files: Files = None, **given: Any) -> None:
    """Measure a saved model on labelled rows: RMSE, MAE and R².

    Example: ridgecli score model.json test.csv
    """
    from ridgecli.model.model import load
    from ridgecli.model.score import score
    from ridgecli.report.score import score_report

    output = Output("score", given, [model, *(files := files or ["-"])])
    prediction = load(model).apply("score", files, output.keywords)
    output.show(score_report(*score(prediction), prediction.options.segment, prediction.notes))
