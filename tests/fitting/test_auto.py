import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize

import ridgecli
from ridgecli.fitting import evidence

pytestmark = pytest.mark.filterwarnings("ignore::ridgecli.PredictionNote")


def noise(seed, rows, columns):
    random = np.random.default_rng(seed)
    return pd.DataFrame(random.normal(size=(rows, columns))).add_prefix("x").assign(y=random.normal(size=rows))


def held_out(frame, rows, **options):
    model = ridgecli.fit(frame[:rows], target="y", **options)
    return model, model.score(frame[rows:])["rmse"][0]


def test_the_rates_maximise_the_marginal_likelihood(monkeypatch):
    for name, value in {
        "MOST_ROUNDS": 300,
        "SETTLED": 1e-9,
        "PULL": 0,
        "PULL_WHEN_SQUARE": 0,
        "ROWS_FOR_HALF_TRUST": 0,
    }.items():
        monkeypatch.setattr(evidence, name, value)
    random = np.random.default_rng(0)
    g, h = random.integers(8, size=(2, 120))
    y = (
        random.normal(size=8)[g]
        + 2 * random.normal(size=8)[h]
        + random.normal(size=(8, 8))[g, h]
        + random.normal(size=120)
    )
    frame = pd.DataFrame({"g": g, "h": h, "y": y})
    kernels = [np.equal.outer(codes, codes) * 1.0 for codes in (g, h, 8 * g + h)]
    contrasts = np.linalg.svd(np.ones((120, 1)))[0][:, 1:]

    def covariance(logs):
        return contrasts.T @ np.tensordot(np.exp(logs), [*kernels, np.eye(120)], 1) @ contrasts

    def deviance(logs):
        return np.linalg.slogdet(covariance(logs))[1] + y @ contrasts @ np.linalg.solve(covariance(logs), y @ contrasts)

    best = minimize(deviance, np.zeros(4)).x
    expected = y - np.exp(best[-1]) * contrasts @ np.linalg.solve(covariance(best), y @ contrasts)
    fitted = ridgecli.fit(frame, categorical="g,h", interact="g:h").predict(frame)
    np.testing.assert_allclose(fitted, expected, atol=1e-4)


def test_it_finds_the_curve_the_pair_the_id_and_the_gap():
    frame, random = noise(0, 4000, 6), np.random.default_rng(1)
    frame["shop"], frame["y"] = random.integers(80, size=4000), 0.3 * frame["y"]
    frame["y"] += (
        np.abs(frame["x0"])
        + frame["x1"] * frame["x2"]
        + random.normal(size=80)[frame["shop"]]
        + 2 * (frame.index % 9 == 0)
    )
    frame.loc[::9, "x3"] = np.nan
    model, error = held_out(frame, 2000, auto=True)
    assert error < 0.4
    effects = model.effects.set_index("effect")
    assert set(effects["importance"].nlargest(4).index) == {"x0", "x1:x2", "shop", "x3"}
    assert effects["p"]["x5"] > 10 * effects["p"]["x3"]


def test_an_exact_line_stays_exact():
    frame = noise(0, 600, 4).assign(y=lambda frame: 3 * frame["x0"] - frame["x1"])
    assert held_out(frame, 300, auto=True)[1] < 1e-7


def test_a_few_odd_rows_get_no_huge_effect():
    frame = noise(0, 1500, 30)
    frame["y"] += frame["x0"]
    frame["pool"] = np.where(frame.index.isin([3, 4]), 1, np.where(frame.index == 1200, 40, 0))
    frame.loc[[3, 4], "y"] += 3
    model = ridgecli.fit(frame[:1000], target="y", auto=True)
    assert abs(model.coefficients.set_index("term")["estimate"]["pool"]) < 1


@pytest.mark.parametrize(("rows", "columns"), [(3, 1), (10, 3), (12, 40), (80, 1500)])
def test_tiny_and_wide_tables_are_no_worse_than_their_plain_fit(rows, columns):
    frame = noise(1, rows + 500, columns)
    frame["y"] += 2 * frame["x0"]
    assert held_out(frame, rows, auto=True)[1] < 1.15 * held_out(frame, rows)[1]


def test_the_validation_error_is_honest_about_the_tuning():
    ratios = []
    for seed in range(25):
        frame = noise(seed, 2200, 15)
        frame["y"] += 0.4 * (np.sin(2 * frame["x0"]) + frame["x1"] * frame["x2"] + frame["x3"])
        model, error = held_out(frame, 200, auto=True)
        ratios.append(model.validation.rmse / error)
    assert np.mean(ratios) == pytest.approx(1, abs=0.04)


def test_doubled_rows_are_not_mistaken_for_evidence():
    frame = noise(0, 150, 5).assign(y=lambda frame: frame["y"] + frame["x0"] ** 2)
    once, twice = (ridgecli.fit(pd.concat([frame] * copies), auto=True) for copies in (1, 2))
    np.testing.assert_allclose(twice.predict(frame), once.predict(frame), atol=1e-6)
    assert twice.validation.rmse == pytest.approx(once.validation.rmse)


def test_nonneg_still_keeps_the_effect_rising():
    frame = noise(0, 500, 2).assign(y=lambda frame: frame["y"] + frame["x0"] ** 2 + frame["x0"] * (1 + 2 * frame["x1"]))
    model = ridgecli.fit(frame, auto=True, nonneg="x0")
    assert (np.diff(model.predict(pd.DataFrame({"x0": np.linspace(-3, 3, 20), "x1": -2.0}))) >= 0).all()


@pytest.mark.parametrize("means_none", [False, True])
def test_a_gap_is_refitted_if_random_and_learned_if_it_means_something(means_none):
    frame = noise(0, 3000, 2)
    frame["x1"], gaps = frame["x0"] + 0.1 * frame["x1"], frame.index % 60 == 0
    frame["y"] = 0.1 * frame["y"] + 3 * frame["x0"].where(~(gaps & means_none), -2)
    frame.loc[gaps, "x0"] = np.nan
    assert ridgecli.fit(frame[:2000], auto=True).score(frame[2000:][gaps[2000:]])["rmse"][0] < 0.6


def test_folds_by_group_learn_their_own_rates():
    ratios = []
    for seed in range(8):
        sites = noise(seed, 640, 6).assign(site=np.arange(640))
        frame = sites.loc[np.repeat(sites.index, 20)].reset_index(drop=True)
        frame["y"] += frame["x0"] + np.random.default_rng(seed).normal(size=len(frame)) / 2
        model, error = held_out(frame, 800, curve="x*", cv_group="site")
        ratios.append(model.validation.rmse / error)
    assert np.mean(ratios) > 0.92


def test_values_survive_single_precision_and_a_new_id_is_noted():
    frame = noise(0, 3000, 1).assign(x0=np.arange(3000) % 300 / 10)
    frame["y"] = frame["y"] / 5 + np.random.default_rng(1).normal(size=300)[frame.index % 300]
    model = ridgecli.fit(frame, auto=True)
    np.testing.assert_allclose(model.predict(frame.astype("float32")), model.predict(frame), atol=1e-4)
    with pytest.warns(ridgecli.PredictionNote, match="new level in 'x0'"):
        model.predict(frame.assign(x0=0.05))
