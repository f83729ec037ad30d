"""Rows that repeat another, where that cannot be chance. Tested on its own copy, a row would flatter any fit."""

from dataclasses import replace

import numpy as np

from ridgecli.arrays import Indices
from ridgecli.tables.values.batch import Batch

# Equal rows are copies if a table of independent columns, with the same values, would hold fewer of them than this.
MOST_EXPECTED_BY_CHANCE = 0.1


def first_copies(batch: Batch) -> Indices | None:
    """For each row, the first of its copies. None if no row has one."""
    _, values, repeats = np.unique(batch.numbers[:, -1], return_inverse=True, return_counts=True)
    if not len(rows := np.flatnonzero(repeats[values] > 1)):
        return None
    codes = [labels.codes for labels in batch.labels.values()]
    # Equal rows must have equal bytes, which the two zeros and the many NaNs do not.
    cells = np.nan_to_num(np.column_stack([batch.numbers[rows], *(own[rows] for own in codes)]), nan=np.inf) + 0.0
    keys = np.ascontiguousarray(cells).view(f"V{8 * cells.shape[1]}").ravel()
    _, firsts, kinds, sizes = np.unique(keys, return_index=True, return_inverse=True, return_counts=True)
    rows, firsts = rows[sizes[kinds] > 1], rows[firsts[kinds]][sizes[kinds] > 1]
    expected = np.full(len(rows), float(batch.rows))
    for column in (*batch.numbers.T[::-1], *codes):
        if expected.max(initial=0) < MOST_EXPECTED_BY_CHANCE:
            break
        _, values, repeats = np.unique(column, return_inverse=True, return_counts=True)
        expected *= repeats[values[rows]] / batch.rows
    if not (copied := expected < MOST_EXPECTED_BY_CHANCE).any():
        return None
    originals = np.arange(batch.rows)
    originals[rows[copied]] = firsts[copied]
    return originals


def merge_copies(batch: Batch) -> Batch:
    """Each set of copies as one row, with their weight. It gives the same fit, and is held out as one."""
    if (originals := first_copies(batch)) is None:
        return batch
    distinct = np.unique(originals)
    return replace(batch.take(distinct), weights=np.bincount(originals, batch.weights)[distinct].astype(float))
