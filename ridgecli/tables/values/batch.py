"""The rows that take part in a fit, as numbers and codes."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa

from ridgecli.arrays import Indices, Mask, Matrix, Vector, best_order
from ridgecli.tables import arrow
from ridgecli.tables.values.labels import Labels


@dataclass(frozen=True, eq=False)
class Batch:
    names: tuple[str, ...]  # of the number columns
    numbers: Matrix  # with NaN for gaps. In a fit, the targets come last
    labels: Mapping[str, Labels] = field(default_factory=dict)
    weights: Vector | None = None
    by: Labels | None = None
    subjects: Labels | None = None  # the --cv-group column
    times: Vector | None = None
    folds: Indices | None = None  # a column per target, once they are assigned
    shown: Any = None  # an Arrow table of the columns that tell a user which row this is

    @property
    def rows(self) -> int:
        return len(self.numbers)

    @property
    def weights_or_ones(self) -> Vector:
        return np.ones(self.rows) if self.weights is None else self.weights

    def split(self, count: int) -> Iterator["Batch"]:
        """So many runs of rows, or a run per row if the rows are fewer."""
        count = min(count, self.rows)
        return map(self.take, np.array_split(np.arange(self.rows), count)) if count > 1 else iter([self])

    def column(self, name: str) -> Vector:
        return self.numbers[:, self.names.index(name)]

    def as_labels(self, name: str) -> Labels:
        """A text column, or a number column with a level for each of its values."""
        return Labels.of_numbers(self.column(name)) if name not in self.labels else self.labels[name]

    @classmethod
    def join(cls, parts: Sequence["Batch"], by_row: bool = False) -> "Batch":
        """A copy of the parts' rows in order, with the text columns that all parts have.

        Rows that will be picked one here and one there are best laid out `by_row`.
        """
        shape = sum(part.rows for part in parts), parts[0].numbers.shape[1]
        order = "F" if len(parts) == 1 and parts[0].numbers.flags.f_contiguous else best_order(*shape)
        numbers = np.empty(shape, order="C" if by_row else order)
        np.concatenate([part.numbers for part in parts], out=numbers)
        names = [name for name in parts[0].labels if all(name in part.labels for part in parts)]
        labels = {name: Labels.join([part.labels[name] for part in parts]) for name in names}
        others = {name: _join([getattr(part, name) for part in parts]) for name in _PER_ROW}
        return cls(parts[0].names, numbers, labels, **others)

    def take(self, rows: Mask | Indices) -> "Batch":
        chosen: Any = np.flatnonzero(rows) if rows.dtype == bool else rows
        labels = {name: column.take(chosen) for name, column in self.labels.items()}
        others = {name: _take(getattr(self, name), chosen) for name in _PER_ROW}
        return Batch(self.names, _take_rows(self.numbers, chosen), labels, **others)

    def with_numbers(self, columns: Indices) -> "Batch":
        """Only these number columns, which are in rising order."""
        if len(columns) == len(self.names):
            return self
        numbers = self.numbers.T[columns].T if self.numbers.flags.f_contiguous else self.numbers.take(columns, axis=1)
        return replace(self, names=tuple(self.names[at] for at in columns.tolist()), numbers=numbers)

    def without(self, names: Collection[str]) -> "Batch":
        if not any(name in self.labels for name in names):
            return self
        return replace(self, labels={name: column for name, column in self.labels.items() if name not in names})


_PER_ROW = ("weights", "by", "subjects", "times", "folds", "shown")


def _join(columns: list[Any]) -> Any:
    if columns[0] is None:
        return None
    if isinstance(columns[0], np.ndarray):
        return np.concatenate(columns)
    return Labels.join(columns) if isinstance(columns[0], Labels) else pa.concat_tables(columns)


def _take_rows(numbers: Matrix, rows: Indices) -> Matrix:
    """`take` first copies all of a matrix that does not lie together."""
    if numbers.flags.f_contiguous:
        return numbers.T.take(rows, axis=1).T
    return np.asarray(numbers[rows], order=best_order(len(rows), numbers.shape[1]))


def _take(column: Any, rows: Indices) -> Any:
    if isinstance(column, pa.Table):
        return arrow.take(column, rows)
    if isinstance(column, Labels):
        return column.take(rows)
    return None if column is None else column[rows]


def rows_by_key(keys: Indices) -> list[tuple[int, Indices]]:
    """Each key that occurs, with its rows in order."""
    # Sorting 16-bit keys takes linear time.
    order = np.argsort(keys.astype(np.uint16) if keys.max(initial=0) < 1 << 16 else keys, kind="stable")
    ordered = keys[order]
    starts = np.flatnonzero(np.diff(ordered, prepend=-1))
    return list(zip(ordered[starts].tolist(), np.split(order, starts[1:]), strict=False))
