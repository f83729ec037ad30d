"""How much a fit may hold, checked while the rows arrive."""

import os
import sys
from collections.abc import Collection
from contextlib import suppress
from functools import cache
from itertools import islice
from pathlib import Path

from ridgecli.data.counts import ReadCounts
from ridgecli.data.roles import ColumnRoles
from ridgecli.data.tallies import MOST_TERMS, LevelCounts
from ridgecli.design.cells import Cells
from ridgecli.design.choices import LEAST_ROWS
from ridgecli.design.design import Design
from ridgecli.errors import DataError
from ridgecli.phrases import argument, quoted
from ridgecli.tables.table import Table
from ridgecli.tables.values.batch import Batch
from ridgecli.tables.values.decoder import not_a_number
from ridgecli.tables.values.numbers import is_gap, looks_like_number

# Leave-one-out is the default where it is cheap, or where it matters.
CHEAP_ROWS, CHEAP_NUMBERS, FEW_ROWS_PER_TERM = 50_000, 2_000_000, 3
# Up to here a table is searched for copied rows, and kept if it has any.
SEARCHED_NUMBERS = 8_000_000
COPIES_OF_KEPT_ROWS, COPIES_OF_A_SUMMARY = 4, 5
# Curves, cycles and slopes cost time in the square of their number, on every row.
MOST_BASIS_TERMS = 3_000


def keeps_rows(rows: int, terms: int) -> bool:
    """Whether the table is small or wide, so that its rows are worth more than their summary."""
    return (rows <= CHEAP_ROWS and rows * terms <= CHEAP_NUMBERS) or rows < FEW_ROWS_PER_TERM * terms


def is_searched_for_copies(rows: int, terms: int) -> bool:
    return rows <= CHEAP_ROWS and rows * terms <= SEARCHED_NUMBERS


def may_keep_rows(roles: ColumnRoles, counts: ReadCounts) -> bool:
    """Whether any rows still to come could make this a table whose rows are kept."""
    least = len(roles.features) - len(roles.texts) - len(roles.doubtful)
    levels = sum(len(text) for text in counts.texts.values() if not text.overflowed)
    most = max(len(roles.features) + levels, MOST_TERMS if roles.texts else 0)
    return is_searched_for_copies(counts.rows, least) or counts.rows < FEW_ROWS_PER_TERM * most


def least_terms(roles: ColumnRoles, counts: ReadCounts) -> int:
    """Those that no later row can take away. A text column that is not asked for may yet prove to name the rows."""
    levels = sum(len(text) for name, text in counts.texts.items() if name in roles.named)
    return len(roles.features) - len(roles.texts) - len(roles.doubtful) + levels


def check_terms_so_far(roles: ColumnRoles, counts: ReadCounts, rows: int) -> None:
    check_terms(roles, counts, rows, least_terms(roles, counts), roles.named)


def check_terms(roles: ColumnRoles, counts: ReadCounts, rows: int, terms: int, used: Collection[str]) -> None:
    """`used` has the text columns that count."""
    levels = {name: text for name, text in counts.texts.items() if name in used}
    for name, text in levels.items():
        if text.overflowed:
            check_not_numbers(roles, name, text)
            message = f"column {quoted(name)} has over {MOST_TERMS:,} levels, and the limit is {MOST_TERMS:,} terms"
            raise DataError(message, f"group its rare levels, or leave it out with --drop {argument(name)}")
    if MOST_TERMS < terms < rows:
        message = f"the table has {terms:,} terms and more rows than that, where the limit is {MOST_TERMS:,} terms"
        if levels:
            message += f"; column {quoted(max(levels, key=lambda name: len(levels[name])))} has the most levels"
        raise DataError(message, "choose fewer with --features or --drop")


def check_pairs(roles: ColumnRoles, counts: ReadCounts, sample: Batch) -> None:
    """From the rows so far, which give a pair at least this many terms."""
    for pair in roles.asked.pairs:
        texts = [name for name in pair if name in sample.labels]
        if len(texts) == 2:
            cells = Cells(pair).encode(sample).levels
            check_block(pair, len(cells), MOST_TERMS)
        elif texts:
            levels = sum(rows >= LEAST_ROWS for rows in counts.texts[texts[0]].rows.values())
            check_block(pair, levels, MOST_BASIS_TERMS)


def check_derived_terms(design: Design, rows: int) -> None:
    if design.derived:
        largest = max((block for block, _ in design.derived), key=lambda block: len(block.term_names))
        check_block(largest.effect, design.basis_terms, MOST_BASIS_TERMS)
        check_block(largest.effect, len(design.names) if len(design.names) < rows else 0, MOST_TERMS)


def check_summaries(terms: int, count: int) -> None:
    """Each group and fold keeps several matrices of the terms."""
    if (needed := count * terms**2 * 8 * COPIES_OF_A_SUMMARY) > (memory := _memory()):
        sizes = f"{needed / 1e9:.1f} GB of memory, and there are {memory / 1e9:.1f}"
        raise DataError(f"{terms:,} terms in each of {count:,} groups and folds take {sizes}", "use fewer of either")


def check_block(effect: tuple[str, ...], terms: int, most: int) -> None:
    if terms > most:
        message = f"with {quoted(':'.join(effect))}, its largest block, the model has {terms:,} terms or more"
        message += f", and the limit is {most:,}"
        raise DataError(message, "leave it out, group rare levels, or let --auto choose")


def check_not_numbers(roles: ColumnRoles, name: str, text: LevelCounts) -> None:
    """Refuse to make hundreds of levels out of a number column whose first cells were words."""
    cell = roles.features[name].first_text
    if cell and len(text) > 100:
        ordered = sorted(text.levels.names)
        sample = list(islice(ordered, 0, None, len(ordered) // 100))
        if sum(looks_like_number(level) or is_gap(level) for level in sample) > 0.95 * len(sample):
            raise not_a_number(name, cell, is_feature=True)


def check_size_early(table: Table, roles: ColumnRoles) -> None:
    """Refuse far too many columns before reading them."""
    if (numbers := len(roles.features) - len(roles.texts)) > MOST_TERMS:
        check_terms_so_far(roles, ReadCounts(), rows := table.first.least_rows(numbers))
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
