"""The moments of text columns, as sums per level and never as a 0/1 matrix."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np

from ridgecli.arrays import Indices, Matrix, Vector
from ridgecli.vocabulary import union

MOST_DENSE_PAIRS, FEW_LEVELS = 1 << 21, 40
ENTRIES_PER_LEVEL = 30


class SparseJoint(NamedTuple):
    """Entries that may repeat a pair. Adding those up takes a sort, so it waits until they have doubled."""

    first: Indices
    second: Indices
    weights: Vector | None  # None if each is 1
    shape: tuple[int, int]
    distinct: int = 0  # when they were last added up

    def as_array(self) -> Any:
        from scipy.sparse import coo_array

        weights = np.ones(len(self.first)) if self.weights is None else self.weights
        return coo_array((weights, (self.first, self.second)), self.shape)


# The weight of each pair of levels of two columns.
Joint: TypeAlias = Matrix | SparseJoint


class Coded(NamedTuple):
    """Row i is in the cell `levels[codes[i]]`."""

    levels: Sequence[str]
    codes: Indices


@dataclass(frozen=True, eq=False)
class LevelSums:
    levels: Sequence[str]
    rows: Indices
    weights: Vector
    sums: Matrix  # per level, the weighted sum of each centred number column


@dataclass(frozen=True, eq=False)
class LevelMoments:
    columns: Mapping[str, LevelSums]
    pairs: Mapping[tuple[str, str], Joint]  # names in sorted order

    @classmethod
    def of(cls, labels: Mapping[str, Coded], deviations: Matrix, weights: Vector | None) -> Self:
        if not labels:
            return cls({}, {})
        weighted = deviations if weights is None else deviations * weights[:, None]
        codes = {name: column.codes.astype(np.intp) for name, column in labels.items()}
        columns = {}
        for name, column in labels.items():
            size = len(column.levels)
            rows = np.bincount(codes[name], minlength=size)
            columns[name] = LevelSums(
                column.levels,
                rows,
                (rows if weights is None else np.bincount(codes[name], weights, size)).astype(float),
                _sums(codes[name], size, weighted),
            )
        pairs = {}
        for first, second in combinations(sorted(labels), 2):
            shape = len(labels[first].levels), len(labels[second].levels)
            pairs[first, second] = _joint(codes[first], codes[second], weights, shape)
        return cls(columns, pairs)

    @classmethod
    def merge(cls, parts: Sequence[Self], offsets: Matrix) -> Self:
        """Add up parts whose centres lie at these `offsets` from that of the whole.

        Levels match by name. A column that any part lacks is let go.
        """
        names = [name for name in parts[0].columns if all(name in part.columns for part in parts)]
        columns, places = {}, {}
        for name in names:
            own = [part.columns[name] for part in parts]
            levels, places[name] = union([column.levels for column in own])
            rows, weights = np.zeros(len(levels), int), np.zeros((len(parts), len(levels)))
            for column, place, own_weights in zip(own, places[name], weights, strict=True):
                rows[place] += column.rows
                own_weights[place] = column.weights
            sums = weights.T @ offsets
            for column, place in zip(own, places[name], strict=True):
                sums[np.s_[:] if _is_aligned(place, len(levels)) else place] += column.sums
            columns[name] = LevelSums(levels, rows, weights.sum(axis=0), sums)
        pairs = {}
        for first, second in combinations(sorted(names), 2):
            shape = len(columns[first].levels), len(columns[second].levels)
            tables = [part.pairs[first, second] for part in parts]
            pairs[first, second] = _add_joints(tables, places[first], places[second], shape)
        return cls(columns, pairs)

    def select(self, names: Collection[str]) -> "LevelMoments":
        pairs = {pair: joint for pair, joint in self.pairs.items() if pair[0] in names and pair[1] in names}
        return LevelMoments({name: self.columns[name] for name in names}, pairs)

    def mapped(self, linear: Callable[[Matrix], Matrix]) -> "LevelMoments":
        """The moments after each row's numbers x become `linear(x)`."""
        columns = {name: replace(column, sums=linear(column.sums)) for name, column in self.columns.items()}
        return LevelMoments(columns, self.pairs)

    @property
    def size(self) -> int:
        return sum(len(column.levels) for column in self.columns.values())


def _is_aligned(places: Indices, size: int) -> bool:
    return len(places) == size and bool((np.diff(places) > 0).all())


def _sums(codes: Indices, size: int, values: Matrix) -> Matrix:
    # With few levels and many columns, BLAS on the 0/1 matrix is faster than a pass per column.
    if size <= min(FEW_LEVELS, values.shape[1] // 2):
        sums: Matrix = (codes == np.arange(size)[:, None]).astype(float) @ values
        return sums
    # By rows, since a merge moves a level's sums together.
    return np.ascontiguousarray(np.array([np.bincount(codes, column, size) for column in values.T], float).T)


def _joint(first: Indices, second: Indices, weights: Vector | None, shape: tuple[int, int]) -> Joint:
    if shape[0] * shape[1] <= MOST_DENSE_PAIRS:
        return (
            np.bincount(first * shape[1] + second, weights, shape[0] * shape[1])
            .reshape(shape)
            .astype(float, copy=False)
        )
    return SparseJoint(first.astype(np.int32), second.astype(np.int32), weights, shape)


def _add_joints(
    tables: Sequence[Joint], down: Sequence[Indices], across: Sequence[Indices], shape: tuple[int, int]
) -> Joint:
    """`down` and `across` say where each table's levels stand in the sum."""
    if shape[0] * shape[1] <= MOST_DENSE_PAIRS:
        joint = np.zeros(shape)
        for table, rows, columns in zip(tables, down, across, strict=True):
            is_aligned = _is_aligned(rows, shape[0]) and _is_aligned(columns, shape[1])
            joint[... if is_aligned else np.ix_(rows, columns)] += as_matrix(table)
        return joint
    parts = [table if isinstance(table, SparseJoint) else _sparse(table) for table in tables]
    first = np.concatenate([rows.astype(np.int32)[part.first] for part, rows in zip(parts, down, strict=True)])
    second = np.concatenate(
        [columns.astype(np.int32)[part.second] for part, columns in zip(parts, across, strict=True)]
    )
    weights = None
    if any(part.weights is not None for part in parts):
        weights = np.concatenate([np.ones(len(part.first)) if part.weights is None else part.weights for part in parts])
    entries = SparseJoint(first, second, weights, shape, max(part.distinct for part in parts))
    if len(first) <= 2 * entries.distinct + ENTRIES_PER_LEVEL * sum(shape):
        return entries
    added = entries.as_array().tocsr().tocoo()
    return SparseJoint(added.row, added.col, added.data.copy(), shape, added.nnz)


def _sparse(table: Matrix) -> SparseJoint:
    first, second = np.nonzero(table)
    return SparseJoint(first, second, table[first, second], (table.shape[0], table.shape[1]), len(first))


def as_matrix(joint: Joint) -> Matrix:
    matrix: Matrix = joint.as_array().toarray() if isinstance(joint, SparseJoint) else joint
    return matrix
