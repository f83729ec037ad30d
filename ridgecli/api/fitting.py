"""Fit, dropout and compare."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Unpack

from ridgecli.api.assembly import assemble
from ridgecli.api.keywords import FitOptions
from ridgecli.api.simulating import with_simulation
from ridgecli.api.tuning import blas_for, tune
from ridgecli.design.gather import Gathered, Needs, gather
from ridgecli.design.plan import DATES
from ridgecli.model.fit import Fit
from ridgecli.model.fitted import Fitted
from ridgecli.model.model import Data, Model
from ridgecli.numerics.penalty import p_to_lam
from ridgecli.options import Penalty, Request, require
from ridgecli.phrases import argument

# From here up, cross-products keep at least 11 digits whatever the data.
STEADY_LAM = 0.01


def fit(data: Data, **options: Unpack[FitOptions]) -> Model:
    """Fit ridge regression to a DataFrame, a path or a list of them. With no penalty given, validation chooses it."""
    request = Request.from_keywords(options)
    return _fit(data, request, simulate=request.checking.draws is not None)


def dropout(data: Data, **options: Unpack[FitOptions]) -> Model:
    """The exact dropout fit, with a simulated one beside it."""
    require(options.get("method") in (None, "dropout"), "dropout takes no other method")
    return _fit(data, Request.from_keywords({**options, "method": "dropout"}), simulate=True)


def compare(data: Data, **options: Unpack[FitOptions]) -> Fitted:
    """Least squares and the three methods on the same rows and folds, at one penalty or each at its own best."""
    require(options.get("method") is None, "compare fits every method, so it takes no method")
    request = Request.from_keywords(options)
    gathered, modelling, penalty = gather(data, request, Needs()), request.modelling, request.penalty
    least_squares = replace(
        request,
        modelling=replace(modelling, p_for=()),
        penalty=Penalty(lam=0),
        checking=replace(request.checking, one_se=False),
    )
    standard = replace(
        request,
        modelling=replace(modelling, method="standard", indicator_scale="unit"),
        penalty=penalty if penalty.p is None else Penalty(lam=p_to_lam(penalty.p)),
    )
    with blas_for(gathered):
        results = [
            [assemble(tuned, each, gathered.scheme) for tuned in tune(gathered, each)]
            for each in (least_squares, standard, request)
        ]
    fits = [
        fit
        for plain, raw, scaled in zip(*results, strict=True)
        for fit in (replace(plain, method="least_squares"), raw, scaled, replace(scaled, method="dropout"))
    ]
    return Fitted(**vars(as_model(fits, gathered, request)))


def _fit(data: Data, request: Request, simulate: bool) -> Model:
    replay = simulate and request.checking.draws != 0
    gathered = gather(data, request, Needs(careful=simulate or not _is_steady(request), replay=replay))
    fits = []
    with blas_for(gathered):
        for tuned in tune(gathered, request):
            exact = assemble(tuned, request, gathered.scheme)
            fits.append(with_simulation(exact, tuned, request.checking, len(gathered.samples)) if simulate else exact)
    return as_model(fits, gathered, request)


def _is_steady(request: Request) -> bool:
    """Whether every term is known, before reading, to get a penalty that outweighs rounding."""
    model, penalty = request.modelling, request.penalty
    even = model.method != "standard" and not (model.penalty_factor or model.p_for or model.nonneg)
    return even and (penalty.lam or penalty.p or 0) >= STEADY_LAM


def as_model(fits: Iterable[Fit], gathered: Gathered, request: Request) -> Model:
    plan, notes = gathered.encoding.plan, gathered.notes
    dates = [name for name, reason in gathered.encoding.left_out.items() if reason == DATES]
    if dates and gathered.scheme.name in ("loo", "gcv", "kfold"):
        notes += (f"rows were validated as independent; --cv-time {argument(dates[0])} tests on the future instead",)
    return Model(tuple(fits), plan.by, plan.weights, gathered.separator, gathered.decimal, request.reading.na, notes)
