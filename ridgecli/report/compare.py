"""The report of `compare`: the methods side by side."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from ridgecli.model.fit import INTERCEPT, Fit
from ridgecli.model.model import Model
from ridgecli.options import View
from ridgecli.phrases import quoted
from ridgecli.report.document import Column, Heading, Listing, Remark, Report, Section
from ridgecli.report.figures import bars, brief, figure, numbers, r2_text, rate
from ridgecli.report.fit import largest_terms, model_report, scheme_name, subject

HEADERS = ("least squares", "standard", "correlation", "dropout")
_MEASURES: dict[str, Callable[[Fit], str]] = {
    "λ": lambda fit: brief(fit.penalty.lam, 4),
    "p": lambda fit: rate(fit.penalty.p),
    "α": lambda fit: brief(fit.penalty.alpha, 4),
    "df": lambda fit: brief(fit.quality.df, 4),
    "training RMSE": lambda fit: figure(fit.quality.rmse),
    "validation RMSE": lambda fit: figure(fit.validation.rmse),
    "validation R²": lambda fit: r2_text(fit.validation.r2),
}


def comparison_report(compared: Model, view: View) -> Report:
    def sections() -> Iterator[Section]:
        for start in range(0, len(compared.fits), len(HEADERS)):
            yield from _side_by_side(compared.fits[start : start + len(HEADERS)], compared.training.by, view)

    return replace(model_report(compared, view), sections=sections)


def _side_by_side(fits: Sequence[Fit], by: str | None, view: View) -> Iterator[Section]:
    default = fits[2]
    shown, remarks = largest_terms(default.standardized, view.top, usual=12)
    names, first = [default.design.names[at] for at in shown], int(not default.has_intercept)
    yield Heading(f"Four fits of {subject(default, by)}")
    estimates = [
        numbers(header, [fit.intercept, *fit.per_term.estimates[shown]][first:])
        for header, fit in zip(HEADERS, fits, strict=True)
    ]
    yield Listing([Column("estimate", [INTERCEPT, *names][first:], "text"), *estimates])
    # One scale for all the bars, so that they compare across methods. Dropout's would repeat those of correlation.
    sizes = np.array([fit.standardized[shown] for fit in fits[:3]])
    drawn = np.reshape(bars(sizes.ravel().tolist(), width=6).cells, sizes.shape)
    columns = [Column("standardised", names, "text")]
    for header, row, cells in zip(HEADERS, sizes, drawn.tolist(), strict=False):
        columns += [numbers(header, row, 4), Column("", cells, "bar", optional=True)]
    yield Listing(columns)
    yield from remarks
    yield from _unequal_rates(fits[1], default)
    measures = [
        Column(header, [measure(fit) for measure in _MEASURES.values()])
        for header, fit in zip(HEADERS, fits, strict=True)
    ]
    yield Listing([Column("", list(_MEASURES), "text"), *measures])
    check = default.validation
    baseline = f"Validation is {scheme_name(check)}; the mean alone has RMSE {figure(check.baseline_rmse)}."
    if default.penalty.is_learned:
        baseline += " λ multiplies rates that each block has learned, which no longer depend on the method."
    yield Remark(f"{baseline} Dropout at p is exactly correlation ridge at λ = p/(1 − p).")


def _unequal_rates(standard: Fit, default: Fit) -> Iterator[Section]:
    """Say how differently standard ridge treats the terms that the default treats alike."""
    penalties, varying = standard.per_term.penalties, np.flatnonzero(standard.per_term.scales)
    if (
        len(varying) > 1
        and np.ptp(default.per_term.penalties) == 0
        and penalties[varying].max() > 4 * penalties[varying].min()
    ):
        most, least = (
            f"{quoted(standard.design.names[at])} at p = {rate(penalties[at] / (1 + penalties[at]))}"
            for at in varying[np.argsort(penalties[varying])[[-1, 0]]]
        )
        yield Remark(f"Standard ridge goes by a column's units: it drops {most} but {least}.")
