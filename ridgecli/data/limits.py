"""How much a fit may hold, checked while the rows arrive."""

import os
import sys
from contextlib import suppress
from functools import cache
from itertools import islice
from pathlib import Path

from ridgecli.data.counts import MOST_TERMS, LevelCounts, ReadCounts
from ridgecli.data.roles import ColumnRoles
from ridgecli.errors import DataError
from ridgecli.phrases import argument, quoted
from ridgecli.tables.table import Table
from ridgecli.tables.values.decoder import not_a_number
from ridgecli.tables.values.numbers import is_gap, looks_like_number

# Leave-one-out is the default where it is cheap, or where it matters.
CHEAP_ROWS, CHEAP_NUMBERS, FEW_ROWS_PER_TERM = 50_000, 2_000_000, 3
COPIES_OF_KEPT_ROWS = 4


def count_terms(roles: ColumnRoles, counts: ReadCounts, doubtful: bool = False) -> int:
    """With `doubtful`, also the levels of columns that look like names so far but may yet repeat."""
    levels = sum(
        len(text.levels)
        for name, text in counts.texts.items()
        if name in roles.named or not text.names_rows or (doubtful and not text.overflowed)
    )
    return len(roles.features) - len(roles.texts) + levels


def keeps_rows(roles: ColumnRoles, counts: ReadCounts, so_far: bool = False) -> bool:
    """Whether the table is small or wide, so that its rows are worth more than their summary."""
    cheap = counts.rows <= CHEAP_ROWS and counts.rows * count_terms(roles, counts) <= CHEAP_NUMBERS
    return cheap or counts.rows < FEW_ROWS_PER_TERM * count_terms(roles, counts, doubtful=so_far)


def check_terms(roles: ColumnRoles, counts: ReadCounts, rows: int) -> None:
    for name, text in counts.texts.items():
        if text.overflowed and (name in roles.named or not text.names_rows):
            check_not_numbers(roles, name, text)
            message = f"column {quoted(name)} has over {MOST_TERMS:,} levels, and the limit is {MOST_TERMS:,} terms"
            raise DataError(message, f"group its rare levels, or leave it out with --drop {argument(name)}")
    if MOST_TERMS < (terms := count_terms(roles, counts)) < rows:
        message = f"the table has {terms:,} terms and more rows than that, where the limit is {MOST_TERMS:,} terms"
        largest = sorted(
            (name for name in counts.texts if not counts.texts[name].names_rows),
            key=lambda name: len(counts.texts[name].levels),
        )
        culprit = f"; column {quoted(largest[-1])} has the most levels" if largest else ""
        raise DataError(message + culprit, "choose fewer with --features or --drop")


def check_not_numbers(roles: ColumnRoles, name: str, text: LevelCounts) -> None:
    """Refuse to make hundreds of levels out of a number column whose first cells were words."""
    cell = roles.features[name].first_text
    if cell and len(text.levels) > 100:
        ordered = sorted(text.levels)
        sample = list(islice(ordered, 0, None, len(ordered) // 100))
        if sum(looks_like_number(level) or is_gap(level) for level in sample) > 0.95 * len(sample):
            raise not_a_number(name, cell, is_feature=True)


def check_size_early(table: Table, roles: ColumnRoles) -> None:
    """Refuse far too many columns before reading them."""
    if (numbers := len(roles.features) - len(roles.texts)) > MOST_TERMS:
        check_terms(roles, ReadCounts(), rows := table.first.least_rows(numbers))
        check_memory(rows, numbers)


def check_memory(rows: int, terms: int, for_leave_one_out: bool = False) -> None:
    if (needed := rows * terms * 8 * COPIES_OF_KEPT_ROWS) > (memory := _memory()):
        sizes = f"{needed / 1e9:.1f} GB of memory, and there are {memory / 1e9:.1f}"
        hint = (
            "--cv gcv or --cv 10 keeps no rows"
            if for_leave_one_out
            else "choose fewer columns with --features or --drop"
        )
        raise DataError(f"holding {rows:,} rows of {terms:,} terms takes {sizes}", hint)


@cache
def _memory() -> float:
    if sys.platform == "win32":
        return float("inf")
    import resource

    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"), resource.getrlimit(resource.RLIMIT_AS)[0]]
    with suppress(OSError, ValueError):
        limits.append(int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return min(limit for limit in limits if limit > 0)
