"""Solves (R + λ·diag(d))β = r by the route that suits the problem. It never knows the method."""

from collections.abc import Callable
from functools import cached_property
from typing import TypeAlias

import numpy as np

from ridgecli.arrays import Matrix, Vector
from ridgecli.linalg.dual import DualSolution
from ridgecli.linalg.inverse import LEAST_LEARNED_PENALTY, SAFE_PENALTY, InverseSolution
from ridgecli.linalg.nonneg import held_at_zero
from ridgecli.linalg.problem import Problem, Products
from ridgecli.linalg.route import DirectRoute, Route
from ridgecli.linalg.spectrum import SpectralSolution, Spectrum

Path: TypeAlias = "Spectrum | Refits"


def solve(problem: Problem, lam: float, diagonal: Vector | float) -> "Solution":
    """λ comes apart from the diagonal, because each diagonal has its own limit as λ falls to 0."""
    return Solution(problem, lam, problem.penalties.per_lam(diagonal, problem.sigma))


class Solution:
    """β at one λ, and the way to every other λ. Nothing is computed until it is asked for."""

    def __init__(self, problem: Problem, lam: float, per_lam: Vector) -> None:
        self.problem, self.lam, self.per_lam = problem, lam, per_lam
        self.penalties = problem.penalties.at(lam, per_lam)
        self._is_constrained = bool(problem.penalties.nonneg[problem.active].any())
        self._has_fixed_rates = not np.isnan(problem.penalties.fixed[problem.active]).all()

    @cached_property
    def route(self) -> Route:
        if self.problem.is_sparse and len(active := self.problem.active):
            from ridgecli.linalg.iterative import IterativeSolution

            return IterativeSolution(self.problem, self.penalties[active], self.per_lam[active])
        return self.direct

    @cached_property
    def direct(self) -> DirectRoute:
        return self._constrained() if self._is_constrained else self._unconstrained()

    @property
    def coefficients(self) -> Vector:
        """β for every term: 0 for a constant, and for one held at zero."""
        coefficients = np.zeros(self.problem.terms)
        coefficients[self.route.problem.active] = self.route.coefficients
        return coefficients

    @property
    def term_df(self) -> Vector:
        """Each term's part of the degrees of freedom."""
        df = np.zeros(self.problem.terms)
        df[self.route.problem.active] = self.route.term_df()
        return df

    @property
    def path(self) -> Path:
        """For many values of λ: one decomposition where that serves them all, and otherwise refits."""
        return (
            Refits(self) if self._is_constrained or self._has_fixed_rates or self.problem.is_sparse else self.spectrum
        )

    @property
    def spectrum(self) -> Spectrum:
        """It ignores sign constraints and fixed rates."""
        spectra, key = self.problem.spectra, self.per_lam.tobytes()
        if key not in spectra:
            spectra[key] = Spectrum(self.problem, self.per_lam[self.problem.active])
        spectrum: Spectrum = spectra[key]
        return spectrum

    def _unconstrained(self) -> DirectRoute:
        problem, penalties = self.problem, self.penalties[self.problem.active]
        # A decomposition that choosing λ has already paid for is cheaper than any inverse.
        is_decomposed = self.per_lam.tobytes() in problem.spectra and not self._has_fixed_rates
        least = LEAST_LEARNED_PENALTY / 100 if problem.penalties.are_learned else SAFE_PENALTY
        if len(penalties) and penalties.min() >= least and not is_decomposed:
            is_wide = problem.shares is not None and len(penalties) >= problem.rows
            return DualSolution(problem, penalties) if is_wide else InverseSolution(problem, penalties)
        if self._has_fixed_rates:
            return SpectralSolution(Spectrum(problem, penalties, ties=self.per_lam[problem.active]), 1.0, penalties)
        return SpectralSolution(self.spectrum, self.lam, penalties)

    def _constrained(self) -> DirectRoute:
        """Once it is known which constraints bind, the rest is an ordinary ridge problem."""
        problem = self.problem
        nonneg = problem.penalties.nonneg[problem.active]
        held = held_at_zero(problem.triangular_factor, self.penalties[problem.active], nonneg)
        while True:
            route = Solution(problem.restricted(~held), self.lam, self.per_lam)._unconstrained()
            # Among collinear terms at λ = 0, the smallest solution may still cross zero.
            crossed = nonneg[~held] & (route.coefficients < 0)
            if not crossed.any():
                return route
            held[np.flatnonzero(~held)[crossed]] = True


class Refits:
    """The measures of a `Spectrum`, by solving afresh at each λ."""

    def __init__(self, solution: Solution) -> None:
        self.problem, self._per_lam, self._solutions = solution.problem, solution.per_lam, {solution.lam: solution}

    def _each(self, lams: Vector, measure: Callable[[Solution], float | Vector]) -> Matrix:
        measures = []
        for lam in lams.tolist():
            if lam not in self._solutions:
                # A direct solution holds a matrix, so only the latest is kept.
                self._solutions = (self._solutions if self.problem.is_sparse else {}) | {
                    lam: Solution(self.problem, lam, self._per_lam)
                }
            measures.append(measure(self._solutions[lam]))
        return np.array(measures).T

    def coefficients(self, lams: Vector) -> Matrix:
        return self._each(lams, lambda solution: solution.coefficients[self.problem.active])

    def mse(self, lams: Vector) -> Vector:
        return self._each(lams, lambda solution: solution.route.mse)

    def df(self, lams: Vector) -> Vector:
        return self._each(lams, lambda solution: solution.route.df)

    def residual_df(self, lams: Vector) -> Vector:
        return self._each(lams, lambda solution: solution.route.residual_df)

    def leave_one_out(self, lams: Vector) -> Matrix:
        return self._each(lams, lambda solution: solution.direct.leave_one_out())

    def held_out(self, rows: Products) -> Callable[[Vector], Vector]:
        return lambda lams: rows.squared_error(self.problem.in_data_units(self.coefficients(lams)))
