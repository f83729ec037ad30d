import csv
import io
import json
import random

import numpy as np
import pytest

from ridgecli.errors import DataError
from ridgecli.options import Options
from ridgecli.tables.csv import chunks
from ridgecli.tables.csv.cells import Cells
from ridgecli.tables.csv.source import Expectation
from ridgecli.tables.grid import Place
from ridgecli.tables.table import Table
from tests.helpers import SHARED_DATA

PIECES = ["a", "7", "é", " x", ",", ";", "\t", "|", '"', '""', "\n", "\r\n", "\r", ""]


def read_rows(text, separator, width):
    """Each row's cells and line number."""
    found = []
    for chunk in chunks.read_chunks(io.BytesIO(text.encode()).read, b"", separator, width, Place("t")):
        grid = Cells.parse(chunk, separator, width, keep_blank=True)
        cells = grid.texts(np.arange(width)).to_pylist()
        found += [(cells[row * width : (row + 1) * width], grid.place(row).number) for row in range(grid.rows)]
    return found


@pytest.mark.parametrize("seed", range(300))
def test_generated_tables_give_the_cells_and_lines_of_the_csv_module(seed, stream):
    chance = random.Random(seed)
    separator, width, pieces = chance.choice(",;\t|"), chance.randint(2, 5), chance.sample(PIECES, chance.randint(2, 8))

    def cell():
        text = "".join(chance.choices(pieces, k=chance.randint(0, 4)))
        needs_quotes = text.startswith('"') or any(mark in text for mark in (separator, "\n", "\r"))
        return '"' + text.replace('"', '""') + '"' if needs_quotes or chance.random() < seed % 3 / 2 else text

    ends = chance.choice([["\n"], ["\r\n"], ["\r"], ["\n", "\r\n", "\n\n"]])
    text = "".join(
        separator.join(cell() for _ in range(width)) + chance.choice(ends) for _ in range(chance.randint(1, 400))
    )
    text = text.rstrip("\r\n") if seed % 2 else text
    reader, expected, line = csv.reader(io.StringIO(text, newline=""), delimiter=separator), [], 1
    for row in reader:
        expected += [(row, line)] * bool(row)
        line = reader.line_num + 1
    stream(chance.choice([2, 30, 500, 9000]))
    assert read_rows(text, separator, width) == expected


@pytest.mark.parametrize("text", ['1,"u\n2,v\n', '1,"u\n2,v\n3,"w"\n', '1,"u\n2,5" pipe\n'])
def test_a_quote_that_runs_away_is_reported_at_its_line(text):
    with pytest.raises(DataError, match="line 2: a quote"):
        read_rows("0,t\n" + text, ",", 2)


def test_a_row_past_the_limit_is_refused(monkeypatch, stream):
    stream(64)
    monkeypatch.setattr(chunks, "LONGEST_ROW", 1000)
    with pytest.raises(DataError, match="line 2: the row is longer"):
        read_rows("1,2\n3," + "x" * 5000 + "\n", ",", 2)


@pytest.mark.parametrize(
    "path", sorted((SHARED_DATA / "csv-spectrum" / "csvs").glob("*.csv")), ids=lambda path: path.stem
)
def test_csv_spectrum_gives_its_published_cells(path):
    expected = json.loads((path.parent.parent / "json" / f"{path.stem}.json").read_text())
    with Table([str(path)], Options(), Expectation()) as table:
        cells = table.first.head.texts(np.arange(len(table.first.names))).to_pylist()
        assert (list(table.first.names), cells) == (
            list(expected[0]),
            [cell for row in expected for cell in row.values()],
        )
