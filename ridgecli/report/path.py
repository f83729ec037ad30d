"""The report of `path`."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from ridgecli.api.path import RidgePath, Trace
from ridgecli.documents import plain
from ridgecli.options import View
from ridgecli.report.document import Column, Facts, Heading, Listing, Picture, Remark, Report, Section
from ridgecli.report.figures import brief, figure, numbers, rate
from ridgecli.report.fit import FITS_SHOWN, METHODS, as_records, penalty_text, scheme_name, subject
from ridgecli.report.path_plots import draw_in_terminal, plotted_terms

ROWS_SHOWN = 16


def path_report(path: RidgePath, view: View, draw: bool) -> Report:
    return Report(partial(_sections, path, view, draw), partial(_records, path), path.columns, path.model.notes)


def _records(path: RidgePath) -> Iterator[dict[str, Any]]:
    for trace in path.traces:
        fit, standardized = trace.fit, trace.standardized
        for at, lam in enumerate(trace.lams.tolist()):
            yield {
                "method": fit.method,
                "target": fit.target,
                **path.model.labels(fit),
                "rows": fit.rows,
                "chosen": at == trace.chosen,
                "penalty": {"lam": lam, "p": plain(trace.rates[at]), "alpha": plain(lam * trace.weight)},
                "intercept": trace.intercepts[at],
                "coefficients": as_records(
                    {"term": fit.design.names, "estimate": trace.estimates[at], "standardized": standardized[at]}
                ),
                "fit": {"rmse": trace.train_rmse[at], "df": trace.df[at]},
                "validation": {"scheme": fit.validation.scheme, "rmse": plain(trace.validation_rmse[at])},
            }


def _sections(path: RidgePath, view: View, draw: bool) -> Iterator[Section]:
    traces = path.traces[:FITS_SHOWN] if view.top is None else path.traces
    for trace in traces:
        fit = trace.fit
        yield Heading(f"{METHODS[fit.method]} path of {subject(fit, path.model.training.by)}")
        yield _listing(trace, view)
        if draw:
            yield Picture(partial(draw_in_terminal, trace, view.top))
        check = f"{scheme_name(fit.validation)}; the mean alone has RMSE {figure(fit.validation.baseline_rmse)}"
        yield Facts([("marked", penalty_text(fit)), ("validation", check)])
    fits = f"The first {len(traces)} of {len(path.traces):,} fits. " if len(traces) < len(path.traces) else ""
    yield Remark(f"{fits}The largest terms, standardised. --format csv gives every term and λ.")


def _listing(trace: Trace, view: View) -> Listing:
    round_values = [at for at, lam in enumerate(trace.lams) if f"{lam:.0e}"[0] in "01"]
    every = len(trace.lams) <= ROWS_SHOWN or view.top == 0
    rows = np.arange(len(trace.lams)) if every else np.unique([*round_values, trace.chosen])
    columns = [
        Column("", ["▶" if at == trace.chosen else "" for at in rows], "text"),
        Column("λ", [brief(lam, 4) for lam in trace.lams[rows]]),
        *([] if np.isnan(trace.fit.penalty.p) else [Column("p", [rate(p) for p in trace.rates[rows]])]),
        Column("df", [f"{df:.2f}" for df in trace.df[rows]]),
        numbers("training RMSE", trace.train_rmse[rows]),
        numbers("validation RMSE", trace.validation_rmse[rows]),
    ]
    sizes = trace.standardized
    for term in plotted_terms(trace, view.top):
        largest = np.abs(sizes[rows, term]).max()
        decimals = int(max(3 - np.floor(np.log10(largest or 1)), 0))
        cells = [f"{size:z.{decimals}f}" if decimals < 7 else figure(size, 3) for size in sizes[rows, term]]
        columns.append(Column(trace.fit.design.names[term], cells, optional=view.top is None))
    return Listing(columns, int(np.searchsorted(rows, trace.chosen)))
