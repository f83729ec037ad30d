"""All the fits of one run: what `fit`, `dropout`, `compare` and `load` return."""

import math
import os
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

import numpy as np

from ridgecli.checks import require
from ridgecli.errors import DataError
from ridgecli.model.deferred import Deferred, known
from ridgecli.model.fit import Fit, PenaltyUsed, Quality, Spread, Training, Validation
from ridgecli.options import options_for
from ridgecli.phrases import counted
from ridgecli.results import Result, stack_columns

if TYPE_CHECKING:
    import pandas as pd

    from ridgecli.model.predict import Prediction


class ArrowStream(Protocol):
    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


Input: TypeAlias = "str | os.PathLike[str] | pd.DataFrame | ArrowStream"
Data: TypeAlias = "Input | list[Any] | tuple[Input, ...]"
NOTES_ON_SINGLE_FITS = 4


class PredictionNote(UserWarning):
    """What the command would print as a note: gaps, new levels, inputs far outside the training range."""


@dataclass(frozen=True, repr=False, eq=False)
class Model(Result):
    fits: tuple[Fit, ...]  # one per target and group, and in a comparison per method too
    training: Training
    spreads: Deferred[Sequence[Spread]]  # what intervals need, for each fit; empty if the model has none

    @property
    def coefficients(self) -> "pd.DataFrame":
        """A row per term, the intercept first, as `--format csv` prints them."""
        return self.to_frame()

    @property
    def effects(self) -> "pd.DataFrame":
        """A row per column, cycle and pair of a model with derived terms, with its df, dropout rate and importance."""
        import pandas as pd

        rows = [
            {"effect": ":".join(effect), **vars(own), **self.labels(fit)}
            for fit in self.fits
            for effect, own in zip(fit.design.effects, fit.effects, strict=False)
        ]
        return pd.DataFrame(rows)

    def _shown(self) -> "pd.DataFrame":
        if not self.fits[0].effects:
            return self.to_frame()
        return self.effects.sort_values("importance", ascending=False) if len(self.fits) == 1 else self.effects

    @property
    def intercept(self) -> float:
        return self._only.intercept

    @property
    def penalty(self) -> PenaltyUsed:
        return self._only.penalty

    @property
    def quality(self) -> Quality:
        return self._only.quality

    @property
    def validation(self) -> Validation:
        return self._only.validation

    @property
    def _only(self) -> Fit:
        require(len(self.fits) == 1, f"this model has {len(self.fits)} fits", "pick one from model.fits")
        return self.fits[0]

    def pooled_rmse(self, fit: Fit) -> float:
        """The validation error over all the groups of this fit's target and method."""
        return self._pooled[fit.target, fit.method]

    @cached_property
    def _pooled(self) -> dict[tuple[str, str], float]:
        sums = {(fit.target, fit.method): np.zeros(2) for fit in self.fits}
        for fit in self.fits:
            if math.isfinite(rmse := fit.validation.rmse):
                sums[fit.target, fit.method] += fit.validation.weight * np.array([rmse**2, 1])
        return {key: math.sqrt(error / weight) if weight else math.nan for key, (error, weight) in sums.items()}

    @property
    def targets(self) -> list[str]:
        return list(dict.fromkeys(fit.target for fit in self.fits))

    @property
    def headline(self) -> str:
        fit, methods = self.fits[0], dict.fromkeys(fit.method for fit in self.fits)
        if len(self.fits) > 1:
            return f"{counted(len(self.fits), 'fit')} of {', '.join(self.targets)} by {', '.join(methods)}"
        penalty = "learned rates" if fit.penalty.is_learned else f"λ = {fit.penalty.lam:.6g}"
        return (
            f"{fit.method} fit of {fit.target} on {counted(fit.rows, 'row')} at {penalty}: "
            f"RMSE {fit.quality.rmse:.5g} in training, {fit.validation.rmse:.5g} by {fit.validation.scheme}"
        )

    @property
    def notes(self) -> list[str]:
        """Every note once. Of the notes on single groups or targets, only the first few."""
        fits_with: dict[str, list[Fit]] = {}
        for fit in self.fits:
            for note in fit.notes:
                fits_with.setdefault(note, []).append(fit)
        common = [note for note, fits in fits_with.items() if len(fits) == len(self.fits)]
        single = [f"{self._which(fits)}: {note}" for note, fits in fits_with.items() if len(fits) < len(self.fits)]
        if (more := len(single) - NOTES_ON_SINGLE_FITS) > 0:
            single[NOTES_ON_SINGLE_FITS:] = [f"{more:,} more notes on single fits are in --format json"]
        return [*self.training.notes, *common, *single]

    def _which(self, fits: Sequence[Fit]) -> str:
        first = ", ".join(self.labels(fits[0]).values())
        return first if len(fits) == 1 else f"{first} and {len(fits) - 1:,} more"

    def labels(self, fit: Fit) -> dict[str, str]:
        """What tells this fit from the others."""
        first, last, labels = self.fits[0], self.fits[-1], {}
        if first.target != last.target:
            labels["target"] = fit.target
        if fit.group is not None:
            labels["group"] = fit.group
        if first.method != last.method:
            labels["method"] = fit.method
        return labels

    def stacked(self, tables: Sequence[dict[str, Any]]) -> dict[str, Any]:
        """A table for each fit, one below the other and labelled."""
        for fit, table in zip(self.fits, tables, strict=True):
            rows = len(next(iter(table.values())))
            table.update({key: [value] * rows for key, value in self.labels(fit).items()})
        return stack_columns(tables)

    def columns(self) -> dict[str, Any]:
        return self.stacked([fit.columns_with_intercept() for fit in self.fits])

    def predict(self, data: Data, **options: Any) -> "pd.Series[float] | pd.DataFrame":
        """A prediction per row, with a DataFrame's own index. It is a Series, unless it has several columns."""
        prediction = self.apply("predict", data, options)
        frame = rows_as_frame(prediction, data)
        warn(prediction.notes)
        return frame[frame.columns[0]] if frame.shape[1] == 1 else frame

    def score(self, data: Data, **options: Any) -> "pd.DataFrame":
        """RMSE, MAE and R² on labelled rows, a row per target and any segment."""
        import pandas as pd

        from ridgecli.model.score import score

        whole, segments = score(prediction := self.apply("score", data, options))
        warn(prediction.notes)
        return pd.DataFrame([own.record() for own in segments or whole])

    def apply(self, command: str, data: Data, keywords: dict[str, Any]) -> "Prediction":
        """The stream of predictions behind `predict`, `score` or `explain`."""
        from ridgecli.model.predict import Prediction

        self.refuse_comparison(command)
        options = options_for(command, keywords)
        spreads = self.spreads.get() if options.interval else ()
        if options.interval and not spreads:
            message = "this model has no intervals: it is of format version 1, or was fitted with intervals=False"
            raise DataError(message, "fit and save it again")
        return Prediction(command, self.fits, spreads, self.training, data, options)

    def save(self, path: str | os.PathLike[str]) -> None:
        from ridgecli.model import saved

        self.refuse_comparison("be saved")
        saved.save(self.fits, self.spreads.get(), self.training, path)

    def refuse_comparison(self, action: str) -> None:
        require(
            self.fits[0].method == self.fits[-1].method, f"a comparison cannot {action}", "fit the method you prefer"
        )


def load(path: str | os.PathLike[str]) -> Model:
    """Open a model that `save` or `ridgecli fit --save` wrote."""
    from ridgecli.model import saved

    fits, spreads, training = saved.load(path)
    return Model(fits, training, known(spreads))


def rows_as_frame(prediction: "Prediction", data: Data) -> "pd.DataFrame":
    """With a DataFrame's own index, and its own types in the kept columns."""
    import pandas as pd

    columns = stack_columns(list(prediction.parts()) or [prediction.no_rows()])
    if isinstance(data, pd.DataFrame):
        columns |= {name: data.iloc[:, at].array for name, at in prediction.kept.items()}
    return pd.DataFrame(columns, data.index if isinstance(data, pd.DataFrame) else None)


def warn(notes: Iterable[str]) -> None:
    for note in notes:
        warnings.warn(note, PredictionNote, stacklevel=3)
