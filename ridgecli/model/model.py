"""The model that Python callers hold."""

import os
import warnings
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from html import escape
from typing import TYPE_CHECKING, Any, TypeAlias, TypedDict, Unpack

import numpy as np

from ridgecli.errors import UsageError
from ridgecli.model import scoring, storage
from ridgecli.model.fit import Fit, PenaltyUsed, Quality, Validation
from ridgecli.model.fitted import Fitted
from ridgecli.model.prediction import Prediction
from ridgecli.options import PredictionGaps, Progress
from ridgecli.phrases import counted

if TYPE_CHECKING:
    import pandas as pd

Input: TypeAlias = "str | os.PathLike[str] | pd.DataFrame"
Data: TypeAlias = "Input | list[Any] | tuple[Input, ...]"


class ReadingOptions(TypedDict, total=False):
    sep: str | None
    decimal: str | None
    encoding: str
    na: str | float | Iterable[str | float]
    no_header: bool
    skip: int | None
    sheet: str | int | None
    threads: int | None
    progress: Progress | None


class PredictionNote(UserWarning):
    """What the command would print as a note: gaps, new levels, inputs far outside the training range."""


@dataclass(frozen=True, repr=False, eq=False)
class Model(Fitted):
    """One fit or, with several targets or `by`, one for each in `fits`."""

    @property
    def coefficients(self) -> "pd.DataFrame":
        """A row per term, the intercept first, as `--format csv` prints them."""
        import pandas as pd

        return pd.DataFrame(self.columns())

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
        if len(self.fits) > 1:
            raise UsageError(
                f"this model has {len(self.fits)} fits, one per target and group", "pick one from model.fits"
            )
        return self.fits[0]

    def predict(
        self, data: Data, *, missing: PredictionGaps = "refit", **options: Unpack[ReadingOptions]
    ) -> "pd.Series[float] | pd.DataFrame":
        """A prediction per row, with a DataFrame's own index: a Series, or a column for each of several targets."""
        import pandas as pd

        prediction = Prediction(self, data, {**options, "missing": missing})
        values = np.vstack([np.empty((0, len(prediction.names))), *(block.values for block in prediction)])
        _warn(prediction.notes)
        frame = pd.DataFrame(values, data.index if isinstance(data, pd.DataFrame) else None, prediction.names)
        return frame["prediction"] if len(prediction.names) == 1 else frame

    def score(
        self, data: Data, *, missing: PredictionGaps = "refit", **options: Unpack[ReadingOptions]
    ) -> "pd.DataFrame":
        """RMSE, MAE and R² on labelled rows, a row per target."""
        import pandas as pd

        prediction = Prediction(self, data, {**options, "missing": missing}, labelled=True)
        scores = scoring.score(prediction)
        _warn(prediction.notes)
        return pd.DataFrame(map(asdict, scores))

    def save(self, path: str | os.PathLike[str]) -> None:
        storage.save(self, path)

    def __repr__(self) -> str:
        return f"{self._headline()}\n{self.coefficients.to_string(index=False, max_rows=40, na_rep='')}"

    def _repr_html_(self) -> str:
        table = self.coefficients.to_html(index=False, max_rows=60, na_rep="", classes="tex2jax_ignore mathjax_ignore")
        lines = "".join(
            f"<p class='tex2jax_ignore mathjax_ignore'>{escape(line)}</p>" for line in (self._headline(), *self.notes)
        )
        return lines + table

    def _headline(self) -> str:
        fit = self.fits[0]
        if len(self.fits) > 1:
            return f"{counted(len(self.fits), 'fit')} by method {fit.method} of {', '.join(self.targets)}"
        check = fit.validation
        return (
            f"{fit.method} fit of {fit.target} on {counted(fit.rows, 'row')} at λ = {fit.penalty.lam:.6g}: "
            f"RMSE {fit.quality.rmse:.5g} in training, {check.rmse:.5g} by {check.scheme}"
        )


def load(path: str | os.PathLike[str]) -> Model:
    """Open a model that `save` or `ridgecli fit --save` wrote."""
    return Model(**vars(storage.load(path)))


def _warn(notes: Iterable[str]) -> None:
    for note in notes:
        warnings.warn(note, PredictionNote, stacklevel=3)
