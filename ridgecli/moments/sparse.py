"""The cross-products of very many levels, known only by their product with a vector."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from ridgecli.arrays import Indices, Matrix, Vector


class Crossing(NamedTuple):
    """The weights of the pairs of levels of two columns, and where those levels stand among the terms."""

    down: Indices
    across: Indices
    weights: Any  # a matrix, dense or sparse
    transposed: Any


@dataclass(frozen=True, eq=False)
class SparseCovariance:
    """Between levels it is diag(shares) + crossings/weight − shares·sharesᵀ, whose last part is never formed."""

    numbers: Indices  # the places of the terms that are not levels, and of the target
    among_numbers: Matrix
    with_numbers: Matrix  # a row per term, which is 0 unless it is a level
    shares: Vector  # per term, and 0 unless it is a level
    crossings: Sequence[Crossing]
    weight: float
    # The places of the numbers and of the blocks with few levels, which are solved exactly, and their covariance.
    few: Indices
    among_few: Matrix

    def times(self, vector: Vector) -> Vector:
        product: Vector = self.shares * (vector - self.shares @ vector) + self.with_numbers @ vector[self.numbers]
        for down, across, weights, transposed in self.crossings:
            product[down] += weights @ vector[across] / self.weight
            product[across] += transposed @ vector[down] / self.weight
        product[self.numbers] += self.among_numbers @ vector[self.numbers] + vector @ self.with_numbers
        return product

    def diagonal(self) -> Vector:
        diagonal: Vector = self.shares * (1 - self.shares)
        diagonal[self.numbers] = self.among_numbers.diagonal()
        return diagonal


@dataclass(frozen=True, eq=False)
class SparseProducts:
    """Some columns of `covariance + rowsᵀ·rows`, each over its divisor. It serves as `CrossProducts` do."""

    covariance: SparseCovariance
    rows: Matrix
    columns: Indices
    divisors: Vector
    # The last solutions, from which the next ones start.
    starts: dict[int, Vector] = field(default_factory=dict, init=False)

    @classmethod
    def of(cls, covariance: SparseCovariance) -> "SparseProducts":
        width = len(covariance.shares)
        return cls(covariance, np.empty((0, width)), np.arange(width), np.ones(width))

    def times(self, vector: Vector) -> Vector:
        whole = np.zeros(len(self.covariance.shares))
        whole[self.columns] = vector / self.divisors
        product = self.covariance.times(whole)
        if len(self.rows):
            product += self.rows @ whole @ self.rows
        return product[self.columns] / self.divisors

    def diagonal(self) -> Vector:
        diagonal: Vector = (self.covariance.diagonal() + np.square(self.rows).sum(axis=0))[self.columns]
        return diagonal / self.divisors**2

    def last_column(self) -> Vector:
        covariance = self.covariance
        column = covariance.with_numbers[:, -1] + self.rows[:, -1] @ self.rows
        column[covariance.numbers] += covariance.among_numbers[-1]
        scaled: Vector = column[self.columns] / self.divisors / self.divisors[-1]
        return scaled

    def dense_part(self) -> tuple[Indices, Matrix]:
        """The places of the `few` terms, without the target, and their cross-products."""
        _, places, own = np.intersect1d(self.columns[:-1], self.covariance.few, True, return_indices=True)
        rows, divisors = self.rows[:, self.columns[places]], self.divisors[places]
        return places, (self.covariance.among_few[np.ix_(own, own)] + rows.T @ rows) / divisors / divisors[:, None]

    def with_rows(self, rows: Matrix) -> "SparseProducts":
        return replace(self, rows=np.vstack([self.rows, rows]))

    def select(self, columns: Indices) -> "SparseProducts":
        return replace(self, columns=self.columns[columns], divisors=self.divisors[columns])

    def divided(self, divisors: Vector) -> "SparseProducts":
        return replace(self, divisors=self.divisors * divisors)

    def sum_of_squares(self, columns: Indices, coefficients: Vector) -> float:
        vector = np.zeros(len(self.columns))
        vector[columns] = coefficients
        return max(float(vector @ self.times(vector)), 0)

    def squared_error(self, coefficients: Matrix) -> Vector:
        every = np.arange(len(self.columns))
        return np.array([self.sum_of_squares(every, np.append(own, -1)) for own in coefficients.T])
