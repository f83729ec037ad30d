"""Whether a text column names the rows is guessed from its first cells, and settled by all of them."""

import numpy as np
import pyarrow as pa
import pytest

import ridgecli
from ridgecli.data import tallies
from ridgecli.tables import arrow, typed
from tests.helpers import estimates, numbers_frame

ROWS, FILLER = 12_000, " was a remark, of the kind that goes on and on until it is long enough to count "
CASES = {
    "each its own": (lambda row: f"{row}{FILLER}", True),
    "each its own, in the middle alone": (lambda row: f"{FILLER}{row:06}{FILLER}", True),
    "at first in the ends, then in the middle": (lambda row: f"{min(row, 2000)}{FILLER}{row:06}{FILLER}", True),
    "with stock answers and blanks": (lambda row: {0: "fine", 1: " "}.get(row % 20, f"{row}{FILLER}"), True),
    "just over half": (lambda row: f"{row % 6001}{FILLER}", True),
    "just half": (lambda row: f"{row % 6000}{FILLER}", False),
    "padded in three ways": (
        lambda row: ["{}", "{}  ", "\u00a0{}"][row // 4000].format(f"{row % 4000}{FILLER}."),
        False,
    ),
    "in three cases": (lambda row: [str, str.upper, str.title][row // 4000](f"{row % 4000}{FILLER}"), False),
    "a panel": (lambda row: f"{row % 2000}{FILLER}", False),
}


@pytest.mark.parametrize("case", CASES)
def test_long_text_is_left_out_by_its_exact_count_from_any_source(case, write, monkeypatch):
    monkeypatch.setattr(typed, "CELLS_PER_PIECE", 3 * 2000)
    cell, is_left_out = CASES[case]
    frame = numbers_frame(1, ROWS, 1).assign(remark=list(map(cell, range(ROWS))))
    for data in (frame, write(frame), frame.sample(frac=1, random_state=0)):
        roles = ridgecli.columns(data, target="y").to_frame().set_index("column")["role"]
        assert roles["remark"] == ("left out" if is_left_out else "feature")


def test_a_stream_that_cannot_be_read_again_keeps_a_panel_of_long_names():
    frame = numbers_frame(1, 3300, 1).assign(remark=[f"{row % 1100}{FILLER}" for row in range(3300)])
    table = pa.Table.from_pandas(frame)
    stream = pa.RecordBatchReader.from_batches(table.schema, table.to_batches(1100))
    found, expected = (estimates(ridgecli.fit(data, target="y", lam=1)) for data in (stream, frame))
    assert len(found) == 1101
    assert found == pytest.approx(expected)


def test_a_stream_that_cannot_be_read_again_goes_by_the_estimate():
    table = pa.Table.from_pandas(numbers_frame(1, 23_000, 1).assign(id=[f"u{row % 12_200}" for row in range(23_000)]))
    assert list(estimates(ridgecli.fit(table.to_reader(2000), target="y", lam=1))) == ["x0"]


@pytest.mark.parametrize(("na", "filled"), [((), 4), (("n/A", " -"), 2)])
def test_blank_cells_and_gaps_are_not_counted(na, filled):
    cells = arrow.from_texts(["", "  ", "\u00a0\t", " a", "é", " N/a ", "-", ""])
    count, hashes = tallies.filled_and_hashes(cells, na, reach=64)
    assert (count, len(np.unique(hashes))) == (filled, filled)
