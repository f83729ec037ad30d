"""The fit along λ."""

from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np

from ridgecli.api.assembly import assemble
from ridgecli.api.fitting import as_model
from ridgecli.api.keywords import FitOptions
from ridgecli.api.tuning import Tuned, blas_for, tune
from ridgecli.arrays import Matrix, Vector
from ridgecli.design.gather import Needs, gather
from ridgecli.model.fit import Fit
from ridgecli.model.fitted import stack_columns
from ridgecli.model.model import Data, Model
from ridgecli.numerics.search import spectrum_decades
from ridgecli.options import Request

STEPS_IN_A_DECADE = (1, 2, 5)


@dataclass(frozen=True)
class Trace:
    """One fit's path. Each array has an entry, or a row, per λ."""

    fit: Fit  # at the chosen λ
    weight: float  # α = weight · λ
    lams: Vector
    df: Vector
    train_rmse: Vector
    validation_rmse: Vector
    intercepts: Vector
    estimates: Matrix

    @property
    def chosen(self) -> int:
        return int(np.searchsorted(self.lams, self.fit.penalty.lam))

    @property
    def rates(self) -> Vector:
        return self.lams / (1 + self.lams) * (np.nan if self.fit.method == "standard" else 1)

    @property
    def standardized(self) -> Matrix:
        return self.estimates * self.fit.per_term.scales


@dataclass(frozen=True)
class RidgePath:
    model: Model
    traces: tuple[Trace, ...]

    def columns(self) -> dict[str, Any]:
        """Long form: a row per λ and term. `pandas.DataFrame` takes it as it is."""
        tables = []
        for trace in self.traces:
            names, count = trace.fit.terms.names, len(trace.lams)
            per_lam = {
                "lam": trace.lams,
                "p": trace.rates,
                "df": trace.df,
                "train_rmse": trace.train_rmse,
                "validation_rmse": trace.validation_rmse,
                "chosen": np.arange(count) == trace.chosen,
            }
            table: dict[str, Any] = {name: np.repeat(values, len(names)) for name, values in per_lam.items()}
            table |= {
                "term": names * count,
                "estimate": trace.estimates.ravel(),
                "standardized": trace.standardized.ravel(),
            }
            tables.append(
                table | {key: [value] * len(table["term"]) for key, value in self.model.keys(trace.fit).items()}
            )
        return stack_columns(tables)


def path(data: Data, **options: Unpack[FitOptions]) -> RidgePath:
    """Coefficients, df and errors from least squares to almost no fit, with the chosen or given λ among them."""
    request = Request.from_keywords(options)
    gathered = gather(data, request, Needs())
    with blas_for(gathered):
        traces = tuple(
            _trace(tuned, assemble(tuned, request, gathered.scheme)) for tuned in tune(gathered, request, scan=True)
        )
    return RidgePath(as_model([trace.fit for trace in traces], gathered, request), traces)


def _trace(tuned: Tuned, fit: Fit) -> Trace:
    low, high = spectrum_decades([tuned.ridge])
    low, high = min(low - 2, max(int(np.log10(tuned.lam or 10.0**low)) - 2, low - 6)), high + 2
    steps = STEPS_IN_A_DECADE if high - low <= 16 else (1,)
    grid = [float(f"{step}e{power}") for power in range(low, high) for step in steps]
    lams = np.unique([0.0, *grid, float(f"1e{high}"), tuned.lam])
    problem, along = tuned.ridge.problem, tuned.ridge.path
    estimates = problem.in_data_units(along.coefficients(lams))
    intercepts = (problem.centres[-1] - problem.centres[:-1] @ estimates).astype(float)
    return Trace(
        fit,
        problem.weight,
        lams,
        along.df(lams),
        np.sqrt(along.mse(lams)),
        np.sqrt(tuned.validator.mse(lams)),
        intercepts,
        estimates.T,
    )
