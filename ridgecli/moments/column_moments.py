"""What is known of each column on its own, and rows centred on it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ridgecli.arrays import Matrix, Vector


class ColumnMoments(NamedTuple):
    """Per column, over the cells that are not gaps."""

    means: Vector  # in long double, or a timestamp's mean would round off more than its spread can spare
    low: Vector
    high: Vector
    gap_weight: Vector

    @classmethod
    def merge(cls, parts: Sequence["ColumnMoments"], weights: Sequence[float]) -> "ColumnMoments":
        means = np.array([part.means for part in parts])
        gaps = np.array([part.gap_weight for part in parts])
        lows = np.array([part.low for part in parts])
        present = np.where(np.isfinite(lows), np.array(weights)[:, None] - gaps, 0)
        low, high, total = lows.min(axis=0), np.max([part.high for part in parts], axis=0), present.sum(axis=0)
        # Measured from a value of the column, a constant's mean stays exact.
        origin = np.where(np.isfinite(low), low, 0)
        shift = (present * (means - origin)).sum(axis=0) / np.where(total > 0, total, 1)
        return cls(origin + shift, low, high, gaps.sum(axis=0))


def centre(values: Matrix, weights: Vector | None) -> tuple[ColumnMoments, Matrix | None]:
    """Centre `values` in place, where a gap (NaN) takes its column's mean.

    Returns the moments, and the 0/1 indicators of the gaps in the columns that have any.
    """
    row_weights = np.ones(len(values)) if weights is None else weights
    low, high = values.min(axis=0), values.max(axis=0)
    gapped = np.flatnonzero(np.isnan(low))
    gap_weight, present = np.zeros(len(low)), np.full(len(low), row_weights.sum())
    indicators = None
    if len(gapped):
        cells = values[:, gapped]
        low[gapped], high[gapped] = np.fmin.reduce(cells, initial=np.inf), np.fmax.reduce(cells, initial=-np.inf)
        is_gap = np.isnan(cells)
        rows, columns = np.nonzero(is_gap)
        gaps, indicators = (rows, gapped[columns]), is_gap.astype(float)
        values[gaps] = 0
        gap_weight[gapped] = row_weights @ indicators
        present = np.where(np.isfinite(low), np.maximum(present - gap_weight, row_weights.min()), 1)

    means = np.zeros(len(low), np.longdouble)
    # The second round removes what rounding left of the mean, where that is felt beside the column's spread.
    for first in (True, False):
        shift = row_weights @ values / present
        if first:
            shift = np.where(low == high, low, shift)
        means += shift
        if first or (np.abs(shift) > 1e-13 * np.maximum(high - low, 0)).any():
            values -= shift
            if len(gapped):
                values[gaps] = 0
    return ColumnMoments(means, low, high, gap_weight), indicators


def filled_deviations(values: Matrix, centres: Vector) -> Matrix:
    """`values − centres` in double precision, for centres held in long double. A gap is at its centre."""
    leading = centres.astype(float)
    deviations: Matrix = values - leading
    deviations -= (centres - leading).astype(float)
    np.copyto(deviations, 0, where=np.isnan(deviations))
    return deviations
