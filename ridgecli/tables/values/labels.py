"""Text columns as codes into their levels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ridgecli.arrays import Indices, Mask, Vector
from ridgecli.tables import arrow
from ridgecli.tables.values.identity import MISSING, Identity
from ridgecli.vocabulary import Numbered, Vocabulary, distinct, positions, subset, union


@dataclass(frozen=True, eq=False)
class Labels:
    """Row i holds `levels[codes[i]]`."""

    levels: Sequence[str]
    codes: Indices

    @classmethod
    def of_cells(cls, cells: arrow.Strings) -> "Labels":
        """With a level for each spelling, until they are `identified`."""
        strings, codes = arrow.distinct(cells)
        return cls(strings.to_pylist(), codes)

    @classmethod
    def of_numbers(cls, numbers: Vector) -> "Labels":
        values, codes = np.unique(numbers + 0.0, return_inverse=True)
        return cls([MISSING if value != value else repr(value).removesuffix(".0") for value in values.tolist()], codes)

    @classmethod
    def of_vocabulary(cls, vocabulary: Vocabulary, numbers: Indices) -> "Labels":
        used, codes = distinct(numbers)
        return cls(Numbered(vocabulary, used), codes)

    @classmethod
    def join(cls, parts: Sequence["Labels"]) -> "Labels":
        levels, places = union([part.levels for part in parts])
        return cls(levels, np.concatenate([own[part.codes] for own, part in zip(places, parts, strict=True)]))

    def identified(self, identity: Identity) -> "Labels":
        labels = Labels(list(map(identity, self.levels)), self.codes)
        return labels if len(set(labels.levels)) == len(labels.levels) else Labels.join([labels])

    def take(self, rows: Mask | Indices) -> "Labels":
        """Some of the rows, with only the levels that they hold."""
        used, codes = distinct(self.codes[rows])
        return Labels(self.levels if len(used) == len(self.levels) else subset(self.levels, used), codes)

    def is_missing(self) -> Mask:
        missing: Mask = self.codes == positions([MISSING], self.levels)[0]
        return missing
