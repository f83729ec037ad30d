"""How much a fit may hold, checked while the rows arrive."""

import os
import sys
from contextlib import suppress
from functools import cache
from itertools import islice
from pathlib import Path

from ridgecli.design.plan import Plan
from ridgecli.design.tally import MOST_TERMS, Tally, TextTally
from ridgecli.errors import DataError
from ridgecli.phrases import argument, quoted
from ridgecli.tables.decoder import not_a_number
from ridgecli.tables.numbers import is_gap, looks_like_number

# Leave-one-out is the default where it is cheap, or where it matters.
CHEAP_ROWS, CHEAP_NUMBERS, FEW_ROWS_PER_TERM = 50_000, 2_000_000, 3
COPIES_OF_KEPT_ROWS = 4


def count_terms(plan: Plan, tally: Tally, doubtful: bool = False) -> int:
    """With `doubtful`, also the levels of columns that look like names so far but may yet repeat."""
    levels = sum(
        len(text.levels)
        for name, text in tally.texts.items()
        if name in plan.named or not text.names_rows or (doubtful and not text.overflowed)
    )
    return len(plan.features) - len(plan.texts) + levels


def keeps_rows(plan: Plan, tally: Tally, so_far: bool = False) -> bool:
    """Whether the table is small or wide, so that its rows are worth more than their summary."""
    cheap = tally.rows <= CHEAP_ROWS and tally.rows * count_terms(plan, tally) <= CHEAP_NUMBERS
    return cheap or tally.rows < FEW_ROWS_PER_TERM * count_terms(plan, tally, doubtful=so_far)


def check_terms(plan: Plan, tally: Tally, rows: int) -> None:
    for name, text in tally.texts.items():
        if text.overflowed and (name in plan.named or not text.names_rows):
            check_not_numbers(plan, name, text)
            message = f"column {quoted(name)} has over {MOST_TERMS:,} levels, and the limit is {MOST_TERMS:,} terms"
            raise DataError(message, f"group its rare levels, or leave it out with --drop {argument(name)}")
    if MOST_TERMS < (terms := count_terms(plan, tally)) < rows:
        message = f"the table has {terms:,} terms and more rows than that, where the limit is {MOST_TERMS:,} terms"
        largest = sorted(
            (name for name in tally.texts if not tally.texts[name].names_rows),
            key=lambda name: len(tally.texts[name].levels),
        )
        culprit = f"; column {quoted(largest[-1])} has the most levels" if largest else ""
        raise DataError(message + culprit, "choose fewer with --features or --drop")


def check_not_numbers(plan: Plan, name: str, text: TextTally) -> None:
    """Refuse to make hundreds of levels out of a number column whose first cells were words."""
    cell = plan.features[name].first_text
    if cell and len(text.levels) > 100:
        ordered = sorted(text.levels)
        sample = list(islice(ordered, 0, None, len(ordered) // 100))
        if sum(looks_like_number(level) or is_gap(level) for level in sample) > 0.95 * len(sample):
            raise not_a_number(name, cell, is_feature=True)


def check_memory(rows: int, terms: int, hint: str = "choose fewer columns with --features or --drop") -> None:
    if (needed := rows * terms * 8 * COPIES_OF_KEPT_ROWS) > (memory := _memory()):
        sizes = f"{needed / 1e9:.1f} GB of memory, and there are {memory / 1e9:.1f}"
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
