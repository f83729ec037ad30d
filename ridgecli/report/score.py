"""The report of `score`."""

import math
from collections.abc import Sequence

from ridgecli.documents import plain
from ridgecli.model.score import Score
from ridgecli.report.document import Column, Listing, Report
from ridgecli.report.figures import numbers, r2_text


def score_report(scores: Sequence[Score], notes: Sequence[str]) -> Report:
    listing = [
        Column("target", [score.target for score in scores], "text"),
        Column("rows", [f"{score.rows:,}" for score in scores]),
        numbers("RMSE", [score.rmse for score in scores]),
        numbers("MAE", [score.mae for score in scores]),
        Column("R²", [r2_text(score.r2) for score in scores]),
    ]
    if any(math.isfinite(score.log_rmse) for score in scores):
        listing.append(numbers("RMSE of log", [score.log_rmse for score in scores]))
    records = list(map(plain, scores))
    columns = {key: [record[key] for record in records] for key in records[0]}
    return Report(lambda: [Listing(listing)], lambda: records, lambda: columns, notes)
