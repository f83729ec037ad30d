"""Ridge at one penalty by conjugate gradients, when there are too many levels for an inverse."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

from ridgecli.arrays import Indices, Matrix, Vector
from ridgecli.errors import DataError
from ridgecli.linalg.cholesky import Inverse
from ridgecli.linalg.inverse import LEAST_LEARNED_PENALTY
from ridgecli.linalg.problem import Problem
from ridgecli.moments.sparse import SparseProducts

# Of the equations' residual, over their right-hand side. A probe's quadratic form has the square of its error.
TOLERANCE, TRIAL_TOLERANCE, PROBE_TOLERANCE = 1e-10, 1e-3, 2e-2
MOST_ITERATIONS = 10_000
# The more terms, the better one probe averages.
PROBED_TERMS, LEAST_PROBES, MOST_PROBES = 50_000, 1, 12
TINY_PENALTY = 1e-4
# Solutions are kept for the next λ to start from: a probe's under its number, so that threads share no key.
TARGET = -1


class IterativeSolution:
    """It has the coefficients and the error, and an estimate of df. With L = diag(penalties), A is (R + L)⁻¹."""

    def __init__(self, problem: Problem, penalties: Vector, per_lam: Vector) -> None:
        assert isinstance(problem.products, SparseProducts)
        self.problem, self.products, self.penalties = problem, problem.products, penalties
        # The preconditioner M is exact among the few dense terms, and diagonal over the rest.
        self.few, among_few = self.products.dense_part()
        self.diagonal = 1 / (1 + penalties)
        self.few_inverse = Inverse(among_few, np.maximum(penalties[self.few], LEAST_LEARNED_PENALTY)).matrix()
        self.diagonal[self.few] = self.few_inverse.diagonal()
        # As λ falls, M alone settles the ties among collinear terms, so it must be the method's own diagonal.
        self._ties = None
        if penalties.max() < TINY_PENALTY and not problem.penalties.are_learned:
            self._ties = 1 / np.maximum(per_lam, 1e-6 * np.median(per_lam) or 1)
        with_target = self.products.last_column()
        tolerance = TRIAL_TOLERANCE if problem.penalties.are_trial else TOLERANCE
        with ThreadPoolExecutor(1) as other:
            term_df = other.submit(self._estimate_df)
            self.coefficients = self._solve(with_target[:-1], tolerance, start=TARGET)
            self._term_df = term_df.result()
        self.mse = float(self.products.squared_error(self.coefficients[:, None])[0])
        self.df = min(float(self._term_df.sum()), problem.free_rows)
        self.residual_df = problem.free_rows - self.df

    def _times(self, vector: Vector, penalties: Vector) -> Vector:
        return self.products.times(np.append(vector, 0))[:-1] + penalties * vector

    def _precondition(self, vector: Vector) -> Vector:
        scaled = self.diagonal * vector
        scaled[self.few] = self.few_inverse @ vector[self.few]
        return scaled

    def _solve(self, right: Vector, tolerance: float, start: int, penalties: Vector | None = None) -> Vector:
        """`start` names the earlier solution to begin from."""
        shape, ties = (len(right), len(right)), self._ties if penalties is None else None
        own = self.penalties if penalties is None else penalties
        system = LinearOperator(shape, lambda vector: self._times(vector, own), dtype=float)
        guide = LinearOperator(shape, self._precondition if ties is None else lambda vector: ties * vector, dtype=float)
        earlier = self.products.starts.get(start) if ties is None else None
        solution: Vector
        solution, failed = cg(system, right, earlier, rtol=tolerance, maxiter=MOST_ITERATIONS, M=guide)
        if failed:
            message = f"the solve for {len(right):,} terms did not converge in {MOST_ITERATIONS:,} iterations"
            raise DataError(message, "raise --lam, or leave out a text column that another one determines")
        self.products.starts[start] = solution
        return solution

    def _estimate_df(self) -> Vector:
        """1 − diag(B), where B = √L·A·√L. For random signs z, z ⊙ Bz has the mean diag(B).

        M⁻¹ is near A and its diagonal is known, so only their difference is left to chance.
        """
        # With no penalty at all, a trace of one tells the rank.
        penalties = np.maximum(self.penalties, LEAST_LEARNED_PENALTY if self._ties is None else TINY_PENALTY)
        roots, random = np.sqrt(penalties), np.random.default_rng(0)
        probes = int(np.clip(PROBED_TERMS // len(roots), LEAST_PROBES, MOST_PROBES))
        lost = penalties * self.diagonal
        for probe in range(probes):
            signs: Vector = np.where(random.random(len(roots)) < 0.5, roots, -roots)
            tolerance = PROBE_TOLERANCE * min(1, 3 * float(np.median(roots)))
            lost += signs * (self._solve(signs, tolerance, probe, penalties) - self._precondition(signs)) / probes
        df: Vector = 1 - lost
        df[self.few] = np.clip(df[self.few], 0, 1)
        return df

    def term_df(self) -> Vector:
        return self._term_df

    @cached_property
    def level_leverages(self) -> Vector:
        """Per term, about z·A·zᵀ for a row z that has that level and nothing else."""
        forms = np.zeros(self.problem.terms)
        forms[self.problem.active] = 1 / (1 + self.penalties) / self.problem.scales[self.problem.active] ** 2
        forms *= np.square(1 - self.problem.centres[:-1].astype(float))
        return forms

    def number_leverages(self, terms: Indices) -> Callable[[Matrix], Vector]:
        """From rows of deviations in these terms, which are not levels, to z·A·zᵀ within them."""
        problem = self.problem
        _, own, among_few = np.intersect1d(terms, problem.active[self.few], True, return_indices=True)
        gram = self.products.dense_part()[1][np.ix_(among_few, among_few)]
        inverse = Inverse(gram, np.maximum(self.penalties[self.few][among_few], LEAST_LEARNED_PENALTY))
        return lambda deviations: inverse.quadratic(deviations[:, own] / problem.scales[terms[own]])
