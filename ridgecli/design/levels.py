"""The block of a text column."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

from ridgecli.arrays import Vector
from ridgecli.moments.level_sums import Coded
from ridgecli.tables.values.batch import Batch
from ridgecli.tables.values.labels import level_of


@dataclass(frozen=True)
class Levels:
    """A 0/1 term per level. The list is open, and empty, until a fit has seen all of its rows."""

    name: str
    levels: tuple[str, ...] = ()  # as they are shown
    spellings: Mapping[str, str] = field(default_factory=dict)  # of those that are shown as the file wrote them

    kind = "levels"

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.name,)

    @property
    def effect(self) -> tuple[str, ...]:
        return (self.name,)

    @property
    def term_names(self) -> list[str]:
        return [f"{self.name}={level}" for level in self.levels]

    @cached_property
    def cells(self) -> tuple[str, ...]:
        return tuple(map(level_of, self.levels))

    def encode(self, batch: Batch) -> Coded:
        labels = batch.labels[self.name]
        return Coded(labels.levels, labels.codes)

    def closed(self, cells: Sequence[str]) -> Self:
        return replace(self, levels=tuple(self.spellings.get(level, level) for level in sorted(cells)))

    def effects(self, estimates: Vector, means: Vector) -> Vector:
        return estimates - estimates @ means
