"""The penalty: its two scales, and how it is shared among the terms."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ridgecli.arrays import Mask, Vector
from ridgecli.errors import UsageError


def p_to_lam(p: float) -> float:
    """The ridge penalty equal to dropping each cell with probability p: the dropout odds."""
    if not 0 <= p < 1:
        raise UsageError(f"p must be at least 0 and below 1, not {p}")
    return p / (1 - p)


def lam_to_p(lam: float) -> float:
    """The dropout rate equal to correlation ridge at λ."""
    check_lam(lam)
    return lam / (1 + lam)


def check_lam(lam: float) -> None:
    if not 0 <= lam < np.inf:
        raise UsageError(f"lam must be a finite number from 0 up, not {lam}")


@dataclass(frozen=True)
class PenaltyRule:
    """Term j pays λ · factor_j · (unit_j · w_j)². Each array has one entry per term."""

    units: Vector  # NaN stands for the term's own σ
    factors: Vector
    pinned: Vector  # a penalty on (σ_j · w_j)² that ignores λ; NaN where there is none
    nonneg: Mask

    @classmethod
    def correlation(cls, terms: int) -> Self:
        """λ‖w ⊙ σ‖²"""
        return cls(np.full(terms, np.nan), np.ones(terms), np.full(terms, np.nan), np.zeros(terms, bool))

    @classmethod
    def standard(cls, terms: int) -> Self:
        """λ‖w‖²"""
        return cls(np.ones(terms), np.ones(terms), np.full(terms, np.nan), np.zeros(terms, bool))

    def per_lam(self, scales: Vector) -> Vector:
        """What λ = 1 adds to each diagonal entry of the correlation matrix."""
        with np.errstate(divide="ignore", over="ignore"):
            ratios = np.where(np.isnan(self.units), 1.0, np.minimum((self.units / scales) ** 2, 1e200))
        return self.factors * ratios

    def at(self, lam: float, scales: Vector) -> Vector:
        """What is added to each diagonal entry of the correlation matrix at λ."""
        with np.errstate(over="ignore"):
            return np.where(np.isnan(self.pinned), np.minimum(lam * self.per_lam(scales), 1e200), self.pinned)
