"""The report of a fitted model."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ridgecli.arrays import Indices, Vector
from ridgecli.documents import plain
from ridgecli.model.fit import Fit, Validation
from ridgecli.model.model import Model
from ridgecli.options import View
from ridgecli.phrases import counted
from ridgecli.report.document import Column, Facts, Heading, Listing, Remark, Report, Section
from ridgecli.report.effects import effect_records, effect_sections
from ridgecli.report.figures import bars, brief, figure, numbers, r2_text, rate

METHODS = {
    "least_squares": "Least squares",
    "standard": "Standard ridge",
    "correlation": "Correlation ridge",
    "dropout": "Dropout regression",
}
TERMS_SHOWN, FITS_SHOWN, FITS_LISTED = 25, 6, 40


def model_report(model: Model, view: View) -> Report:
    return Report(
        lambda: _sections(model, view), lambda: (record(model, fit) for fit in model.fits), model.columns, model.notes
    )


def record(model: Model, fit: Fit) -> dict[str, Any]:
    return {
        "method": fit.method,
        "target": fit.target,
        **({} if fit.group is None else {"group": fit.group}),
        "log_target": fit.log_target,
        "rows": fit.rows,
        "penalty": plain(fit.penalty),
        "intercept": fit.intercept,
        "intercept_std_error": plain(fit.intercept_std_error),
        "coefficients": as_records(fit.columns()),
        **({"effects": effect_records(fit)} if fit.effects else {}),
        "fit": plain(fit.quality),
        "validation": _validation_record(model, fit),
        **({"simulation": plain(fit.simulation)} if fit.simulation else {}),
        "notes": [*model.training.notes, *fit.notes],
    }


def _validation_record(model: Model, fit: Fit) -> dict[str, Any]:
    check = fit.validation
    record = {
        "scheme": check.scheme,
        "folds": check.folds,
        "rmse": check.rmse,
        "r2": check.r2,
        "baseline_rmse": check.baseline_rmse,
    }
    record |= {"lines_rmse": check.lines_rmse} if fit.effects else {}
    record |= {} if fit.group is None else {"pooled_rmse": model.pooled_rmse(fit)}
    return {key: plain(value) for key, value in record.items()}


def as_records(columns: dict[str, Any]) -> list[dict[str, Any]]:
    names = list(columns)
    return [dict(zip(names, row, strict=True)) for row in zip(*map(plain, columns.values()), strict=True)]


def subject(fit: Fit, by: str | None) -> str:
    target = f"log({fit.target})" if fit.log_target else fit.target
    return f"{target}{'' if fit.group is None else f' where {by} = {fit.group}'}, {counted(fit.rows, 'row')}"


def scheme_name(validation: Validation) -> str:
    folds = validation.folds
    names = {
        "loo": "leave-one-out",
        "gcv": "GCV",
        "kfold": f"{folds}-fold",
        "group": f"{folds}-fold by group",
        "time": f"{folds}-fold forward in time",
    }
    return names.get(validation.scheme, validation.scheme)


def most_terms_shown(top: int | None, usual: int = TERMS_SHOWN) -> int | None:
    """None for all. A table that is only a little longer than `usual` is not cut."""
    return int(1.6 * usual) if top is None else top or None


def largest_terms(sizes: Vector, top: int | None, usual: int = TERMS_SHOWN) -> tuple[Indices, list[Section]]:
    """The terms to show, all in order or else the largest first, and a remark if some are missing."""
    most, count = most_terms_shown(top, usual), top or usual
    if most is None or len(sizes) <= most:
        return np.arange(len(sizes)), []
    remark = Remark(f"The {count} largest of {len(sizes):,} terms. --top 0 or --format csv gives them all.")
    return np.argsort(-np.abs(sizes), kind="stable")[:count], [remark]


def _sections(model: Model, view: View) -> Iterator[Section]:
    if len(model.fits) > FITS_SHOWN and view.top is None:
        yield from _overview(model)
        yield from _pooled(model)
        return
    for fit in model.fits:
        yield Heading(f"{METHODS.get(fit.method, fit.method)} of {subject(fit, model.training.by)}")
        if fit.effects:
            yield from effect_sections(fit, view.top)
        else:
            shown, remarks = largest_terms(fit.standardized, view.top)
            yield Listing(_term_columns(fit, shown, view))
            yield from remarks
        yield Facts([*_facts(fit), *_dropout_facts(fit)])
    yield from _pooled(model)
    if any(_shows_std_errors(fit) for fit in model.fits):
        yield Remark("Standard errors leave out the penalty's bias and the choice of λ.")


def _pooled(model: Model) -> Iterator[Section]:
    if model.training.by is not None:
        errors = {fit.target: figure(model.pooled_rmse(fit)) for fit in model.fits}
        yield Facts(
            [
                ("pooled", f"validation RMSE {error} of {target}, over all the groups")
                for target, error in errors.items()
            ]
        )


def _shows_std_errors(fit: Fit) -> bool:
    return not fit.simulation and not fit.effects and bool(np.isfinite(fit.uncertainty.get().std_errors).any())


def _term_columns(fit: Fit, shown: Indices, view: View) -> Sequence[Column]:
    rows = np.append(0, shown + 1) if fit.has_intercept else shown + 1
    table = fit.columns_with_intercept()
    values = {name: column[rows].tolist() for name, column in table.items() if name != "term"}
    columns = [Column("term", [table["term"][row] for row in rows], "text"), numbers("estimate", values["estimate"], 6)]
    if fit.simulation and fit.simulation.draws:
        columns[1:] = [numbers("exact", values["estimate"], 6), numbers("simulated", values["simulated"], 6)]
    if _shows_std_errors(fit):
        columns.append(numbers("std error", values["std_error"], 3, optional=True))
    if fit.method == "standard" or (fit.per_term.penalties != fit.penalty.lam).any():
        columns.append(Column("dropout p", ["" if math.isnan(p) else rate(p) for p in values["p"]]))
    if view.vif:
        columns.append(numbers("VIF", values["vif"], 4))
    return [*columns, numbers("standardised", values["standardized"], 4, optional=True), bars(values["standardized"])]


def penalty_text(fit: Fit) -> str:
    penalty, (chooser, _, one_se) = fit.penalty, fit.penalty.chosen_by.partition("+")
    if penalty.is_learned:
        rule = "the one-SE rule" if one_se else "validation"
        return "a rate per block, learned" + ("" if penalty.lam == 1 else f"; λ × {brief(penalty.lam)} by {rule}")
    p = "p per term" if math.isnan(penalty.p) else f"p = {rate(penalty.p)}"
    how = {"user": "", "df": "   set by --df", "norm_budget": "   set by --norm-budget"}
    chosen = "   chosen by the one-SE rule" if one_se else "   chosen by validation"
    return f"λ = {brief(penalty.lam)}   {p}   α = {brief(penalty.alpha)}{how.get(chooser, chosen)}"


def _facts(fit: Fit) -> Iterator[tuple[str, str]]:
    quality, check = fit.quality, fit.validation
    yield "penalty", penalty_text(fit)
    yield "training", f"RMSE {figure(quality.rmse)}   R² {r2_text(quality.r2)}   df {brief(quality.df, 4)}"
    yield "validation", f"RMSE {figure(check.rmse)}   R² {r2_text(check.r2)}   {scheme_name(check)}"
    if fit.effects:
        yield "lines alone", f"RMSE {figure(check.lines_rmse)}"
    yield "mean alone", f"RMSE {figure(check.baseline_rmse)}" + ("" if fit.has_intercept else "   predicting 0")


def _dropout_facts(fit: Fit) -> Iterator[tuple[str, str]]:
    if simulation := fit.simulation:
        expected, plain_fit = figure(simulation.expected_mse), figure(simulation.least_squares_expected_mse)
        yield "under dropout", f"expected MSE {expected}, against {plain_fit} for least squares"
        if simulation.draws:
            gap = f"{figure(100 * simulation.gap, 2)}%"
            yield "simulation", f"gap {gap} after {counted(simulation.draws, 'random mask')}, seed {simulation.seed}"


def _overview(model: Model) -> Iterator[Section]:
    fits = model.fits[:FITS_LISTED]
    yield Heading(
        f"{METHODS.get(fits[0].method, fits[0].method)}: {len(model.fits):,} fits of {', '.join(model.targets)}"
    )
    keys = [Column(key, [model.labels(fit)[key] for fit in fits], "text") for key in model.labels(fits[0])]
    columns = [
        *keys,
        Column("rows", [f"{fit.rows:,}" for fit in fits]),
        Column("λ", [brief(fit.penalty.lam, 4) for fit in fits]),
        Column("p", [rate(fit.penalty.p) for fit in fits], optional=True),
        Column("α", [brief(fit.penalty.alpha, 4) for fit in fits], optional=True),
        numbers("training RMSE", [fit.quality.rmse for fit in fits]),
        numbers(f"{scheme_name(fits[0].validation)} RMSE", [fit.validation.rmse for fit in fits]),
        numbers("lines alone", [fit.validation.lines_rmse for fit in fits]),
        numbers("mean alone", [fit.validation.baseline_rmse for fit in fits]),
    ]
    yield Listing([column for column in columns if column.header != "lines alone" or fits[0].effects])
    first = f"The first {len(fits)} fits. " if len(fits) < len(model.fits) else ""
    yield Remark(f"{first}--top N or --format csv gives every fit's terms.")
