"""The steps of a fit, in order: problem → solver function → λ → solution → record."""

import math
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from ridgecli.data.dataset import Dataset
from ridgecli.data.read import TableData
from ridgecli.design.penalties import term_penalties
from ridgecli.errors import DataError
from ridgecli.fitting.estimates import record_fit, with_effects
from ridgecli.fitting.evidence import relearned, with_learned_rates
from ridgecli.fitting.fitted import Fitted
from ridgecli.fitting.optimism import tuning_charge
from ridgecli.fitting.penalty import Penalty, multiple_of_learned, sized_penalty, stated_lam, validated_penalty
from ridgecli.fitting.validation import Charged, PathOf, Validator, validator_for
from ridgecli.linalg.problem import Problem
from ridgecli.linalg.solve import Path, Refits, Solution
from ridgecli.options import Options
from ridgecli.parallel import single_threaded_blas
from ridgecli.phrases import quoted
from ridgecli.solvers import solver_for

SMALLEST_SPREAD = 1e-140
# Below this many terms, handing work to BLAS's threads costs more than the work.
TERMS_FOR_THREADS = 200
# As ratios of validation MSEs. Chance alone moves it by a few per cent.
WORSE, CLEARLY_WORSE, STANDARD_ERRORS = 1.02, 1.1, 1.5


class _Tuned(NamedTuple):
    dataset: Dataset
    solution: Solution
    validator: Validator
    penalty: Penalty
    path_of: PathOf

    @property
    def mse(self) -> float:
        return float(self.validator.mse(np.array([self.penalty.lam]))[0])


def blas_threads_for(table: TableData) -> AbstractContextManager[Any]:
    design = table.datasets[0].design
    return single_threaded_blas() if design.terms < TERMS_FOR_THREADS or design.is_sparse else nullcontext()


def fit_all(table: TableData, options: Options, whole_path: bool = False, or_lines: bool = False) -> Iterator[Fitted]:
    """A fit per dataset. With `whole_path`, the caller will ask about other values of λ too.

    With `or_lines`, a target whose derived terms may well be clearly worse than its lines alone gets just those.
    """
    targets = {name: list(own) for name, own in groupby(table.datasets, lambda dataset: dataset.scope.target)}
    for target in table.roles.targets:
        _check_target(target, targets.get(target, []))
    for datasets in targets.values():
        if options.derives_terms:
            yield from _fit_with_derived_terms(datasets, table, options, whole_path, or_lines)
        else:
            yield from (_recorded(tuned, options) for tuned in _tune(datasets, table, options, whole_path))


def _recorded(tuned: _Tuned, options: Options) -> Fitted:
    dataset, solution, validator, penalty, path_of = tuned
    return Fitted(record_fit(dataset, solution, validator, penalty, options), dataset, solution, validator, path_of)


def _fit_with_derived_terms(
    datasets: Sequence[Dataset], table: TableData, options: Options, whole_path: bool, or_lines: bool
) -> Iterator[Fitted]:
    # Degrees of freedom or a norm that suit the whole model say nothing of its lines.
    plain = replace(options, auto=False, curve=(), interact=(), calendar=(), df=None, norm_budget=None)
    lines = list(_tune([dataset.without_derived_terms() for dataset in datasets], table, plain, whole_path=False))
    rates_saw_all = options.learns_rates and not _learns_in_folds(datasets, options)
    chosen = []
    for tuned in _tune(datasets, table, options, whole_path):
        charge = tuning_charge(tuned.dataset, tuned.solution, rates_saw_all, options.auto)
        chosen.append(tuned._replace(validator=Charged(tuned.validator, charge)))
    notes: tuple[str, ...] = ()
    if or_lines and _may_be_clearly_worse(chosen, lines):
        chosen, options = lines, plain
        notes = ("curves and pairs are not safely better here, so --auto keeps to straight lines",)
    for tuned, alone in zip(chosen, lines, strict=True):
        fitted = _recorded(tuned, options)
        yield fitted._replace(fit=with_effects(fitted.fit, tuned.solution, alone.mse, notes))


def _may_be_clearly_worse(chosen: Sequence[_Tuned], lines: Sequence[_Tuned]) -> bool:
    """A gain that comes from a few wild rows has a large standard error, and is as likely to be a loss on new ones."""
    error = lines_error = variance = 0.0
    for own, alone in zip(chosen, lines, strict=True):
        if math.isfinite(own.mse + alone.mse):
            weight = own.validator.weight
            error, lines_error = error + weight * own.mse, lines_error + weight * alone.mse
            differences = own.validator.per_row(own.penalty.lam) - alone.validator.per_row(alone.penalty.lam)
            variance += (weight * math.sqrt(len(differences)) * float(differences.std())) ** 2
    return error > WORSE * lines_error or error + STANDARD_ERRORS * math.sqrt(variance) > CLEARLY_WORSE * lines_error


def _learns_in_folds(datasets: Sequence[Dataset], options: Options) -> bool:
    """Groups share their rates, which one group's fold could not learn again."""
    return options.learns_rates and len(datasets) == 1 and bool(datasets[0].scope.scheme.folds)


def _tune(datasets: Sequence[Dataset], table: TableData, options: Options, whole_path: bool) -> Iterator[_Tuned]:
    solver = solver_for(options.method)
    problems = [
        dataset.problem.with_penalties(
            term_penalties(dataset.design, dataset.problem.scales, options, table.roles.patterns)
        )
        for dataset in datasets
    ]
    given = problems[0].penalties
    if options.learns_rates:
        problems = with_learned_rates(datasets, problems, solver, options)
    stated = [stated_lam(options, problem) for problem in problems]
    whole_path = whole_path or (stated[0] is None and not options.learns_rates)
    if not (options.penalty_options or options.learns_rates):
        problems = [problem.for_trials(True) for problem in problems]
    # A solution is computed on demand, so one at any λ serves as the way to the others.
    solutions = [solver(problem, 1.0 if lam is None else lam) for problem, lam in zip(problems, stated, strict=True)]

    def path_of(solution: Solution, part: Problem) -> Path:
        """The path of the solution's own problem, or of some of its rows."""
        if part is not solution.problem and _learns_in_folds(datasets, options):
            solution = solver(relearned(part, datasets[0], given, solver), solution.lam)
        elif part is not solution.problem:
            solution = solver(part.with_penalties(solution.problem.penalties), solution.lam)
        return solution.path if whole_path else Refits(solution)

    validators = [
        validator_for(dataset, solution.problem, partial(path_of, solution))
        for dataset, solution in zip(datasets, solutions, strict=True)
    ]
    _check_folds(validators, table)
    shared = None
    if options.learns_rates:
        shared = multiple_of_learned(validators, table.scheme.name, options.one_se)
    elif not options.penalty_options:
        shared = validated_penalty(solutions, validators, table.scheme.name, options.one_se)
    for dataset, solution, validator in zip(datasets, solutions, validators, strict=True):
        if stated[0] is not None:
            penalty = Penalty(solution.lam, "user")
        else:
            penalty = shared or sized_penalty(options, solution, dataset.scope.label)
        if penalty.lam != solution.lam or solution.problem.penalties.are_trial:
            solution = solver(solution.problem.for_trials(False), penalty.lam)
        yield _Tuned(dataset, solution, validator, penalty, partial(path_of, solution))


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
