"""The data behind one fit: the rows of one target and group, kept as they are or as a summary per fold."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple, Protocol, TypeAlias

import numpy as np

from ridgecli.arrays import Indices, Matrix, Vector
from ridgecli.data.copies import merge_copies
from ridgecli.data.folds import FoldAssigner, Scheme, split_by_dataset
from ridgecli.data.roles import ColumnRoles
from ridgecli.data.spool import Spool
from ridgecli.data.summaries import SummaryTable
from ridgecli.design.covariance import covariance, sparse_covariance
from ridgecli.design.design import Design
from ridgecli.linalg.problem import Problem, Products
from ridgecli.moments.column_moments import ColumnMoments
from ridgecli.moments.cross_products import CrossProducts
from ridgecli.moments.summary import Summary, merge
from ridgecli.tables.values.batch import Batch, rows_by_key

CELLS_AT_ONCE = 1 << 20
# The terms and the target, with the weights, some rows at a time.
Replay: TypeAlias = Iterable[tuple[Matrix, Vector | None]]


class Fold(NamedTuple):
    training: Problem
    held_out: Products  # mean cross-products of the held-out rows about the training centres, in data units
    weight: float
    target_mean: float  # of the held-out rows, less the mean of the whole dataset
    target_variance: float
    number: int


class Scope(NamedTuple):
    """Which part of the table a dataset covers, and how it is fitted."""

    target: str
    group: str | None
    columns: Indices  # its number columns among those that were read, the target last
    scheme: Scheme
    intercept: bool
    label: str | None = None  # the group as the table spelled it


class Dataset(Protocol):
    scope: Scope
    design: Design
    has_rows: bool  # in memory or on disk

    @property
    def matrix(self) -> Callable[[], Matrix] | None:
        """Gives the rows as they were read, a column per term and then the target, if they were kept."""

    @property
    def problem(self) -> Problem: ...

    @property
    def effective_rows(self) -> float:
        """(Σw)²/Σw², which is the number of rows when the weights are equal."""

    def rows_per_term(self) -> Indices:
        """For a level, the rows that have it; for any other term, all the rows."""

    @property
    def for_validation(self) -> "Dataset":
        """The same data, in which rows that must be held out together are one."""

    def without_derived_terms(self) -> "Dataset": ...

    def folds(self) -> Iterator[Fold]: ...

    def replay(self) -> Replay | None:
        """The rows, if they can be had again."""


class KeptRows:
    has_rows = True

    def __init__(self, scope: Scope, design: Design, batch: Batch) -> None:
        self.scope, self.batch = scope, batch
        weights = batch.weights_or_ones
        self.effective_rows = 1 / float(np.square(weights / weights.sum()).sum())
        self._encoded = design.encode(batch)
        self.design = design.closed({name: coded.levels for name, coded in self._encoded.coded.items()})

    def matrix(self) -> Matrix:
        return self.design.matrix(self._encoded)

    def replay(self) -> Replay:
        return [(self.matrix(), self.batch.weights)]

    @cached_property
    def problem(self) -> Problem:
        return Problem.from_rows(self.matrix(), self.batch.weights, self.scope.intercept, self.design.level_spans)

    def rows_per_term(self) -> Indices:
        counts = {name: (coded.levels, np.bincount(coded.codes)) for name, coded in self._encoded.coded.items()}
        return self.design.rows_per_term(self.batch.rows, counts)

    @cached_property
    def for_validation(self) -> "KeptRows":
        # Blocks of time are cut by counting rows, which merging would change.
        merged = self.batch if self.scope.scheme.name == "time" else merge_copies(self.batch)
        return self if merged is self.batch else KeptRows(self.scope, self.design, merged)

    def without_derived_terms(self) -> "KeptRows":
        return KeptRows(self.scope, self.design.plain, self.batch) if self.design.derived else self

    def fold_numbers(self) -> Indices:
        assigner = FoldAssigner(self.scope.scheme, targets=1)
        if self.scope.scheme.name == "time":
            assigner.survey([self.batch])
        assigned = assigner.assign([self.batch])
        assert assigned is not None
        numbers: Indices = assigned[0]
        return numbers

    def folds(self) -> Iterator[Fold]:
        matrix = self.matrix()
        for fold, held in rows_by_key(folds := self.fold_numbers()):
            if (training := folds < fold if self.scope.scheme.name == "time" else folds != fold).any():
                yield self._fold(matrix, np.flatnonzero(training), held, fold)

    def without_row(self, row: int) -> Fold:
        return self._fold(self.matrix(), np.delete(np.arange(self.batch.rows), row), np.array([row]), row)

    def _fold(self, matrix: Matrix, rows: Indices, held: Indices, number: int) -> Fold:
        weights = np.ones(len(matrix)) if self.batch.weights is None else self.batch.weights
        others = matrix.T.take(rows, axis=1).T
        training = Problem.from_rows(others, weights[rows], self.scope.intercept, self.design.level_spans)
        weight = float(weights[held].sum())
        held_out = CrossProducts(training.deviations(matrix[held]) * np.sqrt(weights[held] / weight)[:, None])
        targets = (matrix[held, -1] - self.problem.columns.means[-1]).astype(float)
        mean = float(targets @ weights[held] / weight)
        variance = float(np.square(targets - mean) @ weights[held] / weight)
        return Fold(training.compact(), held_out.compressed(keep_factor=True), weight, mean, variance, number)


class Summaries:
    matrix = None

    def __init__(self, scope: Scope, design: Design, parts: Mapping[int, Summary], spool: Spool | None) -> None:
        """`parts` has one summary per fold, in order."""
        self.scope, self.parts, self.spool = scope, parts, spool
        self.has_rows = spool is not None
        self._whole = merge(list(parts.values()))
        self.design = design.closed({name: own.levels for name, own in self._whole.levels.columns.items()})
        self._covariance: Callable[..., tuple[ColumnMoments, Products]] = (
            sparse_covariance if self.design.is_sparse else covariance
        )
        self.effective_rows = self._whole.effective_rows

    def rows_per_term(self) -> Indices:
        counts = {name: (own.levels, own.rows) for name, own in self._whole.levels.columns.items()}
        return self.design.rows_per_term(self._whole.rows, counts)

    @property
    def for_validation(self) -> "Summaries":
        return self

    def without_derived_terms(self) -> "Summaries":
        if not self.design.derived:
            return self
        plain, lines = self.design.plain, len(self.design.numbers)
        columns = np.append(np.arange(lines), lines + self.design.basis_terms)
        return Summaries(
            self.scope, plain, {fold: part.select(columns, plain.texts) for fold, part in self.parts.items()}, None
        )

    def replay(self) -> Replay | None:
        return None if self.spool is None else self._replay(self.spool)

    def _replay(self, spool: Spool) -> Replay:
        for whole in spool.batches(self.scope.group):
            batch = whole.with_numbers(self.scope.columns)
            if (unlabelled := np.isnan(batch.numbers[:, -1])).any():
                batch = batch.take(~unlabelled)
            for part in batch.split(1 + batch.rows * self.design.terms // CELLS_AT_ONCE) if batch.rows else ():
                yield self.design.matrix(self.design.encode(part)), part.weights

    @cached_property
    def problem(self) -> Problem:
        return self._problem_of(self._whole)

    def _problem_of(self, summary: Summary) -> Problem:
        intercept, spans = self.scope.intercept, self.design.level_spans
        columns, products = self._covariance(self.design, summary)
        return Problem.from_covariance(columns, products, summary.rows, summary.weight, intercept, spans)

    def folds(self) -> Iterator[Fold]:
        # Each fold trains on the merge of those before it and, unless in time order, of those after it.
        before: list[Summary] = []
        after: list[Summary] = []
        if self.scope.scheme.name != "time":
            after = list(accumulate(list(self.parts.values())[:0:-1], lambda rest, part: merge([part, rest])))
        for number, part in self.parts.items():
            if others := before + ([after.pop()] if after else []):
                training = self._problem_of(merge(others))
                columns, held_out = self._covariance(self.design, part, fills=training.columns.means)
                shift = (columns.means - training.centres).astype(float)
                mean = float(columns.means[-1] - self.problem.columns.means[-1])
                yield Fold(
                    training, held_out.with_rows(shift[None]), part.weight, mean, float(held_out.diagonal()[-1]), number
                )
            before = [merge([*before, part])]


def kept_datasets(batch: Batch, roles: ColumnRoles, design: Design, scheme: Scheme) -> Iterator[Dataset]:
    scopes, narrowed = _scopes(roles, design, scheme), {}
    for (target, group), rows in split_by_dataset(batch, len(scopes)):
        if target not in narrowed:
            narrowed = {target: batch.with_numbers(scopes[target].columns)}
        own = narrowed[target] if len(rows) == batch.rows else narrowed[target].take(rows)
        yield KeptRows(scopes[target]._replace(group=group), design, own)


def summarised_datasets(
    table: SummaryTable, roles: ColumnRoles, design: Design, scheme: Scheme, spool: Spool | None
) -> Iterator[Dataset]:
    # A summary has every number column that was read, then the derived terms, then the targets.
    features = len(roles.numbers) - len(roles.targets)
    first_target = features + design.basis_terms
    for target, scope in enumerate(_scopes(roles, design, scheme)):
        terms = np.append(scope.columns[:-1], np.arange(features, first_target))
        groups: dict[str | None, dict[int, list[Summary]]] = defaultdict(lambda: defaultdict(list))
        for key, summary in table.items():
            if key.target is None:
                groups[key.group][key.fold].append(summary.select(np.append(terms, first_target + target)))
            elif key.target == target:
                groups[key.group][key.fold].append(summary.select(np.append(terms, first_target)))
        for group in sorted(groups, key=str):
            parts = {fold: merge(groups[group][fold]) for fold in sorted(groups[group])}
            yield Summaries(scope._replace(group=group), design, parts, spool)


def _scopes(roles: ColumnRoles, design: Design, scheme: Scheme) -> list[Scope]:
    """One per target."""
    used, features = set(design.numbers), len(roles.numbers) - len(roles.targets)
    columns = np.flatnonzero([name in used for name in roles.numbers[:features]])
    return [
        Scope(target, None, np.append(columns, features + at), scheme, not roles.options.no_intercept)
        for at, target in enumerate(roles.targets)
    ]
