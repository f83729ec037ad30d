"""The derived blocks that have a 0/1 term per cell: two text columns crossed, or a number column's values."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ridgecli.arrays import Vector
from ridgecli.moments.level_sums import Coded
from ridgecli.tables.values.batch import Batch
from ridgecli.tables.values.labels import Labels

# Between the levels of a cell. It also keeps the block's name from being any column's.
JOINER = "\0"


@dataclass(frozen=True)
class Cells:
    """As with levels, the list is open until a fit has seen all of its rows."""

    columns: tuple[str, ...]
    cells: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return JOINER + JOINER.join(self.columns)

    @property
    def kind(self) -> str:
        return "values" if len(self.columns) == 1 else "pair"

    @property
    def effect(self) -> tuple[str, ...]:
        return self.columns

    @property
    def term_names(self) -> list[str]:
        return [":".join(map("{}={}".format, self.columns, cell.split(JOINER))) for cell in self.cells]

    def encode(self, batch: Batch) -> Coded:
        labels = batch.as_labels(self.columns[0])
        if len(self.columns) == 2:
            second = batch.as_labels(self.columns[1])
            width = len(second.levels)
            pairs, codes = np.unique(labels.codes.astype(np.int64) * width + second.codes, return_inverse=True)
            firsts, seconds = list(labels.levels), list(second.levels)
            labels = Labels([firsts[pair // width] + JOINER + seconds[pair % width] for pair in pairs.tolist()], codes)
        return Coded(labels.levels, labels.codes)

    def closed(self, cells: Sequence[str]) -> Self:
        return replace(self, cells=tuple(sorted(cells)))

    def effects(self, estimates: Vector, means: Vector) -> Vector:
        return estimates - estimates @ means
