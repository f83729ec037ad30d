import numpy as np
import pytest
from numpy.testing import assert_allclose

import ridgecli
from ridgecli.design.covariance import covariance
from ridgecli.design.design import Design
from ridgecli.design.number import Number
from ridgecli.moments.summary import merge, summarise
from tests.helpers import arrays, line, mixed_frame, numbers_frame
from tests.oracles import exact_ridge


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("keep_factor", [False, True])
def test_merged_parts_give_the_covariance_of_the_filled_whole(seed, keep_factor):
    random, (X, _) = np.random.default_rng(seed), arrays(seed, 90, 5)
    X[random.random(X.shape) < 0.1], X[:40, 1], weights = np.nan, np.nan, random.uniform(0.1, 3, 90)
    cuts = np.split(np.arange(90), np.unique(random.integers(1, 90, 6)))
    parts = [summarise(X[rows], {}, weights[rows], keep_factor) for rows in cuts]
    whole = merge([merge(parts[:2]), merge(parts[2:])])
    profile, cross_products = covariance(Design(list(map(Number, "abcd"))), whole)
    means = np.ma.average(np.ma.masked_invalid(X), axis=0, weights=weights).data
    assert_allclose(profile.means.astype(float), means, rtol=1e-12)
    assert_allclose(
        cross_products.gram, np.cov(np.where(np.isnan(X), means, X).T, aweights=weights, bias=True), rtol=1e-11
    )


@pytest.mark.parametrize("block_bytes", [150, 700, 5000])
def test_block_size_and_row_order_change_no_coefficient(block_bytes, write, stream):
    frame = mixed_frame(1, 200)
    expected = line(ridgecli.fit(frame, lam=0.1))
    stream(block_bytes)
    assert_allclose(
        line(ridgecli.fit(write(frame.sample(frac=1, random_state=block_bytes)), lam=0.1)), expected, rtol=1e-11
    )


def test_timestamps_and_constants_keep_their_digits(route, write):
    frame = numbers_frame(2, 60, 2).assign(time=1.7e12 + np.arange(60) % 7, fixed=0.1)
    expected, offset = exact_ridge(frame[["x0", "x1", "time"]].to_numpy(), frame["y"], 0.25)
    assert_allclose(line(ridgecli.fit(write(frame), lam=0.25)), [offset, *expected, 0], rtol=1e-7)


@pytest.mark.parametrize("with_levels", [False, True])
def test_nearly_collinear_columns_keep_their_digits_at_no_penalty(with_levels, route, write):
    random, year = np.random.default_rng(3), np.arange(300) % 30 + 1990.0
    frame = numbers_frame(3, 300, 1).assign(year=year, squared=year**2, cubed=year**3)
    X, flag = frame.drop(columns="y").to_numpy(), random.random(300) < 0.5
    if with_levels:
        X, frame = np.column_stack([X, flag]), frame.assign(kind=np.where(flag, "u", "v"))
    assert_allclose(line(ridgecli.fit(write(frame), lam=0))[1:5], exact_ridge(X, frame["y"], 0)[0][:4], rtol=1e-7)
