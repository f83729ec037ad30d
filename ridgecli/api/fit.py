"""`fit` and `dropout`."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from ridgecli.data.guesses import DATES
from ridgecli.data.read import Needs, TableData
from ridgecli.fitting.fit import blas_threads_for, fit_all
from ridgecli.fitting.reading import read_with_terms
from ridgecli.fitting.simulation import with_simulation
from ridgecli.model.deferred import Deferred, known
from ridgecli.model.fit import Fit, Spread, Training
from ridgecli.model.model import Data, Model
from ridgecli.options import Options, options_for
from ridgecli.phrases import argument

# From here up, cross-products keep at least 11 digits whatever the data.
STEADY_LAM = 0.01


def fit(data: Data, **options: Any) -> Model:
    """Fit ridge regression to a DataFrame, a path or a list of them. With no penalty given, validation chooses it."""
    given = options_for("fit", options)
    return _fit(data, given, simulate=given.draws is not None)


def dropout(data: Data, **options: Any) -> Model:
    """The exact dropout fit, with a simulated one beside it."""
    return _fit(data, options_for("dropout", options, method="dropout"), simulate=True)


def _fit(data: Data, options: Options, simulate: bool) -> Model:
    needs = Needs(
        keep_factor=simulate or not _is_steady(options),
        replay=simulate and options.draws != 0,
        judged="sample" if options.intervals else "none",
    )
    table = read_with_terms(data, options, needs)
    with blas_threads_for(table):
        fits, fitted = [], []
        for exact in fit_all(table, options, or_lines=options.is_all_auto):
            fits.append(with_simulation(exact, options, len(table.datasets)) if simulate else exact.fit)
            fitted += [exact] if options.intervals else []

    def spreads() -> list[Spread]:
        from ridgecli.fitting.calibration import calibrate

        with blas_threads_for(table):
            return calibrate(fitted, table.judged())

    model = as_model(fits, table)
    return replace(model, spreads=Deferred(spreads)) if options.intervals else model


def _is_steady(options: Options) -> bool:
    """Whether every term is known, before reading, to get a penalty that outweighs rounding."""
    even = options.method != "standard" and not (options.penalty_factor or options.p_for)
    return even and (options.lam or options.p or 0) >= STEADY_LAM


def as_model(fits: Iterable[Fit], table: TableData) -> Model:
    roles, notes = table.roles, table.notes
    dates = [name for name, reason in table.left_out.items() if reason == DATES] + list(roles.dates)
    if dates and table.scheme.name in ("loo", "gcv", "kfold"):
        notes += (f"rows were validated as independent; --cv-time {argument(dates[0])} tests on the future instead",)
    return Model(
        tuple(fits),
        Training(roles.by, roles.weights, table.separator, table.decimal, table.units, roles.options.na, notes),
        known(()),
    )
