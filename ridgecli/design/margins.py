"""Sets of functions of one column. A derived block is one such margin, or the products of two.

A margin is centred on the rows that it was made from, and is 0 at a gap: there it has its average value.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np

from ridgecli.arrays import Matrix, Vector
from ridgecli.tables.values.batch import Batch
from ridgecli.tables.values.dates import DAYS_PER_YEAR, SECONDS_PER_DAY
from ridgecli.tables.values.identity import MISSING
from ridgecli.vocabulary import positions

WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
DAYS_PER_CYCLE = {"season": DAYS_PER_YEAR, "hour": 1.0}


@dataclass(frozen=True, eq=False)
class Margin(ABC):
    column: str
    centres: Vector = field(default_factory=lambda: np.zeros(1), kw_only=True)

    @property
    def name(self) -> str:
        return self.column

    @property
    @abstractmethod
    def labels(self) -> list[str]:
        """A name for each function."""

    @property
    def orders(self) -> Vector | None:
        """How often each function turns, if they are waves."""
        return None

    @abstractmethod
    def uncentred(self, batch: Batch) -> Matrix:
        """A new matrix with a row per function and a column per row of the batch. NaN marks a gap."""

    def encode(self, batch: Batch) -> Matrix:
        values = self.uncentred(batch)
        values -= self.centres[:, None]
        if (gaps := np.isnan(values[0])).any():
            values[:, gaps] = 0
        return values

    def combined(self, batch: Batch, weights: Vector) -> Vector:
        """The centred functions times these weights."""
        return weights @ self.encode(batch)

    def coarser(self, most: int) -> Self:
        """With no more than about so many functions, if they are waves."""
        return self

    def centred_on(self, batch: Batch) -> Self:
        values = self.uncentred(batch)
        weights = np.where(np.isnan(values[0]), 0, 1.0 if batch.weights is None else batch.weights)
        if not weights.all():
            values[:, weights == 0] = 0
        return replace(self, centres=values @ weights / (weights.sum() or 1))


@dataclass(frozen=True, eq=False)
class Line(Margin):
    @property
    def labels(self) -> list[str]:
        return [self.name]

    def uncentred(self, batch: Batch) -> Matrix:
        return batch.column(self.column)[None].copy()


@dataclass(frozen=True, eq=False)
class Curve(Margin):
    """Cosines of the knots' rank, joined by straight lines, and flat past the outer knots."""

    knots: Vector
    waves: int
    has_ramp: bool = False  # the first wave is straight, so that two of them give a product

    @property
    def labels(self) -> list[str]:
        return [f"{self.name}~{order}" for order in range(1, self.waves + 1)]

    @property
    def orders(self) -> Vector:
        return np.arange(1.0, self.waves + 1)

    def coarser(self, most: int) -> Self:
        return replace(self, waves=min(self.waves, most), centres=self.centres[:most])

    @cached_property
    def at_knots(self) -> Matrix:
        """A row per wave. Each starts from 0, since a constant is the intercept's part."""
        values = np.cos(np.pi * np.outer(self.orders, np.arange(len(self.knots)) + 0.5) / len(self.knots))
        if self.has_ramp:
            values[0] = (self.knots - self.knots.mean()) / self.knots.std() / np.sqrt(2)
        from_zero: Matrix = values - values[:, :1]
        return from_zero

    def heights(self, weights: Vector) -> Vector:
        """The centred functions times these weights, at each knot."""
        return weights @ self.at_knots - float(weights @ self.centres)

    def combined(self, batch: Batch, weights: Vector) -> Vector:
        values: Vector = np.interp(batch.column(self.column), self.knots, self.heights(weights))
        return np.where(np.isnan(values), 0, values)

    def uncentred(self, batch: Batch) -> Matrix:
        # A sum of ramps, one per interval, is a matrix product and needs no search for each value's interval.
        ramps = np.maximum(batch.column(self.column), self.knots[:-1, None])
        np.minimum(ramps, self.knots[1:, None], out=ramps)
        ramps -= self.knots[:-1, None]
        values: Matrix = np.diff(self.at_knots) / np.diff(self.knots) @ ramps
        return values


@dataclass(frozen=True, eq=False)
class Cycle(Margin):
    """The cosine and sine of each harmonic of the year or the day."""

    period: str
    waves: int

    @property
    def name(self) -> str:
        return f"{self.column}.{self.period}"

    @property
    def labels(self) -> list[str]:
        return [f"{self.name}~{order}" for order in range(1, self.waves + 1)]

    @property
    def orders(self) -> Vector:
        return np.arange(self.waves) // 2 + 1.0

    def coarser(self, most: int) -> Self:
        waves = min(self.waves, max(most // 2, 1) * 2)
        return replace(self, waves=waves, centres=self.centres[:waves])

    def uncentred(self, batch: Batch) -> Matrix:
        length = round(DAYS_PER_CYCLE[self.period] * SECONDS_PER_DAY)
        turn = np.exp(2j * np.pi / length * (np.round(batch.column(self.column) * SECONDS_PER_DAY) % length))
        # Each harmonic is a power of the first, which costs far less than its own cosine and sine.
        values, harmonic = np.empty((self.waves + 1, batch.rows)), turn
        for wave in range(0, self.waves, 2):
            values[wave], values[wave + 1] = harmonic.real, harmonic.imag
            harmonic = harmonic * turn
        # A wave that the data's spacing makes constant must be exactly so.
        return np.round(values[: self.waves], 12, out=values[: self.waves])


@dataclass(frozen=True, eq=False)
class Indicators(Margin):
    """A 0/1 function for each of some levels. Any other level counts as a gap."""

    of: Literal["level", "weekday", "gap"]
    levels: tuple[str, ...]
    stands_in: bool = False  # at a gap it takes the column's place, where otherwise the rest would be refitted

    @property
    def name(self) -> str:
        return f"{self.column}.weekday" if self.of == "weekday" else self.column

    @property
    def labels(self) -> list[str]:
        return [f"{self.name}={level}" for level in self.levels[: self.size]]

    @property
    def size(self) -> int:
        """Of two levels, the second says nothing that the first does not."""
        return 1 if len(self.levels) == 2 else len(self.levels)

    def uncentred(self, batch: Batch) -> Matrix:
        if self.of == "gap":
            return np.isnan(batch.column(self.column))[None].astype(float)
        if self.of == "weekday":
            # Day 0 was a Thursday.
            weekdays = np.nan_to_num((np.floor(batch.column(self.column) + 1e-9) + 3) % 7, nan=7).astype(np.intp)
            codes = positions([*WEEKDAYS, MISSING], self.levels)[weekdays]
        else:
            labels = batch.as_labels(self.column)
            codes = positions(labels.levels, self.levels)[labels.codes]
        values: Matrix = (codes == np.arange(self.size)[:, None]).astype(float)
        values[0, codes < 0] = np.nan
        return values
