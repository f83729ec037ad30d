"""The fit along λ."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ridgecli.api.fit import as_model
from ridgecli.arrays import Matrix, Vector
from ridgecli.data.read import Needs
from ridgecli.fitting.fit import blas_threads_for, fit_all
from ridgecli.fitting.fitted import Fitted
from ridgecli.fitting.reading import read_with_terms
from ridgecli.fitting.search import spectrum_decades
from ridgecli.model.fit import Fit
from ridgecli.model.model import Data, Model
from ridgecli.options import options_for
from ridgecli.results import Result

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
        return self.lams / (1 + self.lams) * (np.nan if np.isnan(self.fit.penalty.p) else 1)

    @property
    def standardized(self) -> Matrix:
        return self.estimates * self.fit.per_term.scales


@dataclass(frozen=True, repr=False)
class RidgePath(Result):
    model: Model
    traces: tuple[Trace, ...]

    @property
    def headline(self) -> str:
        return f"the path along λ of {self.model.headline}"

    @property
    def notes(self) -> list[str]:
        return self.model.notes

    def columns(self) -> dict[str, Any]:
        """Long form: a row per λ and term."""
        tables = []
        for trace in self.traces:
            names, count = trace.fit.design.names, len(trace.lams)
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
            tables.append(table)
        return self.model.stacked(tables)


def path(data: Data, **options: Any) -> RidgePath:
    """Coefficients, df and errors from least squares to almost no fit, with the chosen or given λ among them."""
    given = options_for("path", options)
    table = read_with_terms(data, given, Needs())
    with blas_threads_for(table):
        traces = tuple(map(_trace, fit_all(table, given, whole_path=True)))
    return RidgePath(as_model([trace.fit for trace in traces], table), traces)


def _trace(fitted: Fitted) -> Trace:
    solution, problem = fitted.solution, fitted.solution.problem
    low, high = spectrum_decades([solution])
    low, high = min(low - 2, max(int(np.log10(solution.lam or 10.0**low)) - 2, low - 6)), high + 2
    if fitted.fit.penalty.is_learned:
        # λ multiplies the learned penalties, whose spectrum is far wider than anyone would look.
        low, high = -3, 6
    steps = STEPS_IN_A_DECADE if high - low <= 16 else (1,)
    grid = [float(f"{step}e{power}") for power in range(low, high) for step in steps]
    lams, along = np.unique([0.0, *grid, float(f"1e{high}"), solution.lam]), solution.path
    estimates = problem.in_data_units(along.coefficients(lams))
    return Trace(
        fit=fitted.fit,
        weight=np.nan if fitted.fit.penalty.is_learned else problem.weight,
        lams=lams,
        df=along.df(lams),
        train_rmse=np.sqrt(along.mse(lams)),
        validation_rmse=np.sqrt(fitted.validator.mse(lams)),
        intercepts=(problem.centres[-1] - problem.centres[:-1] @ estimates).astype(float),
        estimates=estimates.T,
    )
