"""`predict`, `score`, `show` and `sql`: jobs on a model, which may be given as the path of a saved one."""

import os
from typing import TYPE_CHECKING, Any

from ridgecli.checks import require
from ridgecli.model.model import Data, Model, load
from ridgecli.options import options_for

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


def sql(model: Model | str | os.PathLike[str], **options: Any) -> str:
    """One SELECT that gives the columns of `table`, and the prediction with each gap at its mean."""
    from ridgecli.model.sql import select

    given, model = options_for("sql", options), show(model)
    require(bool(given.table), "sql needs the name of a table", "pass --table NAME")
    model.refuse_comparison("become SQL")
    return select(model.fits, model.training, given.table or "", given.name)
