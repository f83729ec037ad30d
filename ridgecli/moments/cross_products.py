"""A matrix of cross-products XᵀX that loses no more digits than the data deserve."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from ridgecli.arrays import Indices, Matrix, Vector

EPSILON = float(np.finfo(float).eps)
# Cross-products keep about 11 digits while no eigenvalue of their correlation matrix is below this.
SAFE_EIGENVALUE = 1e-5


@dataclass(frozen=True, eq=False)
class CrossProducts:
    """XᵀX as `products + rowsᵀ·rows`.

    Products are fast but square the condition number, so nearly collinear data stay as rows: their triangular factor.
    """

    rows: Matrix
    products: Matrix | None = None

    @classmethod
    def from_products(cls, products: Matrix) -> Self:
        return cls(np.empty((0, len(products))), products)

    @classmethod
    def sum(cls, parts: Sequence[Self]) -> Self:
        products = [part.products for part in parts if part.products is not None]
        return cls(np.vstack([part.rows for part in parts]), sum(products[1:], products[0]) if products else None)

    @cached_property
    def gram(self) -> Matrix:
        if self.products is not None and not len(self.rows):
            return self.products
        gram = self.rows.T @ self.rows
        if self.products is not None:
            gram += self.products
        return gram

    def diagonal(self) -> Vector:
        squares: Vector = np.einsum("ij,ij->j", self.rows, self.rows)
        return squares if self.products is None else squares + self.products.diagonal()

    def last_column(self) -> Vector:
        column: Vector = self.rows[:, -1] @ self.rows
        return column if self.products is None else column + self.products[-1]

    def root(self) -> Matrix:
        """Rows whose cross-products are this matrix."""
        if self.products is None:
            return self.rows
        return np.vstack([square_root(self.products, np.sqrt(np.abs(self.products.diagonal()))), self.rows])

    def compressed(self, keep_factor: bool) -> "CrossProducts":
        """The same matrix in a size that does not grow with the rows. Without `keep_factor`, it is always products."""
        count, width = self.rows.shape
        if count <= (1.5 * width + 8 if keep_factor else 8):
            return self
        gram = self.rows.T @ self.rows
        if keep_factor and not well_conditioned(gram):
            return CrossProducts(triangular_factor(self.rows), self.products)
        return CrossProducts.from_products(gram if self.products is None else gram + self.products)

    def with_rows(self, rows: Matrix) -> "CrossProducts":
        return CrossProducts(np.vstack([self.rows, rows]), self.products)

    def mapped(self, linear: Callable[[Matrix], Matrix]) -> "CrossProducts":
        """The cross-products of `linear(X)`, for a linear map of the columns."""
        return CrossProducts(linear(self.rows), None if self.products is None else linear(linear(self.products).T))

    def select(self, columns: Indices) -> "CrossProducts":
        return self.mapped(lambda matrix: matrix[:, columns])

    def divided(self, divisors: Vector) -> "CrossProducts":
        """With each column over its divisor. It uses up the rows."""
        if self.products is None:
            return CrossProducts(np.divide(self.rows, divisors, out=self.rows))
        products = self.gram / divisors
        products /= divisors[:, None]
        return CrossProducts.from_products(products)

    def sum_of_squares(self, columns: Indices, coefficients: Vector) -> float:
        """‖Xw‖² over these columns alone."""
        total = float(np.square(self.rows[:, columns] @ coefficients).sum())
        if self.products is not None:
            total += max(float(coefficients @ self.products[np.ix_(columns, columns)] @ coefficients), 0)
        return total

    def squared_error(self, coefficients: Matrix) -> Vector:
        """‖y − Xw‖² for each column w of `coefficients`, where y is the last column of the data."""
        contrast = np.vstack([coefficients, -np.ones((1, coefficients.shape[1]))])
        error: Vector = np.square(self.rows @ contrast).sum(axis=0)
        if self.products is not None:
            error += np.maximum((contrast * (self.products @ contrast)).sum(axis=0), 0)
        return error


def triangular_factor(rows: Matrix) -> Matrix:
    return np.asarray(np.linalg.qr(rows, mode="r"))


def well_conditioned(gram: Matrix, least: float = SAFE_EIGENVALUE) -> bool:
    """Whether the columns that vary are far enough from collinear for cross-products to serve."""
    squares = gram.diagonal()
    shifted = gram.copy()
    np.fill_diagonal(shifted, np.where(squares > 0, squares * (1 - least), 1.0))
    try:
        np.linalg.cholesky(shifted)
    except np.linalg.LinAlgError:
        return False
    return True


def significant_eigenpairs(gram: Matrix) -> tuple[Vector, Matrix]:
    """The eigenpairs of a correlation-scale matrix that stand above rounding, largest first."""
    values, vectors = np.linalg.eigh(gram)
    kept = np.flatnonzero(values > EPSILON * max(len(values), 64) * values.max(initial=1.0))[::-1]
    return values[kept], vectors[:, kept]


def square_root(gram: Matrix, scales: Vector) -> Matrix:
    scales = np.where(scales > 0, scales, 1.0)
    values, vectors = significant_eigenpairs(gram / scales / scales[:, None])
    root: Matrix = np.sqrt(values)[:, None] * vectors.T * (scales * (gram.diagonal() > 0))
    return root
