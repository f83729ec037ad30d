"""What a text column has shown so far. A tally merges, and ends the same whatever the order of the rows.

A column's levels are held until it is `overflowed`, and from then on only counted, by their hashes. That happens at the
limit, or on a guess that the column names the rows: from its first cells (`seem_to_name_rows`) or its first 10,000
levels. `names_rows` is the verdict on all the rows so far. If that goes against the guess, the table is read again.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
import pyarrow.compute as pc

from ridgecli.arrays import Indices
from ridgecli.tables import arrow
from ridgecli.tables.hashing import LONG, USUAL_REACH, hash_strings
from ridgecli.tables.values.identity import MISSING, Identity, spelling_of
from ridgecli.tables.values.labels import Labels
from ridgecli.tables.values.lookup import Found, Lookup
from ridgecli.tables.values.numbers import are_named_by
from ridgecli.vocabulary import Vocabulary

MOST_LEVELS = 3_000_000
# Past this many, a column that may only name the rows is counted, and no longer held.
LEVELS_IN_DOUBT, LIKELY_LEVELS = 10_000, 400_000
# The k smallest of the levels' hashes count the levels to about 1/√k.
HASHES_KEPT, ESTIMATE_MARGIN = 4096, 1.1
# So many long cells take as much time to hold as all the levels in doubt.
LONG_CELLS_IN_DOUBT = 1_000


class LevelCounts:
    """A text column's levels, with the rows of each spelling. Past its limit, it only counts them."""

    def __init__(self, identity: Identity, limit: int, may_name_rows: bool = False) -> None:
        self.identity, self.limit, self.may_name_rows = identity, limit, may_name_rows
        self.spellings, self.levels = Vocabulary(), Vocabulary()
        # Per spelling, with room to grow.
        self._levels, self._rows = np.zeros(0, np.int32), np.zeros(0, np.int64)
        self.filled = self._misses = 0
        self.lookup = Lookup()  # worker threads read it. How current it is changes only how much they leave to `count`
        self.hashes: Indices | None = None  # the smallest, once past the limit
        self.reach = USUAL_REACH  # of a cell's hash

    def let_go(self) -> None:
        """Only count from the start, for a column whose first cells differ within a short reach."""
        self.hashes, self.reach = np.empty(0, np.uint64), LONG

    def count(self, found: Found) -> Labels:
        """Count some rows, and give them with a level for each identity in place of each spelling."""
        others = self._numbers_of(found.others.levels)
        spellings = found.numbered(others)
        self._add(spellings, np.ones(len(spellings), int), levels := self._levels[spellings])
        # A new lookup pays once the old one has cost as much in misses.
        self._misses += len(others)
        if 3 * self._misses > len(self.spellings.names) > 1.02 * self.lookup.size and not self.overflowed:
            self.lookup, self._misses = Lookup(self.spellings.names), 0
        return Labels.of_vocabulary(self.levels, levels)

    def _numbers_of(self, spellings: Sequence[str]) -> Indices:
        known = len(self.spellings.names)
        numbers = self.spellings.add(spellings)
        if (size := len(self.spellings.names)) > len(self._rows):
            self._levels, self._rows = np.pad(self._levels, (0, size)), np.pad(self._rows, (0, size))
        if size > known:
            self._levels[known:size] = self.levels.add(list(map(self.identity, self.spellings.names[known:])))
        return numbers

    def _add(self, spellings: Indices, rows: Indices, levels: Indices) -> None:
        np.add.at(self._rows, spellings, rows)
        self.filled += int(rows @ (levels != self.levels.find([MISSING])[0]))
        if len(self) > self.limit or (self.may_name_rows and len(self) > LEVELS_IN_DOUBT and self._will_name_rows):
            self.hashes = self._hashes()

    @property
    def _will_name_rows(self) -> bool:
        """A guess."""
        return self.names_rows and (_has_few_repeats(self.filled, self.distinct) or len(self) > LIKELY_LEVELS)

    def count_hashes(self, filled: int, hashes: Indices) -> None:
        """For a column that is past the limit, so that no Python object is made of each cell."""
        self.filled += filled
        self.hashes = _smallest(np.concatenate([self._hashes(), hashes]))

    def absorb(self, later: "LevelCounts") -> None:
        if self.overflowed or later.overflowed:
            self.count_hashes(later.filled, later._hashes())
        else:
            spellings = self._numbers_of(later.spellings.names)
            self._add(spellings, later._rows[: len(spellings)], self._levels[spellings])

    def _hashes(self) -> Indices:
        if self.hashes is None:
            return filled_and_hashes(arrow.from_texts(self.spellings.names), (), self.reach)[1]
        return self.hashes

    def __len__(self) -> int:
        return len(self.levels.names)

    @property
    def overflowed(self) -> bool:
        return self.hashes is not None

    @property
    def distinct(self) -> float:
        """The levels of the filled cells: exactly or, past the limit, to about 2%."""
        if self.hashes is None:
            return len(self) - int(self.levels.find([MISSING])[0] >= 0)
        return len(self.hashes) if len(self.hashes) < HASHES_KEPT else HASHES_KEPT * 2.0**64 / float(self.hashes[-1])

    @property
    def names_rows(self) -> bool:
        return self.distinct == self.filled or (self.distinct > 20 and 2 * self.distinct > self.filled)

    def was_let_go_too_soon(self, can_read_again: bool) -> bool:
        """Near one half an estimate cannot say, and only the exact count is the same in every order of the rows."""
        is_clear = self.names_rows and (2 * self.distinct > ESTIMATE_MARGIN * self.filled or not can_read_again)
        return self.overflowed and not is_clear and not self.is_past_limit

    @property
    def is_past_limit(self) -> bool:
        return max(self.distinct, len(self)) > self.limit

    @property
    def rows(self) -> dict[str, int]:
        return dict(zip(self.levels.names, np.bincount(self._levels, self._rows).astype(int).tolist(), strict=False))

    def shown(self) -> dict[str, str]:
        """The commonest spelling of each level that is not shown as it is held."""
        if self.spellings.names == self.levels.names:
            return {}
        chosen = {level: min(own, key=lambda text: (-own[text], text)) for level, own in self.variants().items()}
        single = (self.levels.names[level] for level in self._levels.tolist())
        every = {
            level: spelling_of(text) for level, text in zip(single, self.spellings.names, strict=False) if level != text
        }
        return {level: text for level, text in (every | chosen).items() if level not in (text, MISSING)}

    def variants(self) -> dict[str, Counter[str]]:
        """The rows of each spelling, for the levels that have several."""
        levels, variants = self._levels[: len(self.spellings.names)], defaultdict[str, Counter[str]](Counter)
        for at in np.flatnonzero(np.bincount(levels)[levels] > 1).tolist():
            variants[self.levels.names[levels[at]]][spelling_of(self.spellings.names[at])] += int(self._rows[at])
        return {level: own for level, own in variants.items() if len(own) > 1 and level != MISSING}


def _has_few_repeats(filled: int, distinct: float) -> bool:
    """Among n rows drawn from N levels, about n²/2N repeat an earlier one."""
    return 2 * LIKELY_LEVELS * (filled - distinct) < filled * distinct


def seem_to_name_rows(cells: arrow.Strings) -> bool:
    """Whether a column's first cells already show what holding its levels would, by a hash of short reach."""
    lengths = np.diff(arrow.bounds_and_bytes(cells)[0])
    filled, is_long = int(np.count_nonzero(lengths)), int(np.count_nonzero(lengths >= LONG)) > LONG_CELLS_IN_DOUBT
    if filled <= LEVELS_IN_DOUBT and not is_long:
        return False
    distinct = len(_different(hash_strings(cells, LONG)[lengths > 0]))
    # Free text has its stock answers.
    return distinct > 0.8 * filled and (is_long or _has_few_repeats(filled, distinct))


def filled_and_hashes(cells: arrow.Strings, na: Sequence[str], reach: int) -> tuple[int, Indices]:
    """How many of the cells are filled, and their smallest hashes."""
    bounds, data = arrow.bounds_and_bytes(cells)
    filled = np.diff(bounds) > 0
    # Trimming copies the text, so it waits for a cell that starts or ends with a space, or outside ASCII.
    if any((data[edges[filled]].view(np.int8) <= ord(" ")).any() for edges in (bounds[:-1], bounds[1:] - 1)):
        cells = pc.utf8_trim_whitespace(cells)
        filled = np.diff(arrow.bounds_and_bytes(cells)[0]) > 0
    if na:
        filled &= ~are_named_by(cells, na)
    return int(np.count_nonzero(filled)), _smallest(hash_strings(cells, reach)[filled])


def _smallest(hashes: Indices) -> Indices:
    return _different(hashes)[:HASHES_KEPT]


def _different(hashes: Indices) -> Indices:
    # np.unique takes several times as long as this sort.
    ordered = np.sort(hashes)
    return np.append(ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]])
