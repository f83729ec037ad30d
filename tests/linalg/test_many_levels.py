"""The iterative route, against the dense one and against scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge
from sklearn.preprocessing import OneHotEncoder

import ridgecli
from ridgecli import vocabulary
from ridgecli.data import limits, rows, summaries, tallies
from ridgecli.design import covariance, design
from ridgecli.linalg import iterative
from ridgecli.moments import level_sums
from ridgecli.tables.values import lookup
from tests.helpers import estimates, line, run_json

pytestmark = pytest.mark.filterwarnings("ignore::ridgecli.PredictionNote")


def ratings(count=3000, users=150, items=60, seed=0):
    truth, random = np.random.default_rng(99), np.random.default_rng(seed)
    user, item = random.integers(users, size=count), (items * random.random(count) ** 3).astype(int)
    frame = pd.DataFrame({"userId": user, "item": [f"Film {at}" for at in item], "kind": np.where(item % 3, "a", "b")})
    frame["x"], frame["w"], frame["day"] = (
        random.normal(size=count),
        random.uniform(1, 2, count),
        np.arange(count) // 50,
    )
    y = truth.normal(size=users)[user] / 2 + truth.normal(size=items)[item] + frame["x"] + random.normal(size=count)
    return frame.assign(x=frame["x"].mask(np.arange(count) % 20 == 0), y=y + 8)


@pytest.fixture
def sparse(monkeypatch, stream):
    def shrink():
        stream(20_000)
        for module in (design, covariance):
            monkeypatch.setattr(module, "MANY_LEVELS", 30)
        monkeypatch.setattr(level_sums, "MOST_DENSE_PAIRS", 500)
        monkeypatch.setattr(level_sums, "ENTRIES_PER_LEVEL", 1)
        monkeypatch.setattr(lookup, "LEAST_SPELLINGS", 10)

    return shrink


OPTIONS = [
    {"lam": 0.3},
    {"lam": 0},
    {"lam": 0.01, "method": "standard", "weights": "w"},
    {"lam": 0.3, "no_intercept": True, "cv": 3},
    {"p": 0.2, "cv_time": "day", "cv": 2, "p_for": {"item": 0.5}},
    {"alpha": 9, "by": "kind", "features": "userId,item,x", "indicator_scale": "half", "penalty_factor": {"x": 0}},
    {"lam": 0.1, "curve": "x", "interact": "userId:kind"},
]


@pytest.mark.parametrize("options", OPTIONS, ids=lambda options: "+".join(options))
def test_the_route_changes_no_coefficient(options, sparse, write, tmp_path):
    options, path = {"target": "y", "features": "userId,item,kind,x", "cv": "gcv"} | options, write(frame := ratings())
    dense = ridgecli.fit(path, **options)
    sparse()
    (model := ridgecli.fit(path, **options)).save(tmp_path / "model.json")
    assert any("df is estimated" in note for note in model.notes)
    for at, (own, exact) in enumerate(zip(model.fits, dense.fits, strict=True)):
        assert_allclose(line(model, at), line(dense, at), atol=1e-7)
        assert own.quality.df == pytest.approx(exact.quality.df, rel=0.03)
        assert own.validation.rmse == pytest.approx(exact.validation.rmse, rel=3e-3 if options["cv"] == "gcv" else 1e-8)
    new = frame[:200].assign(item=frame["item"].str.upper().mask(frame.index == 3, "new"))
    assert_allclose(
        ridgecli.predict(tmp_path / "model.json", new, missing="mean"), dense.predict(new, missing="mean"), atol=1e-7
    )


@pytest.mark.parametrize("options", [{}, {"auto": True}, {"df": 100}, {"cv": 3, "one_se": True}], ids=str)
def test_choices_intervals_and_rows_are_as_good_as_the_dense_ones(options, sparse):
    options, frame, new = {"target": "y", "features": "userId,item,x"} | options, ratings(), ratings(seed=1).dropna()
    dense, exact = ridgecli.fit(frame, **options), ridgecli.diagnose(frame, **options).to_frame()
    sparse()
    scores = ridgecli.fit(frame, **options).score(new, interval=0.9)
    assert scores["rmse"][0] == pytest.approx(dense.score(new)["rmse"][0], rel=0.02 if "one_se" in options else 0.004)
    assert scores["coverage"][0] == pytest.approx(0.9, abs=0.025)
    assert_allclose(ridgecli.diagnose(frame, **options).to_frame()["leverage"], exact["leverage"], atol=0.08)


def test_a_solve_that_does_not_converge_is_an_error(sparse, monkeypatch):
    sparse()
    monkeypatch.setattr(iterative, "MOST_ITERATIONS", 2)
    with pytest.raises(ridgecli.DataError, match="did not converge"):
        ridgecli.fit(ratings(), lam=0.1)


@pytest.fixture(scope="module")
def large():
    """Sorted so that every user is new until far into the file."""
    frame = ratings(90_000, 100, 3000)[["item", "y"]]
    return frame.assign(user=[f"u{row % 30_000}" for row in range(90_000)], note=[f"n{row}" for row in range(90_000)])


def test_thirty_thousand_levels_through_a_pipe_are_scikit_learns_ridge(large, tmp_path):
    model = tmp_path / "model.json"
    [fit] = run_json(
        "fit", "-t", "y", "--method", "standard", "--alpha", "3", "--save", model, stdin=large.to_csv(index=False)
    )
    encoder = OneHotEncoder().fit(large[["item", "user"]])
    peer = Ridge(3, tol=1e-12).fit(terms := encoder.transform(large[["item", "user"]]), large["y"])
    assert_allclose([own["estimate"] for own in fit["coefficients"]], peer.coef_, atol=1e-7)
    assert_allclose(ridgecli.predict(model, large), peer.predict(terms), atol=1e-7)
    assert any("'note' (names the rows)" in note for note in fit["notes"])


def test_a_column_that_seems_to_name_the_rows_is_read_again_if_it_repeats(stream, monkeypatch, write):
    frame = ratings(900)[["x", "y"]].assign(user=[f"u{row % 300}" for row in range(900)])
    expected = estimates(ridgecli.fit(frame, target="y", lam=1))
    stream()
    for module in (rows, tallies):
        monkeypatch.setattr(module, "LEVELS_IN_DOUBT", 50)
    assert estimates(ridgecli.fit(write(frame), target="y", lam=1)) == pytest.approx(expected)
    for module in (rows, limits):
        monkeypatch.setattr(module, "MOST_LEVELS", 100)
    with pytest.raises(ridgecli.DataError, match="'user' has over 100 levels"):
        ridgecli.fit(write(frame), target="y", lam=1)


@pytest.mark.parametrize(
    ("name", "is_id"), [("userId", True), ("store_id", True), ("ZIP", True), ("paid", False), ("grid", False)]
)
def test_whole_numbers_named_as_an_id_are_levels(name, is_id):
    frame = ratings(300, 5)[["x", "userId", "y"]].rename(columns={"userId": name})
    model = ridgecli.fit(frame, lam=1)
    assert (f"{name}=3" in estimates(model), any("read as codes" in note for note in model.notes)) == (is_id, is_id)
    assert name in estimates(ridgecli.fit(frame, lam=1, numeric=name))


def test_auto_does_not_rank_a_film_first_on_one_rating():
    frame = ratings(4000, 40, 900)[["userId", "item", "y"]]
    plain, auto = (ridgecli.fit(frame, auto=auto) for auto in (False, True))
    assert ["--auto shrinks" in " ".join(model.notes) for model in (plain, auto)] == [True, False]
    best = ridgecli.explain(auto).to_frame().query("effect == 'item'").nlargest(10, "change")
    assert (best["rows"] == 1).sum() <= 3


def test_curves_beside_many_levels_do_not_depend_on_how_the_rows_are_cut(stream, monkeypatch):
    frame = ratings(900)[["x", "y"]].assign(user=[f"u{row * 7 % 150}" for row in range(900)])
    frame.loc[::13, "x"] = np.nan
    expected = estimates(ridgecli.fit(frame, target="y", lam=1, curve="x"))
    stream()
    for name, value in {
        "MOST_CELLS": 6000,
        "DERIVED_CELLS": 1000,
        "ROWS_PER_DERIVED_TERM": 0,
        "MANY_LEVELS": 9,
    }.items():
        monkeypatch.setattr(summaries, name, value)
    assert estimates(ridgecli.fit(frame, target="y", lam=1, curve="x")) == pytest.approx(expected, rel=1e-8)


def test_remembered_places_follow_a_vocabulary_that_grows():
    names, among = vocabulary.Vocabulary(), tuple(f"n{at}" for at in range(2000, 0, -1))
    for new in (["n1", "other"], ["n2000"], []):
        names.add(new)
        levels = vocabulary.Numbered(names, np.arange(len(names.names)))
        expected = [among.index(name) if name in among else -1 for name in levels]
        assert vocabulary.positions(levels, among).tolist() == expected
