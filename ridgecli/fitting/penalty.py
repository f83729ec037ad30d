"""The λ of each fit: stated in one of five ways, or chosen by validation."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ridgecli.arrays import Vector
from ridgecli.errors import DataError
from ridgecli.fitting.search import best_lam, lam_for_size, nearby_best_lam, spectrum_decades
from ridgecli.fitting.validation import Errors, Pooled, Validator
from ridgecli.linalg.problem import Problem
from ridgecli.linalg.solve import Solution
from ridgecli.options import Options
from ridgecli.phrases import quoted
from ridgecli.solvers import p_to_lam

LARGEST_MULTIPLE = 4**8
_VERDICTS = {
    "zero": ("λ = 0 is best: no shrinkage lowers the validation error",),
    "no signal": ("no signal: no λ beats predicting the mean, so the penalised terms are shrunk to almost nothing",),
}


class Penalty(NamedTuple):
    lam: float
    chosen_by: str
    notes: tuple[str, ...] = ()


def stated_lam(options: Options, problem: Problem) -> float | None:
    """None where it takes a search."""
    if options.p is not None:
        return p_to_lam(options.p)
    if options.alpha is not None:
        return options.alpha / problem.weight
    return options.lam


def sized_penalty(options: Options, solution: Solution, group: str | None) -> Penalty:
    """The λ that meets --df or --norm-budget."""
    path, per_lam = solution.path, solution.per_lam[solution.problem.active]
    where = "" if group is None else f" in group {quoted(group)}"

    def size(lam: float) -> float:
        lams = np.array([lam])
        return float(path.df(lams)[0] if options.df else per_lam @ path.coefficients(lams)[:, 0] ** 2)

    if options.df and options.df > size(0.0) * (1 + 1e-12):
        message = f"--df {options.df:g} is more than the {size(0.0):g} that least squares has{where}"
        raise DataError(message, "ask for fewer")
    option, wanted = ("--df", options.df) if options.df else ("--norm-budget", options.norm_budget or 0)
    if (lam := lam_for_size(size, wanted, spectrum_decades([solution]), solution.problem.is_sparse)) is None:
        message = f"no λ brings the fit down to {option} {wanted:g}{where}"
        raise DataError(message, "unpenalised terms count; ask for more")
    if options.df:
        return Penalty(lam, "df")
    return Penalty(lam, "norm_budget", ("the budget is slack: least squares meets it",) if lam == 0 else ())


def validated_penalty(
    solutions: Sequence[Solution], validators: Sequence[Validator], scheme: str, one_se: bool
) -> Penalty:
    """One λ for all the groups of a target."""
    decades, chosen_by = spectrum_decades(solutions), f"{scheme}+one_se" if one_se else scheme
    is_costly = any(solution.problem.is_sparse for solution in solutions)
    probe = np.array([10.0 ** (sum(decades) / 2) / 4 if is_costly else 10.0 ** decades[1]])
    choice = None
    if errors := _pooled(validators, probe):
        choice = nearby_best_lam(errors, float(probe[0]), one_se) if is_costly else best_lam(errors, decades, one_se)
    if choice is None:
        raise DataError("there are too few rows to choose λ by this validation", "set it with --lam, or try --cv K")
    if not any(len(solution.problem.active) for solution in solutions):
        return Penalty(0.0, chosen_by)
    return Penalty(choice.lam, chosen_by, _VERDICTS.get(choice.verdict, ()))


def _pooled(validators: Sequence[Validator], probe: Vector) -> Errors | None:
    """Of the groups that have an error at the `probe`."""
    usable = [validator for validator in validators if validator.weight and math.isfinite(validator.mse(probe)[0])]
    if not usable:
        return None
    return usable[0] if len(usable) == 1 else Pooled(usable)


def multiple_of_learned(validators: Sequence[Validator], scheme: str, one_se: bool) -> Penalty:
    """λ multiplies the learned penalties. It is 1, unless the user has asked for more caution than the evidence has.

    The evidence takes the rows to be independent, which --cv-group and --cv-time say they are not.
    """
    chosen_by = "evidence+one_se" if one_se else "evidence"
    errors = _pooled(validators, np.ones(1)) if one_se or scheme in ("group", "time") else None
    if errors is None:
        return Penalty(1.0, chosen_by)
    lam = 1.0
    limit = errors.mse(np.ones(1))[0] + (np.nan_to_num(errors.std_error(1.0)) if one_se else 0)
    while lam < LARGEST_MULTIPLE and (error := errors.mse(np.array([4 * lam]))[0]) < limit * (1 if one_se else 0.99):
        lam, limit = 4 * lam, limit if one_se else error
    return Penalty(lam, chosen_by)
