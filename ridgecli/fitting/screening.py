"""Scores for blocks that are not yet in a fit: by how many standard deviations they explain more of it than chance.

For a centred term z, (Σ z·e)² has the mean Σ z²e² if z has nothing to do with the residuals e, even where their
variance differs from row to row.
"""

from collections.abc import Sequence

import numpy as np

from ridgecli.arrays import Indices, Matrix, Vector


def _score(excess: Matrix, squared_chance: Matrix) -> Matrix:
    scores: Matrix = excess / np.sqrt(2 * squared_chance + 1e-300)
    return scores


def _unit(residuals: Vector) -> Vector:
    return residuals / (np.abs(residuals).max() or 1)


def bend_score(waves: Matrix, residuals: Vector) -> float:
    """`waves` has a row per function. The first is the line, whose part in the others is taken out."""
    line, residuals = waves[0], _unit(residuals)
    terms = (waves[1:] - np.outer(waves[1:] @ line / (line @ line or 1), line)) * residuals
    chance = np.square(terms).sum(axis=1)
    return float(_score(np.square(terms.sum(axis=1)).sum() - chance.sum(), chance @ chance))


def values_score(codes: Indices, residuals: Vector) -> float:
    """For a 0/1 term per code."""
    residuals = _unit(residuals)
    signal, chance, fourth = (np.bincount(codes, residuals**power) for power in (1, 2, 4))
    return float(_score(signal @ signal - chance.sum(), chance @ chance - fourth.sum()))


def pair_scores(sides: Sequence[Matrix], residuals: Vector) -> Matrix:
    """For the products of each two sides, which have a row per function."""
    # A score needs few digits, and single precision halves the time.
    terms, residuals = np.vstack(sides, dtype=np.float32), _unit(residuals).astype(np.float32)
    scaled = terms * residuals
    signal, chance = np.square(scaled @ terms.T).astype(float), (np.square(scaled) @ np.square(terms).T).astype(float)
    starts = np.cumsum([0, *map(len, sides[:-1])])

    def per_pair(values: Matrix) -> Matrix:
        return np.add.reduceat(np.add.reduceat(values, starts, axis=0), starts, axis=1)

    return _score(per_pair(signal - chance), per_pair(chance**2))
