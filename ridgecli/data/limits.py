"""How much a fit may hold, checked while the rows arrive."""

import os
import sys
from collections.abc import Collection
from contextlib import suppress
from functools import cache
from pathlib import Path

from ridgecli.data.counts import ReadCounts
from ridgecli.data.roles import ColumnRoles
from ridgecli.data.tallies import ESTIMATE_MARGIN, MOST_LEVELS
from ridgecli.design.cells import Cells
from ridgecli.design.choices import LEAST_ROWS
from ridgecli.design.design import MANY_LEVELS, Design
from ridgecli.errors import DataError
from ridgecli.phrases import argument, quoted
from ridgecli.tables.table import Table
from ridgecli.tables.values.batch import Batch

# Leave-one-out is the default where it is cheap, or where it matters.
CHEAP_ROWS, CHEAP_NUMBERS, FEW_ROWS_PER_TERM = 50_000, 2_000_000, 3
# Up to here a table is searched for copied rows, and kept if it has any.
SEARCHED_NUMBERS = 8_000_000
COPIES_OF_KEPT_ROWS, COPIES_OF_A_SUMMARY = 4, 5
MOST_TERMS = 10_000
# Curves, cycles and slopes cost time in the square of their number, on every row.
MOST_BASIS_TERMS = 3_000


class ReadAgain(Exception):
    """Columns that seemed to name or count the rows, so that their levels were not kept, have turned out not to."""

    def __init__(self, columns: Collection[str]) -> None:
        self.columns = frozenset(columns)


def check_none_let_go(counts: ReadCounts, table: Table, at_the_end: bool = True) -> None:
    """Before the end, a column that stays near the line is spared a new reading."""
    doubtful = {name: text for name, text in counts.texts.items() if text.was_let_go_too_soon(not table.pipes.is_spent)}
    if any(at_the_end or 2 * ESTIMATE_MARGIN * text.distinct <= text.filled for text in doubtful.values()):
        # Any other that has repeats at all is taken along, or it might cost yet another reading.
        others = (name for name, text in counts.texts.items() if text.overflowed and text.distinct < 0.9 * text.filled)
        raise ReadAgain([*doubtful, *others])


def check_ids(roles: ColumnRoles, left_out: Collection[str]) -> None:
    """An id that was read as numbers, because it began like a row index, is codes if it has not stayed one."""
    if ids := roles.doubtful_ids.difference(left_out):
        raise ReadAgain(ids)


def keeps_rows(rows: int, terms: int, levels: int) -> bool:
    """Whether the table is small or wide, so that its rows are worth more than their summary.

    Many levels do not make it wide, since their summary is sparse and its rows would not be.
    """
    is_sparse = levels > MANY_LEVELS < rows
    is_wide = rows < FEW_ROWS_PER_TERM * (terms - levels if is_sparse else terms)
    return (rows <= CHEAP_ROWS and rows * terms <= CHEAP_NUMBERS) or is_wide


def is_searched_for_copies(rows: int, terms: int) -> bool:
    return rows <= CHEAP_ROWS and rows * terms <= SEARCHED_NUMBERS


def _sure_numbers(roles: ColumnRoles) -> int:
    """How many features are numbers that no later row can leave out."""
    return len(roles.features) - len(roles.texts) - len(roles.doubtful)


def may_keep_rows(roles: ColumnRoles, counts: ReadCounts) -> bool:
    """Whether any rows still to come could make this a table whose rows are kept."""
    least = _sure_numbers(roles)
    most = len(roles.features) + (MANY_LEVELS if roles.texts else 0)
    return is_searched_for_copies(counts.rows, least) or counts.rows < FEW_ROWS_PER_TERM * most


def least_terms(roles: ColumnRoles, counts: ReadCounts) -> int:
    """Those that no later row can take away. A text column that is not asked for may yet prove to name the rows."""
    levels = sum(len(text) for name, text in counts.texts.items() if name in roles.named)
    return _sure_numbers(roles) + levels


def check_terms_so_far(roles: ColumnRoles, counts: ReadCounts, rows: int) -> None:
    check_terms(roles, counts, rows, _sure_numbers(roles), roles.named)


def too_many_levels(name: str) -> DataError:
    message = f"column {quoted(name)} has over {MOST_LEVELS:,} levels, which is the limit"
    return DataError(message, f"group its rare levels, or leave it out with --drop {argument(name)}")


def check_terms(roles: ColumnRoles, counts: ReadCounts, rows: int, numbers: int, used: Collection[str]) -> None:
    """`used` has the text columns that count, besides those that have too many levels to be let go."""
    for name, text in counts.texts.items():
        if text.overflowed and (
            name in used or (text.is_past_limit and 2 * ESTIMATE_MARGIN * text.distinct < text.filled)
        ):
            raise too_many_levels(name)
    if MOST_TERMS < numbers < rows:
        message = f"the table has {numbers:,} number columns and more rows than that, where the limit is {MOST_TERMS:,}"
        raise DataError(message, "choose fewer with --features or --drop")
    check_memory(sum(len(text) for text in counts.texts.values() if not text.overflowed), numbers + 1, "levels")


def check_pairs(roles: ColumnRoles, counts: ReadCounts, sample: Batch) -> None:
    """From the rows so far, which give a pair at least this many terms."""
    for pair in roles.asked.pairs:
        texts = [name for name in pair if name in sample.labels]
        if len(texts) == 2:
            cells = Cells(pair).encode(sample).levels
            check_block(pair, len(cells), MOST_LEVELS)
        elif texts:
            levels = sum(rows >= LEAST_ROWS for rows in counts.texts[texts[0]].rows.values())
            check_block(pair, levels, MOST_BASIS_TERMS)


def check_derived_terms(design: Design) -> None:
    if design.derived:
        largest, span = max(design.derived, key=lambda placed: placed[1].stop - placed[1].start)
        check_block(largest.effect, design.basis_terms, MOST_BASIS_TERMS)
        check_block(largest.effect, span.stop - span.start, MOST_LEVELS)


def check_summaries(terms: int, count: int) -> None:
    """Each group and fold keeps several matrices of the terms."""
    subject = f"{terms:,} terms in each of {count:,} groups and folds take"
    _check_bytes(count * terms**2 * 8 * COPIES_OF_A_SUMMARY, subject, "use fewer of either")


def check_block(effect: tuple[str, ...], terms: int, most: int) -> None:
    if terms > most:
        message = f"with {quoted(':'.join(effect))}, its largest block, the model has {terms:,} terms or more"
        message += f", and the limit is {most:,}"
        raise DataError(message, "leave it out, group rare levels, or let --auto choose")


def check_size_early(table: Table, roles: ColumnRoles) -> None:
    """Refuse far too many columns before reading them."""
    if (numbers := len(roles.features) - len(roles.texts)) > MOST_TERMS:
        check_terms_so_far(roles, ReadCounts(), rows := table.first.least_rows(numbers))
        check_memory(rows, numbers)


def check_memory(rows: int, terms: int, what: str = "rows", for_leave_one_out: bool = False) -> None:
    hint = "choose fewer columns with --features or --drop"
    hint = "--cv gcv or --cv 10 keeps no rows" if for_leave_one_out else hint
    _check_bytes(rows * terms * 8 * COPIES_OF_KEPT_ROWS, f"holding {rows:,} {what} of {terms:,} terms takes", hint)


def _check_bytes(needed: int, subject: str, hint: str) -> None:
    if needed > (memory := _memory()):
        raise DataError(f"{subject} {needed / 1e9:.1f} GB of memory, and there are {memory / 1e9:.1f}", hint)


@cache
def _memory() -> float:
    if sys.platform == "win32":
        return float("inf")
    import resource

    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"), resource.getrlimit(resource.RLIMIT_AS)[0]]
    with suppress(OSError, ValueError):
        limits.append(int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return min(limit for limit in limits if limit > 0)
