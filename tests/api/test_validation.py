import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import TimeSeriesSplit

import ridgecli
from ridgecli.data.folds import FoldAssigner, Scheme
from ridgecli.tables.values.batch import Batch
from tests.helpers import line, mixed_frame, numbers_frame
from tests.oracles import encode, held_out_rmse, press_rmse, variances

TABLES = {"tall": numbers_frame(0), "wide": numbers_frame(1, 12, 30), "mixed": mixed_frame(2)}


def design(frame):
    return encode(features := frame.drop(columns="y"), features), frame["y"].to_numpy()


def dealt(rows, folds):
    return FoldAssigner(Scheme("kfold", folds), 1).assign([Batch(("y",), np.zeros((rows, 1)))])[0]


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize("lam", [0, 1e-12, 1e-5, 0.3, 1e5])
@pytest.mark.parametrize("variant", ["plain", "standard", "weighted", "no intercept"])
def test_leave_one_out_equals_refitting_without_each_row(table, lam, variant):
    frame, y, intercept = TABLES[table], TABLES[table]["y"].to_numpy(), variant != "no intercept"
    weights = 1.0 + np.arange(len(y)) % 3 if variant == "weighted" else None
    X = encode(features := frame.drop(columns="y"), features, weights)
    options = {"standard": {"method": "standard"}, "weighted": {"weights": "w"}}.get(
        variant, {"no_intercept": not intercept}
    )
    model = ridgecli.fit(frame if weights is None else frame.assign(w=weights), lam=lam, **options)
    scales = np.ones(X.shape[1]) if variant == "standard" else variances(X, weights, intercept)
    assert model.validation.scheme == "loo"
    assert model.validation.rmse == pytest.approx(
        press_rmse(X, y, (lam or 1e-11) * scales, weights, intercept), rel=1e-7 if lam > 1e-6 else 1e-4
    )


def test_leave_one_out_survives_a_row_of_huge_leverage():
    frame = numbers_frame(3)
    frame.loc[0, "x0"] = 1e7
    assert ridgecli.fit(frame, lam=0).validation.rmse == pytest.approx(
        press_rmse(*design(frame), np.zeros(4)), rel=1e-6
    )


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize("lam", [1e-4, 0.3])
def test_gcv_df_vif_and_standard_errors_follow_their_definitions(table, lam, route):
    X, y = design(TABLES[table])
    n, centred, fit = len(y), X - X.mean(axis=0), ridgecli.fit(TABLES[table], lam=lam, cv="gcv").fits[0]
    spread = np.linalg.solve(centred.T @ centred + np.diag(n * lam * variances(X)), centred.T)
    hat = centred @ spread
    sse, leftover = np.sum((y - y.mean() - hat @ y) ** 2), np.eye(n) - 1 / n - hat
    noise = sse / np.sum(leftover**2)
    assert_allclose(
        [fit.quality.df, fit.validation.rmse], [np.trace(hat), np.sqrt(sse * n) / np.trace(leftover)], rtol=1e-5
    )
    assert_allclose(fit.uncertainty.get().vifs, (spread**2).sum(axis=1) * n * variances(X), rtol=1e-7)
    if fit.per_term.had_gaps.any():
        noise = np.nan
    assert_allclose(fit.uncertainty.get().std_errors, np.sqrt(noise * (spread**2).sum(axis=1)), rtol=1e-5)
    assert fit.intercept_std_error == pytest.approx(
        np.sqrt(noise * np.sum((1 / n - X.mean(axis=0) @ spread) ** 2)), rel=1e-5, nan_ok=True
    )


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize("every_row", [False, True])
@pytest.mark.parametrize(
    "options", [{"lam": 0.3}, {"lam": 1e-6}, {}, {"lam": 0.3, "method": "standard"}, {"no_intercept": True}]
)
def test_folds_equal_refitting_with_nothing_leaked(table, every_row, options, route):
    frame = TABLES[table]
    count, weights = len(frame) if every_row else 4, 1.0 + np.arange(len(frame)) % 3
    folds = np.arange(count) if every_row else dealt(len(frame), count)
    model = ridgecli.fit(frame.assign(w=weights), cv=count, weights="w", **options)
    splits = [(folds != fold, folds == fold) for fold in range(count)]
    settings = {"standard": "method" in options, "intercept": "no_intercept" not in options}
    expected = held_out_rmse(frame, splits, model.penalty.lam or 1e-11, weights, **settings)
    assert model.validation.rmse == pytest.approx(expected, rel=1e-6)
    assert model.validation.baseline_rmse == pytest.approx(
        held_out_rmse(frame, splits, 1e14, weights, **settings), rel=1e-6
    )


def test_folds_are_even_and_do_not_follow_a_cycle_in_the_file():
    folds = dealt(10_000, 10)
    assert np.bincount(folds).tolist() == [1000] * 10
    assert np.bincount(folds[::10]).min() > 60


@pytest.mark.parametrize("groups", [4, 23])
def test_a_groups_rows_stay_together(groups, route):
    frame, subject = mixed_frame(4, 92), np.arange(92) % groups
    model = ridgecli.fit(frame.assign(who=[f"s{number}" for number in subject]), cv_group="who", lam=0.2)
    splits = [(subject % 10 != fold, subject % 10 == fold) for fold in range(min(groups, 10))]
    assert (model.validation.folds, model.validation.rmse) == (
        len(splits),
        pytest.approx(held_out_rmse(frame, splits, 0.2)),
    )


@pytest.mark.parametrize(
    "layout", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d %b %Y", "%Y-%m-%dT%H:%M+02:00", "%d.%m.%Y %H:%M", "%Y%m%d"]
)
def test_time_folds_train_on_the_past_in_any_row_order(layout, route, write):
    frame = mixed_frame(5, 63, gaps=False)
    dated = frame.assign(day=pd.date_range("2023-12-14", periods=63).strftime(layout))
    model = ridgecli.fit(write(dated.iloc[np.r_[0, 62:0:-1]]), cv_time="day", cv=5, lam=0.2)
    splits = [
        (np.isin(frame.index, past), np.isin(frame.index, future)) for past, future in TimeSeriesSplit(5).split(frame)
    ]
    assert model.validation.rmse == pytest.approx(held_out_rmse(frame, splits, 0.2))


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize(
    "options", [{}, {"method": "standard"}, {"cv": "gcv"}, {"cv": 4}, {"p_for": "x0=0.4"}, {"nonneg": "x*"}]
)
def test_no_other_penalty_beats_the_chosen_one(table, options):
    chosen = ridgecli.fit(TABLES[table], **options)
    others = [
        ridgecli.fit(TABLES[table], lam=lam, **options) for lam in [chosen.penalty.lam, *np.geomspace(1e-4, 1e3, 15)]
    ]
    assert_allclose(line(others[0]), line(chosen), rtol=1e-9)
    assert chosen.validation.rmse <= min(other.validation.rmse for other in others) * (1 + 1e-8)


def test_zero_is_best_and_no_signal_are_said_in_words():
    frame = numbers_frame(6)
    exact = ridgecli.fit(frame.assign(y=frame["x0"] - 2 * frame["x1"]))
    assert (exact.penalty.lam, "λ = 0 is best" in exact.notes[0]) == (0, True)
    noise = ridgecli.fit(pd.DataFrame({"a": [1, 1, -1, -1] * 5, "y": [1, -1] * 10}))
    assert ("no signal" in noise.notes[0], noise.quality.df < 0.001) == (True, True)


def test_one_se_takes_the_largest_penalty_within_a_standard_error(route):
    frame, folds = numbers_frame(7, 40), dealt(40, 5)
    best, cautious = ridgecli.fit(frame, cv=5), ridgecli.fit(frame, cv=5, one_se=True)
    errors = [held_out_rmse(frame, [(folds != fold, folds == fold)], best.penalty.lam) ** 2 for fold in range(5)]
    assert cautious.penalty.lam > best.penalty.lam
    assert cautious.validation.rmse**2 == pytest.approx(np.mean(errors) + np.std(errors, ddof=1) / np.sqrt(5), rel=1e-3)


@pytest.mark.parametrize("method", ["correlation", "standard"])
def test_df_and_the_norm_budget_find_their_penalty(method, route):
    fit = ridgecli.fit(TABLES["mixed"], lam=0.37, method=method).fits[0]
    norm = np.sum((fit.per_term.estimates if method == "standard" else fit.standardized) ** 2)
    for stated in ({"df": fit.quality.df}, {"norm_budget": norm}):
        assert ridgecli.fit(TABLES["mixed"], method=method, **stated).penalty.lam == pytest.approx(0.37, rel=1e-9)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cv": 31}, "more folds"),
        ({"cv_group": "same"}, "only one group"),
        ({"cv_time": "same"}, "only one time"),
        ({"cv_time": "word"}, "row 1, column 'word'.*time"),
        ({"cv_time": "unclear"}, "day or month first"),
        ({"df": 9, "features": "x*"}, "more than the 4"),
    ],
)
def test_a_scheme_that_cannot_work_says_why(options, message):
    frame = numbers_frame(8).assign(
        same=1, word=["u", "v"] * 15, unclear=["03/02/2024", "01/05/2024", "04/03/2024"] * 10
    )
    with pytest.raises(ridgecli.DataError, match=message):
        ridgecli.fit(frame, **options)


def test_a_large_table_refuses_a_summary_for_each_of_very_many_folds(stream):
    stream()
    with pytest.raises(ridgecli.DataError, match="more folds than the 1,000"):
        ridgecli.fit(numbers_frame(0, 1200), cv=1100)


def test_path_and_compare_repeat_the_single_fits(route):
    frame = TABLES["mixed"]
    (trace,) = ridgecli.path(frame, cv=4).traces
    for at in (0, trace.chosen, len(trace.lams) - 5):
        single = ridgecli.fit(frame, lam=trace.lams[at], cv=4)
        assert_allclose([trace.intercepts[at], *trace.estimates[at]], line(single), rtol=1e-8)
        assert_allclose(
            [trace.train_rmse[at], trace.validation_rmse[at]], [single.quality.rmse, single.validation.rmse]
        )
    assert trace.validation_rmse.argmin() == trace.chosen
    compared = ridgecli.compare(frame, cv=4)
    for number, options in enumerate([{"lam": 0}, {"method": "standard"}, {}, {"method": "dropout"}]):
        assert_allclose(line(compared, number), line(ridgecli.fit(frame, cv=4, **options)), rtol=1e-9)
