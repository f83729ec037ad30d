import numpy as np
import pytest
from numpy.testing import assert_array_equal

import ridgecli
from ridgecli.options import Options
from ridgecli.tables.csv.source import Expectation
from ridgecli.tables.table import Table
from ridgecli.tables.values.decoder import Selection
from tests.helpers import line

NAN = np.nan


def read_column(write, cells, separator=",", **reading):
    path = write(f"k{separator}v\n" + "".join(f'{row}{separator}"{cell}"\n' for row, cell in enumerate(cells)))
    with Table([str(path)], Options(**reading), Expectation()) as table:
        decoded = [part.decoder.decode(part.piece()) for part in table.parts(Selection(["v"]), "the test")]
    assert not any(chunk.faults for chunk in decoded)
    return np.concatenate([chunk.numbers[:, 0] for chunk in decoded])


@pytest.mark.parametrize(
    ("cells", "separator", "expected"),
    [
        (["1,234.5", "12", "1,234,567", "1,23,456"], ",", [1234.5, 12, 1234567, 123456]),
        (["1.234,5", "0,25", "1.234"], ",", [1234.5, 0.25, 1234]),
        (["1\u00a0234,5", "1 234", "1'234"], ";", [1234.5, 1234, 1234]),
        (["1,234", "5,678"], ",", [1234, 5678]),
        (["1,234", "5,678"], ";", [1.234, 5.678]),
        (["1.234", "5.678"], ";", [1234, 5678]),
        (["0.234", "5.678"], ";", [0.234, 5.678]),
        (["0,234", "5,678"], "\t", [0.234, 5.678]),
        (["−5", "(6)", "7-", "-$8", "$-9", "($1,000.50)", "−1e−2"], ",", [-5, -6, -7, -8, -9, -1000.5, -0.01]),
        ([" 12 ", "12%", "12 %", "+12", "1.2E+1", "0"], ",", [12] * 5 + [0]),
        (["€12", "12 €", "12", "€ -", "- €"], ",", [12, 12, 12, 0, 0]),
        (
            ["1", "", " NA", "n/a", "NaN", "NULL", "None", "?", ".", "-", "#N/A", "#DIV/0!", "#NAME?"],
            ",",
            [1] + [NAN] * 12,
        ),
    ],
)
def test_spellings_give_their_values(cells, separator, expected, write):
    assert_array_equal(read_column(write, cells, separator), expected)


def test_a_gap_code_matches_by_value_and_a_gap_word_by_spelling(write):
    assert_array_equal(read_column(write, ["1", "-999.0", "-999", "Lost"], na=("-999", "lost")), [1, NAN, NAN, NAN])


def test_floats_are_read_to_the_last_bit(write):
    values = np.random.default_rng(0).normal(size=500) * 10.0 ** np.arange(-125, 125, 0.5)
    assert_array_equal(read_column(write, map(repr, values.tolist())), values)


@pytest.mark.parametrize(
    ("late", "separator"), [("2.5", ","), ("2,5", ";"), ("2.5", ";"), ("2,5", "\t"), ("$2.50", ",")]
)
def test_a_decimal_that_first_shows_late_is_kept(late, separator, write, stream):
    stream()
    assert_array_equal(read_column(write, ["3"] * 400 + [late, "4"], separator), [3] * 400 + [2.5, 4])


def test_an_ambiguous_mark_gets_a_note_and_a_late_contradiction_an_error(write, stream):
    rows = [f"{row}\t{row % 7}\n" for row in range(300)]
    model = ridgecli.fit(write("a\ty\n1,500\t2\n2,500\t4\n4,000\t7\n"), lam=0)
    assert line(model)[1] == pytest.approx(0.002)
    assert "'1,500' is read with a thousands mark" in model.notes[0]
    stream()
    with pytest.raises(ridgecli.DataError, match="--decimal"):
        ridgecli.fit(write("".join(["a\ty\n", *rows, "1,500\t1\n", *rows, "2,5\t1\n"])))
