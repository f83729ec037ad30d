"""What the rest of the program knows of a block."""

from collections.abc import Sequence
from typing import Protocol, Self

from ridgecli.arrays import Vector
from ridgecli.moments.level_sums import Coded
from ridgecli.tables.values.batch import Batch


class CodedBlock(Protocol):
    """A block whose rows are codes into its cells, so that its moments are sums per cell and never a wide matrix."""

    @property
    def name(self) -> str: ...

    @property
    def kind(self) -> str:
        """Blocks of one kind are expected to have effects of like size."""

    @property
    def columns(self) -> tuple[str, ...]: ...

    @property
    def effect(self) -> tuple[str, ...]:
        """The column, cycle or pair under which the block is shown."""

    @property
    def term_names(self) -> Sequence[str]: ...

    @property
    def cells(self) -> Sequence[str]: ...

    def encode(self, batch: Batch) -> Coded: ...

    def closed(self, cells: Sequence[str]) -> Self:
        """The block of a fit whose rows fall in these cells."""

    def effects(self, estimates: Vector, means: Vector) -> Vector:
        """What each cell adds to the prediction for an average row."""
