"""The inverse of a positive definite matrix, through its Cholesky factor."""

import numpy as np

from ridgecli.arrays import Matrix, Vector

# From the larger size, LAPACK's triangular routines repay the import of scipy.
LARGE_MATRIX, SMALL_MATRIX = 3000, 64
# A large matrix is changed in place, this many rows at a time: a copy costs more than the change.
BAND = 128


class Inverse:
    """A = (gram + diag(penalties))⁻¹ = WᵀW. The triangle W gives products and diag(A) for less than A itself costs."""

    def __init__(self, gram: Matrix, penalties: Vector | float) -> None:
        """Uses up `gram`."""
        gram[np.diag_indices(len(gram))] += penalties
        if len(gram) < LARGE_MATRIX:
            self.root = _inverse_root(gram)
        else:
            from scipy.linalg.lapack import dpotrf, dtrtri

            self.root = dtrtri(dpotrf(gram.T, lower=True, overwrite_a=True)[0], lower=True, overwrite_c=True)[0]

    def times(self, vector: Vector) -> Vector:
        return self.root @ vector @ self.root

    def diagonal(self) -> Vector:
        diagonal: Vector = np.einsum("ij,ij->j", self.root, self.root)
        return diagonal

    def matrix(self, use_up: bool = False) -> Matrix:
        """With `use_up`, nothing else may be asked afterwards."""
        if len(self.root) < LARGE_MATRIX:
            return self.root.T @ self.root
        from scipy.linalg.lapack import dlauum

        inverse: Matrix = dlauum(self.root, lower=True, overwrite_c=use_up)[0].T
        for start in range(0, len(inverse), BAND):
            band = slice(start, start + BAND)
            inverse[band, :start] = inverse[:start, band].T
            inverse[band, band] += np.triu(inverse[band, band], 1).T
        return inverse

    def quadratic(self, rows: Matrix) -> Vector:
        """z A zᵀ for each row z"""
        images = rows @ self.root.T
        forms: Vector = np.einsum("ij,ij->i", images, images)
        return forms


def _inverse_root(gram: Matrix) -> Matrix:
    """In place of `gram`. By halves, nearly all of the work is matrix products."""
    if len(gram) <= SMALL_MATRIX:
        gram[:] = np.tril(np.linalg.inv(np.linalg.cholesky(gram)))
        return gram
    half = len(gram) // 2
    first = _inverse_root(gram[:half, :half])
    below = gram[half:, :half] @ first.T
    gram[half:, half:] -= below @ below.T
    gram[half:, :half], gram[:half, half:] = _inverse_root(gram[half:, half:]) @ (below @ -first), 0
    return gram
