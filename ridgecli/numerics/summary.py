"""The mergeable summary of some rows. Threads, folds, groups, files and clusters all summarise, then merge."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ridgecli.arrays import Indices, Matrix, Vector
from ridgecli.numerics.levels import Coded, LevelMoments
from ridgecli.numerics.profile import Profile, centre
from ridgecli.numerics.scatter import Scatter


@dataclass(frozen=True)
class Summary:
    """Centred moments, with each gap filled by its column's mean.

    The scatter has the number columns, then a 0/1 indicator for each one with gaps. Another fill is a linear
    correction from those indicators, so no row is needed again.
    """

    rows: int
    weight: float
    profile: Profile
    scatter: Scatter
    levels: LevelMoments
    careful: bool

    @property
    def gapped(self) -> Indices:
        return np.flatnonzero(self.profile.gap_weight)

    def refilled(self, fills: Vector, gapped: Indices, gap_shares: Vector) -> tuple[Scatter, LevelMoments, Vector]:
        """The moments when gaps hold `fills` and the indicators are those of the columns `gapped`.

        The scatter stays centred on its own means. Their offset from `fills` and `gap_shares` is the third result.
        """
        own, width = self.gapped, len(fills)
        shares = self.profile.gap_weight / self.weight
        drift = np.where(np.isfinite(self.profile.low), self.profile.means - fills, 0).astype(float)
        offset = np.concatenate([drift * (1 - shares), shares[gapped] - gap_shares])
        if not len(own) and not len(gapped):
            return self.scatter, self.levels, offset
        kept = np.isin(own, gapped)

        def refill(matrix: Matrix) -> Matrix:
            moved = np.zeros((len(matrix), width + len(gapped)))
            moved[:, :width] = matrix[:, :width]
            moved[:, own] -= matrix[:, width:] * drift[own]
            moved[:, width + np.searchsorted(gapped, own[kept])] = matrix[:, width:][:, kept]
            return moved

        return self.scatter.mapped(refill), self.levels.moved(refill, np.zeros(len(offset))), offset


def summarise(numbers: Matrix, labels: Mapping[str, Coded], weights: Vector | None, careful: bool) -> Summary:
    """Summarise rows, using up `numbers`. Each text column's levels must be sorted."""
    weight = float(len(numbers) if weights is None else weights.sum())
    profile, indicators = centre(numbers, weights)
    if indicators is not None:
        indicators -= profile.gap_weight[profile.gap_weight > 0] / weight
        numbers = np.concatenate([numbers.T, indicators.T]).T
    levels = LevelMoments.of(labels, numbers, weights)
    if weights is not None:
        numbers *= np.sqrt(weights)[:, None]
    return Summary(len(numbers), weight, profile, Scatter(numbers).compressed(careful), levels, careful)


def merge(parts: Sequence[Summary]) -> Summary:
    """The summary of all the parts' rows together."""
    if len(parts) == 1:
        return parts[0]
    weights = [part.weight for part in parts]
    weight, careful = sum(weights), parts[0].careful
    profile = Profile.merge([part.profile for part in parts], weights)
    gapped = np.flatnonzero(profile.gap_weight)
    moved = [part.refilled(profile.means, gapped, profile.gap_weight[gapped] / weight) for part in parts]
    # Each part was centred on its own means; these rows restore the spread between them.
    between = np.sqrt(weights)[:, None] * np.array([offset for _, _, offset in moved])
    scatter = Scatter.sum([*(scatter for scatter, _, _ in moved), Scatter(between)]).compressed(careful)
    levels = LevelMoments.merge([levels.moved(lambda sums: sums, offset) for _, levels, offset in moved])
    return Summary(sum(part.rows for part in parts), weight, profile, scatter, levels, careful)
