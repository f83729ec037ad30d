"""ridgecli as a scikit-learn estimator. Only this module imports scikit-learn."""

import warnings
from typing import Any, Self

import numpy as np
import pandas as pd

from ridgecli.api.fit import fit
from ridgecli.errors import DataError
from ridgecli.model.model import PredictionNote
from ridgecli.tables.formats import is_pandas

try:
    from sklearn.base import BaseEstimator, RegressorMixin
    from sklearn.model_selection import check_cv
    from sklearn.utils.validation import check_array, check_consistent_length, check_is_fitted, validate_data
except ImportError as error:
    raise ImportError("RidgeRegressor needs scikit-learn: pip install '.[sklearn]'") from error

# The names under which the targets, weights and folds join the features. No column's name is likely to be either.
_TARGET, _WEIGHTS, _FOLDS = "(target {})", "(weights)", "(folds)"


class RidgeRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """The parameters are the options of `ridgecli.fit`, and `model_` is the fitted `Model`.

    X is an array of numbers, whose columns are called x0, x1, …, or a DataFrame that may have text, dates and gaps.
    """

    def __init__(
        self,
        lam: float | None = None,
        *,
        p: float | None = None,
        alpha: float | None = None,
        df: float | None = None,
        norm_budget: float | None = None,
        method: str = "correlation",
        auto: bool = False,
        log: Any = None,
        curve: Any = None,
        interact: Any = None,
        calendar: Any = None,
        features: Any = None,
        drop: Any = None,
        categorical: Any = None,
        numeric: Any = None,
        by: str | None = None,
        no_intercept: bool = False,
        log_target: bool = False,
        nonneg: Any = None,
        penalty_factor: Any = None,
        p_for: Any = None,
        indicator_scale: str = "unit",
        missing: str = "mean",
        na: Any = None,
        cv: Any = None,
        cv_group: str | None = None,
        cv_time: str | None = None,
        one_se: bool = False,
        seed: int = 0,
        threads: int | None = None,
    ) -> None:
        # scikit-learn wants each parameter stored untouched, under its own name.
        self.__dict__.update({name: value for name, value in locals().items() if name != "self"})

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan, tags.target_tags.multi_output = True, True
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        if y is None:
            raise ValueError("RidgeRegressor requires y to be passed, but the target y is None")
        frame, targets = self._frame(X, reset=True), check_array(y, ensure_2d=False, dtype=float, input_name="y")
        check_consistent_length(frame, targets, sample_weight)
        self._is_flat = targets.ndim == 1
        added = {_TARGET.format(at): own for at, own in enumerate(targets.reshape(len(frame), -1).T)}
        options = self.get_params() | {"target": list(added)}
        if not _is_table(X) and self.categorical is None:
            options["numeric"] = "x*"
        if sample_weight is not None:
            added[_WEIGHTS], options["weights"] = _checked_weights(sample_weight), _WEIGHTS
        if not isinstance(self.cv, int | str | None):
            added[_FOLDS] = _folds(self.cv, frame, targets)
            options |= {"cv": len(np.unique(added[_FOLDS])), "cv_group": _FOLDS}
        try:
            self.model_ = fit(frame.assign(**added), **options)
        except DataError as error:
            # Searches and pipelines expect bad data to be a ValueError.
            raise ValueError(str(error)) from error
        return self

    def predict(self, X: Any) -> Any:
        check_is_fitted(self)
        with warnings.catch_warnings(action="ignore", category=PredictionNote):
            values = self.model_.predict(self._frame(X, reset=False), threads=self.threads).to_numpy(copy=True)
        return values if self._is_flat else values.reshape(len(values), -1)

    def _frame(self, X: Any, reset: bool) -> pd.DataFrame:
        if not _is_table(X):
            X = validate_data(
                self, X, reset=reset, dtype=float, ensure_all_finite="allow-nan", ensure_min_samples=1 + reset
            )
            names = getattr(self, "feature_names_in_", [f"x{at}" for at in range(X.shape[1])])
            return pd.DataFrame(X, columns=names, copy=False)
        validate_data(self, X, reset=reset, skip_check_array=True)
        frame: pd.DataFrame = X if is_pandas(X) else X.to_pandas()
        return frame


def _is_table(X: Any) -> bool:
    """Whether its columns have names, and so may be of any kind."""
    names = getattr(X, "column_names", getattr(X, "columns", None))
    return names is not None and all(isinstance(name, str) for name in names)


def _folds(cv: Any, X: Any, y: Any) -> Any:
    """Each row's fold, from a splitter or a list of splits."""
    tests = [test for _, test in check_cv(cv).split(X, y)]
    if not np.array_equal(np.sort(np.concatenate(tests)), np.arange(len(X))):
        raise ValueError("cv must test each row exactly once; for a series, use cv_time")
    return np.repeat(np.arange(len(tests)), list(map(len, tests)))[np.argsort(np.concatenate(tests))]


def _checked_weights(sample_weight: Any) -> Any:
    weights = check_array(sample_weight, ensure_2d=False, dtype=float, input_name="sample_weight")
    if weights.ndim != 1 or not np.any(weights):
        raise ValueError("sample_weight needs one weight per row, and they cannot all be zero")
    return weights
