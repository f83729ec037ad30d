"""A regression in standardised units, made from rows or from their summary."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from ridgecli.arrays import Indices, Mask, Matrix, Vector
from ridgecli.numerics.basis import Basis, decompose
from ridgecli.numerics.profile import Profile, centre, subtract
from ridgecli.numerics.scatter import EPSILON, Scatter
from ridgecli.numerics.summary import Summary
from ridgecli.numerics.termmap import TermMap


@dataclass(frozen=True)
class Problem:
    """Mean squared error as a function of β = w ⊙ σ, over the terms that vary.

    `profile` and `scales` cover every term and then the target; `error` covers the `active` terms and the target.
    """

    rows: int
    weight: float
    intercept: bool
    profile: Profile
    scales: Vector
    active: Indices
    error: Scatter
    spans: tuple[slice, ...] = ()  # the terms of each text column
    shares: Vector | None = None  # each row's part of the weight, when `error` holds the observations themselves

    @classmethod
    def from_rows(cls, design: Matrix, weights: Vector | None, intercept: bool, spans: tuple[slice, ...] = ()) -> Self:
        """Uses up `design`, whose last column is the target."""
        count = len(design)
        weight = float(count if weights is None else weights.sum())
        shares = np.full(count, 1 / count) if weights is None else weights / weight
        profile, _ = centre(design, weights)
        if not intercept:
            design += profile.means.astype(float)
        design *= np.sqrt(shares)[:, None]
        return cls(count, weight, intercept, profile, *_standardise(profile, Scatter(design), intercept), spans, shares)

    @classmethod
    def from_summary(cls, summary: Summary, terms: TermMap, intercept: bool) -> Self:
        profile, scatter = terms.expand_summary(summary)
        if not intercept:
            scatter = scatter.with_rows(profile.means.astype(float)[None])
        return cls(
            summary.rows, summary.weight, intercept, profile, *_standardise(profile, scatter, intercept), terms.spans
        )

    @classmethod
    def from_correlation(cls, gram: Matrix, rows: int, intercept: bool) -> Self:
        """From the cross-products of terms that are already standardised, and of the target."""
        profile, terms = Profile(*np.zeros((4, len(gram)))), np.arange(len(gram) - 1)
        return cls(rows, rows, intercept, profile, np.ones(len(gram)), terms, Scatter.from_products(gram))

    @property
    def terms(self) -> int:
        return len(self.scales) - 1

    @property
    def centres(self) -> Vector:
        return self.profile.means * self.intercept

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
    def basis(self) -> Basis:
        # A value is only known to its last bit, which is coarse beside a small spread on a large mean.
        rounding = EPSILON * np.abs(self.profile.means[self.active].astype(float)) / self.scales[self.active]
        return decompose(self.error, self.most_rank, rounding)

    def largest_text_column(self) -> tuple[slice, Vector]:
        """Its levels among the active terms, and u such that their correlations with each other are −u·uᵀ."""
        span = max(self.spans, key=lambda span: span.stop - span.start, default=slice(0, 0))
        levels = slice(*np.searchsorted(self.active, [span.start, span.stop]).tolist())
        return levels, self.centres[self.active[levels]].astype(float) / self.scales[self.active[levels]]

    def compact(self) -> "Problem":
        """The same problem without its observations, where that is smaller."""
        error = self.error.compressed(careful=True)
        return self if error is self.error else replace(self, error=error, shares=None)

    def restricted(self, kept: Mask) -> "Problem":
        """The problem with only some of the active terms."""
        return replace(self, active=self.active[kept], error=self.error.select(np.flatnonzero(np.append(kept, True))))

    def in_data_units(self, standardised: Matrix) -> Matrix:
        """Columns of coefficients for every term. A level absent from these rows gets its column's average."""
        coefficients = np.zeros((self.terms, standardised.shape[1]))
        coefficients[self.active] = standardised / self.scales[self.active, None]
        for span in self.spans:
            shares = self.profile.means[span].astype(float)
            coefficients[span][shares == 0] = shares @ coefficients[span]
        return coefficients

    def deviations(self, design: Matrix) -> Matrix:
        """Other rows as this problem sees them: filled with its means and centred on its centres."""
        deviations = subtract(design, self.profile.means)
        np.copyto(deviations, 0, where=np.isnan(deviations))
        return deviations if self.intercept else deviations + self.profile.means.astype(float)


def _standardise(profile: Profile, scatter: Scatter, intercept: bool) -> tuple[Vector, Indices, Scatter]:
    varies = profile.low < profile.high
    if not intercept:
        varies |= (profile.low == profile.high) & (profile.low != 0)
    scales = np.where(varies, np.sqrt(np.abs(scatter.diagonal())), 0.0)
    active = np.flatnonzero(scales[:-1])
    if len(active) < len(scales) - 1:
        scatter = scatter.select(np.append(active, len(scales) - 1))
    divisors = np.append(scales[active], 1.0)
    if scatter.products is None:
        np.divide(scatter.rows, divisors, out=scatter.rows)
        return scales, active, Scatter(scatter.rows)
    correlation = scatter.gram / divisors
    correlation /= divisors[:, None]
    return scales, active, Scatter.from_products(correlation)
