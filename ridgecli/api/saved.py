"""`predict`, `score` and `show`: the jobs on a model, which may be given as the path of a saved one."""

import os
from typing import TYPE_CHECKING, Any

from ridgecli.model.model import Data, Model, load

if TYPE_CHECKING:
    import pandas as pd


def show(model: Model | str | os.PathLike[str]) -> Model:
    """The model, which shows as its tables."""
    return model if isinstance(model, Model) else load(model)


def predict(model: Model | str | os.PathLike[str], data: Data, **options: Any) -> "pd.Series[float] | pd.DataFrame":
    """See `Model.predict`."""
    return show(model).predict(data, **options)


def score(model: Model | str | os.PathLike[str], data: Data, **options: Any) -> "pd.DataFrame":
    """See `Model.score`."""
    return show(model).score(data, **options)
