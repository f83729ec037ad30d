"""What is taken out of a model before it is saved, because it would give a training row away."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ridgecli.arrays import Indices, Matrix, Vector
from ridgecli.design.choices import LEAST_ROWS
from ridgecli.model.fit import Fit


def without_single_rows(fits: Sequence[Fit]) -> list[Fit]:
    """They predict a row with no gaps as before."""
    largest = max(fits, key=lambda fit: fit.rows)
    private = []
    for fit in fits:
        if not fit.is_pooled and fit.group is not None and fit.rows < LEAST_ROWS:
            fit = _without_own_means(fit, largest)
        elif not fit.is_pooled and fit.correlation is not None:
            fit = replace(fit, correlation=_pooled(fit, fit.correlation))
        private.append(replace(fit, is_pooled=True))
    return private


def _without_own_means(fit: Fit, largest: Fit) -> Fit:
    """A tiny group's moments are its rows, so it borrows the means of the largest group."""
    terms, unknown = fit.per_term, np.full(fit.design.terms, np.nan)
    means = terms.means.copy()
    means[~fit.design.is_coded] = largest.per_term.means[~largest.design.is_coded]
    at_means = fit.at_means + float((means - terms.means) @ terms.estimates)
    # With no intercept, the scale of a single row is its size.
    scales = terms.scales if fit.has_intercept else np.zeros(len(means))
    terms = replace(terms, means=means, scales=scales, low=unknown, high=unknown)
    return replace(fit, at_means=at_means, target_range=(np.nan, np.nan), correlation=None, per_term=terms)


def _pooled(fit: Fit, correlation: Matrix) -> Matrix:
    """A level's covariance with a column gives the column's mean over that level's rows. So rare levels share one mean.

    That is the matrix to expect if, within each pool, the levels' names were shuffled among their rows.
    """
    terms = fit.refit_terms
    varies = np.flatnonzero(terms.scales)
    rows, shares, scales = terms.rows[varies], terms.means[varies], terms.scales[varies]
    every, pooled = np.arange(len(correlation) - 1), correlation.copy()
    columns = [np.flatnonzero((span.start <= varies) & (varies < span.stop)) for span in fit.design.plain.level_spans]
    levels = np.concatenate([every[:0], *columns])
    numbers = np.delete(every, levels)
    target_means = correlation[-1, levels] * scales[levels] / shares[levels]
    pools = [
        (own, own[pool]) for own in columns for pool in _pools(rows[own], target_means[np.searchsorted(levels, own)])
    ]

    def shift(pool: Indices, others: Indices) -> Matrix:
        """What brings each level's mean of the other terms to that of the pool."""
        sums = scales[pool, None] * pooled[np.ix_(pool, others)]
        moves: Matrix = sums.sum(axis=0) / shares[pool].sum() - sums / shares[pool, None]
        return moves

    # First the rows' numbers move in every text column's levels, or a city less its other shops would give a lone shop.
    for _, pool in pools:
        pooled[np.ix_(levels, numbers)] += pooled[np.ix_(levels, pool)] @ (scales[pool, None] * shift(pool, numbers))
    pooled[np.ix_(numbers, levels)] = pooled[np.ix_(levels, numbers)].T
    for own, pool in pools:
        others = np.delete(every, own)
        pooled[np.ix_(pool, others)] += shift(pool, others) * (shares / scales)[pool, None]
        pooled[np.ix_(others, pool)] = pooled[np.ix_(pool, others)].T
    # The coefficients must solve the pooled equations too, or what they miss by would tell what was pooled.
    pooled[-1, :-1] += (pooled - correlation)[:-1, :-1] @ (terms.estimates[varies] * scales)
    pooled[:-1, -1] = pooled[-1, :-1]
    return pooled


def _pools(rows: Indices, target_means: Vector) -> list[list[int]]:
    """The rare levels in sets of enough rows. Like goes with like, so that a refit can still tell the sets apart."""
    pools: list[list[int]] = [[]]
    for level in np.argsort(target_means, kind="stable").tolist():
        if rows[level] < LEAST_ROWS:
            if rows[pools[-1]].sum() >= LEAST_ROWS:
                pools.append([])
            pools[-1].append(level)
    if rows[pools[-1]].sum() >= LEAST_ROWS:
        return pools
    *pools, rest = pools
    if pools:
        pools[-1] += rest
    elif rest:
        pools.append(np.argsort(rows, kind="stable")[: len(rest) + 1].tolist())
    return pools
