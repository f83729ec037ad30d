import csv
import io
import re
from xml.etree import ElementTree

import pytest

import ridgecli
from tests.helpers import SAMPLES, SIX_ROWS, line, numbers_frame, run, run_json

AWKWARD = ["flow[/s]", "a|b $x$", "=SUM(A1)", "\x1b[31mred"]


@pytest.fixture
def awkward(write):
    return write(numbers_frame(0).set_axis([*AWKWARD, "y"], axis=1))


def test_json_has_the_promised_keys_and_nulls():
    (result,) = run_json("fit", "--lam", 0.25, "--method", "standard", stdin=SIX_ROWS)
    assert {"method", "target", "rows", "intercept", "fit", "validation", "notes"} <= set(result)
    assert result["penalty"] == {"lam": 0.25, "p": None, "alpha": 1.5, "chosen_by": "user"}
    assert list(result["coefficients"][0]) == ["term", "estimate", "standardized", "p", "std_error", "vif"]


def test_csv_round_trips_floats_and_defuses_formulas(awkward):
    header, *rows = csv.reader(io.StringIO(run("fit", awkward, "--lam", 1, "--format", "csv").stdout))
    assert header[:2] == ["term", "estimate"]
    assert [float(row[1]) for row in rows] == line(ridgecli.fit(awkward, lam=1)).tolist()
    assert [row[0] for row in rows] == ["(intercept)", *AWKWARD[:2], "'=SUM(A1)", AWKWARD[3]]
    assert "\n=SUM(A1)," in run("fit", awkward, "--format", "csv", "--verbatim").stdout


@pytest.mark.parametrize("command", ["fit", "dropout", "compare", "path", "columns"])
def test_tables_fit_80_columns_and_show_names_as_text(command, awkward):
    printed = run(command, awkward).stdout
    assert max(map(len, printed.splitlines())) <= 80
    assert "\x1b" not in printed
    assert "flow[/s]" in printed


def test_markdown_escapes_what_it_would_obey(awkward):
    assert r"| a\|b \$x\$ |" in run("fit", awkward, "--format", "markdown").stdout


@pytest.mark.parametrize("width", ["20", "45", "80"])
def test_no_width_cuts_a_digit_and_points_line_up(width):
    printed = run("fit", "--lam", 0.25, stdin=re.sub(r"(?m)^(\d)", r"\1e7", SIX_ROWS), env={"COLUMNS": width}).stdout
    places = {
        row.index(figure) + figure.index(".")
        for figure in ("1.29738", "8.71244e-08", "0.0996346")
        for row in printed.splitlines()
        if figure in row
    }
    assert len(places) == 1
    assert all(figure in printed for figure in ("8.71244e-08", "0.0996346"))


def test_a_long_table_shows_the_largest_and_says_how_to_see_all(write):
    path = write(numbers_frame(1, 30, 100))
    assert "The 25 largest of 100 terms. --top 0" in run("fit", path).stdout
    assert run("fit", path, "--top", 0).stdout.count("\nx") == 100


def test_a_huge_level_is_shortened_in_a_table_and_whole_in_csv():
    text = "g,y\n" + "u,1\nu,2\n" + ("x" * 50_000 + ",3\n") * 2
    assert len(run("fit", stdin=text).stdout) < 5000
    assert "x" * 50_000 in run("fit", "--format", "csv", stdin=text).stdout


def test_compare_shows_who_gets_the_credit():
    standard, correlation = (
        fit["coefficients"] for fit in run_json("compare", SAMPLES / "units.csv", "--lam", 0.5)[1:3]
    )
    assert standard[1]["standardized"] / standard[0]["standardized"] == pytest.approx(25)
    assert correlation[1]["standardized"] == pytest.approx(correlation[0]["standardized"])


def test_path_is_long_form_with_one_chosen_penalty():
    rows = list(csv.DictReader(io.StringIO(run("path", "--lam", 0.25, "--format", "csv", stdin=SIX_ROWS).stdout)))
    assert [(row["lam"], row["term"]) for row in rows if row["chosen"] == "true"] == [("0.25", "a"), ("0.25", "b")]
    assert [
        point["penalty"]["alpha"] for point in run_json("path", "--lam", 0.25, stdin=SIX_ROWS) if point["chosen"]
    ] == [1.5]


def test_plots_are_written_with_names_as_text(awkward, tmp_path):
    for name in ("path.svg", "path.PNG"):
        assert run("path", awkward, "--plot", tmp_path / name).returncode == 0
    assert "a|b $x$" in "".join(ElementTree.parse(tmp_path / "path.svg").getroot().itertext())
    assert (tmp_path / "path.PNG").read_bytes().startswith(b"\x89PNG")


def test_convert_goes_both_ways_and_to_other_tools():
    assert run_json("convert", "--p", "0.2,0.5", "--lam", 3) == [
        {"p": 0.2, "lam": 0.25},
        {"p": 0.5, "lam": 1},
        {"p": 0.75, "lam": 3},
    ]
    (value,) = run_json("convert", "--lam", 0.25, "--target", "y", stdin=SIX_ROWS)
    assert value == pytest.approx(
        {"p": 0.2, "lam": 0.25, "sklearn_alpha": 1.5, "matlab_k": 1.25, "glmnet_lambda": 0.25 * (86 / 6) ** 0.5}
    )


def test_columns_explains_each_column_even_a_faulty_one():
    text = "id,day,g,a,b,y\n" + "".join(
        f"{row},2024-01-0{row},{'uv'[row % 2]},{row or ''},{'oops' if row == 4 else row},{row % 3}\n"
        for row in range(6)
    )
    found = {column["column"]: column for column in run_json("columns", stdin=text)}
    assert [column["role"] for column in found.values()] == [
        "left out",
        "left out",
        "feature",
        "feature",
        "error",
        "target",
    ]
    assert (found["g"]["terms"], found["a"]["gaps"], "line 6" in found["b"]["detail"]) == (2, 1, True)
