"""Which coefficients a sign constraint holds at zero."""

import numpy as np

from ridgecli.arrays import Mask, Matrix, Vector
from ridgecli.moments.cross_products import triangular_factor

# Breaks ties among collinear terms that have no penalty: above rounding, and too small to change what else binds.
LEAST_PENALTY = 1e-11


def held_at_zero(root: Matrix, penalties: Vector, nonneg: Mask) -> Mask:
    """`root` has a column per term and then the target, and the cross-products of the standardised data."""
    from scipy.optimize import nnls

    terms, free = len(penalties), int((~nonneg).sum())
    order = np.argsort(nonneg, kind="stable")
    penalty_rows = np.eye(terms, terms + 1) * np.sqrt(np.maximum(penalties[order], LEAST_PENALTY))[:, None]
    factor = triangular_factor(np.vstack([root[:, np.append(order, terms)], penalty_rows]))
    # With the free terms first, the trailing block is the problem that is left once they have done their best.
    block, target = factor[free:terms, free:terms], factor[free:terms, terms]
    sizes = np.linalg.norm(block, axis=0)
    values, _ = nnls(block / sizes, target / (np.linalg.norm(target) or 1), maxiter=30 * terms)
    held = np.zeros(terms, bool)
    held[order[free:]] = values <= 0
    return held
