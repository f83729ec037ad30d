"""Correct digits on ill-conditioned tables, through the command, against exact fractions."""

import numpy as np
import pandas as pd
import pytest

from tests.helpers import SAMPLES, run_json
from tests.oracles import exact_ridge


def longley():
    table = pd.read_csv(SAMPLES / "longley.csv")
    return table.drop(columns="TOTEMP").assign(y=table["TOTEMP"])


def polynomial():
    table = pd.DataFrame({f"x{power}": np.arange(21) ** power for power in range(1, 6)})
    return table.assign(y=1 + table.sum(axis=1) + np.random.default_rng(0).integers(-99, 99, 21))


def timestamps():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"t": 1.7e12 + random.integers(1000, size=40), "tiny": 1e-9 * random.normal(size=40)})
    return table.assign(y=table["t"] % 10_000 + 1e10 * table["tiny"] + random.normal(size=40))


def correct_digits(table, text, lam, method):
    (result,) = run_json("fit", "--lam", lam, "--method", method, stdin=text)
    found = np.array([*(term["estimate"] for term in result["coefficients"]), result["intercept"]])
    expected = np.append(*exact_ridge(table.drop(columns="y").to_numpy(), table["y"], lam, method == "standard"))
    return -np.log10(max(np.abs(found / expected - 1).max(), 1e-16))


@pytest.mark.parametrize(("lam", "method"), [(0, "correlation"), (1e-6, "correlation"), (0.5, "standard")])
@pytest.mark.parametrize("make", [longley, polynomial, timestamps])
def test_a_table_held_whole_has_twelve_digits(make, lam, method):
    table = make()
    assert correct_digits(table, table.to_csv(index=False), lam, method) >= 12


@pytest.mark.parametrize("make", [longley, polynomial, timestamps])
def test_a_streamed_table_has_eight_digits(make):
    table = make()
    header, *rows = table.to_csv(index=False).splitlines()
    rows *= -(-100_000 // len(rows))
    np.random.default_rng(0).shuffle(rows)
    assert correct_digits(table, "\n".join([header, *rows]), 0, "correlation") >= 8
