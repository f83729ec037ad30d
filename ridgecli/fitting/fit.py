"""The steps of a fit, in order: problem → solver function → λ → solution → record."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from ridgecli.data.dataset import Dataset
from ridgecli.data.read import TableData
from ridgecli.design.penalties import term_penalties
from ridgecli.errors import DataError
from ridgecli.fitting.estimates import record_fit
from ridgecli.fitting.penalty import Penalty, sized_penalty, stated_lam, validated_penalty
from ridgecli.fitting.validation import Validator, validator_for
from ridgecli.linalg.problem import Problem
from ridgecli.linalg.solve import Path, Refits, Solution
from ridgecli.model.fit import Fit
from ridgecli.options import Options
from ridgecli.parallel import single_threaded_blas
from ridgecli.phrases import quoted
from ridgecli.solvers import solver_for

SMALLEST_SPREAD = 1e-140
# Below this many terms, handing work to BLAS's threads costs more than the work.
TERMS_FOR_THREADS = 200


class Fitted(NamedTuple):
    """A fit, and what it was made from."""

    fit: Fit
    dataset: Dataset
    solution: Solution
    validator: Validator


def blas_threads_for(table: TableData) -> AbstractContextManager[Any]:
    return single_threaded_blas() if len(table.datasets[0].design.names) < TERMS_FOR_THREADS else nullcontext()


def fit_all(table: TableData, options: Options, whole_path: bool = False) -> Iterator[Fitted]:
    """A fit per dataset. With `whole_path`, the caller will ask about other values of λ too."""
    targets = {name: list(own) for name, own in groupby(table.datasets, lambda dataset: dataset.scope.target)}
    for target in table.roles.targets:
        _check_target(target, targets.get(target, []))
    for datasets in targets.values():
        yield from _fit_target(datasets, table, options, whole_path)


def _fit_target(datasets: Sequence[Dataset], table: TableData, options: Options, whole_path: bool) -> Iterator[Fitted]:
    solver = solver_for(options.method)
    problems = [
        dataset.problem.with_penalties(term_penalties(dataset.design, options, table.roles.patterns))
        for dataset in datasets
    ]
    stated = [stated_lam(options, problem) for problem in problems]
    whole_path = whole_path or stated[0] is None
    # A solution is computed on demand, so one at any λ serves as the way to the others.
    solutions = [solver(problem, 1.0 if lam is None else lam) for problem, lam in zip(problems, stated, strict=True)]

    def path_of(solution: Solution, part: Problem) -> Path:
        """The path of the solution's own problem, or of some of its rows."""
        if part is not solution.problem:
            solution = solver(part.with_penalties(solution.problem.penalties), solution.lam)
        return solution.path if whole_path else Refits(solution)

    validators = [
        validator_for(dataset, solution.problem, partial(path_of, solution))
        for dataset, solution in zip(datasets, solutions, strict=True)
    ]
    _check_folds(validators, table)
    shared = (
        None if options.penalty_options else validated_penalty(solutions, validators, table.scheme.name, options.one_se)
    )
    for dataset, solution, validator in zip(datasets, solutions, validators, strict=True):
        if stated[0] is not None:
            penalty = Penalty(solution.lam, "user")
        else:
            penalty = shared or sized_penalty(options, solution, dataset.scope.group)
            solution = solver(solution.problem, penalty.lam)
        yield Fitted(record_fit(dataset, solution, validator, penalty, options), dataset, solution, validator)


def _check_target(target: str, datasets: Sequence[Dataset]) -> None:
    if not datasets:
        raise DataError(f"the target {quoted(target)} has no values", "name another with --target")
    low = min(dataset.problem.columns.low[-1] for dataset in datasets)
    if low == max(dataset.problem.columns.high[-1] for dataset in datasets):
        raise DataError(f"the target {quoted(target)} is constant: every row has {low:g}", "name another with --target")
    for dataset in datasets:
        columns = dataset.problem.columns
        for at in np.flatnonzero((columns.low < columns.high) & (dataset.problem.scales < SMALLEST_SPREAD)).tolist():
            name = [*dataset.design.names, target][at]
            message = f"the values of {quoted(name)} are too close to square (under {SMALLEST_SPREAD:g} apart)"
            raise DataError(message, "rescale the column")


def _check_folds(validators: Sequence[Validator], table: TableData) -> None:
    roles = table.roles
    if not any(validator.weight for validator in validators) and (column := roles.cv_group or roles.cv_time):
        option, what = ("--cv-group", "group") if roles.cv_group else ("--cv-time", "time")
        message = f"column {quoted(column)} has only one {what}, so nothing can be held out"
        raise DataError(message, f"{option} needs at least two")
