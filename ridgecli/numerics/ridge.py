"""A problem and its penalty rule: picks the route to each solution."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ridgecli.arrays import Mask, Matrix, Vector
from ridgecli.numerics.direct import SAFE_PENALTY, ByRows, ByTerms
from ridgecli.numerics.nonneg import held_at_zero
from ridgecli.numerics.penalty import PenaltyRule
from ridgecli.numerics.problem import Problem
from ridgecli.numerics.scatter import Scatter, triangular_factor
from ridgecli.numerics.solution import Solution
from ridgecli.numerics.spectrum import OnSpectrum, Spectrum


@dataclass(frozen=True)
class Solved:
    """A solution, with the problem that is left once sign constraints have held some terms at zero."""

    problem: Problem
    penalties: Vector  # on the diagonal of the correlation matrix, for each active term
    solution: Solution


class Ridge:
    """With `scan`, many values of λ are expected and one decomposition serves them all where it can."""

    def __init__(self, problem: Problem, rule: PenaltyRule, scan: bool = False) -> None:
        self.problem, self.rule, self.scan = problem, rule, scan
        self.per_lam = rule.per_lam(problem.scales[:-1])[problem.active]
        self.nonneg = rule.nonneg[problem.active]
        self.is_pinned = not np.isnan(rule.pinned[problem.active]).all()
        self._latest: tuple[float, Solved] | None = None

    @cached_property
    def spectrum(self) -> Spectrum:
        return Spectrum(self.problem, self.per_lam)

    @property
    def path(self) -> "Spectrum | Refits":
        return self.spectrum if self.scan and not self.is_pinned and not self.nonneg.any() else Refits(self)

    def solve(self, lam: float) -> Solved:
        if self._latest is None or self._latest[0] != lam:
            self._latest = lam, self._solve(lam)
        return self._latest[1]

    def _solve(self, lam: float) -> Solved:
        problem = self.problem
        penalties = self.rule.at(lam, problem.scales[:-1])[problem.active]
        if self.nonneg.any():
            return self._constrained(lam, held_at_zero(self._root, penalties, self.nonneg))
        solution: Solution
        if isinstance(self.path, Spectrum):
            solution = OnSpectrum(self.spectrum, lam)
        elif len(penalties) and penalties.min() >= SAFE_PENALTY:
            wide = problem.shares is not None and len(penalties) >= problem.rows
            solution = (ByRows if wide else ByTerms)(problem, penalties)
        elif self.is_pinned:
            solution = OnSpectrum(Spectrum(problem, penalties), 1.0)
        else:
            solution = OnSpectrum(self.spectrum, lam)
        return Solved(problem, penalties, solution)

    def _constrained(self, lam: float, held: Mask) -> Solved:
        """Once it is known which constraints bind, the rest is an ordinary ridge problem."""
        free = replace(self.rule, nonneg=np.zeros_like(self.rule.nonneg))
        while True:
            solved = Ridge(self.problem.restricted(~held), free).solve(lam)
            # Among collinear terms at λ = 0, the smallest solution may still cross zero.
            crossed = self.nonneg[~held] & (solved.solution.coefficients < 0)
            if not crossed.any():
                return solved
            held[np.flatnonzero(~held)[crossed]] = True

    @cached_property
    def _root(self) -> Matrix:
        return triangular_factor(self.problem.error.root())


class Refits:
    """The measures of a `Spectrum`, by solving afresh at each λ."""

    def __init__(self, ridge: Ridge) -> None:
        self.ridge = ridge

    def _each(self, lams: Vector, measure: Callable[[Solution], float | Vector]) -> Matrix:
        return np.array([measure(self.ridge.solve(float(lam)).solution) for lam in lams]).T

    def coefficients(self, lams: Vector) -> Matrix:
        active = self.ridge.problem.active
        coefficients = np.zeros((len(active), len(lams)))
        for column, lam in zip(coefficients.T, lams, strict=True):
            solved = self.ridge.solve(float(lam))
            column[np.searchsorted(active, solved.problem.active)] = solved.solution.coefficients
        return coefficients

    def mse(self, lams: Vector) -> Vector:
        return self._each(lams, lambda solution: solution.mse)

    def df(self, lams: Vector) -> Vector:
        return self._each(lams, lambda solution: solution.df)

    def spare(self, lams: Vector) -> Vector:
        return self._each(lams, lambda solution: solution.spare)

    def leave_one_out(self, lams: Vector) -> Matrix:
        return self._each(lams, lambda solution: solution.leave_one_out())

    def held_out(self, rows: Scatter) -> Callable[[Vector], Vector]:
        return lambda lams: rows.squared_error(self.ridge.problem.in_data_units(self.coefficients(lams)))
