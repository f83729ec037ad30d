import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge
from sklearn.preprocessing import StandardScaler

import ridgecli
from ridgecli import correlation_ridge, dropout_regression, standard_ridge
from ridgecli.linalg import cholesky
from tests.helpers import arrays
from tests.oracles import enumerate_masks, exact_ridge

SOLVERS = {False: correlation_ridge, True: standard_ridge}


@pytest.mark.parametrize("shape", [(30, 4), (6, 9)])
@pytest.mark.parametrize("lam", [1e-9, 1e-4, 0.25, 1e7])
@pytest.mark.parametrize("standard", [False, True])
@pytest.mark.parametrize("intercept", [True, False])
def test_solvers_equal_exact_fractions(shape, lam, standard, intercept):
    X, y = arrays(1, *shape)
    expected, offset = exact_ridge(X, y, lam, standard, intercept)
    found = SOLVERS[standard](X, y, lam, intercept=intercept)
    assert_allclose([*found.coefficients, found.intercept], [*expected, offset], rtol=1e-12)


@pytest.mark.parametrize("shape", [(400, 120), (90, 700)])
@pytest.mark.parametrize("lam", [1e-5, 0.5])
@pytest.mark.parametrize("large_matrix", [1, 10_000])
def test_solvers_equal_scikit_learn(shape, lam, large_matrix, monkeypatch):
    monkeypatch.setattr(cholesky, "LARGE_MATRIX", large_matrix)
    X, y = arrays(2, *shape)
    peer, scaler = Ridge(lam * len(y), solver="svd"), StandardScaler().fit(X)
    assert_allclose(standard_ridge(X, y, lam).coefficients, peer.fit(X, y).coef_, rtol=1e-7)
    assert_allclose(
        correlation_ridge(X, y, lam).coefficients, peer.fit(scaler.transform(X), y).coef_ / scaler.scale_, rtol=1e-7
    )


@pytest.mark.parametrize("p", [0.0, 0.2, 0.9])
def test_mask_enumeration_equals_ridge_at_the_dropout_odds(p):
    X, y = arrays(3, 12, 5)
    assert_allclose(dropout_regression(X, y, p).coefficients, enumerate_masks(X, y, p)[0], rtol=1e-11)


def test_standard_ridge_is_dropout_at_a_rate_per_column():
    X, y = arrays(4, 12, 5)
    rates = 0.7 / (0.7 + X.var(axis=0))
    assert_allclose(standard_ridge(X, y, 0.7).coefficients, enumerate_masks(X, y, rates)[0], rtol=1e-11)


def test_simulated_masks_converge_and_follow_the_seed():
    X, y = arrays(5)
    exact = enumerate_masks(X, y, 0.3)[0]
    few, many, again = (
        dropout_regression(X, y, 0.3, draws=draws, seed=1).coefficients for draws in (3, 40_000, 40_000)
    )
    assert np.abs(many - exact).max() < 0.01 < np.abs(few - exact).max()
    assert (many == again).all()


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("lam", [0, 1e-8, 0.25])
def test_standard_ridge_keeps_columns_of_wildly_different_units(seed, lam):
    random = np.random.default_rng(seed)
    X, y = random.integers(-50, 50, (14, 6)).astype(float), random.normal(size=14)
    X[:, 1], X[:, 2], X[:, 3] = X[:, 0], np.arange(14) % 2, 1 - np.arange(14) % 2
    X[:, [0, 1, 4, 5]] *= 2.0 ** random.integers(-28, 28, 4)
    expected = exact_ridge(X, y, lam or 1e-90, standard=True)[0] * X.std(axis=0)
    assert_allclose(
        standard_ridge(X, y, lam).coefficients * X.std(axis=0), expected, atol=1e-9 * np.abs(expected).max()
    )


@pytest.mark.parametrize("seed", range(8))
def test_rescaling_shifting_or_reordering_changes_no_prediction(seed):
    random, (X, y) = np.random.default_rng(seed), arrays(seed, 25, 3 + 5 * seed)
    moved, order = (
        (X + random.uniform(-1e3, 1e3, X.shape[1])) * 10.0 ** random.integers(-30, 30, X.shape[1]),
        random.permutation(25),
    )
    first, second = correlation_ridge(X, y, 0.4), correlation_ridge(moved[order], y[order], 0.4)
    assert_allclose(X @ first.coefficients + first.intercept, moved @ second.coefficients + second.intercept, atol=1e-9)


def test_the_same_temperature_in_two_units_is_collinear_despite_rounding():
    celsius = np.round(np.random.default_rng(0).normal(20, 0.3, 40), 2)
    found = correlation_ridge(np.column_stack([celsius, celsius + 273.15]), 2 * celsius + np.sin(np.arange(40)), 0)
    assert found.coefficients[0] == pytest.approx(found.coefficients[1], rel=1e-9)


def test_conversions_invert_each_other_and_refuse_what_is_out_of_range():
    assert (ridgecli.p_to_lam(0.2), ridgecli.lam_to_p(0.25)) == (0.25, 0.2)
    for call in (
        lambda: ridgecli.p_to_lam(1),
        lambda: ridgecli.lam_to_p(-1),
        lambda: ridgecli.fit([]),
        lambda: correlation_ridge([[1], [2]], [1, 2], 1, intercept="no"),
        lambda: dropout_regression([[1], [2]], [1, 2], "a third"),
        lambda: standard_ridge([[1], [2]], [1, 2], np.nan),
    ):
        with pytest.raises(ridgecli.UsageError):
            call()


@pytest.mark.parametrize(("X", "y"), [([[1], [2]], [1]), ([[np.nan], [2]], [1, 2]), ([["a"], ["b"]], [1, 2]), ([], [])])
def test_arrays_that_cannot_be_fitted_are_refused(X, y):
    with pytest.raises(ridgecli.DataError):
        correlation_ridge(X, y, 1)


@pytest.mark.parametrize("noise", [0, 1e-9])
def test_least_squares_tells_collinear_columns_from_nearly_collinear_ones(noise):
    random = np.random.default_rng(9)
    X, y = random.normal(size=(2000, 45)), random.normal(size=2000)
    X[:, 0] = X[:, 1] - X[:, 2] + noise * random.normal(size=2000)
    scaled = (X - X.mean(axis=0)) / X.std(axis=0)
    expected = np.linalg.lstsq(scaled, y - y.mean(), rcond=1e-12)[0] / X.std(axis=0)
    assert_allclose(correlation_ridge(X, y, 0).coefficients, expected, rtol=1e-3 if noise else 1e-9)
