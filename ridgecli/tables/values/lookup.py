"""Finds cells among very many known spellings, without making a Python object of each."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from ridgecli.arrays import Indices
from ridgecli.tables import arrow
from ridgecli.tables.hashing import hash_strings
from ridgecli.tables.values.labels import Labels

# With fewer spellings than this, a chunk's distinct cells are few enough for a dictionary.
LEAST_SPELLINGS = 300
SLOTS_PER_SPELLING = 8


class Found(NamedTuple):
    numbers: Indices  # per cell, its spelling's place, or −1
    others: Labels  # the cells at −1

    def numbered(self, of_others: Indices) -> Indices:
        """A number for every cell, given those of the `others`' levels."""
        if len(self.others.codes) == len(self.numbers):
            return of_others[self.others.codes]
        numbers = self.numbers.copy()
        numbers[numbers < 0] = of_others[self.others.codes]
        return numbers


class Lookup:
    """A slot per hash. It misses the few spellings whose slot another has taken, so a miss proves nothing."""

    def __init__(self, spellings: Sequence[str] = ()) -> None:
        self.size = len(spellings) if len(spellings) >= LEAST_SPELLINGS else 0
        if self.size:
            self.spellings = arrow.as_large(arrow.from_texts(spellings))
            self.slots = np.zeros(1 << (SLOTS_PER_SPELLING * self.size).bit_length(), np.int32)
            self.slots[self._slots_of(self.spellings)] = np.arange(self.size)

    def _slots_of(self, strings: arrow.Strings) -> Indices:
        return hash_strings(strings).view(np.int64) & (len(self.slots) - 1)

    def find(self, cells: arrow.Strings) -> Found:
        if not self.size or not len(cells):
            return Found(np.full(len(cells), -1), Labels.of_cells(cells))
        numbers = self.slots[self._slots_of(cells := arrow.as_large(cells))]
        missed = np.flatnonzero(~arrow.to_mask(pc.equal(arrow.take(self.spellings, numbers), cells)))
        numbers[missed] = -1
        return Found(numbers, Labels.of_cells(arrow.take(cells, missed)))
