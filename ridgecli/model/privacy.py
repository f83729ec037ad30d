"""What is taken out of a fit before it is saved, because it would give a training row away."""

from dataclasses import replace

import numpy as np

from ridgecli.arrays import Indices, Matrix
from ridgecli.model.fit import Fit

LEAST_ROWS = 5


def without_single_rows(fit: Fit) -> Fit:
    """It predicts a row with no gaps exactly as before."""
    if fit.group is not None and fit.rows < LEAST_ROWS:
        terms, unknown = fit.per_term, np.full(len(fit.design.names), np.nan)
        means = np.where(fit.design.is_number & (terms.scales == 0), 0.0, terms.means)
        return replace(fit, correlation=None, per_term=replace(terms, means=means, low=unknown, high=unknown))
    return fit if fit.correlation is None else replace(fit, correlation=_pooled(fit, fit.correlation))


def _pooled(fit: Fit, correlation: Matrix) -> Matrix:
    """A level's covariance with a column gives the column's mean over that level's rows. So rare levels share one mean.

    That is the matrix to expect if their names were shuffled among their rows.
    """
    terms, varies = fit.per_term, np.flatnonzero(fit.per_term.scales)
    pooled = correlation.copy()
    for span in fit.design.level_spans:
        own = np.flatnonzero((span.start <= varies) & (varies < span.stop))
        pool, others = own[_pool(terms.rows[varies[own]])], np.delete(np.arange(len(varies)), own)
        shares, scales = terms.means[varies[pool]], terms.scales[varies[pool]]
        covariances = np.outer(shares / shares.sum() / scales, scales @ pooled[np.ix_(pool, others)])
        pooled[np.ix_(pool, others)], pooled[np.ix_(others, pool)] = covariances, covariances.T
    if np.allclose(pooled, correlation, rtol=0, atol=1e-13):
        return correlation
    # The coefficients must solve the pooled equations too, or what they miss by would tell what was pooled.
    pooled[-1, :-1] += (pooled - correlation)[:-1, :-1] @ fit.standardized[varies]
    pooled[:-1, -1] = pooled[-1, :-1]
    return pooled


def _pool(rows: Indices) -> Indices:
    """The levels with too few rows and, if even together they have too few, the next smallest."""
    order = np.argsort(rows, kind="stable")
    rare = int(np.count_nonzero(rows < LEAST_ROWS))
    return order[: rare + 1] if rare and rows[order[:rare]].sum() < LEAST_ROWS else order[:rare]
