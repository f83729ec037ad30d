"""A regression in standardised units, made from rows or from their covariance."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self, TypeAlias

import numpy as np

from ridgecli.arrays import Indices, Mask, Matrix, Vector
from ridgecli.linalg.decompose import SVD, decompose
from ridgecli.linalg.penalties import TermPenalties
from ridgecli.moments.column_moments import ColumnMoments, centre, filled_deviations
from ridgecli.moments.cross_products import EPSILON, CrossProducts, triangular_factor
from ridgecli.moments.sparse import SparseProducts

Products: TypeAlias = CrossProducts | SparseProducts


@dataclass(frozen=True, eq=False)
class Problem:
    """Mean squared error as a function of β = w ⊙ σ, over the terms that vary.

    `columns` and `scales` cover every term and then the target; `products`, the `active` terms and the target.
    """

    rows: int
    weight: float
    intercept: bool
    columns: ColumnMoments
    scales: Vector  # standard deviations, or root mean squares without an intercept
    active: Indices
    products: Products
    penalties: TermPenalties
    spans: tuple[slice, ...] = ()  # the terms of each text column
    shares: Vector | None = None  # each row's part of the weight, when `products` holds the rows themselves
    # The decompositions made so far, by relative penalty, so that solving at another λ repeats none.
    spectra: dict[bytes, Any] = field(default_factory=dict, init=False)

    @classmethod
    def from_rows(cls, matrix: Matrix, weights: Vector | None, intercept: bool, spans: tuple[slice, ...] = ()) -> Self:
        """Uses up `matrix`, whose last column is the target."""
        rows = len(matrix)
        weight = float(rows if weights is None else weights.sum())
        shares = np.full(rows, 1 / rows) if weights is None else weights / weight
        columns, _ = centre(matrix, weights)
        if not intercept:
            matrix += columns.means.astype(float)
        matrix *= np.sqrt(shares)[:, None]
        standardised = _standardise(columns, CrossProducts(matrix), intercept)
        return cls(rows, weight, intercept, columns, *standardised, spans, shares)

    @classmethod
    def from_covariance(
        cls,
        columns: ColumnMoments,
        covariance: Products,
        rows: int,
        weight: float,
        intercept: bool,
        spans: tuple[slice, ...] = (),
    ) -> Self:
        if not intercept:
            covariance = covariance.with_rows(columns.means.astype(float)[None])
        return cls(rows, weight, intercept, columns, *_standardise(columns, covariance, intercept), spans)

    def with_penalties(self, penalties: TermPenalties) -> "Problem":
        pairs = zip(map(np.asarray, penalties), map(np.asarray, self.penalties), strict=True)
        # As bytes, NaN equals NaN.
        if all(new.tobytes() == old.tobytes() for new, old in pairs):
            return self
        return replace(self, penalties=penalties)

    def for_trials(self, are_trial: bool) -> "Problem":
        return self.with_penalties(self.penalties._replace(are_trial=are_trial)) if self.is_sparse else self

    @property
    def is_sparse(self) -> bool:
        return isinstance(self.products, SparseProducts)

    @property
    def cross_products(self) -> CrossProducts:
        """For the routes that need them dense."""
        assert isinstance(self.products, CrossProducts)
        return self.products

    @property
    def terms(self) -> int:
        return len(self.scales) - 1

    @property
    def sigma(self) -> Vector:
        """Each term's scale, kept off zero so that it can divide."""
        return np.maximum(self.scales[:-1], 1e-100)

    @property
    def centres(self) -> Vector:
        return self.columns.means * self.intercept

    @property
    def free_rows(self) -> int:
        """The rows left once the intercept has taken its one."""
        return self.rows - self.intercept

    @property
    def base_leverage(self) -> Vector:
        assert self.shares is not None
        return self.shares * self.intercept

    @cached_property
    def most_rank(self) -> int:
        """The rank at most: each text column's levels add up to the same column of ones."""
        is_active = np.isin(np.arange(self.terms), self.active) if self.spans else np.empty(0, bool)
        complete = sum(
            bool(is_active[span].any()) and bool((is_active[span] == (self.scales[span] > 0)).all())
            for span in self.spans
        )
        return min(self.free_rows, len(self.active) - (complete if self.intercept else max(complete - 1, 0)))

    @cached_property
    def svd(self) -> SVD:
        # A value is only known to its last bit, which is coarse beside a small spread on a large mean.
        rounding = EPSILON * np.abs(self.columns.means[self.active].astype(float)) / self.scales[self.active]
        return decompose(self.cross_products, self.most_rank, rounding)

    @cached_property
    def triangular_factor(self) -> Matrix:
        return triangular_factor(self.cross_products.root())

    def compact(self) -> "Problem":
        """The same problem without its observations, where that is smaller."""
        compressed = self.cross_products.compressed(keep_factor=True)
        return self if compressed is self.cross_products else replace(self, products=compressed, shares=None)

    def restricted(self, kept: Mask) -> "Problem":
        """The problem with only some of the active terms."""
        selected = self.cross_products.select(np.flatnonzero(np.append(kept, True)))
        return replace(self, active=self.active[kept], products=selected)

    def in_data_units(self, standardised: Matrix) -> Matrix:
        """Columns of coefficients for every term. A level absent from these rows gets its column's average."""
        coefficients = np.zeros((self.terms, standardised.shape[1]))
        coefficients[self.active] = standardised / self.scales[self.active, None]
        for span in self.spans:
            shares = self.columns.means[span].astype(float)
            coefficients[span][shares == 0] = shares @ coefficients[span]
        return coefficients

    def deviations(self, matrix: Matrix) -> Matrix:
        """Other rows as this problem sees them: filled with its means and centred on its centres."""
        deviations = filled_deviations(matrix, self.columns.means)
        return deviations if self.intercept else deviations + self.columns.means.astype(float)


def _standardise(
    columns: ColumnMoments, products: Products, intercept: bool
) -> tuple[Vector, Indices, Products, TermPenalties]:
    varies = columns.low < columns.high
    if not intercept:
        varies |= (columns.low == columns.high) & (columns.low != 0)
    scales = np.where(varies, np.sqrt(np.abs(products.diagonal())), 0.0)
    active, terms = np.flatnonzero(scales[:-1]), len(scales) - 1
    if len(active) < terms:
        products = products.select(np.append(active, terms))
    return scales, active, products.divided(np.append(scales[active], 1.0)), TermPenalties.even(terms)
