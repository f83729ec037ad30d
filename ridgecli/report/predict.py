"""The output of `predict`."""

from collections.abc import Iterator

from ridgecli.model.predict import Prediction
from ridgecli.report.formats import csv


def prediction_csv(prediction: Prediction, verbatim: bool) -> Iterator[bytes]:
    """The header waits for the first rows, so that a table that cannot be used prints nothing."""
    for number, part in enumerate(prediction):
        header = b"" if number else csv.header([*prediction.kept, *prediction.names], verbatim)
        yield header + csv.rows([*part.kept, *part.values.T], verbatim)
