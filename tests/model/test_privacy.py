"""A saved model must not give a training row away."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import ridgecli
from tests.helpers import mixed_frame, numbers_frame

pytestmark = pytest.mark.filterwarnings("ignore::ridgecli.PredictionNote")


def saved(model, tmp_path):
    model.save(path := tmp_path / "model.json")
    return ridgecli.load(path)


def means_per_level(fit, level, column):
    """The mean of a column over a level's rows, from their correlation."""
    terms, at, other = fit.per_term, fit.design.names.index(level), fit.design.names.index(column)
    return terms.means[other] + fit.correlation[at, other] * terms.scales[at] * terms.scales[other] / terms.means[at]


@pytest.mark.parametrize("sizes", [(1, 9, 30), (1, 1, 4, 34), (4, 6, 30)])
@pytest.mark.parametrize("weights", [None, "w"])
def test_rare_levels_share_one_mean_over_at_least_five_rows(sizes, weights, route, tmp_path):
    frame = numbers_frame(0, 40, 2).assign(g=np.repeat(list("abcd")[: len(sizes)], sizes), w=10 + np.arange(40) % 3)
    model = ridgecli.fit(frame, features="x*,g", weights=weights, lam=0.1)
    pool, (fit,) = frame[: sum(sizes[:-1])], saved(model, tmp_path).fits
    own = frame[: sizes[0]]
    assert means_per_level(model.fits[0], "g=a", "x0") == pytest.approx(np.average(own["x0"], weights=own.get(weights)))
    for level in set(pool["g"]):
        assert means_per_level(fit, f"g={level}", "x0") == pytest.approx(
            np.average(pool["x0"], weights=pool.get(weights))
        )
    # Nor do the normal equations show what was pooled.
    system = fit.correlation[:-1, :-1] + np.diag(fit.per_term.penalties)
    assert_allclose(system @ fit.standardized, fit.correlation[-1, :-1], atol=1e-12)
    assert np.linalg.eigvalsh(fit.correlation[:-1, :-1]).min() > -1e-12


def test_pooling_changes_no_complete_row_and_a_row_with_gaps_little(tmp_path):
    frame = mixed_frame(1, 300, gaps=False)
    loaded = saved(model := ridgecli.fit(frame, lam=0.1), tmp_path)
    assert_allclose(loaded.predict(frame), model.predict(frame), rtol=1e-13)
    common = frame[:-1].assign(x1=np.nan)
    assert_allclose(loaded.predict(common), model.predict(common), atol=0.02 * frame["y"].std())


def test_many_small_levels_still_stand_in_for_a_column_with_a_gap(tmp_path):
    random, shop = np.random.default_rng(2), np.arange(300) % 100
    frame = pd.DataFrame({"shop": shop.astype(str), "a": random.normal(size=100)[shop] + random.normal(size=300) / 20})
    frame["y"] = 5 * frame["a"] + random.normal(size=300)
    loaded, new = saved(ridgecli.fit(frame, categorical="shop", lam=0.05), tmp_path), frame.assign(a=np.nan)
    assert loaded.score(new)["rmse"][0] < 1.3 < loaded.score(new, missing="mean")["rmse"][0] / 2


def test_a_city_less_its_other_shops_does_not_give_a_lone_shop(tmp_path):
    frame = numbers_frame(3, 40, 2).assign(
        shop=np.repeat(list("abcde"), [1, 12, 10, 6, 11]), city=["P"] * 23 + ["Q"] * 17
    )

    def by_subtraction(fit):
        city, *shops = (
            rows * means_per_level(fit, level, "x0") for level, rows in (("city=P", 23), ("shop=b", 12), ("shop=c", 10))
        )
        return city - sum(shops)

    model = ridgecli.fit(frame, lam=0.1)
    assert by_subtraction(model.fits[0]) == pytest.approx(frame["x0"][0])
    assert by_subtraction(saved(model, tmp_path).fits[0]) == pytest.approx(
        frame["x0"][frame["shop"].isin(["a", "d"])].mean()
    )


@pytest.mark.parametrize("rows", [1, 2])
@pytest.mark.parametrize("no_intercept", [False, True])
def test_a_tiny_group_does_not_hold_its_rows_numbers(rows, no_intercept, tmp_path):
    frame = numbers_frame(2).assign(shop=["alone"] * rows + ["rest"] * (30 - rows))
    loaded = saved(model := ridgecli.fit(frame, by="shop", lam=0.1, no_intercept=no_intercept), tmp_path)
    text, own = json.dumps(json.loads((tmp_path / "model.json").read_text())["fits"][0]), frame.filter(like="x")[:rows]
    assert not any(f"{abs(value):.10f}"[:8] in text for value in [*own.iloc[0], *own.mean()])
    assert_allclose(loaded.predict(frame), model.predict(frame))
