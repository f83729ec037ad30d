"""`compare`."""

from dataclasses import replace
from typing import Any

from ridgecli.api.fit import as_model
from ridgecli.data.read import Needs
from ridgecli.fitting.fit import blas_threads_for, fit_all
from ridgecli.fitting.reading import read_with_terms
from ridgecli.model.model import Data, Model
from ridgecli.options import options_for
from ridgecli.solvers import p_to_lam


def compare(data: Data, **options: Any) -> Model:
    """Least squares and the three methods on the same rows and folds, at one penalty or each at its own best."""
    given = options_for("compare", options)
    table = read_with_terms(data, given, Needs())
    least_squares = replace(given, lam=0.0, p=None, alpha=None, df=None, norm_budget=None, p_for=(), one_se=False)
    lam = given.lam if given.p is None else p_to_lam(given.p)
    standard = replace(given, method="standard", indicator_scale="unit", lam=lam, p=None)
    with blas_threads_for(table):
        results = [[fitted.fit for fitted in fit_all(table, each)] for each in (least_squares, standard, given)]
    fits = []
    for unpenalised, raw, scaled in zip(*results, strict=True):
        # Exact dropout is correlation ridge, so solving it again would only double the time.
        fits += [replace(unpenalised, method="least_squares"), raw, scaled, replace(scaled, method="dropout")]
    return as_model(fits, table)
