"""NIST's Statistical Reference Datasets, where a copy lies beside the checkout."""

import json
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

from tests.helpers import SHARED_DATA, run_json

NIST = SHARED_DATA / "nist"
pytestmark = pytest.mark.skipif(not NIST.exists(), reason="the NIST data are not here")
DIGITS = dict.fromkeys(
    ["Norris", "Pontius", "NoInt1", "NoInt2", "Longley", "Wampler1", "Wampler2", "Wampler3"], (12, 8)
)
DIGITS |= {"Wampler4": (11, 7), "Wampler5": (9, 5), "Filip": (7, 6)}


def load(name):
    certified, table = (
        json.loads((NIST / "certified.json").read_text())[name],
        pd.read_csv(NIST / f"{name}.csv", dtype=str),
    )
    if "x" in table:
        powers = {
            f"x{power}": [float(Fraction(x) ** power) for x in table["x"]]
            for power in range(1, certified["degree"] + 1)
        }
        table = pd.DataFrame(powers).assign(y=table["y"])
    return certified, table


def correct_digits(table, certified, key, first, rest):
    options = [] if certified["intercept"] else ["--no-intercept"]
    (result,) = run_json("fit", "--lam", 0, *options, stdin=table)
    found = [result[first]] * certified["intercept"] + [term[rest] for term in result["coefficients"]]
    expected = np.array(certified[key], float)
    return -np.log10(max((np.abs(found - expected) / np.where(expected, np.abs(expected), 1)).max(), 1e-16))


@pytest.mark.parametrize("name", DIGITS)
def test_coefficients_and_standard_errors_match_the_certified_values(name):
    certified, table = load(name)
    text = table.to_csv(index=False)
    assert correct_digits(text, certified, "coef", "intercept", "estimate") >= DIGITS[name][0]
    assert correct_digits(text, certified, "se", "intercept_std_error", "std_error") >= (7 if name == "Filip" else 10)


@pytest.mark.parametrize("name", DIGITS)
def test_digits_survive_300_000_shuffled_rows_in_a_pipe(name):
    certified, table = load(name)
    header, *rows = table.to_csv(index=False).splitlines()
    rows *= -(-300_000 // len(rows))
    np.random.default_rng(0).shuffle(rows)
    assert correct_digits("\n".join([header, *rows]), certified, "coef", "intercept", "estimate") >= DIGITS[name][1]
