import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import ridgecli
from ridgecli.data import limits, rows
from tests.helpers import estimates, line, mixed_frame, numbers_frame
from tests.oracles import encode, plain_ridge, variances


def expected_line(frame, lam):
    X = encode(features := frame.drop(columns="y"), features)
    coefficients, offset = plain_ridge(X, frame["y"].to_numpy(), lam * variances(X))
    return [offset, *coefficients]


@pytest.mark.parametrize("lam", [1e-7, 0.3])
def test_levels_and_gaps_equal_a_table_encoded_beforehand(lam, route, write):
    frame = mixed_frame(0)
    assert_allclose(line(ridgecli.fit(write(frame), lam=lam)), expected_line(frame, lam), rtol=1e-7)


def test_levels_gaps_and_whole_columns_may_first_show_late(write, stream):
    frame = mixed_frame(2, 300, gaps=False).assign(late_number=np.nan, late_text="(missing)")
    frame.loc[280:, ["city", "x0"]] = "Rome", np.nan
    frame.loc[270:, "late_number"], frame.loc[270:, "late_text"] = np.arange(30) / 4, ["u", "v"] * 15
    stream()
    model = ridgecli.fit(write(frame.replace("(missing)", "")), lam=0.3)
    assert_allclose(line(model), expected_line(frame, 0.3), rtol=1e-9)


@pytest.mark.parametrize(("early", "late", "line_number"), [("1.5", "oops", 402), ("n.d.", "{}", 2)])
def test_numbers_and_words_far_apart_are_an_error_and_never_levels(early, late, line_number, write, stream):
    stream()
    cells = [early] * 400 + [late.format(row) for row in range(400)]
    with pytest.raises(ridgecli.DataError, match=f"(?s)line {line_number}, column 'a'.*--na.*--categorical.*--drop"):
        ridgecli.fit(write(numbers_frame(0, 800, 1).assign(a=cells)))


def test_spellings_of_a_level_are_one_level(write):
    cells = {
        "g": ["é", " e\u0301", "NA", "", "É", "NA"],
        "ok": ["TRUE", "true", "False", "false", "True", "FALSE"],
        "fit": ["Yes", "No"] * 3,
    }
    model = ridgecli.fit(write(pd.DataFrame(cells).assign(y=range(6))), lam=1)
    assert list(estimates(model)) == ["g=(missing)", "g=NA", "g=É", "g=é", "ok=false", "ok=true", "fit=No", "fit=Yes"]


def test_names_dates_and_indexes_are_left_out_unless_asked_for(route, write):
    frame = numbers_frame(3, 60, 1).assign(
        who=[f"p{row}" for row in range(60)], day=[f"2024-01-{1 + row % 3:02d}" for row in range(60)]
    )
    frame.insert(0, "id", range(60))
    model = ridgecli.fit(path := write(frame), lam=1)
    assert list(estimates(model)) == ["x0"]
    assert all(word in " ".join(model.notes) for word in ("'id' (row index)", "'who'", "'day'", "--cv-time day"))
    assert len(estimates(ridgecli.fit(path, lam=1, features="id,day", categorical="who"))) == 64


def test_a_name_and_its_values_together_give_away_an_index_or_a_date():
    frame = numbers_frame(3, 20, 1).assign(id=range(20), sale_date=np.arange(20) + 45_000)
    kept = {"index": np.arange(20) % 7 + 100, "day": np.arange(20) % 5}
    assert list(estimates(ridgecli.fit(frame.assign(**kept), lam=1))) == ["x0", "index", "day"]


def test_columns_are_found_by_glob_case_and_exact_name():
    frame = numbers_frame(4).rename(columns={"x0": "a,b", "x1": "Spend_[1]", "x2": "Spend_2", "x3": "a"})

    def used(**options):
        return list(estimates(ridgecli.fit(frame, target="Y ", lam=1, **options)))

    assert used(features="a,b") == ["a,b"]
    assert used(features="spend_*,A", drop="*[1]") == ["Spend_2", "a"]
    assert used(features="*") == ["a,b", "Spend_[1]", "Spend_2", "a"]
    with pytest.raises(ridgecli.DataError, match="nearest: 'Spend_2'"):
        used(features="spend2")


def test_gaps_can_drop_the_row_or_stop_the_fit(route, write):
    frame = mixed_frame(5)
    complete = frame.dropna()
    assert_allclose(line(ridgecli.fit(write(frame), lam=0.3, missing="drop")), expected_line(complete, 0.3))
    first = frame.isna().any(axis=1).argmax() + 2
    with pytest.raises(ridgecli.DataError, match=f"line {first},"):
        ridgecli.fit(write(frame), missing="error")


def test_typed_columns_read_like_their_text(write, tmp_path):
    frame = mixed_frame(6).assign(
        ok=[True, False, False] * 16, code=[1, 2, 3, 4] * 12, day=pd.date_range("2024", periods=48)
    )
    typed = frame.astype({"city": "category", "code": "Int16", "x0": "Float64"})
    typed.to_parquet(tmp_path / "typed.parquet")
    expected = estimates(ridgecli.fit(write(frame), lam=0.3, categorical="code"))
    for data in (typed, tmp_path / "typed.parquet", frame.astype(object)):
        assert estimates(ridgecli.fit(data, lam=0.3, categorical="code")) == pytest.approx(expected)


def test_a_true_or_false_target_is_one_or_zero():
    frame = numbers_frame(7)
    assert_allclose(
        line(ridgecli.fit(frame.assign(y=frame["y"] > 3), lam=1)),
        expected_line(frame.assign(y=1.0 * (frame["y"] > 3)), 1),
    )


def test_a_copy_of_the_target_gets_a_note():
    frame = numbers_frame(8)
    assert "'leak'" in ridgecli.fit(frame.assign(leak=frame["y"] * 3 + 1), lam=1).notes[0]


def test_too_many_levels_are_refused_but_names_are_just_left_out(monkeypatch, stream, write):
    stream()
    monkeypatch.setattr(limits, "MOST_TERMS", 50)
    for module in (limits, rows):
        monkeypatch.setattr(module, "MOST_LEVELS", 50)
    frame = numbers_frame(9, 400, 1)
    assert list(estimates(ridgecli.fit(write(frame.assign(who=[f"p{row}" for row in range(400)]))))) == ["x0"]
    with pytest.raises(ridgecli.DataError, match="'shop' has over 50 levels"):
        ridgecli.fit(write(frame.assign(shop=[f"s{row % 80}" for row in range(400)])))
    with pytest.raises(ridgecli.DataError, match="60 number columns"):
        ridgecli.fit(numbers_frame(9, 100, 60))


def test_too_many_columns_are_refused(write):
    with pytest.raises(ridgecli.DataError, match="100,001 columns"):
        ridgecli.fit(write("a," * 100_000 + "y\n" + ("1," * 100_000 + "2\n") * 3))


def test_a_wide_table_that_cannot_be_held_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "_memory", lambda: 10_000)
    with pytest.raises(ridgecli.DataError, match="of memory"):
        ridgecli.fit(numbers_frame(0, 20, 100))


def test_several_files_are_one_table(route, write):
    frame = mixed_frame(10, 90)
    frame.loc[:29, "x2"] = np.nan
    second = frame[30:60].iloc[:, ::-1].rename(columns=str.upper).to_csv(index=False, sep=";", decimal=",")
    paths = [write(frame[:30]), write(second), write(frame[:0]), write(frame[60:])]
    assert_allclose(line(ridgecli.fit(paths, lam=0.3)), expected_line(frame, 0.3), rtol=1e-9)
    for odd in (frame.drop(columns="x1"), frame.assign(extra=1)):
        with pytest.raises(ridgecli.DataError, match=r"odd\.csv"):
            ridgecli.fit([paths[0], write(odd, "odd.csv")])


@pytest.mark.parametrize(("own_rows", "terms"), [(60_000, 1), (0, 51)])
def test_an_id_that_begins_like_an_index_is_judged_on_all_its_rows(own_rows, terms, write):
    random, row = np.random.default_rng(0), np.arange(70_000)
    frame = pd.DataFrame({"x": random.normal(size=len(row)), "id": np.where(row < own_rows, row, row % 50)})
    frame["y"] = frame["x"] + random.normal(size=len(row))
    for ordered in (frame, frame[::-1]):
        path = write(ordered)
        assert len(ridgecli.fit(path, lam=0.5).coefficients) == terms + 1
        assert ridgecli.columns(path).to_frame()["terms"].sum() == terms


@pytest.mark.parametrize("prefix", "abcdef")
def test_a_column_just_past_the_limit_is_refused_whichever_way_its_count_is_estimated(prefix, monkeypatch):
    for module in (limits, rows):
        monkeypatch.setattr(module, "MOST_LEVELS", 20_000)
    row = np.arange(3 * 20_001)
    with pytest.raises(ridgecli.DataError, match="over 20,000 levels"):
        ridgecli.fit(pd.DataFrame({"g": [f"{prefix}{at}" for at in row // 3], "y": row % 7}), lam=0.1)
