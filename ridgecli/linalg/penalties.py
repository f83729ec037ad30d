"""How the terms of a problem differ in their penalty, whatever the method."""

from typing import NamedTuple

import numpy as np

from ridgecli.arrays import Mask, Vector

LARGEST = 1e200


class TermPenalties(NamedTuple):
    """Each array has an entry per term."""

    factors: Vector  # multiply the penalty
    units: Vector  # where not NaN, the term pays for (unit · w)², in place of what the method asks
    fixed: Vector  # where not NaN, the penalty on β² at any λ
    nonneg: Mask
    are_learned: bool = False  # so a penalty is tiny only where the data pin its term down
    are_trial: bool = False  # so an iterative solve may stop early

    @classmethod
    def even(cls, terms: int) -> "TermPenalties":
        return cls(np.ones(terms), np.full(terms, np.nan), np.full(terms, np.nan), np.zeros(terms, bool))

    def per_lam(self, diagonal: Vector | float, sigma: Vector) -> Vector:
        """What λ = 1 adds to each diagonal entry of the correlation matrix, where the method asks for `diagonal`."""
        return self.factors * np.where(np.isnan(self.units), diagonal, (self.units / sigma) ** 2)

    def at(self, lam: float, per_lam: Vector) -> Vector:
        """What is added to each diagonal entry at λ."""
        with np.errstate(over="ignore"):
            return np.where(np.isnan(self.fixed), np.minimum(lam * per_lam, LARGEST), self.fixed)
