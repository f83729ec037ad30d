"""The block of a text column."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from ridgecli.arrays import Vector
from ridgecli.moments.level_sums import Coded
from ridgecli.tables.values.batch import Batch


@dataclass(frozen=True)
class Levels:
    """A 0/1 term per level. The list is open, and empty, until a fit has seen all of its rows."""

    name: str
    levels: tuple[str, ...] = ()  # as they are shown
    cells: tuple[str, ...] = ()  # as they are matched
    spellings: Mapping[str, str] = field(default_factory=dict)  # of the cells that are shown in another form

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

    def encode(self, batch: Batch) -> Coded:
        labels = batch.labels[self.name]
        return Coded(labels.levels, labels.codes)

    def closed(self, cells: Sequence[str]) -> Self:
        if not self.spellings:
            return replace(self, levels=(ordered := tuple(sorted(cells))), cells=ordered)
        ordered = tuple(sorted(cells, key=lambda cell: self.spellings.get(cell, cell)))
        return replace(self, levels=tuple(map(self.spellings.get, ordered, ordered)), cells=ordered)

    def effects(self, estimates: Vector, means: Vector) -> Vector:
        return estimates - estimates @ means
