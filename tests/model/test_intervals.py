import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import ridgecli
from ridgecli.fitting import calibration
from tests.helpers import ROOT, SAMPLES, run, run_json

pytestmark = pytest.mark.filterwarnings("ignore::ridgecli.PredictionNote")


def costs(rows, seed=0):
    """Skewed errors that grow with x, and differ by group."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {"x": random.uniform(0, 4, rows), "z": random.normal(size=rows), "g": random.choice(["a", "b"], rows)}
    )
    noise = (0.2 + frame["x"]) * np.where(frame["g"] == "a", 1, 3) * random.exponential(size=rows)
    return frame.assign(w=random.uniform(1, 2, rows), y=12 + 3 * frame["x"] + 2 * frame["z"] + noise)


def covered(model, frame, level=0.9):
    found = model.predict(frame, interval=level)
    return frame["y"].between(found["lower"], found["upper"])


@pytest.mark.parametrize(
    "options", [{}, {"auto": True}, {"by": "g"}, {"log_target": True, "weights": "w"}, {"cv": 5}], ids=str
)
def test_any_level_covers_its_share_everywhere(options, stream, route, tmp_path):
    ridgecli.fit(costs(1500), **options).save(tmp_path / "model.json")
    model, new = ridgecli.load(tmp_path / "model.json"), pd.concat([costs(3000, 1)])
    for level in (0.5, 0.9, 0.99):
        assert covered(model, new, level).mean() == pytest.approx(level, abs=0.045 if level < 0.95 else 0.01)
    assert covered(model, new).groupby([new["x"] > 2, new["g"]]).mean().between(0.8, 0.98).all()


def test_intervals_lean_with_the_errors_and_score_reports_them():
    model, new = ridgecli.fit(costs(800)), costs(500, 1)
    found, scored = model.predict(new, interval=0.9), model.score(new, interval=0.9)
    assert (found["upper"] - found["prediction"]).mean() > 1.3 * (found["prediction"] - found["lower"]).mean()
    assert_allclose(
        scored[["coverage", "width"]].iloc[0], [covered(model, new).mean(), (found["upper"] - found["lower"]).mean()]
    )
    assert_allclose(pickle.loads(pickle.dumps(model)).predict(new, interval=0.9), found)


def test_a_gap_or_a_new_level_widens_the_interval():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"x": random.normal(size=3000), "k": random.integers(30, size=3000)})
    frame = frame.assign(
        y=3 * frame["x"] + 3 * np.sin(frame["k"]) + random.normal(size=3000) / 2, k="k" + frame["k"].astype(str)
    )
    model = ridgecli.fit(frame[:1000])
    for lacking in (frame.assign(x=np.nan), frame.assign(k="new")):
        assert covered(model, lacking[1000:]).mean() > 0.85


def test_new_groups_are_covered_when_folds_are_by_group(route):
    random = np.random.default_rng(0)
    sites = (
        pd.DataFrame(random.normal(size=(1060, 40)))
        .add_prefix("x")
        .assign(site=range(1060), y=random.normal(size=1060))
    )
    frame = sites.loc[np.repeat(sites.index[:60], 8)].reset_index(drop=True)
    frame["y"] += random.normal(size=480) / 10
    assert covered(ridgecli.fit(frame, lam=0.01), sites[60:]).mean() < 0.7
    assert covered(ridgecli.fit(frame, lam=0.01, cv_group="site"), sites[60:]).mean() > 0.82


def test_a_target_with_no_signal_is_still_covered():
    frames = [
        costs(rows, seed).assign(y=np.random.default_rng(seed + 5).exponential(size=rows))
        for rows, seed in ((400, 0), (3000, 1))
    ]
    assert covered(ridgecli.fit(frames[0], lam=1e6), frames[1]).mean() > 0.86


def test_too_few_rows_and_a_version_1_model_say_so():
    assert len(ridgecli.fit(costs(19)).predict(costs(2), interval=0.9)) == 2
    with pytest.raises(ridgecli.DataError, match=r"(?s)too few.*takes 19 rows"):
        ridgecli.fit(costs(18)).predict(costs(2), interval=0.9)
    with pytest.raises(ridgecli.DataError, match="version 1"):
        ridgecli.predict(ROOT / "tests/fixtures/model-v1.json", costs(2), interval=0.9)


def test_nothing_is_calibrated_until_it_is_wanted(monkeypatch):
    monkeypatch.setattr(calibration, "calibrate", None)
    assert len(ridgecli.fit(costs(50)).predict(costs(5))) == 5


def test_the_commands_give_intervals_segments_and_the_pooled_error(write, tmp_path):
    frame, model = costs(300), tmp_path / "model.json"
    fits = run_json("fit", path := write(frame), "-t", "y", "--by", "g", "--save", model)
    pooled = np.sqrt(
        np.average([own["validation"]["rmse"] ** 2 for own in fits], weights=[own["rows"] for own in fits])
    )
    assert fits[0]["validation"]["pooled_rmse"] == pytest.approx(pooled)
    assert f"{pooled:.4f}" in run("show", model).stdout
    assert run("predict", model, path, "--interval", "0.8").stdout.startswith("prediction,lower,upper\n")
    errors = (ridgecli.predict(model, frame) - frame["y"]) ** 2
    scores = run_json("score", model, path, "--by", "g", "--interval", "0.8")
    assert {own["group"]: own["rmse"] for own in scores} == pytest.approx(
        np.sqrt(errors.groupby(frame["g"]).mean()).to_dict()
    )


def test_a_prediction_far_outside_the_training_targets_is_noted():
    model = ridgecli.fit(houses := pd.read_csv(SAMPLES / "houses.csv"), log_target=True)
    with pytest.warns(
        ridgecli.PredictionNote, match="1 row with a prediction far outside the training values of 'price'"
    ):
        model.predict(houses[:2].assign(area=[100, 280]))


def test_precision_weights_leave_the_level_true_of_rows():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"x": random.normal(size=6000), "w": random.choice([1, 25], 6000)})
    frame["y"] = frame["x"] + random.normal(size=6000) / np.sqrt(frame["w"])
    new = frame[3000:]
    found = ridgecli.fit(frame[:3000], weights="w").predict(new, interval=0.9)
    assert new["y"].between(found["lower"], found["upper"]).mean() == pytest.approx(0.9, abs=0.02)
