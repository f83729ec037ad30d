"""`convert`: p and λ as each other, and as other tools' parameters."""

import math
from dataclasses import dataclass
from typing import Any

from ridgecli.checks import require
from ridgecli.options import Options, options_for
from ridgecli.results import Result
from ridgecli.solvers import lam_to_p, p_to_lam

USUAL_RATES = (0.01, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9)


@dataclass(frozen=True, repr=False)
class Conversions(Result):
    values: list[dict[str, float]]
    options: Options
    notes: tuple[str, ...] = ()
    headline = "λ = p/(1 − p)"

    def columns(self) -> dict[str, Any]:
        return {key: [value[key] for value in self.values] for key in self.values[0]}


def convert(data: Any = None, **options: Any) -> Conversions:
    """With no `p` or `lam`, converts some usual rates. Other tools need `rows` or the data, and glmnet the data."""
    given = options_for("convert", options)
    require(given.rows is None or data is None, "--rows and FILE both give the number of rows", "give one")
    require(data is not None or not (given.weights or given.target), "--target and --weights need the data")
    per_lam: dict[str, float] = {}
    notes: tuple[str, ...] = ()
    if given.rows:
        per_lam = {"sklearn_alpha": float(given.rows), "matlab_k": given.rows - 1.0}
    elif data is not None:
        per_lam, notes = _factors_of(data, given)
    rates = given.rates if given.rates or given.lams else USUAL_RATES
    pairs = [(p, p_to_lam(p)) for p in rates] + [(lam_to_p(lam), lam) for lam in given.lams]
    if given.method == "standard":
        # It has a rate for each column, and no one p.
        pairs = [(math.nan, lam) for _, lam in pairs]
    if given.method == "standard" or given.weights:
        # MATLAB's ridge always standardises, and takes no weights.
        per_lam.pop("matlab_k", None)
    values = [{"p": p, "lam": lam} | {name: lam * factor for name, factor in per_lam.items()} for p, lam in pairs]
    return Conversions(values, given, notes)


def _factors_of(data: Any, options: Options) -> tuple[dict[str, float], tuple[str, ...]]:
    from ridgecli.data.read import Needs, read

    table = read(data, options, Needs(keep_factor=False, features=False))
    require(len(table.datasets) == 1, "convert takes one --target")
    problem = table.datasets[0].problem
    factors = {
        "sklearn_alpha": problem.weight,
        "glmnet_lambda": float(problem.scales[-1]),
        "matlab_k": problem.rows - 1.0,
    }
    return factors, table.notes
