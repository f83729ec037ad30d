"""What the defaults must not get wrong: copies, far rows, standard errors and the order of the rows."""

import pickle
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge

import ridgecli
from ridgecli.data import limits, tallies
from ridgecli.fitting import estimates as record
from ridgecli.fitting import leave_one_out
from ridgecli.linalg import cholesky
from ridgecli.moments import level_sums
from ridgecli.tables import arrow
from ridgecli.tables.values.lookup import Lookup
from tests.helpers import estimates, line, mixed_frame, numbers_frame
from tests.oracles import encode, held_out_rmse, press_rmse, variances


def true_leave_one_out(frame, lam):
    rows = np.arange(len(frame))
    return held_out_rmse(frame, [(rows != row, rows == row) for row in rows], lam)


@pytest.mark.parametrize("scheme", [{}, {"cv": 5}, {"cv": "gcv"}, {"one_se": True}])
@pytest.mark.parametrize("frame", [numbers_frame(0, 50, 40), mixed_frame(0)], ids=["numbers", "mixed"])
def test_repeating_every_row_changes_neither_the_penalty_nor_the_error(scheme, frame):
    once, thrice = ridgecli.fit(frame, **scheme), ridgecli.fit(pd.concat([frame] * 3), **scheme)
    assert (thrice.penalty.lam, thrice.validation.rmse) == pytest.approx((once.penalty.lam, once.validation.rmse))
    assert thrice.fits[0].rows == 3 * len(frame)
    assert any("held out together" in note for note in thrice.notes)


def test_copies_keep_the_rows_of_a_table_that_would_be_summarised(monkeypatch):
    monkeypatch.setattr(limits, "CHEAP_NUMBERS", 0)
    frame = numbers_frame(1, 60, 12)
    assert ridgecli.fit(frame, lam=0.1).validation.scheme == "gcv"
    X = frame.drop(columns="y").to_numpy()
    doubled = ridgecli.fit(pd.concat([frame] * 2), lam=0.1)
    assert doubled.validation.rmse == pytest.approx(press_rmse(X, frame["y"].to_numpy(), 0.1 * variances(X)))


def test_equal_rows_of_a_few_discrete_columns_stay_separate():
    values = np.random.default_rng(2).integers(0, 3, (120, 3))
    frame = pd.DataFrame(values, columns=["a", "b", "y"])
    expected = press_rmse(values[:, :2], values[:, 2], 0.1 * variances(values[:, :2]))
    assert ridgecli.fit(frame, lam=0.1).validation.rmse == pytest.approx(expected)


def test_equal_rows_stay_separate_when_columns_are_looked_up_from_another():
    row = np.arange(1000)
    store = row % 50
    frame = pd.DataFrame(
        {"store": store, "size": store * 7 % 50, "rent": store * 13 % 50, "y": row // 50 % 10 <= store % 9}
    )
    assert not any("copies" in note for note in ridgecli.fit(frame, categorical="store").notes)


def test_copies_with_a_yes_or_no_target_are_found_and_do_not_narrow_the_standard_errors():
    frame = numbers_frame(2, 80).assign(y=lambda frame: frame["y"] > 3)
    once, twice = ridgecli.fit(frame, lam=0.1), ridgecli.fit(pd.concat([frame] * 2), lam=0.1)
    assert twice.validation.rmse == pytest.approx(once.validation.rmse)
    assert_allclose(twice.coefficients["std_error"], once.coefficients["std_error"])


def test_the_default_on_a_large_table_is_not_fooled_by_a_few_heavy_rows(stream):
    frame = numbers_frame(2, 600, 12).assign(w=np.where(np.arange(600) < 30, 1e5, 1))
    heavy_alone = ridgecli.fit(frame[:30], drop="w", lam=0.01, cv="gcv").validation.rmse
    stream(9000)
    assert ridgecli.fit(frame, weights="w", lam=0.01).validation.rmse == pytest.approx(heavy_alone, rel=0.01)


@pytest.mark.parametrize("lam", [0.01, 0.25, 1, None])
def test_leave_one_out_shows_a_far_row(lam):
    frame = numbers_frame(3, 40, 3)
    frame.loc[5, "x1"] = 300
    model = ridgecli.fit(frame, lam=lam)
    assert model.validation.rmse == pytest.approx(true_leave_one_out(frame, model.penalty.lam), rel=0.03)


@pytest.mark.parametrize(("most_refits", "tolerance"), [(200, 0.02), (4, 0.25)])
@pytest.mark.parametrize("lam", [0, 1e-3])
def test_free_levels_with_one_row_leave_leave_one_out_working(lam, most_refits, tolerance, monkeypatch):
    monkeypatch.setattr(leave_one_out, "MOST_REFITS", most_refits)
    frame = numbers_frame(4, 60, 2).assign(g=[f"alone{row}" if row < 8 else "uv"[row % 2] for row in range(60)])
    model = ridgecli.fit(frame, penalty_factor="g=0", lam=lam)
    assert model.validation.rmse == pytest.approx(true_leave_one_out(frame, 1e-9), rel=tolerance)
    assert ridgecli.fit(frame, penalty_factor="g=0").validation.rmse <= model.validation.rmse


@pytest.mark.parametrize("shape", [(40, 3), (12, 30)])
@pytest.mark.parametrize("lam", [1e-4, 0.3])
def test_standard_errors_under_weights_are_the_sandwich(shape, lam):
    frame, weights = numbers_frame(5, *shape), 1.0 + np.arange(shape[0]) % 4
    X, y = np.column_stack([np.ones(shape[0]), frame.drop(columns="y")]), frame["y"].to_numpy()
    penalty = np.diag(np.append(0, lam * weights.sum() * variances(X[:, 1:], weights)))
    response = np.linalg.solve((X.T * weights) @ X + penalty, X.T * weights)
    held_out = (y - X @ response @ y) / (1 - np.diag(X @ response))
    found = ridgecli.fit(frame.assign(w=weights), weights="w", lam=lam).coefficients["std_error"]
    assert_allclose(found, np.linalg.norm(response * held_out, axis=1), rtol=1e-5)


def test_standard_errors_that_would_be_wrong_are_left_out_with_the_reason(stream):
    frame = numbers_frame(6).assign(w=np.arange(30) + 1, same=3)
    usual = ridgecli.fit(frame, features="x*", lam=0).coefficients["std_error"]
    gapped = ridgecli.fit(mixed_frame(6), lam=0.1)
    stream()
    weighted = ridgecli.fit(frame, features="x*", weights="w", lam=0)
    for model, reason in ((gapped, "filled gaps"), (weighted, "unequal weights")):
        assert model.coefficients["std_error"].isna().all()
        assert reason in model.notes[-1]
    assert_allclose(ridgecli.fit(frame, features="x*", weights="same", lam=0).coefficients["std_error"], usual)


ORDER_MATTERED = {
    "late levels": {"g": lambda row: f"k{row % 40 if row < 250 else row}"},
    "names only later": {"g": lambda row: f"k{row % 5 if row < 150 else row}"},
    "names that end in a constant": {"g": lambda row: f"k{row}" if row < 160 else "none"},
    "too many names to list": {"g": lambda row: f"k{row}" if row < 330 else "none"},
    "an index that starts repeating": {"id": lambda row: row if row < 300 else row % 7},
    "a whole index": {"id": lambda row: row * 7 % 400},
    "day numbers, and then not": {"day": lambda row: 40_000 + row if row < 300 else row},
}


@pytest.mark.parametrize("case", ORDER_MATTERED)
def test_terms_and_validation_depend_on_neither_row_order_nor_source(case, stream, write, monkeypatch):
    stream()
    for name, value in {"CHEAP_ROWS": 60, "FEW_ROWS_PER_TERM": 3, "MOST_TERMS": 200}.items():
        monkeypatch.setattr(limits, name, value)
    monkeypatch.setattr(tallies, "LEVELS_IN_DOUBT", 200)
    frame = numbers_frame(7, 400, 1).assign(
        **{name: list(map(cell, range(400))) for name, cell in ORDER_MATTERED[case].items()}
    )
    first, *others = (
        ridgecli.fit(data, lam=0.5)
        for data in (frame, write(frame), write(frame[::-1]), frame.sample(frac=1, random_state=0))
    )
    is_left_out = case in (
        "names only later",
        "too many names to list",
        "a whole index",
        "an index that starts repeating",
    )
    assert (list(estimates(first)) == ["x0"]) == is_left_out
    for other in others:
        assert estimates(other) == pytest.approx(estimates(first))
        assert (other.validation.scheme, other.validation.rmse) == (
            first.validation.scheme,
            pytest.approx(first.validation.rmse),
        )


@pytest.mark.parametrize("distinct", [30_000, 70_000])
@pytest.mark.parametrize("template", ["{}", "a long remark, " * 5 + "{} in the middle" + ", and so on" * 9])
def test_levels_past_the_limit_are_counted_to_a_few_per_cent(distinct, template):
    counts = tallies.LevelCounts(str, limit=10_000)
    counts.count(Lookup().find(arrow.from_texts([template.format(row) for row in range(distinct)])))
    for factor, names_rows in ((1.9, True), (2.1, False)):
        counts.filled = int(factor * distinct)
        assert (counts.overflowed, counts.names_rows) == (True, names_rows)


def test_sparse_pairs_of_levels_change_nothing(stream, monkeypatch):
    frame = mixed_frame(8, 200)
    expected = ridgecli.fit(frame, lam=0.1, cv=3)
    stream()
    monkeypatch.setattr(level_sums, "MOST_DENSE_PAIRS", 4)
    found = ridgecli.fit(frame, lam=0.1, cv=3)
    assert_allclose([*line(found), found.validation.rmse], [*line(expected), expected.validation.rmse])


@pytest.mark.parametrize("method", ["standard", "correlation"])
@pytest.mark.parametrize("weights", [None, "w"])
def test_converts_alpha_gives_scikit_learn_the_same_fit(method, weights):
    frame = numbers_frame(9).assign(w=1.0 + np.arange(30) % 3)
    (value,) = ridgecli.convert(frame, target="y", lam=0.25, method=method, weights=weights).values
    X, shares = encode(features := frame.filter(like="x"), features), frame[weights] if weights else None
    scales = 1 if method == "standard" else np.sqrt(variances(X, shares))
    peer = Ridge(value["sklearn_alpha"]).fit(X / scales, frame["y"], shares)
    assert_allclose(
        line(ridgecli.fit(frame, features="x*", lam=0.25, method=method, weights=weights))[1:], peer.coef_ / scales
    )
    assert ("matlab_k" in value, np.isnan(value["p"])) == (method != "standard" and not weights, method == "standard")


@pytest.mark.parametrize(("rows", "lam"), [(8, 0.5), (40, 0.5), (40, None)])
def test_standard_errors_of_the_largest_terms_alone_are_the_same(rows, lam):
    frame = numbers_frame(3, rows, 12)
    whole, some = (ridgecli.fit(frame, lam=lam, std_errors=count).fits[0] for count in (None, 3))
    largest = np.argsort(-np.abs(whole.standardized))[:3]
    assert set(np.flatnonzero(np.isfinite(some.uncertainty.get().std_errors))) == set(largest)
    assert_allclose(some.uncertainty.get().std_errors[largest], whole.uncertainty.get().std_errors[largest])


@pytest.mark.parametrize("shape", [(60, 4), (8, 30)])
def test_standard_errors_wait_until_they_are_wanted_and_owe_nothing_to_later_changes(shape, monkeypatch):
    cells = np.asfortranarray(numbers_frame(3, *shape).to_numpy(copy=True))
    frame = pd.DataFrame(cells, columns=numbers_frame(3, *shape).columns, copy=False)
    expected, calls, real = ridgecli.fit(frame, lam=0.5, intervals=False).to_frame(), [], record.uncertainty
    monkeypatch.setattr(record, "uncertainty", lambda *given: calls.append(1) or real(*given))
    model = ridgecli.fit(frame, lam=0.5)
    model.predict(frame)
    assert calls == []
    cells[:] = 0
    assert pickle.loads(pickle.dumps(model)).to_frame().equals(expected)
    assert (model.to_frame().equals(expected), calls) == (True, [1])


def test_standard_errors_survive_an_interruption(monkeypatch):
    monkeypatch.setattr(cholesky, "LARGE_MATRIX", 1)
    frame = numbers_frame(4, 300, 700)
    expected, model = ridgecli.fit(frame, lam=0.5).to_frame(), ridgecli.fit(frame, lam=0.5)
    with monkeypatch.context() as patch:
        patch.setattr(np, "outer", Mock(side_effect=KeyboardInterrupt))
        with pytest.raises(KeyboardInterrupt):
            model.to_frame()
    assert model.to_frame().equals(expected)
