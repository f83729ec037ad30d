"""The moments of text columns, as sums per level and never as a 0/1 matrix."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple, Self

import numpy as np

from ridgecli.arrays import Indices, Matrix, Vector


class Coded(NamedTuple):
    """Row i is in the cell `levels[codes[i]]`."""

    levels: Sequence[str]
    codes: Indices


@dataclass(frozen=True)
class LevelSums:
    levels: tuple[str, ...]
    weights: Vector
    sums: Matrix  # per level, the weighted sum of each centred number column


@dataclass(frozen=True)
class LevelMoments:
    columns: Mapping[str, LevelSums]
    pairs: Mapping[tuple[str, str], Matrix]  # the weight of each pair of levels; names in sorted order

    @classmethod
    def of(cls, labels: Mapping[str, Coded], deviations: Matrix, weights: Vector | None) -> Self:
        weighted = deviations if weights is None or not labels else deviations * weights[:, None]
        codes = {name: column.codes.astype(np.intp) for name, column in labels.items()}
        columns = {}
        for name, column in labels.items():
            size = len(column.levels)
            sums: Matrix = np.array([np.bincount(codes[name], values, size) for values in weighted.T], float).T
            columns[name] = LevelSums(tuple(column.levels), np.bincount(codes[name], weights, size).astype(float), sums)
        pairs = {}
        for first, second in combinations(sorted(labels), 2):
            shape = len(labels[first].levels), len(labels[second].levels)
            joint = np.bincount(codes[first] * shape[1] + codes[second], weights, shape[0] * shape[1])
            pairs[first, second] = joint.reshape(shape).astype(float, copy=False)
        return cls(columns, pairs)

    @classmethod
    def merge(cls, parts: Sequence[Self]) -> Self:
        """Add up parts that share a centre. Levels match by name; a column that any part lacks is let go."""
        names = [name for name in parts[0].columns if all(name in part.columns for part in parts)]
        columns, places = {}, {}
        for name in names:
            own = [part.columns[name] for part in parts]
            levels = tuple(sorted({level for column in own for level in column.levels}))
            places[name] = [positions(column.levels, levels) for column in own]
            weights, sums = np.zeros(len(levels)), np.zeros((len(levels), own[0].sums.shape[1]))
            for column, place in zip(own, places[name], strict=True):
                weights[place] += column.weights
                sums[place] += column.sums
            columns[name] = LevelSums(levels, weights, sums)
        pairs = {}
        for first, second in combinations(sorted(names), 2):
            joint = np.zeros((len(columns[first].levels), len(columns[second].levels)))
            for part, rows, across in zip(parts, places[first], places[second], strict=True):
                if part.pairs[first, second].shape == joint.shape:
                    joint += part.pairs[first, second]
                else:
                    joint[np.ix_(rows, across)] += part.pairs[first, second]
            pairs[first, second] = joint
        return cls(columns, pairs)

    def moved(self, linear: Callable[[Matrix], Matrix], offset: Vector) -> "LevelMoments":
        """The moments after each row's numbers x become `linear(x) + offset`."""
        columns = {
            name: LevelSums(column.levels, column.weights, linear(column.sums) + np.outer(column.weights, offset))
            for name, column in self.columns.items()
        }
        return LevelMoments(columns, self.pairs)


def positions(levels: Sequence[str], among: Sequence[str]) -> Indices:
    """Where each level stands in `among`, or −1."""
    index = {level: position for position, level in enumerate(among)}
    return np.array([index.get(level, -1) for level in levels], np.intp)
