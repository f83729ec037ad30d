"""The singular value decomposition of the standardised terms, by the fastest route that keeps its digits."""

from dataclasses import dataclass

import numpy as np

from ridgecli.arrays import Matrix, Vector
from ridgecli.moments.cross_products import EPSILON, SAFE_EIGENVALUE, CrossProducts, significant_eigenpairs

# Below this many operations a true SVD takes no time worth saving.
CHEAP_SVD = 3e6


@dataclass(frozen=True, eq=False)
class SVD:
    """Z = left · diag(singular) · rightᵀ, without the directions in which the data do not vary."""

    singular: Vector
    right: Matrix
    left: Matrix | None
    projection: Vector  # of the target on `left`
    floor: float  # the mean squared error of least squares


def decompose(products: CrossProducts, most_rank: int, rounding: Vector) -> SVD:
    if products.products is not None:
        values, right = significant_eigenpairs(products.gram[:-1, :-1])
        singular, right = np.sqrt(values[:most_rank]), right[:, :most_rank]
        projection = products.gram[-1, :-1] @ right / singular
        return SVD(singular, right, None, projection, max(float(products.gram[-1, -1] - projection @ projection), 0.0))
    terms, target = products.rows[:, :-1], products.rows[:, -1]
    left, singular, right = _through_products(terms, most_rank) or _through_svd(terms, most_rank, rounding)
    projection = target @ left
    return SVD(singular, right, left, projection, float(np.square(target - left @ projection).sum()))


def _through_products(terms: Matrix, rank: int) -> tuple[Matrix, Vector, Matrix] | None:
    """Decompose the smaller of ZᵀZ and ZZᵀ; None if that would cost digits."""
    if terms.size * min(terms.shape) < CHEAP_SVD:
        return None
    wide = terms.shape[0] < terms.shape[1]
    tall = terms.T if wide else terms
    values, vectors = significant_eigenpairs(tall.T @ tall)
    kept = min(rank, len(values))
    if kept <= 0 or values[kept - 1] < SAFE_EIGENVALUE * values[0]:
        return None
    if kept < rank:
        # Products cannot tell collinear terms from nearly collinear ones, but the rows can.
        nulls = np.linalg.qr(vectors, mode="complete")[0][:, kept:]
        if np.linalg.norm(tall @ nulls, axis=0).max() > _arithmetic_noise(terms, np.sqrt(values[0])):
            return None
    singular, vectors = np.sqrt(values[:kept]), vectors[:, :kept]
    others = tall @ (vectors / singular)
    return (vectors, singular, others) if wide else (others, singular, vectors)


def _arithmetic_noise(terms: Matrix, largest: float) -> float:
    """The singular value that rounding alone could make, beside the `largest`."""
    return float(8 * EPSILON * np.sqrt(max(terms.shape)) * largest)


def _through_svd(terms: Matrix, most_rank: int, rounding: Vector) -> tuple[Matrix, Vector, Matrix]:
    left, singular, right = np.linalg.svd(terms, full_matrices=False)
    arithmetic = _arithmetic_noise(terms, singular.max(initial=0))
    storage = np.minimum(2 * np.sqrt(np.square(right) @ np.square(rounding)), 1e-7)
    kept = np.flatnonzero(singular > np.maximum(arithmetic, storage))[:most_rank]
    return left[:, kept], singular[kept], right[kept].T
