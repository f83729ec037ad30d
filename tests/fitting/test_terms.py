"""Logarithms, curves, pairs and calendars, against columns built by hand."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import ridgecli
from ridgecli import DataError, UsageError
from ridgecli.data import sample
from tests.helpers import estimates, run, run_json

pytestmark = pytest.mark.filterwarnings("ignore::ridgecli.PredictionNote")


def table(rows=300, seed=0, noise=0.1):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame({"a": random.uniform(1, 7, rows), "b": random.normal(size=rows)})
    frame["g"], frame["h"] = random.choice(list("pqr"), rows), random.choice(["up", "down"], rows)
    truth = np.sin(frame["a"]) + frame["b"] * (frame["g"] == "p") + (frame["g"] == "q") * (frame["h"] == "up")
    return frame.assign(y=truth + noise * random.normal(size=rows))


def least_squares(columns, target):
    matrix = np.column_stack([np.ones(len(target)), *columns]).astype(float)
    return matrix @ np.linalg.lstsq(matrix, target)[0]


def rmse(model, frame):
    return float(np.sqrt(np.mean((model.predict(frame) - frame["y"]) ** 2)))


def test_log_is_the_fit_on_the_logged_column(route):
    frame = table()
    logged, by_hand = ridgecli.fit(frame, log="a", lam=0.3), ridgecli.fit(frame.assign(a=np.log(frame["a"])), lam=0.3)
    assert estimates(logged)["log(a)"] == pytest.approx(estimates(by_hand)["a"])
    assert_allclose(logged.predict(frame), by_hand.predict(frame.assign(a=np.log(frame["a"]))))


def test_a_value_with_no_logarithm_is_refused_with_its_line(write):
    model = ridgecli.fit(table(), log="a")
    bad = write(table().assign(a=[1, 2, 0, *range(1, 298)]))
    for job in (lambda: ridgecli.fit(bad, log="a"), lambda: model.predict(bad)):
        with pytest.raises(DataError, match=r"(?s)line 4, column 'a'.*--curve a"):
            job()


@pytest.mark.parametrize("method", ["correlation", "standard"])
@pytest.mark.parametrize("second", ["a", "b"])
def test_two_numbers_give_their_centred_product(route, method, second):
    frame = table()[["a", "b", "y"]]
    product = (frame["a"] - frame["a"].mean()) * (frame[second] - frame[second].mean())
    by_hand = ridgecli.fit(frame.assign(product=product), lam=0.2, method=method)
    model = ridgecli.fit(frame, interact=f"a:{second}", lam=0.2, method=method)
    assert_allclose(list(estimates(model).values()), list(estimates(by_hand).values()))
    assert model.validation.rmse == pytest.approx(by_hand.validation.rmse)
    assert model.validation.lines_rmse == pytest.approx(ridgecli.fit(frame, lam=0.2, method=method).validation.rmse)


def test_slopes_and_crossed_levels_span_what_they_say(route):
    frame = table()
    slopes = [frame["b"] * (frame["g"] == level) for level in "pqr"]
    expected = least_squares([frame["a"], *slopes, *pd.get_dummies(frame["g"] + frame["h"]).T.to_numpy()], frame["y"])
    assert_allclose(ridgecli.fit(frame, interact=["b:g", ("g", "h")], lam=0).predict(frame), expected, atol=1e-8)


def test_a_new_level_gets_the_average_slope():
    frame = table(3000)
    model = ridgecli.fit(frame[["b", "g", "y"]], interact="b:g", lam=1e-6)
    slope = np.diff(model.predict(pd.DataFrame({"b": [0, 1], "g": "new"})))[0]
    assert slope == pytest.approx(1 / 3, abs=0.06)


def test_a_curve_on_few_values_gives_each_its_mean(route):
    frame = table()[["a", "y"]].round({"a": 0})
    assert_allclose(ridgecli.fit(frame, curve="a", lam=0).predict(frame), frame.groupby("a")["y"].transform("mean"))


def test_past_the_training_range_only_the_line_goes_on():
    model = ridgecli.fit(table()[["a", "y"]], curve="a")
    for points in ([8, 9, 20], [-5, -4, 0]):
        slopes = np.diff(model.predict(pd.DataFrame({"a": points}))) / np.diff(points)
        assert_allclose(slopes, estimates(model)["a"], rtol=1e-9)


def test_curved_columns_give_a_surface():
    def rows(seed):
        frame = pd.DataFrame(np.random.default_rng(seed).uniform(-2, 2, (1500, 2)), columns=["a", "b"])
        return frame.assign(y=np.cos(1.5 * frame["a"]) * np.abs(frame["b"]))

    assert rmse(ridgecli.fit(rows(0), curve="a,b", interact="a:b"), rows(1)) < 0.08
    assert rmse(ridgecli.fit(rows(0), curve="a,b"), rows(1)) > 0.3


@pytest.mark.parametrize(
    "options", [{"auto": True}, {"curve": "a,b", "interact": ["a:b", "b:g"]}, {"auto": True, "p": 0.1}]
)
def test_units_and_origin_change_no_prediction(options):
    def moved(frame):
        return frame.assign(a=1000 * frame["a"] + 1e6, b=frame["b"] / 64 - 3)

    frame, new = table().round({"a": 1}), table(50, 1).round({"a": 1})
    assert_allclose(
        ridgecli.fit(moved(frame), **options).predict(moved(new)),
        ridgecli.fit(frame, **options).predict(new),
        atol=1e-6,
    )


COMBINED = [
    {},
    {"weights": "w"},
    {"by": "h", "cv": 3},
    {"log_target": True, "method": "standard"},
    {"cv_group": "site", "one_se": True},
    {"cv_time": "t", "cv": 3},
    {"target": "y,z", "missing": "drop"},
    {"nonneg": "b", "p_for": {"g": 0.5}, "penalty_factor": {"h": 0}},
    {"no_intercept": True, "df": 9},
]


@pytest.mark.parametrize(
    "terms", [{"auto": True}, {"curve": "a", "interact": ["b:g", "g:h"], "log": "a"}], ids=["auto", "asked"]
)
@pytest.mark.parametrize("options", COMBINED, ids=lambda options: "+".join(options))
def test_rows_summaries_and_the_saved_model_agree(terms, options, stream, write, tmp_path):
    frame, random = table(240), np.random.default_rng(1)
    frame = frame.assign(
        y=frame["y"] + 5, z=frame["b"] ** 2, w=random.uniform(1, 2, 240), site=np.arange(240) % 6, t=np.arange(240)
    )
    frame.loc[::12, "b"] = np.nan
    options = {"target": "y", "features": "a,b,g" + ",h" * ("by" not in options)} | terms | options
    if "by" in options and "interact" in options:
        options["interact"] = "b:g"
    options.setdefault("cv", 4)
    kept = ridgecli.fit(frame, **options)
    stream(2000)
    ridgecli.fit(write(frame), **options).save(tmp_path / "model.json")
    saved = ridgecli.load(tmp_path / "model.json")
    assert_allclose(saved.predict(frame), kept.predict(frame), rtol=1e-5, atol=1e-6)
    assert_allclose([fit.validation.rmse for fit in saved.fits], [fit.validation.rmse for fit in kept.fits], rtol=1e-4)
    assert_allclose(saved.effects["importance"], kept.effects["importance"], atol=1e-5)


def test_a_gap_takes_away_every_block_of_its_column():
    frame = table()[["a", "b", "y"]].assign(c=lambda frame: frame["a"] + np.random.default_rng(2).normal(size=300))
    model = ridgecli.fit(frame, target="y", curve="a", interact=["a:b", "b:c"], lam=0.1)
    without = ridgecli.fit(frame, target="y", drop="a", interact="b:c", lam=0.1)
    assert_allclose(model.predict(frame.assign(a=np.nan)), without.predict(frame), atol=1e-9)


def test_training_rows_replay_with_their_gaps_at_the_mean(route):
    frame = table()
    frame.loc[::7, "a"] = np.nan
    model = ridgecli.fit(frame, auto=True)
    assert model.score(frame, missing="mean")["rmse"][0] == pytest.approx(model.quality.rmse)


def test_the_sample_spans_a_sorted_file(stream, monkeypatch, write):
    stream(3000)
    monkeypatch.setattr(sample, "MOST_ROWS", 300)
    frame = table(3000).sort_values("a")
    one, two = (ridgecli.fit(write(frame), auto=True, threads=threads) for threads in (1, 2))
    assert estimates(one) == estimates(two)
    assert rmse(one, table(500, 3)) < 0.13


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"log": "g"}, "'g', which holds text"),
        ({"curve": "y"}, "'y', which is not a feature"),
        ({"curve": "a", "drop": "a"}, "'a', which is not a feature"),
        ({"interact": "a"}, "A:B"),
        ({"interact": "a:nope"}, "no column 'nope'"),
        ({"interact": "g:g"}, "with itself"),
        ({"calendar": "g"}, "line 2, column 'g'.* cannot be read as a date"),
    ],
)
def test_a_term_that_makes_no_sense_is_refused(options, message, write):
    with pytest.raises((UsageError, DataError), match=message):
        ridgecli.fit(write(table()), **options)


def test_a_glob_skips_what_the_option_cannot_take_and_names_may_hold_colons():
    model = ridgecli.fit(table().rename(columns={"a": "a:1"}), curve="*", interact="a:1:g")
    assert list(model.effects["effect"]) == ["a:1", "b", "g", "h", "a:1:g"]


def test_too_many_slopes_are_refused_by_name():
    rows = np.arange(20_000)
    frame = pd.DataFrame({"x": np.sin(rows), "shop": [f"s{row % 4000}" for row in rows], "y": np.cos(rows)})
    with pytest.raises(DataError, match="'x:shop', its largest block, the model has 4,000 terms"):
        ridgecli.fit(frame, interact="x:shop")


def test_the_table_has_a_row_per_effect_and_the_json_every_term(write, tmp_path):
    path, model = write(table()), tmp_path / "model.json"
    shown = run("fit", "--auto", "--save", model, stdin=path.read_bytes()).stdout
    assert max(map(len, shown.splitlines())) <= 80
    assert {"a", "b:g", "g:h", "lines", "mean"} <= {line.split(" ")[0] for line in shown.splitlines()}
    assert "~" not in shown
    assert run("show", model).stdout == shown
    [record] = run_json("fit", path, "--auto")
    assert len(record["coefficients"]) == len(json.loads(model.read_text())["fits"][0]["per_term"]["means"]) > 30
    assert sum(effect["df"] for effect in record["effects"]) == pytest.approx(record["fit"]["df"])


@pytest.mark.parametrize("command", ["dropout", "compare", "path"])
@pytest.mark.parametrize("penalty", [[], ["--lam", "0.1"]])
def test_every_command_that_fits_takes_derived_terms(command, penalty, write):
    path = write(table())
    [expected] = run_json("fit", path, "--auto", *penalty)
    penalty = [*penalty, "--draws=20"] if command == "dropout" else penalty
    record = [own for own in run_json(command, path, "--auto", *penalty) if own.get("chosen", True)][-1]
    assert record["validation"]["rmse"] == pytest.approx(expected["validation"]["rmse"], rel=1e-5)
    assert run(command, path, "--auto", *penalty).returncode == 0
