import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import ridgecli
from tests.helpers import mixed_frame, numbers_frame, run_json
from tests.oracles import fit_and_predict

pytestmark = pytest.mark.filterwarnings("ignore::ridgecli.PredictionNote")
VARIANTS = [{}, {"method": "standard"}, {"no_intercept": True}]


@pytest.mark.parametrize("options", [*VARIANTS, {"weights": "w"}, {"nonneg": "x*"}, {"missing": "mean", "cv": 3}])
def test_the_training_rows_reproduce_the_fits_error(options, route):
    frame = mixed_frame(0).assign(w=1 + np.arange(48) % 3)
    model = ridgecli.fit(frame, **options)
    score, errors = (
        model.score(frame, missing="mean").iloc[0],
        np.abs(model.predict(frame, missing="mean") - frame["y"]),
    )
    assert_allclose([score["rmse"], score["r2"]], [model.quality.rmse, model.quality.r2])
    assert score["mae"] == pytest.approx(np.average(errors, weights=frame["w"] if "weights" in options else None))


@pytest.mark.parametrize("lam", [0, 1e-7, 0.3])
@pytest.mark.parametrize("options", VARIANTS)
def test_a_row_with_gaps_gets_the_fit_on_its_other_columns(lam, options):
    training, new = mixed_frame(1, gaps=False), mixed_frame(2, 12, gaps=False)
    new = new.mask((np.random.default_rng(0).random(new.shape) < 0.35) & (new.columns != "x1") & (new.columns != "y"))
    settings = {"standard": "method" in options, "intercept": "no_intercept" not in options}
    present = [new.iloc[[row]].dropna(axis=1) for row in range(12)]
    expected = [fit_and_predict(training[row.columns], row, lam or 1e-12, **settings)[0] for row in present]
    assert_allclose(ridgecli.fit(training, lam=lam, **options).predict(new), expected, rtol=1e-6)


def test_gaps_under_constraints_and_factors_refit_with_them():
    frame, options = numbers_frame(3, 40, 6), {"lam": 0.1, "nonneg": "x[1-5]", "penalty_factor": "x2=4"}
    expected = ridgecli.fit(frame.drop(columns="x0"), **options).predict(frame)
    assert_allclose(ridgecli.fit(frame, **options).predict(frame.assign(x0=np.nan)), expected)


@pytest.mark.parametrize("lam", [0, 0.05])
def test_every_pattern_of_gaps_under_sign_constraints_gets_its_own_constrained_fit(lam):
    frame = numbers_frame(4, 60, 6).assign(x5=lambda frame: 2 * frame["x0"])
    model, names = ridgecli.fit(frame, lam=lam, nonneg="x*"), list(frame.filter(like="x"))
    for pattern in range(1, 63, 2 + bool(lam)):
        absent = [name for at, name in enumerate(names) if pattern >> at & 1]
        expected = ridgecli.fit(frame.drop(columns=absent), lam=lam, nonneg="x*").predict(frame)
        assert_allclose(model.predict(frame.assign(**dict.fromkeys(absent, np.nan))), expected, atol=1e-8)


def test_new_levels_and_far_inputs_are_counted():
    training, new = mixed_frame(4), mixed_frame(5, 6, gaps=False).assign(city=["Rome", "Oslo"] * 3)
    new.loc[0, "x1"] = 1e4
    with pytest.warns(ridgecli.PredictionNote) as caught:
        predictions = ridgecli.fit(training, lam=0.3).predict(new)
    assert_allclose(predictions, fit_and_predict(training, new, 0.3))
    notes = " ".join(str(warning.message) for warning in caught)
    assert "3 rows with a new level in 'city'" in notes
    assert "1 row far outside the training range of 'x1'" in notes


def test_a_model_too_large_to_refit_fills_gaps_and_says_so():
    frame = numbers_frame(6, 8, 1001)
    model, new = ridgecli.fit(frame, lam=1), frame.copy()
    new.loc[2, "x5"] = np.nan
    with pytest.warns(ridgecli.PredictionNote, match="1 row with gaps: filled.* over 1,000 terms"):
        assert_allclose(model.predict(new), model.predict(new.fillna(frame.mean()), missing="mean"))
    with pytest.raises(ridgecli.DataError, match="row 3, column 'x5'"):
        model.predict(new, missing="error")


def test_each_row_gets_its_own_groups_fit_and_keeps_its_index(route):
    frame = mixed_frame(7, 90, gaps=False).assign(shop=[1, 2, 3] * 30, z=lambda frame: -frame["y"])
    model = ridgecli.fit(frame[frame["shop"] < 3], target="y,z", by="shop", lam=0.2)
    new = frame.set_index(frame.index[::-1]).astype({"shop": float})
    new.loc[::4, "x0"] = np.nan
    predicted = model.predict(new)
    assert predicted[new["shop"] == 3].isna().all(axis=None)
    for shop in (1, 2):
        alone = ridgecli.fit(frame[frame["shop"] == shop], drop="z,shop", lam=0.2).predict(new[new["shop"] == shop])
        pd.testing.assert_series_equal(-predicted["prediction_z"][alone.index], alone, check_names=False)


def test_the_gap_codes_of_training_are_replayed(write):
    frame = numbers_frame(8)
    frame.loc[3, "x0"] = -999
    model = ridgecli.fit(write(frame), na=-999, lam=0.1)
    assert_allclose(model.predict(write(frame)), model.predict(frame.replace(-999, np.nan)))


def test_the_decimal_mark_of_training_settles_a_row_that_is_ambiguous_alone(write):
    model = ridgecli.fit(write("a\ty\n0,5\t1\n1,25\t2,5\n2\t4\n"), lam=0)
    assert_allclose([model.predict(write(text))[0] for text in ("k\ta\nu\t1,125\n", "k,a\nu,1.125\n")], 2.25)


def test_an_absent_column_is_named_and_no_rows_give_no_predictions():
    model = ridgecli.fit(frame := numbers_frame(9), lam=1)
    assert model.predict(frame[:0]).empty
    with pytest.raises(ridgecli.DataError, match="no column 'x2'"):
        model.predict(frame.drop(columns="x2"))


def test_json_rows_hold_any_name_and_text(write, tmp_path):
    notes = ["a\nb", '"%s", ', "\u2028é\x1c", ""]
    frame = numbers_frame(1, 4, 1).assign(**{"100%s": notes})
    (model := ridgecli.fit(frame, target="y", features="x0", lam=1)).save(tmp_path / "model.json")
    rows = run_json("predict", tmp_path / "model.json", write(frame), "--keep", "100%s")
    assert rows == [
        {"100%s": note, "prediction": value} for note, value in zip(notes, model.predict(frame), strict=True)
    ]
