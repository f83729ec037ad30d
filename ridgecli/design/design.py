"""The blocks of a model, in order. Fitting, prediction and a cluster's workers all make their terms here."""

from collections.abc import Collection, Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple, TypeAlias

import numpy as np

from ridgecli.arrays import Indices, Mask, Matrix
from ridgecli.design.block import CodedBlock
from ridgecli.design.number import Number
from ridgecli.moments.level_sums import Coded, positions
from ridgecli.tables.values.batch import Batch

Block: TypeAlias = Number | CodedBlock


class Encoded(NamedTuple):
    numbers: Matrix  # a column per number block and then, in a fit, the targets
    coded: Mapping[str, Coded]


class Design:
    def __init__(self, blocks: Sequence[Block]) -> None:
        self.blocks = tuple(blocks)
        names = [block.term_names for block in blocks]
        self.names = [name for own in names for name in own]
        self.sizes = list(map(len, names))
        stops = list(accumulate(self.sizes))
        self.spans = list(map(slice, [0, *stops[:-1]], stops))
        self.numbers = tuple(block.name for block in blocks if isinstance(block, Number))
        self.is_number = self.per_term([isinstance(block, Number) for block in blocks])
        self.coded = [
            (block, span) for block, span in zip(blocks, self.spans, strict=True) if not isinstance(block, Number)
        ]
        self.level_spans = tuple(span for _, span in self.coded)
        self.texts = tuple(block.name for block, _ in self.coded)

    def per_term(self, per_block: Sequence[bool]) -> Mask:
        return np.repeat(np.array(per_block, bool), self.sizes)

    def terms_of(self, columns: Collection[str]) -> Mask:
        """Those made from any of these columns."""
        return self.per_term([any(name in columns for name in block.columns) for block in self.blocks])

    def rows_per_term(self, rows: int, counts: Mapping[str, tuple[Sequence[str], Indices]]) -> Indices:
        """`counts` has some cells of each coded block, and the rows in each."""
        per_term = np.where(self.is_number, rows, 0)
        for block, span in self.coded:
            cells, own = counts[block.name]
            per_term[span.start + positions(cells, block.cells)] = own
        return per_term

    def closed(self, cells: Mapping[str, Sequence[str]]) -> "Design":
        """The design of a fit whose rows fall in these cells of each coded block."""
        if not self.coded:
            return self
        return Design(
            [block if isinstance(block, Number) else block.closed(cells[block.name]) for block in self.blocks]
        )

    def encode(self, batch: Batch) -> Encoded:
        """The batch's number columns start with the design's own. A block whose column was let go is left out."""
        coded = {block.name: block.encode(batch) for block, _ in self.coded if block.name in batch.labels}
        return Encoded(batch.numbers, coded)

    def matrix(self, encoded: Encoded) -> Matrix:
        """A new matrix with a column per term, and then the targets. A cell that the design lacks gives zeros."""
        numbers = encoded.numbers
        if not self.coded:
            return numbers.copy(order="K")
        is_number = np.append(self.is_number, np.ones(numbers.shape[1] - len(self.numbers), bool))
        matrix = np.zeros((len(numbers), len(is_number)), order="F")
        matrix[:, is_number] = numbers
        for block, span in self.coded:
            coded = encoded.coded[block.name]
            cells = positions(coded.levels, block.cells)[coded.codes]
            rows = np.flatnonzero(cells >= 0)
            matrix[rows, span.start + cells[rows]] = 1
        return matrix
