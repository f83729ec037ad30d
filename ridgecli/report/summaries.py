"""The reports of `columns` and `score`."""

import math
from collections.abc import Sequence
from typing import Any

from ridgecli.api.describing import Description
from ridgecli.model.scoring import Score
from ridgecli.model.storage import plain
from ridgecli.phrases import counted
from ridgecli.report.document import Column, Heading, Listing, Remark, Report, Section, numbers
from ridgecli.report.fits import r2_text

COLUMNS_SHOWN = 200


def _report(items: Sequence[Any], sections: list[Section], notes: Sequence[str]) -> Report:
    records = list(map(plain, items))
    return Report(
        lambda: sections,
        lambda: records,
        lambda: {key: [record[key] for record in records] for key in records[0]},
        notes,
    )


def columns_report(description: Description) -> Report:
    every = description.columns
    shown = (
        every[:COLUMNS_SHOWN] + [column for column in every[COLUMNS_SHOWN:] if column.role != "feature"][:COLUMNS_SHOWN]
    )
    sizes = (
        counted(description.rows, "row"),
        counted(len(every), "column"),
        counted(sum(column.terms for column in every), "term"),
    )
    listing = [
        *(Column(name, [getattr(column, name) for column in shown], "text") for name in ("column", "kind", "role")),
        *(
            Column(name, [f"{count:,}" if (count := getattr(column, name)) else "" for column in shown])
            for name in ("terms", "gaps")
        ),
        Column("detail", [column.detail for column in shown], "text"),
    ]
    more = [Remark(f"{len(every) - len(shown):,} more columns are in --format csv.")] if len(shown) < len(every) else []
    return _report(every, [Heading(", ".join(sizes)), Listing(listing), *more], description.notes)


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
    return _report(scores, [Listing(listing)], notes)
