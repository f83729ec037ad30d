"""Prediction for rows with gaps: the ridge fit on the terms that are present, from the correlation matrix alone."""

from dataclasses import replace

import numpy as np

from ridgecli.arrays import Mask, Matrix, Vector
from ridgecli.numerics.direct import penalised_inverse
from ridgecli.numerics.estimates import estimates
from ridgecli.numerics.penalty import PenaltyRule
from ridgecli.numerics.problem import Problem
from ridgecli.numerics.ridge import Ridge
from ridgecli.numerics.scatter import well_conditioned

CELLS_AT_ONCE = 1 << 20


class PartialRidge:
    """All in standardised units. `problem` has the terms that vary, and the arrays have an entry for each."""

    def __init__(self, problem: Problem, coefficients: Vector, penalties: Vector, nonneg: Mask) -> None:
        self.problem, self.coefficients = problem, coefficients
        self.rule = replace(PenaltyRule.correlation(problem.terms), pinned=penalties, nonneg=nonneg)
        correlation = problem.error.gram[:-1, :-1]
        invertible = not nonneg.any() and well_conditioned(correlation + np.diag(penalties), least=1e-10)
        self.inverse = penalised_inverse(correlation.copy(), penalties) if invertible else None

    def predict(self, rows: Matrix, gaps: Mask) -> Vector:
        """`rows` holds 0 wherever `gaps` is set."""
        return self._by_refitting(rows, gaps) if self.inverse is None else self._by_filling(rows, gaps, self.inverse)

    def _by_filling(self, rows: Matrix, gaps: Mask, inverse: Matrix) -> Vector:
        """The refit equals the full fit with the gaps g filled by R_go(R_oo + L)⁻¹z_o.

        With P = (R + L)⁻¹ that is −P_gg⁻¹P_go z_o, a system no larger than the number of gaps.
        """
        # Only the terms that have a gap somewhere take part, and they are often few.
        gapped = np.flatnonzero(gaps.any(axis=0))
        predictions, pull, coefficients = rows @ self.coefficients, rows @ inverse[gapped].T, self.coefficients[gapped]
        gaps, inverse = gaps.take(gapped, axis=1), inverse[np.ix_(gapped, gapped)]
        counts = np.count_nonzero(gaps, axis=1)
        for count in np.flatnonzero(np.bincount(counts)).tolist():
            alike = np.flatnonzero(counts == count)
            for some in (
                np.array_split(alike, min(len(alike), 1 + len(alike) * count**2 // CELLS_AT_ONCE)) if count else ()
            ):
                terms = (np.flatnonzero(gaps[some]) % gaps.shape[1]).reshape(-1, count)
                blocks = inverse.take(terms[:, :, None] * len(inverse) + terms[:, None, :])
                fills = np.linalg.solve(blocks, -pull[some[:, None], terms][:, :, None])[:, :, 0]
                predictions[some] += np.einsum("ij,ij->i", fills, coefficients[terms])
        return predictions

    def _by_refitting(self, rows: Matrix, gaps: Mask) -> Vector:
        patterns, pattern_of = np.unique(gaps, axis=0, return_inverse=True)
        fits = [
            estimates(Ridge(self.problem.restricted(~absent), self.rule).solve(0)).coefficients for absent in patterns
        ]
        predictions: Vector = np.einsum("ij,ij->i", rows, np.array(fits)[pattern_of.ravel()])
        return predictions
