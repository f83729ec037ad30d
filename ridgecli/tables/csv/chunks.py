"""A stream of text, cut into chunks of whole rows."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from ridgecli.errors import DataError
from ridgecli.tables.csv.quotes import row_ends
from ridgecli.tables.grid import Place, count_lines

LONGEST_ROW = 64 << 20
# The first chunk is the head, from which the columns are judged. Later ones are sized by their cells: enough to
# outweigh the interpreter's share of the work, few enough to stay in the processor's cache.
FIRST_BYTES, MOST_BYTES, CELLS_PER_CHUNK = 1 << 20, 4 << 20, 125_000
LEAST_ROWS, BYTES_PER_CELL = 8, 10


class Chunk(NamedTuple):
    data: bytes
    place: Place
    lines: int


def read_chunks(
    read: Callable[[int], bytes], pending: bytes, separator: str, width: int, place: Place
) -> Iterator[Chunk]:
    """`pending` was already taken from the stream, and begins at `place`. A row has `width` cells."""
    size = max(FIRST_BYTES, LEAST_ROWS * BYTES_PER_CELL * width)
    more = read(size)
    # A table that ends within the first read is one chunk, so that all of it is judged.
    more, pending = (b"", pending + more) if len(more) < size else (pending + more, b"")
    while more:
        if b'"' in more or b'"' in pending:
            pending, more = b"", pending + more
        if cut := _last_row_end(more, separator):
            data, pending = b"".join((pending, memoryview(more)[:cut])), more[cut:]
            yield (chunk := Chunk(data, place, count_lines(data)))
            place = place.ahead(chunk.lines)
            size = min(CELLS_PER_CHUNK * len(data) // (chunk.lines * width) + 1, MOST_BYTES)
            size = max(size, FIRST_BYTES // 2, LEAST_ROWS * BYTES_PER_CELL * width)
        else:
            pending += more
        more = read(next_read_size(max(size, len(pending)), len(pending), place))
    if pending:
        yield Chunk(pending, place, count_lines(pending + b"\n") - pending.endswith(b"\n"))


def next_read_size(wanted: int, unfinished: int, place: Place) -> int:
    """Never so much that a row could pass the limit unseen, given that `unfinished` bytes of it are read."""
    if unfinished > LONGEST_ROW:
        raise DataError(f"{place}: the row is longer than 64 MiB", "look for a quote that is never closed")
    return min(wanted, LONGEST_ROW + 1 - unfinished)


def _last_row_end(data: bytes, separator: str) -> int:
    if b'"' not in data:
        last_feed = data.rfind(b"\n")
        return max(last_feed, data.rfind(b"\r", max(last_feed, 0), -1)) + 1
    # The last few lines usually settle it, whether or not they begin inside quotes.
    for tail in (1 << 12, 1 << 16, len(data)):
        start = data.rfind(b"\n", 0, max(len(data) - tail, 0)) + 1
        ends = row_ends(np.frombuffer(data, np.uint8, offset=start), separator, starts_a_row=start == 0)
        if len(ends):
            return start + int(ends[-1])
    return 0
