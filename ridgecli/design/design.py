"""The blocks of a model, in order. A fit makes its terms here, on one machine or on a cluster's workers."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np

from ridgecli.arrays import Indices, Mask, Matrix, Vector
from ridgecli.design.basis import Basis
from ridgecli.design.block import CodedBlock
from ridgecli.design.cells import JOINER, Cells
from ridgecli.design.levels import Levels
from ridgecli.design.margins import Indicators, Margin
from ridgecli.design.number import Number
from ridgecli.moments.column_moments import filled_deviations
from ridgecli.moments.level_sums import Coded
from ridgecli.tables.values.batch import Batch
from ridgecli.vocabulary import positions

Block: TypeAlias = Number | Basis | CodedBlock


# Past this many levels, an iterative solve on their sparse cross-products costs less than a dense one.
MANY_LEVELS = 1500


class Encoded(NamedTuple):
    numbers: Matrix  # a column per term that is not coded and then, in a fit, the targets
    coded: Mapping[str, Coded]


class Design:
    """The plain blocks, one per column, come first. Any derived blocks follow them."""

    def __init__(self, blocks: Sequence[Block]) -> None:
        self.blocks = tuple(blocks)
        # On a wide table nearly every block is a number, so those get as little work as can be.
        others = {at: block for at, block in enumerate(blocks) if not isinstance(block, Number)}
        self.numbers = tuple(block.name for block in blocks if isinstance(block, Number))
        self.sizes = [1] * len(blocks)
        is_number, is_coded = np.ones(len(blocks), bool), np.zeros(len(blocks), bool)
        for at, block in others.items():
            self.sizes[at] = len(block.term_names if isinstance(block, Basis) else block.cells)
            is_number[at], is_coded[at] = False, not isinstance(block, Basis)
        self.terms = sum(self.sizes)
        self.starts: Indices = np.cumsum([0, *self.sizes])[:-1]
        self.is_number, self.is_coded = np.repeat(is_number, self.sizes), np.repeat(is_coded, self.sizes)
        placed = [(block, self._span(at)) for at, block in others.items()]
        self.coded = [(block, span) for block, span in placed if not isinstance(block, Basis)]
        self.level_spans = tuple(span for _, span in self.coded)
        self.texts = tuple(block.name for block, _ in placed if isinstance(block, Levels))
        self.derived = [(block, span) for block, span in placed if not isinstance(block, Levels)]
        self.bases = [block for block, _ in placed if isinstance(block, Basis)]
        self.basis_terms = sum(len(block.term_names) for block in self.bases)

    def _span(self, block: int) -> slice:
        return slice(start := int(self.starts[block]), start + self.sizes[block])

    @cached_property
    def spans(self) -> list[slice]:
        """The terms of each block."""
        return list(map(self._span, range(len(self.blocks))))

    @cached_property
    def names(self) -> list[str]:
        return [name for block in self.blocks for name in self._names_of(block)]

    @property
    def is_sparse(self) -> bool:
        levels = sum(len(block.cells) for block, _ in self.coded if block.kind != "values")
        return levels > max(MANY_LEVELS, len(self.numbers) + self.basis_terms)

    def _names_of(self, block: Block) -> Sequence[str]:
        if isinstance(block, Cells) and block.cells:
            sides = zip(
                *(cell.split(JOINER) if len(block.columns) > 1 else [cell] for cell in block.cells), strict=True
            )
            named = (
                [f"{name}={level}" for level in self.shown(name, cells)]
                for name, cells in zip(block.columns, sides, strict=True)
            )
            return list(map(":".join, zip(*named, strict=True)))
        if isinstance(block, Basis):
            return block.names([self._labels_of(margin) for margin in block.margins])
        return block.term_names

    def _labels_of(self, margin: Margin) -> list[str]:
        if isinstance(margin, Indicators) and margin.of == "level":
            return replace(margin, levels=tuple(self.shown(margin.column, margin.levels))).labels
        return margin.labels

    @cached_property
    def plain(self) -> "Design":
        return Design(self.blocks[: -len(self.derived)]) if self.derived else self

    @cached_property
    def effects(self) -> dict[tuple[str, ...], list[int]]:
        """The blocks of each column, cycle and pair."""
        effects: dict[tuple[str, ...], list[int]] = {}
        for at, block in enumerate(self.blocks):
            effects.setdefault(block.effect, []).append(at)
        return effects

    @cached_property
    def learned_gaps(self) -> Mask:
        """Per number column, whether the fit has learned what a gap in it means, and so needs no refit."""
        margins = [block.margins[0] for block in self.bases]
        learned = {margin.column for margin in margins if isinstance(margin, Indicators) and margin.stands_in}
        return np.array([name in learned for name in self.numbers], bool)

    def shown(self, column: str, cells: Sequence[str]) -> list[str]:
        """Levels of a text column as the table spelled them."""
        texts = (block for block in self.blocks if isinstance(block, Levels) and block.name == column)
        spellings = {cell: level for block in texts for cell, level in zip(block.cells, block.levels, strict=True)}
        return [spellings.get(cell, cell) for cell in cells]

    def per_term(self, per_block: Sequence[bool]) -> Mask:
        return np.repeat(np.array(per_block, bool), self.sizes)

    def terms_of(self, columns: Collection[str]) -> Mask:
        """Those made from any of these columns."""
        return self.per_term([any(name in columns for name in block.columns) for block in self.blocks])

    def rows_per_term(self, rows: int, counts: Mapping[str, tuple[Sequence[str], Indices]]) -> Indices:
        """`counts` has some cells of each coded block, and the rows in each."""
        per_term = np.where(self.is_coded, 0, rows)
        for block, span in self.coded:
            cells, own = counts[block.name]
            per_term[span.start + positions(cells, block.cells)] = own
        return per_term

    def closed(self, cells: Mapping[str, Sequence[str]]) -> "Design":
        """The design of a fit whose rows fall in these cells of each coded block."""
        if not self.coded:
            return self
        return Design(
            [block if isinstance(block, Number | Basis) else block.closed(cells[block.name]) for block in self.blocks]
        )

    def encode(self, batch: Batch) -> Encoded:
        """The batch's number columns start with the design's own. A block whose column was let go is left out."""
        coded = {
            block.name: block.encode(batch)
            for block, _ in self.coded
            if block.name in batch.labels or not isinstance(block, Levels)
        }
        if not self.bases:
            return Encoded(batch.numbers, coded)
        terms, start = np.empty((batch.numbers.shape[1] + self.basis_terms, batch.rows)), len(self.numbers)
        terms[:start], terms[start + self.basis_terms :] = batch.numbers.T[:start], batch.numbers.T[start:]
        for block in self.bases:
            block.encode(batch, terms[start : (start := start + len(block.term_names))])
        return Encoded(terms.T, coded)

    def times(self, encoded: Encoded, coefficients: Vector, means: Vector) -> Vector:
        """(terms − means) · coefficients for each row, without the matrix of terms. A gap is at its mean."""
        is_dense = ~self.is_coded
        deviations = filled_deviations(encoded.numbers[:, : np.count_nonzero(is_dense)], means[is_dense])
        products: Vector = deviations @ coefficients[is_dense]
        for block, span in self.coded:
            coded = encoded.coded[block.name]
            effects = np.append(block.effects(coefficients[span], means[span].astype(float)), 0)
            products += effects[positions(coded.levels, block.cells)][coded.codes]
        return products

    def in_parts(self, batch: Batch, cells: int) -> Iterator[Batch]:
        """The batch in runs of rows whose derived terms come to about so many cells."""
        return batch.split(-(-batch.rows * self.basis_terms // cells))

    def matrix(self, encoded: Encoded, is_spare: bool = False) -> Matrix:
        """A new matrix with a column per term, and then the targets. A cell that the design lacks gives zeros.

        If nothing else needs `encoded`, it `is_spare`, and its derived terms are not copied.
        """
        numbers = encoded.numbers
        if not self.coded:
            return numbers if self.bases and is_spare else numbers.copy(order="K")
        is_number = np.append(~self.is_coded, np.ones(numbers.shape[1] - len(self.numbers) - self.basis_terms, bool))
        matrix = np.zeros((len(numbers), len(is_number)), order="F")
        matrix.T[is_number] = numbers.T
        for block, span in self.coded:
            coded = encoded.coded[block.name]
            cells = positions(coded.levels, block.cells)[coded.codes]
            rows = np.flatnonzero(cells >= 0)
            matrix[rows, span.start + cells[rows]] = 1
        return matrix
