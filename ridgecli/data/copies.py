"""Rows that repeat another, where that cannot be chance. Tested on its own copy, a row would flatter any fit."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ridgecli.arrays import Indices, Vector
from ridgecli.tables.values.batch import Batch

MOST_EXPECTED_BY_CHANCE, LEAST_AGREEMENT = 0.1, 0.9


def first_copies(batch: Batch) -> Indices | None:
    """For each row, the first of its copies. None if no row has one."""
    if np.diff(np.sort(batch.numbers[:, -1])).all() and not np.isnan(batch.numbers[:, -1]).any():
        return None
    target_shares = _shares(batch.numbers[:, -1])
    features = [*batch.numbers.T[:-1], *(labels.codes for labels in batch.labels.values())]
    features += [batch.subjects.codes] if batch.subjects else []
    alike = _first_equal(features, batch.rows)
    equal = _first_equal([alike, batch.numbers[:, -1]], batch.rows)
    rows_alike, rows_equal = np.bincount(alike)[alike], np.bincount(equal)[equal]
    if not len(rows := np.flatnonzero(rows_equal > 1)):
        return None
    # Where equal features often come with another target, features repeat by nature, and only the target can tell.
    if (rows_equal - 1).sum() < LEAST_AGREEMENT * (rows_alike - 1).sum():
        expected: Vector = rows_alike[rows] * target_shares[rows]
    else:
        expected = batch.rows * target_shares[rows]
        for column in features:
            if expected.max() >= MOST_EXPECTED_BY_CHANCE:
                expected *= _shares(column)[rows]
    if not len(copies := rows[expected < MOST_EXPECTED_BY_CHANCE]):
        return None
    originals = np.arange(batch.rows)
    originals[copies] = equal[copies]
    return originals


def _shares(column: Vector | Indices) -> Vector:
    """For each row, the share of the rows that have its value."""
    _, values, repeats = np.unique(column, return_inverse=True, return_counts=True)
    return repeats[values] / len(column)


def _first_equal(columns: Sequence[Vector | Indices], count: int) -> Indices:
    """For each row, the first that equals it in all these columns. Most rows stand alone after a few of them."""
    firsts, rows = np.zeros(count, np.intp), np.arange(count)
    for column in columns:
        values = np.unique(column[rows], return_inverse=True)[1]
        _, first, kinds, sizes = np.unique(firsts[rows] * count + values, True, True, True)
        firsts[rows] = rows[first[kinds]]
        if not len(rows := rows[sizes[kinds] > 1]):
            break
    return firsts


def merge_copies(batch: Batch) -> Batch:
    """Each set of copies as one row, with their weight. It gives the same fit, and is held out as one."""
    if (originals := first_copies(batch)) is None:
        return batch
    distinct = np.unique(originals)
    return replace(batch.take(distinct), weights=np.bincount(originals, batch.weights)[distinct].astype(float))
