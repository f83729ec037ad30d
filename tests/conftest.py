from itertools import count

import pytest

from ridgecli.data import limits, summaries
from ridgecli.tables import typed
from ridgecli.tables.csv import chunks, source


@pytest.fixture
def write(tmp_path):
    """Writes text, bytes or a DataFrame to a new file and returns its path."""
    numbers = count()

    def write_file(content, name=None):
        path = tmp_path / (name or f"table{next(numbers)}.csv")
        content = content if isinstance(content, str | bytes) else content.to_csv(index=False)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write_file


@pytest.fixture
def stream(monkeypatch):
    """A function that makes small tables take the route of large ones: many chunks, merged as summaries."""

    def shrink(chunk_bytes=300):
        settings = {
            source: {"SAMPLE_BYTES": chunk_bytes},
            chunks: {"FIRST_BYTES": chunk_bytes, "MOST_BYTES": chunk_bytes, "LEAST_ROWS": 0},
            typed: {"CELLS_PER_PIECE": 1, "LEAST_ROWS_PER_PIECE": 11},
            limits: {"CHEAP_ROWS": 0, "FEW_ROWS_PER_TERM": 0},
            summaries: {"LEAST_CELLS": 0, "MOST_CELLS": 0},
        }
        for module, values in settings.items():
            for name, value in values.items():
                monkeypatch.setattr(module, name, value)

    return shrink


@pytest.fixture(params=["rows", "summaries"])
def route(request, stream):
    if request.param == "summaries":
        stream()
    return request.param
