"""Ridge and dropout regression on CSV files and DataFrames."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ridgecli.version import __version__ as __version__

if TYPE_CHECKING:
    from ridgecli.api.arrays import correlation_ridge as correlation_ridge
    from ridgecli.api.arrays import dropout_regression as dropout_regression
    from ridgecli.api.arrays import standard_ridge as standard_ridge
    from ridgecli.api.columns import columns as columns
    from ridgecli.api.compare import compare as compare
    from ridgecli.api.convert import convert as convert
    from ridgecli.api.diagnose import diagnose as diagnose
    from ridgecli.api.estimator import RidgeRegressor as RidgeRegressor
    from ridgecli.api.explain import explain as explain
    from ridgecli.api.fit import dropout as dropout
    from ridgecli.api.fit import fit as fit
    from ridgecli.api.path import path as path
    from ridgecli.api.saved import predict as predict
    from ridgecli.api.saved import score as score
    from ridgecli.api.saved import show as show
    from ridgecli.api.saved import sql as sql
    from ridgecli.errors import DataError as DataError
    from ridgecli.errors import RidgeError as RidgeError
    from ridgecli.errors import UsageError as UsageError
    from ridgecli.model.model import Model as Model
    from ridgecli.model.model import PredictionNote as PredictionNote
    from ridgecli.model.model import load as load
    from ridgecli.solvers import lam_to_p as lam_to_p
    from ridgecli.solvers import p_to_lam as p_to_lam

# Loaded on first use, so that the command's help and errors need neither numpy nor pyarrow.
_EXPORTS = {
    "api.arrays": ("correlation_ridge", "dropout_regression", "standard_ridge"),
    "api.columns": ("columns",),
    "api.compare": ("compare",),
    "api.convert": ("convert",),
    "api.diagnose": ("diagnose",),
    "api.estimator": ("RidgeRegressor",),
    "api.explain": ("explain",),
    "api.fit": ("dropout", "fit"),
    "api.path": ("path",),
    "api.saved": ("predict", "score", "show", "sql"),
    "errors": ("DataError", "RidgeError", "UsageError"),
    "model.model": ("Model", "PredictionNote", "load"),
    "solvers": ("lam_to_p", "p_to_lam"),
}

if not TYPE_CHECKING:
    # The estimator is not among them, or `import *` would need scikit-learn.
    __all__ = sorted(name for names in _EXPORTS.values() for name in names if name != "RidgeRegressor")

    def __getattr__(name: str) -> Any:
        for module, names in _EXPORTS.items():
            if name in names:
                return getattr(import_module(f"ridgecli.{module}"), name)
        raise AttributeError(f"module 'ridgecli' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
