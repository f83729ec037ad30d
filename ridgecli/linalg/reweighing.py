"""The spectrum when terms are penalised unequally, as under standard ridge, where they may differ by many orders."""

import numpy as np

from ridgecli.arrays import Indices, Matrix, Vector
from ridgecli.linalg.decompose import SVD


def reweigh(svd: SVD, per_lam: Vector, ties: Vector | None) -> tuple[Vector, Matrix, Matrix]:
    """Eigenvalues, directions and the rotation of the left vectors, for terms that are penalised unequally.

    It starts from the standardised basis so that the rank never depends on a column's units.
    """
    terms, free = svd.singular[:, None] * svd.right.T, per_lam == 0
    left, singular, right = np.linalg.svd(terms[:, free])
    rank = int((singular > 1e-13 * singular.max(initial=0)).sum())
    spanned, rest, undo = left[:, :rank], left[:, rank:], right[:rank].T / singular[:rank]
    units = 1 / np.sqrt(per_lam[~free])
    turn, strengths, axes = _graded_svd((rest.T @ terms[:, ~free] if rank else terms[:, ~free]) * units)
    directions: Matrix = np.zeros((len(per_lam), rank + len(strengths)))
    directions[~free, rank:] = axes * units[:, None] / strengths
    # The unpenalised terms take over whatever the others would explain in their span.
    directions[free] = np.hstack([undo, -undo @ (spanned.T @ terms[:, ~free] @ directions[~free, rank:])])
    rotation = np.hstack([spanned, rest @ turn]) if rank else turn
    if len(strengths) and strengths[-1] < 1e-3 * strengths[0]:
        directions = _steadied(directions, rotation, svd, per_lam)
    if ties is not None and 0 < rank < free.sum():
        collinear, response, costs = null_response(right[:rank].T, ties[free])
        tied = np.flatnonzero(free)[collinear]
        directions[tied] -= response @ (costs[:, None] * directions[tied])
    return np.concatenate([np.full(rank, np.inf), strengths**2]), directions, rotation


def _steadied(directions: Matrix, rotation: Matrix, svd: SVD, per_lam: Vector) -> Matrix:
    """Find the directions again in standardised units, where terms of very different sizes magnify no rounding.

    The data fix them up to a move among collinear terms, and only those terms decide the move.
    """
    nulls = len(svd.right) - len(svd.singular)
    if nulls > len(svd.singular):
        return directions
    steady: Matrix = svd.right / svd.singular @ rotation
    if nulls:
        collinear, response, costs = null_response(svd.right, per_lam)
        steady[collinear] -= response @ (costs[:, None] * steady[collinear])
    return steady


def null_response(row_space: Matrix, per_lam: Vector) -> tuple[Indices, Matrix, Vector]:
    """The collinear terms, N(NᵀDN)⁻¹Nᵀ over them, and their D. N is the null space, and D = diag(per_lam).

    Of the solutions that fit as well as β does, the one that pays least is β − N(NᵀDN)⁻¹NᵀDβ.
    """
    collinear = np.flatnonzero(1 - np.square(row_space).sum(axis=1) > 1e-13)
    nulls = row_space.shape[0] - row_space.shape[1]
    costs = np.maximum(per_lam[collinear], 1e-12 * per_lam[per_lam > 0].min(initial=1))
    moves = _separate_moves(np.linalg.svd(row_space[collinear])[0][:, -nulls:], costs)
    return collinear, moves @ np.linalg.solve((moves.T * costs) @ moves, moves.T), costs


def _separate_moves(null_space: Matrix, costs: Vector) -> Matrix:
    """A basis in which unrelated sets of collinear terms share no move, each move led by a costly term."""
    if null_space.shape[1] == 1 or np.ptp(costs) == 0:
        return null_space
    from scipy.linalg import qr

    leaders = qr(null_space.T * costs**0.125, mode="r", pivoting=True)[1][: null_space.shape[1]]
    moves = null_space @ np.linalg.inv(null_space[leaders])
    return np.where(np.abs(moves) > 1e-11, moves, 0)


def _graded_svd(matrix: Matrix) -> tuple[Matrix, Vector, Matrix]:
    """The SVD of a matrix of full row rank whose columns may differ in size by many orders."""
    left, singular, right = np.linalg.svd(matrix, full_matrices=False)
    if not len(singular) or singular[-1] > 1e-5 * singular[0]:
        return left, singular, right.T
    from scipy.linalg.lapack import dgejsv

    # Jacobi rotations with full pivoting find the small singular values to their own last digits.
    scaled, right, left, work, _, _ = dgejsv(matrix.T, joba=2, jobr=0, jobp=0)
    return left, scaled * (work[0] / work[1]), right
