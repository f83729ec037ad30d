"""The data behind one fit: the rows of one target and group, kept as they are or as a summary per fold."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple, Protocol, TypeAlias

import numpy as np

from ridgecli.arrays import Indices, Matrix, Vector
from ridgecli.data.folds import FoldAssigner, Scheme, split_by_dataset
from ridgecli.data.roles import ColumnRoles
from ridgecli.data.spool import Spool
from ridgecli.data.summaries import SummaryTable
from ridgecli.design.covariance import covariance
from ridgecli.design.design import Design
from ridgecli.linalg.problem import Problem
from ridgecli.moments.cross_products import CrossProducts
from ridgecli.moments.summary import Summary, merge
from ridgecli.tables.values.batch import Batch, rows_by_key

CELLS_AT_ONCE = 1 << 20
# The terms and the target, with the weights, some rows at a time.
Replay: TypeAlias = Iterable[tuple[Matrix, Vector | None]]


class Fold(NamedTuple):
    training: Problem
    held_out: CrossProducts  # mean cross-products of the held-out rows about the training centres, in data units
    weight: float


class Scope(NamedTuple):
    """Which part of the table a dataset covers, and how it is fitted."""

    target: str
    group: str | None
    columns: Indices  # its number columns among those that were read, the target last
    scheme: Scheme
    intercept: bool


class Dataset(Protocol):
    scope: Scope
    design: Design

    @property
    def matrix(self) -> Callable[[], Matrix] | None:
        """Gives the rows as they were read, a column per term and then the target, if they were kept."""

    @property
    def problem(self) -> Problem: ...

    def folds(self) -> Iterator[Fold]: ...

    def replay(self) -> Replay | None:
        """The rows, if they can be had again."""


class KeptRows:
    def __init__(self, scope: Scope, design: Design, batch: Batch, folds: Indices | None) -> None:
        self.scope, self.batch, self._folds = scope, batch, folds
        self._encoded = design.encode(batch)
        self.design = design.closed({name: coded.levels for name, coded in self._encoded.coded.items()})

    def matrix(self) -> Matrix:
        return self.design.matrix(self._encoded)

    def replay(self) -> Replay:
        return [(self.matrix(), self.batch.weights)]

    @cached_property
    def problem(self) -> Problem:
        return Problem.from_rows(self.matrix(), self.batch.weights, self.scope.intercept, self.design.level_spans)

    def folds(self) -> Iterator[Fold]:
        matrix, folds = self.matrix(), self._folds
        assert folds is not None
        weights = np.ones(len(matrix)) if self.batch.weights is None else self.batch.weights
        for fold, held in rows_by_key(folds):
            rows = np.flatnonzero(folds < fold if self.scope.scheme.name == "time" else folds != fold)
            if len(rows):
                others = matrix.T.take(rows, axis=1).T
                training = Problem.from_rows(others, weights[rows], self.scope.intercept, self.design.level_spans)
                weight = float(weights[held].sum())
                held_out = CrossProducts(training.deviations(matrix[held]) * np.sqrt(weights[held] / weight)[:, None])
                yield Fold(training.compact(), held_out.compressed(keep_factor=True), weight)


class Summaries:
    matrix = None

    def __init__(self, scope: Scope, design: Design, parts: Sequence[Summary], spool: Spool | None) -> None:
        """`parts` has one summary per fold, in order."""
        self.scope, self.parts, self.spool = scope, parts, spool
        cells = {
            block.name: list({cell for part in parts for cell in part.levels.columns[block.name].levels})
            for block, _ in design.coded
        }
        self.design = design.closed(cells)

    def replay(self) -> Replay | None:
        return None if self.spool is None else self._replay(self.spool)

    def _replay(self, spool: Spool) -> Replay:
        step = max(1, CELLS_AT_ONCE // (len(self.design.names) + 1))
        for whole in spool.batches(self.scope.group):
            batch = whole.with_numbers(self.scope.columns)
            rows = np.flatnonzero(~np.isnan(batch.numbers[:, -1]))
            for part in (batch.take(rows[start : start + step]) for start in range(0, len(rows), step)):
                yield self.design.matrix(self.design.encode(part)), part.weights

    @cached_property
    def problem(self) -> Problem:
        return self._problem_of(self.parts)

    def _problem_of(self, parts: Sequence[Summary]) -> Problem:
        summary, intercept, spans = merge(parts), self.scope.intercept, self.design.level_spans
        return Problem.from_covariance(
            *covariance(self.design, summary), summary.rows, summary.weight, intercept, spans
        )

    def folds(self) -> Iterator[Fold]:
        # Each fold trains on the merge of those before it and, unless in time order, of those after it.
        before: list[Summary] = []
        after: list[Summary] = []
        if self.scope.scheme.name != "time":
            after = list(accumulate(self.parts[:0:-1], lambda rest, part: merge([part, rest])))
        for part in self.parts:
            if others := before + ([after.pop()] if after else []):
                training = self._problem_of(others)
                columns, held_out = covariance(self.design, part, fills=training.columns.means)
                shift = (columns.means - training.centres).astype(float)
                yield Fold(training, held_out.with_rows(shift[None]), part.weight)
            before = [merge([*before, part])]


def kept_datasets(batch: Batch, roles: ColumnRoles, design: Design, scheme: Scheme) -> Iterator[Dataset]:
    assigner, scopes = FoldAssigner(scheme, len(roles.targets)), _scopes(roles, design, scheme)
    if scheme.name == "time":
        assigner.survey([batch])
    folds, narrowed = assigner.assign([batch]), {}
    for (target, group), rows in split_by_dataset(batch, len(scopes)):
        if target not in narrowed:
            narrowed = {target: batch.with_numbers(scopes[target].columns)}
        own = narrowed[target] if len(rows) == batch.rows else narrowed[target].take(rows)
        scope = scopes[target]._replace(group=group)
        yield KeptRows(scope, design, own, None if folds is None else folds[target, rows])


def summarised_datasets(
    table: SummaryTable, roles: ColumnRoles, design: Design, scheme: Scheme, spool: Spool | None
) -> Iterator[Dataset]:
    features = len(roles.numbers) - len(roles.targets)
    for target, scope in enumerate(_scopes(roles, design, scheme)):
        groups: dict[str | None, dict[int, list[Summary]]] = defaultdict(lambda: defaultdict(list))
        for key, summary in table.items():
            if key.target is None:
                groups[key.group][key.fold].append(summary.select(scope.columns))
            elif key.target == target:
                groups[key.group][key.fold].append(summary.select(np.append(scope.columns[:-1], features)))
        for group in sorted(groups, key=str):
            parts = [merge(groups[group][fold]) for fold in sorted(groups[group])]
            yield Summaries(scope._replace(group=group), design, parts, spool)


def _scopes(roles: ColumnRoles, design: Design, scheme: Scheme) -> list[Scope]:
    """One per target."""
    used, features = set(design.numbers), len(roles.numbers) - len(roles.targets)
    columns = np.flatnonzero([name in used for name in roles.numbers[:features]])
    return [
        Scope(target, None, np.append(columns, features + at), scheme, not roles.options.no_intercept)
        for at, target in enumerate(roles.targets)
    ]
