"""The derived blocks whose terms are numbers: curves, cycles, gap indicators and most pairs."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ridgecli.arrays import Indices, Matrix, Vector
from ridgecli.design.margins import Curve, Cycle, Indicators, Margin
from ridgecli.tables.values.batch import Batch

# A wave of order k is expected to be k^DAMPING times smaller than the first: a little smoother than a random walk.
DAMPING = 1.15
MOST_ORDER_OF_A_SURFACE = 16


@dataclass(frozen=True, eq=False)
class Basis:
    """The functions of one margin, or the products of those of two."""

    margins: tuple[Margin, ...]

    @property
    def kind(self) -> str:
        first = self.margins[0]
        if len(self.margins) == 2:
            return "pair"
        if isinstance(first, Indicators):
            return "gap" if first.of == "gap" else "cycle"
        return "cycle" if isinstance(first, Cycle) else "curve"

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(margin.column for margin in self.margins)

    @property
    def effect(self) -> tuple[str, ...]:
        return tuple(margin.name for margin in self.margins)

    @cached_property
    def factors(self) -> tuple[Indices, ...]:
        """For each margin, which of its functions each term has. A surface leaves out those that bend most."""
        kept = np.ones([len(margin.labels) for margin in self.margins], bool)
        if len(self.margins) == 2 and all(isinstance(margin, Curve) for margin in self.margins):
            kept = np.outer(*(np.arange(1, size + 1) for size in kept.shape)) <= MOST_ORDER_OF_A_SURFACE
        return np.nonzero(kept)

    @cached_property
    def term_names(self) -> list[str]:
        return self.names([margin.labels for margin in self.margins])

    def names(self, labels: Sequence[Sequence[str]]) -> list[str]:
        """Of the terms, given those of each margin's functions."""
        per_term = ([own[at] for at in factors.tolist()] for own, factors in zip(labels, self.factors, strict=True))
        return list(map(":".join, zip(*per_term, strict=True)))

    @property
    def roughness(self) -> Vector | None:
        """How much more each term's coefficient should pay than the smoothest one's, if any margin is waves."""
        damped = [
            orders[own] ** DAMPING
            for margin, own in zip(self.margins, self.factors, strict=True)
            if (orders := margin.orders) is not None
        ]
        return np.prod(damped, axis=0) if damped else None

    def as_table(self, estimates: Vector) -> Matrix:
        """With a dimension per margin, and 0 for a product that is no term."""
        table = np.zeros([len(margin.labels) for margin in self.margins])
        table[self.factors] = estimates
        return table

    def encode(self, batch: Batch, terms: Matrix) -> None:
        """Fill `terms`, which has a row per term and a column per row of the batch."""
        values = [margin.encode(batch) for margin in self.margins]
        if len(values) == 1:
            terms[:] = values[0]
            return
        # The products that are kept of each first function are those with the leading second ones.
        counts = np.bincount(self.factors[0]).tolist()
        for first, own in zip(values[0], np.split(terms, np.cumsum(counts[:-1])), strict=False):
            np.multiply(first, values[1][: len(own)], out=own)

    def times(self, batch: Batch, estimates: Matrix) -> Vector:
        """Each row's terms times its estimates. If all the rows have the same, the terms need not be made."""
        if estimates.ndim == 2:
            self.encode(batch, terms := np.empty((estimates.shape[1], batch.rows)))
            return _column_products(terms, estimates.T)
        if len(self.margins) == 1:
            return self.margins[0].combined(batch, estimates)
        first, second = (margin.encode(batch) for margin in self.margins)
        return _column_products(first, self.as_table(estimates) @ second)


def _column_products(first: Matrix, second: Matrix) -> Vector:
    products: Vector = np.einsum("ij,ij->j", first, second)
    return products
