"""`diagnose`: how each training row sits with the fit."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from ridgecli.api.fit import as_model
from ridgecli.arrays import Matrix, Vector
from ridgecli.checks import require
from ridgecli.data.read import Needs, TableData
from ridgecli.fitting.fit import blas_threads_for, fit_all
from ridgecli.fitting.reading import read_with_terms
from ridgecli.fitting.residuals import Judge, Residuals, judge_rows
from ridgecli.fitting.uncertainty import STD_ERROR_NOTES
from ridgecli.model.model import Data, Model
from ridgecli.options import options_for
from ridgecli.phrases import listed
from ridgecli.results import Result, stack_columns
from ridgecli.tables import arrow
from ridgecli.tables.values.batch import Batch

MEASURES = ("actual", "fitted", "residual", "held_out_residual", "leverage", "influence")


@dataclass(frozen=True, repr=False)
class Diagnosis(Result):
    model: Model
    table: TableData
    judges: Sequence[Judge]

    @property
    def headline(self) -> str:
        return f"the rows of the {self.model.headline}"

    @property
    def notes(self) -> list[str]:
        notes = [note for note in self.model.notes if not note.endswith(STD_ERROR_NOTES)]
        if any(judge.fitted.solution.problem.is_sparse for judge in self.judges):
            notes.append("with this many levels, leverages and all that follows from them are estimates")
        return notes

    def name_of(self, measure: str, target: str) -> str:
        return measure if len(self.table.roles.targets) == 1 else f"{measure}_{target}"

    def parts(self) -> Iterator[dict[str, Any]]:
        """The columns, some rows at a time, in the table's order."""
        targets = self.table.roles.targets
        for batch in self.table.judged():
            values = {target: np.full((len(MEASURES), batch.rows), np.nan) for target in targets}
            for judge, rows, own, residuals in judge_rows(self.judges, batch):
                values[judge.fitted.fit.target][:, rows] = _measures(judge, own, residuals)
            *kept, files, lines = (pa.concat_arrays(column.chunks) for column in batch.shown.columns)
            part: dict[str, Any] = dict(zip(self.table.roles.kept or (), kept, strict=True))
            part |= ({"file": files} if self.table.inputs > 1 else {}) | {"line": arrow.to_numpy(lines, np.int64)}
            for target in targets:
                part.update(zip((self.name_of(measure, target) for measure in MEASURES), values[target], strict=True))
            yield part

    def columns(self) -> dict[str, Any]:
        return stack_columns(list(self.parts()))


def _measures(judge: Judge, rows: Batch, found: Residuals) -> Matrix:
    """Influence is Cook's distance: how far all the fitted values move without the row, in units of their own error."""
    route, actual = judge.fitted.solution.route, rows.numbers[:, -1]
    residuals, problem = actual - found.fitted, route.problem
    shares: Vector = rows.weights_or_ones / problem.weight
    with np.errstate(divide="ignore", invalid="ignore"):
        noise = np.float64(judge.fitted.fit.quality.rmse) ** 2 / route.residual_df
        influence = (
            shares * (residuals / (1 - found.leverage)) ** 2 * found.leverage / (noise * (route.df + problem.intercept))
        )
    influence[~np.isfinite(influence) | (found.leverage > 1 - 1e-10)] = np.nan
    return np.array([actual, found.fitted, residuals, found.held_out, found.leverage, influence])


def diagnose(data: Data, **options: Any) -> Diagnosis:
    """The fit that `fit` makes, with each training row's residuals, leverage and influence."""
    given = options_for("diagnose", options)
    table = read_with_terms(data, given, Needs(judged="all"))
    with blas_threads_for(table):
        fitted = list(fit_all(table, given, or_lines=given.is_all_auto))
    diagnosis = Diagnosis(
        as_model([own.fit for own in fitted], table), table, [Judge(own, with_leverage=True) for own in fitted]
    )
    own = {
        "line",
        *["file"] * (table.inputs > 1),
        *(diagnosis.name_of(name, target) for name in MEASURES for target in table.roles.targets),
    }
    clash = own.intersection(table.roles.kept or ())
    require(not clash, f"--keep {listed(sorted(clash))} would repeat the name of a result", "rename that column")
    return diagnosis
