"""The report of `diagnose`: the rows that stand out, and the residuals against the fitted values."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from ridgecli.api.diagnose import MEASURES, Diagnosis
from ridgecli.arrays import Indices
from ridgecli.phrases import counted
from ridgecli.report.document import Column, Heading, Listing, Picture, Remark, Report, Section, visible
from ridgecli.report.figures import numbers
from ridgecli.report.fit import FITS_SHOWN, scheme_name
from ridgecli.report.pictures import GREY, INK, WARM, amount, amounts, chart, page
from ridgecli.results import stack_columns
from ridgecli.tables import arrow
from ridgecli.tables.hashing import scramble

ROWS_SHOWN, POINTS, LABELLED = 5, 3000, 3


class Outliers:
    """For one target, the rows that stand out, and a sample of the others to draw. It stays small on any table."""

    def __init__(self, diagnosis: Diagnosis, target: str, count: int) -> None:
        self.diagnosis, self.target, self.count = diagnosis, target, count
        self.rows: dict[str, Any] = {}
        self.seen = 0

    def add(self, part: dict[str, Any]) -> None:
        labels = {name: own for name, own in part.items() if name == "line" or not isinstance(own, np.ndarray)}
        new = {measure: part[self.diagnosis.name_of(measure, self.target)] for measure in MEASURES}
        new["draw"] = scramble(np.arange(self.seen, self.seen + len(part["line"]), dtype=np.uint64)).astype(float)
        self.seen += len(part["line"])
        self.labels = list(labels)
        # A NUL keeps a label's name apart from the measures'.
        new = self._cut(new | {f"\0{name}": own for name, own in labels.items()})
        self.rows = self._cut(stack_columns([self.rows, new] if self.rows else [new]))

    def _cut(self, rows: dict[str, Any]) -> dict[str, Any]:
        kept = [
            _largest(rows[name], max(self.count, LABELLED)) for name in ("held_out_residual", "residual", "influence")
        ]
        chosen = np.unique(np.concatenate([*kept, _largest(rows["draw"] + 0 * rows["actual"], POINTS)]))
        return {name: _take(own, chosen) for name, own in rows.items()}

    def label(self, name: str, rows: Indices) -> list[str]:
        return [str(self.rows[f"\0{name}"][at]) for at in rows]


def _take(column: Any, rows: Indices) -> Any:
    if isinstance(column, np.ndarray):
        return column[rows]
    return [column[at] for at in rows] if isinstance(column, list) else arrow.take(column, rows).to_pylist()


def _largest(values: Any, count: int) -> Indices:
    sizes = np.nan_to_num(np.abs(values), nan=-1)
    order: Indices = np.argpartition(-sizes, count)[:count] if len(sizes) > count else np.arange(len(sizes))
    order = order[np.lexsort((order, -sizes[order]))]
    return np.delete(order, sizes[order] < 0)


def find_outliers(diagnosis: Diagnosis, top: int | None) -> list[Outliers]:
    count = ROWS_SHOWN if top is None else top or sum(fit.rows for fit in diagnosis.model.fits)
    found = [Outliers(diagnosis, target, count) for target in diagnosis.model.targets[:FITS_SHOWN]]
    for part in diagnosis.parts():
        for outliers in found:
            outliers.add(part)
    return found


def diagnosis_report(found: list[Outliers], draw: bool) -> Report:
    def sections() -> Iterator[Section]:
        for outliers in found:
            rows = outliers.rows
            yield Heading(f"The worst predicted of {_subject(outliers)}")
            yield _listing(outliers, _largest(rows["held_out_residual"], outliers.count))
            yield Heading("The most influential")
            yield _listing(outliers, _largest(rows["influence"], outliers.count))
            if draw:
                yield Heading("Residuals against fitted values")
                yield Picture(
                    partial(chart, rows["fitted"].tolist(), rows["residual"].tolist(), False, 15, (amount, amount))
                )
        scheme = scheme_name(found[0].diagnosis.model.fits[0].validation).replace("GCV", "leave-one-out")
        yield Remark(
            f"Held out is the residual by {scheme}, and influence is Cook's distance. --format csv gives every row."
        )

    return Report(sections, list, dict, found[0].diagnosis.notes)


def _subject(outliers: Outliers) -> str:
    fits = [fit for fit in outliers.diagnosis.model.fits if fit.target == outliers.target]
    target = f"log({outliers.target})" if fits[0].log_target else outliers.target
    return f"{counted(sum(fit.rows for fit in fits), 'row')} of {target}"


def _listing(outliers: Outliers, shown: Indices) -> Listing:
    rows = outliers.rows
    labels = [
        Column(name, outliers.label(name, shown), "number" if name == "line" else "text") for name in outliers.labels
    ]
    return Listing(
        [
            *labels,
            *(numbers(name, rows[name][shown]) for name in ("actual", "fitted")),
            numbers("residual", rows["residual"][shown], 4, optional=True),
            numbers("held out", rows["held_out_residual"][shown], 4),
            *(numbers(name, rows[name][shown], 3) for name in ("leverage", "influence")),
        ]
    )


def save_residuals(found: list[Outliers], file: str) -> None:
    with page(file, 11, 4.4 * len(found)) as figure:
        for outliers, part in zip(found, figure.subfigures(len(found), 1, squeeze=False)[:, 0], strict=True):
            part.suptitle(visible(f"Residuals of {_subject(outliers)}"), fontweight="bold")
            left, right = part.subplots(1, 2)
            _scatter(left, outliers, "fitted", "residual", marked_by="residual")
            _scatter(right, outliers, "leverage", "held_out_residual", marked_by="influence")
            left.set_title("Against the fitted values, with the worst rows")
            right.set_title("Against leverage, with the most influential rows")


def _scatter(panel: Any, outliers: Outliers, x: str, y: str, marked_by: str) -> None:
    rows, marked = outliers.rows, _largest(outliers.rows[marked_by], LABELLED)
    panel.axhline(0, color=GREY, linewidth=0.8)
    panel.scatter(rows[x], rows[y], s=12, color=INK, alpha=0.45, linewidths=0)
    panel.scatter(rows[x][marked], rows[y][marked], s=24, color=WARM, linewidths=0)
    for at, line in zip(marked, outliers.label("line", marked), strict=True):
        panel.annotate(
            f"line {line}", (rows[x][at], rows[y][at]), (4, 4), textcoords="offset points", fontsize="small", color=WARM
        )
    amounts(panel.xaxis)
    amounts(panel.yaxis)
    panel.set(xlabel=x, ylabel=y.replace("_out_", "-out "))
