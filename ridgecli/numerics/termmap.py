"""Where each column lands in the design matrix, for rows and for summaries alike."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from ridgecli.arrays import Indices, Matrix, Vector
from ridgecli.numerics.levels import Coded, LevelMoments, positions
from ridgecli.numerics.profile import Profile
from ridgecli.numerics.scatter import EPSILON, Scatter, square_root, well_conditioned
from ridgecli.numerics.summary import Summary


@dataclass(frozen=True)
class TermMap:
    """Number column `sources[i]` is column `places[i]` of the design, and a text column is a run of 0/1 columns.

    The target is the last of the number columns and of the design.
    """

    sources: Indices
    places: Indices
    texts: Mapping[str, tuple[tuple[str, ...], slice]]

    @property
    def width(self) -> int:
        return int(self.places[-1]) + 1

    @property
    def spans(self) -> tuple[slice, ...]:
        return tuple(span for _, span in self.texts.values())

    def expand_rows(self, numbers: Matrix, labels: Mapping[str, Coded]) -> Matrix:
        if not self.texts:
            return numbers.T[self.sources].T if numbers.flags.f_contiguous else numbers.take(self.sources, axis=1)
        design = np.zeros((len(numbers), self.width), order="F")
        design[:, self.places] = numbers[:, self.sources]
        for name, (levels, span) in self.texts.items():
            design[np.arange(len(numbers)), span.start + positions(labels[name].levels, levels)[labels[name].codes]] = 1
        return design

    def expand_summary(self, summary: Summary, fills: Vector | None = None) -> tuple[Profile, Scatter]:
        """The design's profile and covariance, with gaps holding `fills` (one per design column) or their own mean."""
        own = summary.profile
        means = own.means.copy()
        if fills is not None:
            means[self.sources] = fills[self.places]
        scatter, levels, offset = summary.refilled(means, np.empty(0, np.intp), np.empty(0))
        scatter = scatter.mapped(lambda matrix: matrix[:, self.sources] / np.sqrt(summary.weight))
        needs_root = summary.careful and not well_conditioned(scatter.gram)
        profile = Profile(np.zeros(self.width, np.longdouble), *np.zeros((3, self.width)))
        for expanded, column in zip(
            vars(profile).values(), (means + offset, own.low, own.high, own.gap_weight), strict=True
        ):
            expanded[self.places] = column[self.sources]
        if not self.texts:
            return profile, Scatter(scatter.root()) if needs_root else Scatter.from_products(scatter.gram)
        covariance = self._covariance(scatter.gram, levels, summary.weight, profile)
        return profile, self._root(scatter, covariance) if needs_root else Scatter.from_products(covariance)

    def _covariance(self, numbers: Matrix, levels: LevelMoments, weight: float, profile: Profile) -> Matrix:
        """The whole covariance matrix. Also enters the levels in `profile`."""
        covariance = np.zeros((self.width, self.width))
        covariance[np.ix_(self.places, self.places)] = numbers
        seen, places, shares = {}, {}, {}
        for name, (wanted, span) in self.texts.items():
            column = levels.columns[name]
            seen[name] = np.flatnonzero(column.weights)
            place = places[name] = span.start + positions(column.levels, wanted)[seen[name]]
            share = shares[name] = column.weights[seen[name]] / column.weights.sum()
            profile.means[place], profile.low[place], profile.high[place] = share, len(place) == 1, 1
            np.multiply.outer(
                -profile.means[span].astype(float), profile.means[span].astype(float), out=covariance[span, span]
            )
            covariance[place, place] += share
            with_numbers = column.sums[np.ix_(seen[name], self.sources)] / weight
            covariance[np.ix_(place, self.places)], covariance[np.ix_(self.places, place)] = (
                with_numbers,
                with_numbers.T,
            )
        for first, second in combinations(sorted(self.texts), 2):
            joint = levels.pairs[first, second][np.ix_(seen[first], seen[second])] / weight
            joint -= np.outer(shares[first], shares[second])
            covariance[np.ix_(places[first], places[second])] = joint
            covariance[np.ix_(places[second], places[first])] = joint.T
        return covariance

    def _root(self, numbers: Scatter, covariance: Matrix) -> Scatter:
        """Extend the number columns' root over the levels, so that nearly collinear numbers keep their digits."""
        others = np.setdiff1d(np.arange(self.width), self.places)
        scales = np.sqrt(np.abs(covariance.diagonal()))
        units = np.where(scales[self.places] > 0, scales[self.places], 1.0)
        _, singular, right = np.linalg.svd(numbers.root() / units, full_matrices=False)
        kept = singular > 64 * EPSILON * singular.max(initial=0)
        singular, right = singular[kept, None], right[kept]
        explained = right @ (covariance[np.ix_(self.places, others)] / units[:, None]) / singular
        remainder = square_root(covariance[np.ix_(others, others)] - explained.T @ explained, scales[others])
        root = np.zeros((len(right) + len(remainder), self.width))
        root[: len(right), self.places] = singular * right * scales[self.places]
        root[:, others] = np.vstack([explained, remainder])
        return Scatter(root)
