import subprocess
import sys
from dataclasses import fields

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import ridgecli
from ridgecli import RidgeRegressor
from ridgecli.options import Options
from tests.helpers import ENVIRONMENT, SAMPLES, arrays, line

pytestmark = pytest.mark.filterwarnings("ignore::ridgecli.PredictionNote")


@parametrize_with_checks([RidgeRegressor(), RidgeRegressor(auto=True), RidgeRegressor(alpha=1)])
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


def test_it_is_ridge_after_a_scaler():
    X, y = arrays(0)
    assert_allclose(
        RidgeRegressor(alpha=3).fit(X, y).predict(X), make_pipeline(StandardScaler(), Ridge(3)).fit(X, y).predict(X)
    )


def test_it_takes_raw_frames_in_a_search():
    X = pd.read_csv(SAMPLES / "houses.csv")
    y = X.pop("price")
    assert cross_val_score(make_pipeline(RidgeRegressor(auto=True, log_target=True)), X, y, cv=3).min() > 0.8
    assert GridSearchCV(RidgeRegressor(), {"p": [0.01, 0.9]}, cv=3).fit(X, y).best_params_ == {"p": 0.01}


def test_it_has_every_option_of_the_model():
    titles = ("Terms", "Model", "Penalty", "Validation")
    options = {own.name for own in fields(Options) if own.metadata["panel"].startswith(titles)}
    assert options - RidgeRegressor().get_params().keys() == {"draws"}


def test_scikit_learn_is_loaded_only_for_the_estimator():
    script = "import sys; from ridgecli import *; fit(sys.argv[1]); sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script, SAMPLES / "data.csv"], env=ENVIRONMENT).returncode == 0


def test_polars_frames_and_arrow_tables_are_data():
    frame = pd.read_csv(SAMPLES / "houses.csv", parse_dates=["sold"])
    expected, table = ridgecli.fit(frame, auto=True), pa.Table.from_pandas(frame)
    polars = pl.read_csv(SAMPLES / "houses.csv", try_parse_dates=True).with_columns(pl.col("type").cast(pl.Categorical))
    for data in (table, polars):
        model = ridgecli.fit(data, auto=True)
        assert_allclose(line(model), line(expected), atol=1e-9)
        assert_allclose(model.predict(data), expected.predict(frame))
    assert_allclose(expected.predict(table.to_reader(7)), expected.predict(frame))
