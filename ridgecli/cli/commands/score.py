from typing import Any

from ridgecli.cli.job import Job
from ridgecli.cli.options import FORMAT, OUTPUT, PREDICTION_GAPS, READING, THREADS, Files, ModelFile, takes


@takes(READING, PREDICTION_GAPS, FORMAT, OUTPUT, THREADS)
def run(model: ModelFile, files: Files = None, **options: Any) -> None:
    """Measure a saved model on labelled rows: RMSE, MAE and R².

    Example: ridgecli score model.json test.csv
    """
    from ridgecli.model.prediction import Prediction
    from ridgecli.model.scoring import score
    from ridgecli.model.storage import load
    from ridgecli.report.summaries import score_report

    job = Job(options, [model, *(files := files or ["-"])])
    prediction = Prediction(load(model), files, job.keywords, labelled=True)
    job.show(score_report(score(prediction), prediction.notes))
