"""The ridge fit without some of its terms, from the correlation matrix alone: what a row with gaps is predicted by."""

from collections.abc import Iterator

import numpy as np

from ridgecli.arrays import Indices, Mask, Matrix, Vector
from ridgecli.linalg.cholesky import Inverse
from ridgecli.linalg.reweighing import null_response
from ridgecli.model.fit import Fit
from ridgecli.moments.cross_products import significant_eigenpairs, well_conditioned

CELLS_AT_ONCE = 1 << 20
# Swapping every broken sign constraint at once is fast, but can cycle. Swapping only the first cannot.
ROUNDS_OF_BLOCK_SWAPS, MOST_ROUNDS = 12, 2000


class Refitter:
    """Holding the terms g at zero moves the fit from β to β + P·μ, where P = (R + L)⁻¹ and μ_g = −P_gg⁻¹β_g.

    That is a system no larger than the number of gaps. All is in units that give R + L a diagonal of ones.
    """

    def __init__(self, fit: Fit) -> None:
        assert fit.correlation is not None
        per_term = fit.refit_terms
        self.varies = np.flatnonzero(per_term.scales)
        penalties, self.nonneg = per_term.penalties[self.varies], per_term.nonneg[self.varies]
        units = np.sqrt(1 + penalties)
        self.scales = per_term.scales[self.varies] * units
        system = (fit.correlation[:-1, :-1] + np.diag(penalties)) / units / units[:, None]
        self.nulls: tuple[Matrix, Matrix] | None = None
        if well_conditioned(system, least=1e-10):
            self.inverse = Inverse(system.copy(), 0).matrix()
        else:
            self._pseudo_invert(system, per_term.per_lam[self.varies] / units**2)
        fitted = per_term.estimates[self.varies] * self.scales
        self.fitted, self.with_target = fitted, fit.correlation[-1, :-1] / units
        self.held = self.nonneg & (fitted == 0)
        pull = np.where(self.held, self.with_target - system @ fitted, 0)
        self.unconstrained = fitted + self.inverse @ np.minimum(pull, 0)

    def _pseudo_invert(self, system: Matrix, per_lam: Vector) -> None:
        """Among collinear terms with no penalty, take the limit of the method's own path, as the fit did."""
        values, vectors = significant_eigenpairs(system)
        self.inverse = vectors / values @ vectors.T
        if len(values) < len(system):
            collinear, own, costs = null_response(vectors, per_lam)
            response, cheapest = np.zeros(system.shape), np.eye(len(system))
            response[np.ix_(collinear, collinear)] = own
            cheapest[np.ix_(collinear, collinear)] -= own * costs
            self.inverse = cheapest @ self.inverse @ cheapest.T
            self.nulls = np.eye(len(system)) - vectors @ vectors.T, response

    def refit(self, absent: Mask) -> tuple[Matrix, Vector]:
        """For each row of absent terms, every term's coefficient, and by how much the mean squared error grows."""
        coefficients = np.zeros(absent.shape)
        if not len(self.varies):
            return coefficients, np.zeros(len(absent))
        is_every = len(self.varies) == absent.shape[1]
        packed = np.ascontiguousarray(np.packbits(absent := absent if is_every else absent[:, self.varies], axis=1))
        _, firsts, patterns = np.unique(packed.view(f"V{packed.shape[1]}").ravel(), True, True)
        distinct = self._constrained(absent[firsts]) if self.nonneg.any() else self._without(absent[firsts])[0]
        lost = ((self.fitted - distinct) @ self.with_target)[patterns]
        if is_every:
            return (distinct / self.scales)[patterns], lost
        coefficients[:, self.varies] = (distinct / self.scales)[patterns]
        return coefficients, lost

    def _constrained(self, absent: Mask) -> Matrix:
        """By principal pivoting: hold a term that falls below zero, and free one that would rise above it."""
        coefficients, held, rows = np.empty(absent.shape), self.held & ~absent, np.arange(len(absent))
        rounding = 1e-12 * np.abs(self.unconstrained).max()
        for turn in range(MOST_ROUNDS):
            coefficients[rows], multipliers = self._without(absent[rows] | held[rows])
            broken = self.nonneg & ~absent[rows] & (np.where(held[rows], multipliers, coefficients[rows]) < -rounding)
            held[rows] ^= broken if turn < ROUNDS_OF_BLOCK_SWAPS else broken & (broken.cumsum(axis=1) == 1)
            if not len(rows := rows[broken.any(axis=1)]):
                break
        return coefficients

    def _without(self, zero: Mask) -> tuple[Matrix, Matrix]:
        """For each row of `zero`, the coefficients with those terms held at zero, and their Lagrange multipliers."""
        forces, shifts = np.zeros((2, *zero.shape))
        for rows, terms in _by_count(zero):
            square = terms[:, :, None] * zero.shape[1] + terms[:, None, :]
            inverse, wanted = self.inverse.take(square), -self.unconstrained[terms][:, :, None]
            if self.nulls is None:
                forces[rows, terms] = np.linalg.solve(inverse, wanted)[:, :, 0]
                continue
            # What a move among collinear terms can undo costs no fit, so no force is needed in those directions.
            reach, axes = np.linalg.eigh(self.nulls[0].take(square))
            force = _solve_along(inverse, wanted, axes, reach <= 1e-10)
            shift = _solve_along(self.nulls[1].take(square), wanted - inverse @ force, axes, reach > 1e-10)
            forces[rows, terms], shifts[rows, terms] = force[:, :, 0], shift[:, :, 0]
        used = np.flatnonzero(zero.any(axis=0))
        coefficients = self.unconstrained + forces[:, used] @ self.inverse[used]
        if self.nulls is not None:
            coefficients += shifts[:, used] @ self.nulls[1][used]
            # Where no force is needed, the pull of the vanishing penalty gives the multiplier its sign.
            forces += 1e-9 * shifts
        coefficients[zero] = 0
        return coefficients, forces


def _by_count(cells: Mask) -> Iterator[tuple[Indices, Indices]]:
    """Sets of rows that have equally many cells, as a column of row numbers, with where their cells are."""
    counts = np.count_nonzero(cells, axis=1)
    for count in np.unique(counts[counts > 0]).tolist():
        alike = np.flatnonzero(counts == count)
        for rows in np.array_split(alike, min(len(alike), 1 + len(alike) * count**2 // CELLS_AT_ONCE)):
            yield rows[:, None], (np.flatnonzero(cells[rows]) % cells.shape[1]).reshape(-1, count)


def _solve_along(systems: Matrix, wanted: Matrix, axes: Matrix, chosen: Mask) -> Matrix:
    """Solve each of a stack of systems within the span of its chosen axes."""
    axes = axes * chosen[:, None, :]
    reduced = axes.mT @ systems @ axes + np.eye(chosen.shape[1]) * ~chosen[:, None, :]
    solution: Matrix = axes @ np.linalg.solve(reduced, axes.mT @ wanted)
    return solution
