import io
import sqlite3

import duckdb
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import ridgecli
from tests.helpers import ROOT, SAMPLES, estimates, run, run_json

pytestmark = pytest.mark.filterwarnings("ignore::ridgecli.PredictionNote")
ODD_NAME, ODD_LEVEL = 'b"; DROP TABLE t; --', "O'Neil'); --\\"


def table(rows=600, seed=0):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {"a": random.uniform(1, 6, rows), ODD_NAME: random.normal(size=rows), "shop": random.integers(25, size=rows)}
    )
    frame["g"], frame["ok"] = random.choice(["North", ODD_LEVEL, "Été", "Aa", "aa"], rows), random.random(rows) < 0.5
    frame["y"] = (
        9 + np.sin(frame["a"]) * frame[ODD_NAME] + frame["a"] * (frame["g"] == "North") + np.sin(9 * frame["shop"])
    )
    frame["y"] += frame["ok"] + random.normal(size=rows) / 5
    frame.loc[::11, "a"], frame.loc[::17, "g"] = np.nan, None
    return frame.assign(z=frame["y"] ** 2)


MODELS = [
    {"lam": 0.1},
    {"auto": True},
    {"auto": True, "log_target": True, "target": "y,z"},
    {"by": "g", "curve": "a", "interact": "a:ok", "no_intercept": True},
    {"log": "a", "categorical": "shop", "interact": [("g", "ok"), ("a", ODD_NAME), ("a", "g"), ("a", "a")]},
]


def fitted(options):
    return ridgecli.fit(
        table(),
        **{"target": "y", "features": ["a", ODD_NAME, "shop", "ok", *([] if "by" in options else ["g"])]} | options,
    )


def new_rows():
    rows = table(60, 1)
    rows.loc[1, "g"], rows.loc[2, "g"], rows.loc[3, "a"], rows.loc[4, "shop"] = "unseen", " NORTH", 50, 99
    return rows


@pytest.mark.parametrize("options", MODELS, ids=lambda options: "+".join(options))
def test_contributions_add_up_to_the_prediction(options):
    model, rows = fitted(options), new_rows()
    found, suffix = ridgecli.explain(model, rows), "_y" if "target" in options else ""
    own = found[[name for name in found if name.endswith(suffix)]]
    total = own.iloc[:, :-1].sum(axis=1, skipna=False)
    assert (own.columns[0], own.columns[-1]) == (f"baseline{suffix}", f"prediction{suffix}")
    assert_allclose(np.exp(total) if "log_target" in options else total, own.iloc[:, -1], rtol=1e-10)
    assert_allclose(own.iloc[:, -1], pd.DataFrame(model.predict(rows)).iloc[:, 0])


@pytest.mark.parametrize("options", MODELS[:2], ids=["plain", "auto"])
def test_importance_is_the_spread_of_the_training_contributions(options):
    model = fitted(options)
    importances = ridgecli.explain(model).to_frame().groupby("effect")["importance"].first()
    assert_allclose(ridgecli.explain(model, table(), missing="mean")[importances.index].std(ddof=0), importances)


def test_levels_are_given_against_the_commonest_and_in_per_cent():
    frame = table().dropna()
    model = ridgecli.fit(frame, target="y", features="g,a", log_target=True, lam=0.1)
    levels, counts = (
        ridgecli.explain(model).to_frame().query("effect == 'g'").set_index("at"),
        frame["g"].value_counts(),
    )
    predictions = model.predict(pd.DataFrame({"g": counts.index, "a": 1}))
    assert_allclose(levels["change"][counts.index], 100 * (predictions / predictions[0] - 1), atol=1e-10)
    assert_allclose(levels["rows"][counts.index], counts)


def test_a_curve_and_a_pair_are_drawn_as_they_predict():
    model = fitted({"curve": ["a", ODD_NAME], "interact": [("a", ODD_NAME)]})
    points = ridgecli.explain(model).to_frame().set_index("effect")
    for effect, own in points.loc[["a", f"a:{ODD_NAME}"]].groupby("effect"):
        rows = table(len(own)).assign(a=own["at"].astype(float).to_numpy())
        rows[ODD_NAME] = pd.to_numeric(own["second_at"]).fillna(0).to_numpy()
        assert_allclose(ridgecli.explain(model, rows)[effect], own["change"], atol=1e-9)


def test_the_command_shows_effects_rows_and_pictures(tmp_path):
    model, new = tmp_path / "model.json", SAMPLES / "new_houses.csv"
    run("fit", SAMPLES / "houses.csv", "--auto", "--log-target", "--interact", "type:garden", "--save", model)
    for arguments in (["--top", "0"], [new]):
        assert 40 < max(map(len, run("explain", model, *arguments).stdout.splitlines())) <= 80
    assert run_json("explain", model, "--plot", tmp_path / "effects.svg", "--top", "0")[0]["effect"] == "area"
    assert "against Harbour" in (tmp_path / "effects.svg").read_text()
    rows = pd.read_csv(
        io.StringIO(run("explain", model, "-", "--keep", "id,area", "--format", "csv", stdin=new.read_bytes()).stdout)
    )
    assert list(rows)[:3] == ["id", "area", "baseline"]
    assert "area (effect)" in rows
    assert run("explain", ROOT / "tests/fixtures/model-v1.json").returncode == 0
    refused = run("sql", model, "--table", "t")
    assert (refused.returncode, "calendar of 'sold'" in refused.stderr) == (1, True)


@pytest.mark.parametrize("database", ["sqlite", "sqlite, as text", "duckdb"])
@pytest.mark.parametrize("options", MODELS, ids=lambda options: "+".join(options))
def test_sql_gives_the_prediction_with_gaps_at_their_means(options, database):
    model, rows, name = fitted(options), new_rows(), 'my "rows"'
    query = ridgecli.sql(model, table=name)
    if database == "duckdb":
        with duckdb.connect() as connection:
            found = connection.register(name, rows).sql(query).df()
    else:
        stored = (
            rows
            if database == "sqlite"
            else pd.read_csv(io.StringIO(rows.to_csv(index=False)), dtype=str, na_filter=False)
        )
        stored.to_sql(name, connection := sqlite3.connect(":memory:"), index=False)
        found = pd.read_sql(query, connection)
        connection.close()
    expected = pd.DataFrame(model.predict(rows, missing="mean"))
    assert list(found) == [*rows, *expected]
    assert_allclose(found[list(expected)].astype(float), expected, rtol=1e-10)


def test_sql_of_many_terms_stays_shallow_and_reads_gap_codes():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 1200))).add_prefix("x")
    frame.iloc[0, 0] = -999
    model = ridgecli.fit(frame, lam=1, na="-999")
    frame.to_sql("t", connection := sqlite3.connect(":memory:"), index=False)
    assert_allclose(
        pd.read_sql(ridgecli.sql(model, table="t"), connection)["prediction"], model.predict(frame, missing="mean")
    )
    connection.close()
    assert len(estimates(model)) == 1199
