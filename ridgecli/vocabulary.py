"""Lists of levels that join and match at the speed of integers, which a column of a million levels needs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, repeat
from typing import Any

import numpy as np

from ridgecli.arrays import Indices

# A table has few columns of very many levels.
LONG_LIST, LISTS_REMEMBERED = 1_000, 8


class Vocabulary:
    """Numbers some names in the order in which they first come."""

    def __init__(self) -> None:
        self.names: list[str] = []
        self._numbers: dict[str, int] = {}
        self._remembered: list[tuple[Sequence[str], int, Indices]] = []

    def find(self, names: Sequence[str]) -> Indices:
        """Each name's number, or −1."""
        return np.fromiter(map(self._numbers.get, names, repeat(-1)), np.int32, len(names))

    def places_among(self, among: Sequence[str]) -> Indices:
        """Where each name stands in `among`, or −1. Every batch asks about a fit's levels, so those are remembered."""
        for known, size, places in self._remembered:
            if known is among and size == len(self.names):
                return places
        places = _places(self.find(among), len(self.names))
        self._remembered = [(among, len(self.names), places), *self._remembered][:LISTS_REMEMBERED]
        return places

    def add(self, names: Sequence[str]) -> Indices:
        numbers, known = self._numbers, len(self.names)
        found = np.array([numbers.setdefault(name, len(numbers)) for name in names], np.int32)
        # The new names are the last in the dictionary.
        self.names += list(islice(reversed(numbers), len(numbers) - known))[::-1]
        return found


@dataclass(frozen=True, eq=False)
class Numbered(Sequence[str]):
    """Some of a vocabulary's names, by their numbers, which rise."""

    vocabulary: Vocabulary
    numbers: Indices

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, at: Any) -> Any:
        return self.vocabulary.names[self.numbers[at]]

    def __iter__(self) -> Iterator[str]:
        return map(self.vocabulary.names.__getitem__, self.numbers.tolist())


def positions(levels: Sequence[str], among: Sequence[str]) -> Indices:
    """Where each level stands in `among`, or −1."""
    numbered = next((own for own in (levels, among) if isinstance(own, Numbered)), None)
    if numbered is None:
        index = dict(zip(among, range(len(among)), strict=True))
        return np.fromiter(map(index.get, levels, repeat(-1)), np.intp, len(levels))
    vocabulary = numbered.vocabulary
    wanted = _numbers(levels, vocabulary)
    if isinstance(among, tuple) and len(among) > LONG_LIST:
        return vocabulary.places_among(among)[wanted]
    present = _numbers(among, vocabulary)
    return _places(present, max(wanted.max(initial=0), present.max(initial=0)) + 1)[wanted]


def _places(numbers: Indices, size: int) -> Indices:
    """Where each number below `size` stands among these, or −1. A last place serves the number −1."""
    places = np.full(size + 1, -1)
    places[numbers] = np.arange(len(numbers))
    places[-1] = -1
    return places


def union(lists: Sequence[Sequence[str]]) -> tuple[Sequence[str], list[Indices]]:
    """The levels that any of the lists has, and where each list's own stand among them."""
    first = lists[0]
    if isinstance(first, Numbered) and all(_is_of(own, first.vocabulary) for own in lists):
        numbers, places = distinct(np.concatenate([_numbers(own, first.vocabulary) for own in lists]))
        return Numbered(first.vocabulary, numbers), np.split(places, np.cumsum(list(map(len, lists[:-1])), dtype=int))
    names = Vocabulary()
    names.add(sorted(set().union(*lists)))
    return tuple(names.names), list(map(names.find, lists))


def subset(levels: Sequence[str], kept: Indices) -> Sequence[str]:
    """`kept` are positions, which rise."""
    if isinstance(levels, Numbered):
        return Numbered(levels.vocabulary, levels.numbers[kept])
    return tuple(levels[at] for at in kept.tolist())


def distinct(numbers: Indices) -> tuple[Indices, Indices]:
    """The different numbers in order, and each one's place among them. None is negative."""
    size = int(numbers.max(initial=0)) + 1
    if size > 64 * len(numbers):
        return np.unique(numbers, return_inverse=True)
    used, places = np.zeros(size, bool), np.empty(size, np.int32)
    used[numbers] = True
    values = np.flatnonzero(used).astype(np.int32)
    places[values] = np.arange(len(values), dtype=np.int32)
    return values, places[numbers]


def _numbers(levels: Sequence[str], vocabulary: Vocabulary) -> Indices:
    return levels.numbers if isinstance(levels, Numbered) and _is_of(levels, vocabulary) else vocabulary.find(levels)


def _is_of(levels: Sequence[str], vocabulary: Vocabulary) -> bool:
    return isinstance(levels, Numbered) and levels.vocabulary is vocabulary
