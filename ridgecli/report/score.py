"""The report of `score`."""

import math
from collections.abc import Sequence

from ridgecli.documents import plain
from ridgecli.model.score import Score
from ridgecli.report.document import Column, Listing, Remark, Report, Section
from ridgecli.report.figures import numbers, r2_text

SEGMENTS_SHOWN = 60


def score_report(whole: Sequence[Score], segments: Sequence[Score], by: str | None, notes: Sequence[str]) -> Report:
    def sections() -> list[Section]:
        largest = set(sorted(segments, key=lambda score: -score.rows)[:SEGMENTS_SHOWN])
        scores = [*(score for score in segments if score in largest), *whole]
        listing = [
            Column("target", [score.target for score in scores], "text"),
            *([Column(by, [score.group or "(all)" for score in scores], "text")] if by else []),
            Column("rows", [f"{score.rows:,}" for score in scores]),
            numbers("RMSE", [score.rmse for score in scores]),
            numbers("MAE", [score.mae for score in scores]),
            Column("R²", [r2_text(score.r2) for score in scores]),
        ]
        if any(math.isfinite(score.log_rmse) for score in scores):
            listing.append(numbers("RMSE of log", [score.log_rmse for score in scores]))
        if whole[0].coverage is not None:
            listing.append(Column("coverage", [f"{score.coverage:.1%}" for score in scores]))
            listing.append(numbers("width", [score.width or 0 for score in scores], 4))
        remark = Remark(f"The {len(largest)} largest of {len(segments):,} segments. --format csv gives them all.")
        return [Listing(listing), *([remark] if len(largest) < len(segments) else [])]

    records = [{name: plain(value) for name, value in score.record().items()} for score in segments or whole]
    return Report(sections, lambda: records, lambda: {key: [own[key] for own in records] for key in records[0]}, notes)
