import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import lsq_linear
from sklearn.linear_model import Ridge

import ridgecli
from tests.helpers import line, mixed_frame, numbers_frame
from tests.oracles import encode, enumerate_masks, plain_ridge, press_rmse, variances


def split(frame):
    return frame.drop(columns="y").to_numpy(), frame["y"].to_numpy()


def test_weights_equal_scikit_learn_and_repeated_rows(route):
    frame, weights = numbers_frame(0), np.arange(30) % 4
    model = ridgecli.fit(frame.assign(w=weights), weights="w", alpha=7, method="standard")
    peer = Ridge(7).fit(*split(frame), sample_weight=weights)
    assert_allclose(line(model), [peer.intercept_, *peer.coef_])
    frame, weights = mixed_frame(0), 1 + np.arange(48) % 3
    repeated = ridgecli.fit(frame.loc[frame.index.repeat(weights)], lam=0.3)
    for unit in (1e-30, 1e30):
        assert_allclose(line(ridgecli.fit(frame.assign(w=weights * unit), weights="w", lam=0.3)), line(repeated))


def test_only_a_row_with_a_target_needs_a_weight():
    frame = numbers_frame(0).assign(w=[np.nan] + [1] * 29)
    with pytest.raises(ridgecli.DataError, match="row 1, column 'w'"):
        ridgecli.fit(frame, weights="w")
    frame.loc[0, "y"] = np.nan
    assert_allclose(line(ridgecli.fit(frame, weights="w", lam=1)), line(ridgecli.fit(frame[1:], drop="w", lam=1)))


@pytest.mark.parametrize("options", [{"lam": 0.4}, {}])
def test_factors_and_half_scales_equal_their_own_penalties(options, route):
    frame = mixed_frame(1)
    X, y = encode(features := frame.drop(columns="y"), features), frame["y"].to_numpy()
    model = ridgecli.fit(frame, penalty_factor={"x0": 0, "city": 3}, indicator_scale="half", **options)
    penalties = model.penalty.lam * np.array([0, 0.75, 0.75, 0.75, X[:, 4].var(), 0.25, 0.25, 0.25, X[:, 8].var()])
    coefficients, offset = plain_ridge(X, y, penalties)
    assert_allclose(line(model), [offset, *coefficients])
    if route == "rows":
        assert model.validation.rmse == pytest.approx(press_rmse(X, y, penalties))


def test_a_rate_per_column_equals_mask_enumeration(route):
    frame = numbers_frame(2)
    model = ridgecli.dropout(frame, p=0.2, p_for={"x1": 0.6, "x3": 0}, draws=20_000)
    (expected, mse), fit = enumerate_masks(*split(frame), np.array([0.2, 0.6, 0.2, 0])), model.fits[0]
    assert_allclose(line(model)[1:], expected)
    assert_allclose(fit.per_term.simulated, expected, atol=0.01)
    assert fit.simulation.expected_mse == pytest.approx(mse)
    assert fit.simulation.least_squares_expected_mse > mse


def test_default_draws_come_close_and_wide_data_skip_them():
    assert 0 < ridgecli.dropout(mixed_frame(3), p=0.3).fits[0].simulation.gap < 0.01
    wide = ridgecli.dropout(frame := numbers_frame(3, 10, 2100), p=0.3)
    assert ("too costly" in wide.notes[0], wide.fits[0].simulation.draws) == (True, 0)
    assert_allclose(line(wide), line(ridgecli.fit(frame, p=0.3)))


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("lam", [0, 0.2])
def test_sign_constraints_equal_scipy(seed, lam, route):
    frame = numbers_frame(seed, 40, 8)
    (X, y), model = split(frame), ridgecli.fit(frame, lam=lam, nonneg="x[1-6]")
    rows = np.vstack([(X - X.mean(axis=0)) / np.sqrt(40), np.diag(np.sqrt(lam * variances(X)))])
    bounds = ([-np.inf, *[0] * 6, -np.inf], np.inf)
    expected = lsq_linear(rows, np.append((y - y.mean()) / np.sqrt(40), np.zeros(8)), bounds, "bvls", tol=1e-14).x
    assert_allclose(line(model)[1:], expected, atol=1e-10)
    assert any("held at zero" in note for note in model.notes) == (np.abs(expected) < 1e-12).any()
    assert (model.validation.scheme, np.isnan(model.fits[0].uncertainty.get().std_errors).all()) == ("kfold", True)


def test_each_target_and_group_equals_its_own_fit(route):
    frame = mixed_frame(4, 120).assign(z=lambda frame: frame["y"] ** 2, shop=["p", "q", "r"] * 40)
    frame.loc[::7, "y"], frame.loc[::5, "z"] = np.nan, np.nan
    model = ridgecli.fit(frame, target=["y", "z"], by="shop", lam=0.2, cv="gcv")
    assert [(fit.target, fit.group) for fit in model.fits] == [(target, shop) for target in "yz" for shop in "pqr"]
    for number, fit in enumerate(model.fits):
        alone = ridgecli.fit(
            frame[frame["shop"] == fit.group], target=fit.target, features="x*,city,size", lam=0.2, cv="gcv"
        )
        assert_allclose(line(model, number), line(alone))
        assert fit.validation.rmse == pytest.approx(alone.validation.rmse)


def test_groups_share_the_penalty_with_the_least_pooled_error():
    frame = numbers_frame(5, 61).assign(shop=["p", "q", "q"] * 20 + ["lonely"])

    def pooled(model):
        return sum(fit.rows * fit.validation.rmse**2 for fit in model.fits[1:])

    model = ridgecli.fit(frame, by="shop")
    (lam,) = {fit.penalty.lam for fit in model.fits}
    assert pooled(model) < min(pooled(ridgecli.fit(frame, by="shop", lam=lam * factor)) for factor in (0.9, 1.1))
    assert model.fits[0].intercept == frame["y"].iloc[-1]


def test_a_log_target_is_fitted_on_logs_and_predicted_in_its_units(route):
    frame = numbers_frame(6)
    model = ridgecli.fit(frame.assign(y=np.exp(frame["y"])), log_target=True, lam=0.1)
    assert_allclose(model.predict(frame), np.exp(ridgecli.fit(frame, lam=0.1).predict(frame)))
    with pytest.raises(ridgecli.DataError, match=r"row 1, .* no logarithm"):
        ridgecli.fit(frame.assign(y=np.arange(30)), log_target=True)


@pytest.mark.parametrize(
    "options",
    [
        {"lam": 1, "df": 2},
        {"lam": 1, "one_se": True},
        {"p": 0.2, "method": "standard"},
        {"cv": "loo", "nonneg": "x0"},
        {"cv": "gcv", "cv_group": "x0"},
        {"cv": 1},
        {"cv_group": "x0", "cv_time": "x1"},
        {"method": "standard", "indicator_scale": "half"},
        {"features": "x0,y"},
        {"features": "x0,x1", "drop": "x1"},
        {"weights": "x0", "by": "x0"},
        {"nonneg": "y"},
        {"p_for": "x0=0.1", "penalty_factor": "x0=2"},
        {"p_for": "x0"},
        {"draws": 5},
        {"sep": ";"},
        {"lambda_": 1},
    ],
)
def test_options_that_contradict_are_refused(options):
    with pytest.raises(ridgecli.UsageError):
        ridgecli.fit(numbers_frame(7), **options)


def test_fitting_and_predicting_leave_the_frame_alone(route):
    frame = numbers_frame(8).abs()
    before = frame.copy()
    ridgecli.fit(frame, log_target=True, weights="x0").predict(frame)
    assert frame.equals(before)


def test_a_model_shows_as_a_table_with_names_as_text():
    model = ridgecli.fit(numbers_frame(9).rename(columns={"x0": "<b>"}), lam=1)
    assert list(model.coefficients["term"]) == ["(intercept)", "<b>", "x1", "x2", "x3"]
    assert all(part in model._repr_html_() for part in ("<table", "&lt;b&gt;"))
    assert "<b>" in repr(model)
