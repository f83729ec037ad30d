"""Files as people have them give the clean table's fit, or a message that names the cause."""

import bz2
import io
import json
import lzma
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

import ridgecli
from ridgecli import DataError
from tests.helpers import ROOT, estimates, line, numbers_frame, run

pytestmark = pytest.mark.filterwarnings("ignore::ridgecli.PredictionNote")
CLEAN = numbers_frame(4, 24, 2).round(2)
TEXT = CLEAN.to_csv(index=False)
HEADER, BODY = TEXT.split("\n", 1)


def fit(data, **options):
    return ridgecli.fit(data, lam=0.2, **options)


def assert_clean(data, frame=CLEAN, **options):
    model, expected = fit(data, **options), fit(frame, target="y")
    assert list(estimates(model)) == list(estimates(expected))
    assert_allclose(line(model), line(expected), rtol=1e-10)


def with_column(cells):
    return CLEAN.assign(c=np.resize(np.array(cells, object), len(CLEAN)))


def zipped(members):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return file.getvalue()


def workbook(rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


def test_stata_labels_make_levels_only_if_every_value_has_one(tmp_path):
    frame = CLEAN.assign(scale=np.arange(24) % 5, side=np.arange(24) % 2)
    labels = {"scale": {0: "never", 4: "always"}, "side": {0: "left", 1: "right"}}
    frame.to_stata(tmp_path / "t.dta", write_index=False, value_labels=labels)
    assert_clean(tmp_path / "t.dta", frame.assign(side=frame["side"].map(labels["side"])))


def test_parquet_keeps_categories_and_its_index_is_no_data(tmp_path):
    frame = CLEAN.assign(zone=pd.Categorical(np.arange(24) % 3))[["x0", "zone", "y"]]
    frame.rename(columns={"y": "price"}).set_index(pd.Index(np.arange(24) ** 2, name="key")).to_parquet(tmp_path / "t")
    assert_clean(tmp_path / "t", frame)


def test_partition_folders_are_columns_where_they_differ(tmp_path):
    frame = CLEAN.assign(town=np.repeat(["Old Town", "Port"], 12))[["town", "x0", "y"]]
    frame.to_parquet(tmp_path / "run=1", partition_cols=["town"], index=False)
    files = sorted(tmp_path.glob("run=1/*/*.parquet"))
    assert_clean(files, frame)
    assert_allclose(fit(files).predict(files[1]), fit(frame).predict(frame[12:]))


def test_number_cells_stay_numbers_beside_text_with_a_decimal_comma(write):
    values = [1.125, "2,5", 3.375, "0,75"] * 6
    frame = CLEAN.assign(c=[1.125, 2.5, 3.375, 0.75] * 6)
    assert_clean(with_column(values), frame)
    assert_clean(
        write(workbook([["A title"], [], list(frame), *with_column(values).to_numpy().tolist()]), "t.xlsx"), frame
    )


def test_a_workbook_fault_has_the_row_of_the_sheet(write):
    with pytest.raises(DataError, match="row 28, column 'x0': 'lost'"):
        fit(write(workbook([[], list(CLEAN), *CLEAN.to_numpy().tolist(), [], ["lost", 1, 2]]), "t.xlsx"))


def test_intervals_are_levels_and_time_spans_are_seconds():
    bands = pd.cut(CLEAN["x0"], 2)
    assert_clean(CLEAN.assign(c=bands), CLEAN.assign(c=bands.astype(str)))
    assert_clean(CLEAN.assign(c=pd.to_timedelta(np.arange(24) % 7, "min")), CLEAN.assign(c=np.arange(24) % 7 * 60))


@pytest.mark.parametrize(
    ("trained", "given"),
    [
        (["2.5", "250.0", "1e-05"], [2.50, 250, 0.00001]),
        (["2.5", "0.75", "3"], ["2.50", ".750", "3.00"]),
        (["True", "False"], [1, 0]),
        (["Yes", "No"], [True, False]),
        (["Male", "Female"], ["MALE", " female"]),
        (["02139", "94110"], [2139, 94110]),
        (["2024-01-05", "2024-02-09 10:30"], pd.to_datetime(["2024-01-05 00:00", "2024-02-09 10:30"])),
    ],
)
def test_a_level_is_the_same_wherever_it_is_read(trained, given, write, tmp_path, route):
    fit(write(with_column(trained)), categorical="c").save(tmp_path / "model.json")
    model, rows = ridgecli.load(tmp_path / "model.json"), with_column(trained)[: len(trained)]
    assert_allclose(model.predict(rows.assign(c=given)), model.predict(rows))
    assert len(set(model.predict(rows.assign(x0=0, x1=0)))) == len(trained)


def test_words_join_under_their_commonest_spelling_and_short_codes_stay_apart(route, write):
    model = fit(write(with_column(["Male", "MALE", "Male", "Aa", "aa", "AaBb", "aabb", "male"])))
    assert list(estimates(model))[2:] == ["c=Aa", "c=AaBb", "c=Male", "c=aa", "c=aabb"]
    assert "'MALE', 'Male', 'male' are one level" in model.notes[0]
    assert [own.group for own in fit(write(with_column(["North", "NORTH", "North", "South"])), by="c").fits] == [
        "North",
        "South",
    ]


def test_a_version_1_model_still_tells_its_levels_apart(tmp_path):
    document = json.loads((ROOT / "tests/fixtures/model-v1.json").read_text())
    for own in document["fits"]:
        column = next(feature for feature in own["features"] if feature["levels"])
        column["levels"][:2] = ["Male", "MALE"]
    (tmp_path / "old.json").write_text(json.dumps(document))
    ridgecli.load(tmp_path / "old.json").save(tmp_path / "new.json")
    rows = pd.DataFrame(
        {feature["name"]: 1 for feature in own["features"]} | {column["name"]: ["Male", "MALE", "male"]}
    )
    rows = rows.assign(**{document["by"]: own["group"]}) if document["by"] else rows
    for name in ("old.json", "new.json"):
        assert len(np.unique(ridgecli.predict(tmp_path / name, rows).to_numpy(), axis=0)) == 3


def test_one_column_has_one_decimal_mark(write):
    model = fit(write("dose;y\n1,5;3\n2,25;5\n0,5;1\n"))
    expected = model.predict(pd.DataFrame({"dose": [1.25, 2.125]}))
    for text in ("dose\n1,250\n2,125\n", "dose\tz\n1,250\t1\n2,125\t1\n", "dose,z\n1.250,1\n2.125,1\n"):
        assert_allclose(model.predict(write(text)), expected)


def test_a_whole_number_with_a_mark_is_held_to_the_columns_mark(stream, write):
    stream()
    rows = "5\t1\n7\t2\n" * 100
    with pytest.raises(DataError, match="'m': the decimal mark"):
        fit(write(f"m\ty\n{rows}1.250,5\t3\n{rows}2.000\t4\n"))


@pytest.mark.parametrize(
    ("trained", "given", "message"),
    [
        (["12%", "40%"], [0.12, 0.4], "fraction"),
        ([0.12, 0.4], ["12%", "40%"], "per cent"),
        (["$5", "$9"], ["€5", "€9"], "€"),
    ],
)
def test_a_model_notices_another_unit(trained, given, message):
    with pytest.raises(DataError, match=f"'c'.*{message}"):
        fit(with_column(trained)).predict(with_column(given))


@pytest.mark.parametrize(
    "cells",
    [
        ["<0.5", "1.4", "≤ 2", "2.2", ">10", "0.9"],
        ["1.2M", "900K", "450k"],
        ["$1.2bn", "$900M", "$5M"],
        ["0.08", "12%", "25%"],
        ["£4", "$5", "6"][::-1],
        ["25:30", "21:15", "1:02:10"],
        ["1:23.45", "1:25.10", "1:19.99"],
        ["1h 30m", "45m", "2h 5m"],
        ["1939-", "1952", "1961", "1948-"],
        ["2,3", "1", "1,2", "3"],
        ["-9999", "20", "35", "70"],
        ["-99.9", "0.5", "2.5"],
    ],
    ids=lambda cells: cells[0],
)
def test_a_column_that_is_nearly_numbers_is_refused_by_name(cells, write):
    with pytest.raises(DataError, match=r"line \d+, column 'c': '"):
        fit(write(with_column(cells)))


@pytest.mark.parametrize(
    "cells", [["2013FAIL", "2014PASS", "2015FAIL"], ["007", "120", "033"], ["18-24", "25-34", "65+"]]
)
def test_codes_are_levels(cells, write):
    assert list(estimates(fit(write(with_column(cells)))))[2:] == [f"c={cell}" for cell in sorted(cells)]


def test_numeric_takes_a_column_as_it_is(write):
    model = fit(write(with_column(["007", "-9999", "033"])), numeric="c")
    assert estimates(model)["c"] == pytest.approx(estimates(fit(CLEAN.assign(c=[8, -9998.0 + 1e-9, 34] * 8)))["c"])
    assert any("'999' looks like a code" in note for note in fit(write(with_column([999, 20, 35]))).notes)


def test_a_rate_per_day_is_no_date_and_a_compact_timestamp_is_one(write):
    frame = CLEAN.assign(steps_per_day=31_000 + np.arange(24) ** 2)
    assert_clean(write(frame.assign(sold=["20240105T101500", "20240109T000000"] * 12)), frame)


SAVED = {
    "units": f"{HEADER}\nkg,m,EUR\n{BODY}",
    "questions and ids": f'{HEADER}\nHow far?,How long?,"Good, or not?"\n{{id: a}},{{id: b}},{{id: c}}\n{BODY}',
    "numpy, with commas": f"# {TEXT}",
    "numpy, with spaces": "# made by a script\n# " + TEXT.replace(",", " "),
    "a sentence": "Readings from the north field in spring\n" + TEXT.replace(",", " "),
    "three words": "North field readings\n" + TEXT.replace(",", " "),
    "backslashes": f"name,{HEADER}\n"
    + "".join(f'"{at} \\"big\\", red",{row}\n' for at, row in enumerate(BODY.split())),
    "folders": f"name,{HEADER}\n" + "".join(f'"C:\\{at}\\",{row}\n' for at, row in enumerate(BODY.split())),
    "zip": zipped({"README.txt": "About", "data/t.csv": TEXT, "__MACOSX/._t.csv": ""}),
    "xz streams": lzma.compress(TEXT[:99].encode()) + bytes(8) + lzma.compress(TEXT[99:].encode()) + bytes(4),
    "bzip2 streams": bz2.compress(TEXT[:99].encode()) + bz2.compress(TEXT[99:].encode()),
    "zstd, after a frame to skip": b"\x50\x2a\x4d\x18\2\0\0\0hi" + pa.compress(TEXT.encode(), "zstd", asbytes=True),
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_a_saved_file_gives_the_clean_fit(content, write):
    assert_clean(write(content))


@pytest.mark.parametrize("compress", [lzma.compress, bz2.compress])
@pytest.mark.parametrize("damage", [lambda data: b"X" + data[1:], lambda data: data[:-9]])
def test_a_damaged_later_stream_is_an_error(compress, damage, write):
    with pytest.raises(DataError, match="damaged"):
        fit(write(compress(TEXT.encode()) + damage(compress(BODY.encode()))))


def test_a_zip_of_several_tables_is_refused(write):
    with pytest.raises(DataError, match=r"2 files.*'a\.csv', 'b\.csv'"):
        fit(write(zipped({"a.csv": TEXT, "b.csv": TEXT})))


def test_subtotals_are_found_and_rows_that_only_sound_like_them_are_not(route, write):
    frame = CLEAN.abs().assign(year=2024)
    frame.insert(0, "team", [f"team {row}" for row in range(24)])
    subtotal = frame[:15].sum(numeric_only=True).to_frame().T.assign(team="East total", year=2024)
    with pytest.raises(DataError, match="line 17: the row 'East total'"):
        fit(write(pd.concat([frame[:15], subtotal, frame[15:]])))
    frame.loc[[0, 9, 23], "team"] = "All Blacks", "Total", "Average"
    assert fit(write(frame)).fits[0].rows == 24


def test_a_blank_line_of_a_single_column_is_a_row_to_predict(write):
    model = fit(CLEAN[["x0", "y"]])
    assert_allclose(
        model.predict(write("x0\r\n\r\n2\r\n\r\n7\r\n")), model.predict(pd.DataFrame({"x0": [None, 2, None, 7]}))
    )


def test_two_terms_of_one_name_are_refused():
    with pytest.raises(DataError, match="'c=p'"):
        fit(with_column(["p", "q"]).rename(columns={"x0": "c=p"}))


def test_the_suffix_gives_the_format(write, tmp_path):
    path, model = write(TEXT), tmp_path / "m.json"
    run("fit", path, "--save", model, "-o", tmp_path / "terms.csv")
    assert list(pd.read_csv(tmp_path / "terms.csv")["term"]) == ["(intercept)", "x0", "x1"]
    for name, read in {"p.parquet": pd.read_parquet, "p.json": lambda file: pd.read_json(file, lines=True)}.items():
        run("predict", model, path, "--as", "guess", "--keep", "y", "-o", tmp_path / name)
        assert_allclose(read(tmp_path / name)["guess"], ridgecli.predict(model, path))
    assert [run("fit", path, "-o", tmp_path / name).returncode for name in ("t.xlsx", "t.parquet")] == [2, 2]
    assert run("fit", path, "-o", tmp_path / "t.tsv", "--format", "csv").returncode == 0
