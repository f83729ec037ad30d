"""The mergeable summary of some rows. Threads, folds, groups, files and clusters all summarise, then merge."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ridgecli.arrays import Indices, Matrix, Vector
from ridgecli.moments.column_moments import ColumnMoments, centre
from ridgecli.moments.cross_products import CrossProducts
from ridgecli.moments.level_sums import Coded, LevelMoments


@dataclass(frozen=True, eq=False)
class Summary:
    """Centred moments, with each gap filled by its column's mean.

    The cross-products have the number columns, then a 0/1 indicator for each one with gaps. Another fill is a linear
    correction from those indicators, so no row is needed again.
    """

    rows: int
    weight: float
    effective_rows: float  # (Σw)²/Σw², which is `rows` when the weights are equal
    columns: ColumnMoments
    cross_products: CrossProducts
    levels: LevelMoments
    keep_factor: bool  # λ may be tiny, so nearly collinear columns keep their triangular factor

    @property
    def gapped(self) -> Indices:
        return self.columns.gap_weight.nonzero()[0]

    def select(self, columns: Indices, texts: Collection[str] | None = None) -> "Summary":
        """The summary of only these number columns, which are in rising order, and of only these text columns."""
        if texts is not None:
            return replace(self, levels=self.levels.select(texts)).select(columns)
        width = len(self.columns.means)
        if len(columns) == width:
            return self
        kept = np.append(columns, width + np.flatnonzero(np.isin(self.gapped, columns)))
        return replace(
            self,
            columns=ColumnMoments(*(values[columns] for values in self.columns)),
            cross_products=self.cross_products.select(kept),
            levels=self.levels.mapped(lambda sums: sums[:, kept]),
        )

    def refilled(
        self, fills: Vector, gapped: Indices, gap_shares: Vector
    ) -> tuple[CrossProducts, LevelMoments, Vector]:
        """The moments when gaps hold `fills` and the indicators are those of the columns `gapped`.

        They stay centred on their own means, whose offset from `fills` and `gap_shares` is the third result.
        """
        own, width = self.gapped, len(fills)
        drift = (self.columns.means - fills).astype(float)
        if not len(own) and not len(gapped):
            return self.cross_products, self.levels, drift
        shares, drift = self.columns.gap_weight / self.weight, np.where(np.isfinite(self.columns.low), drift, 0)
        offset = np.concatenate([drift * (1 - shares), shares[gapped] - gap_shares])
        kept = np.isin(own, gapped)

        def refill(matrix: Matrix) -> Matrix:
            moved = np.zeros((len(matrix), width + len(gapped)))
            moved[:, :width] = matrix[:, :width]
            moved[:, own] -= matrix[:, width:] * drift[own]
            moved[:, width + np.searchsorted(gapped, own[kept])] = matrix[:, width:][:, kept]
            return moved

        return self.cross_products.mapped(refill), self.levels.mapped(refill), offset


def summarise(numbers: Matrix, labels: Mapping[str, Coded], weights: Vector | None, keep_factor: bool) -> Summary:
    """Summarise rows, using up `numbers`."""
    weight = float(len(numbers) if weights is None else weights.sum())
    columns, indicators = centre(numbers, weights)
    if indicators is not None:
        indicators -= columns.gap_weight[columns.gap_weight > 0] / weight
        numbers = np.concatenate([numbers.T, indicators.T]).T
    levels = LevelMoments.of(labels, numbers, weights)
    if weights is not None:
        numbers *= np.sqrt(weights)[:, None]
    effective = len(numbers) if weights is None else 1 / float(np.square(weights / weight).sum())
    return Summary(
        len(numbers), weight, effective, columns, CrossProducts(numbers).compressed(keep_factor), levels, keep_factor
    )


def merge(parts: Sequence[Summary]) -> Summary:
    """The summary of all the parts' rows together."""
    if len(parts) == 1:
        return parts[0]
    weights = [part.weight for part in parts]
    weight, keep_factor = sum(weights), parts[0].keep_factor
    columns = ColumnMoments.merge([part.columns for part in parts], weights)
    gapped = np.flatnonzero(columns.gap_weight)
    shares = columns.gap_weight[gapped] / weight
    products, sums, offsets = zip(*(part.refilled(columns.means, gapped, shares) for part in parts), strict=True)
    # Each part was centred on its own means; these rows restore the spread between them.
    between = CrossProducts(np.sqrt(weights)[:, None] * np.array(offsets))
    cross_products = CrossProducts.sum([*products, between]).compressed(keep_factor)
    levels = LevelMoments.merge(sums, np.array(offsets))
    effective = 1 / sum((part.weight / weight) ** 2 / part.effective_rows for part in parts)
    return Summary(sum(part.rows for part in parts), weight, effective, columns, cross_products, levels, keep_factor)
