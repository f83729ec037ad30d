"""Each sample's ridge problem, its validator and its λ."""

import math
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np

from ridgecli.design.folds import Scheme
from ridgecli.design.gather import Gathered
from ridgecli.design.rules import Rules
from ridgecli.design.samples import Sample
from ridgecli.errors import DataError
from ridgecli.numerics.penalty import p_to_lam
from ridgecli.numerics.ridge import Ridge
from ridgecli.numerics.search import best_lam, lam_for_size, spectrum_decades
from ridgecli.numerics.validation import Folds, Generalised, LeaveOneOut, Pooled, Validator
from ridgecli.options import Request
from ridgecli.parallel import single_threaded_blas
from ridgecli.phrases import flag, quoted

SMALLEST_SPREAD = 1e-140
_VERDICTS = {
    "zero": "λ = 0 is best: no shrinkage lowers the validation error",
    "no signal": "no signal: no λ beats predicting the mean, so the penalised terms are shrunk to almost nothing",
}


@dataclass(frozen=True)
class Tuned:
    sample: Sample
    ridge: Ridge
    validator: Validator
    lam: float
    chosen_by: str
    notes: tuple[str, ...] = ()


def blas_for(gathered: Gathered) -> AbstractContextManager[Any]:
    """On small matrices, handing work to threads costs more than the work."""
    return single_threaded_blas() if len(gathered.samples[0].terms.names) < 200 else nullcontext()


def tune(gathered: Gathered, request: Request, scan: bool = False) -> Iterator[Tuned]:
    """With `scan`, the caller will ask for other values of λ too."""
    rules, given = Rules(gathered.encoding, request.modelling), request.penalty.given
    if absent := [
        name for name in gathered.encoding.plan.targets if all(name != sample.target for sample in gathered.samples)
    ]:
        raise DataError(f"the target {quoted(absent[0])} has no values", "name another with --target")
    scan = scan or not given.keys() & {"lam", "p", "alpha"}
    for _, same_target in groupby(gathered.samples, lambda sample: sample.target):
        samples = list(same_target)
        _check_target_varies(samples)
        ridges = [Ridge(_checked(sample).problem, rules.for_terms(sample.terms), scan) for sample in samples]
        validators = [_validator(sample, ridge, gathered.scheme) for sample, ridge in zip(samples, ridges, strict=True)]
        _check_folds(validators, gathered)
        if given:
            ((keyword, value),) = given.items()
            for sample, ridge, validator in zip(samples, ridges, validators, strict=True):
                lam = _stated_lam(keyword, value, sample, ridge)
                notes = tuple(["the budget is slack: least squares meets it"] * (keyword == "norm_budget" and not lam))
                yield Tuned(
                    sample, ridge, validator, lam, keyword if keyword in ("df", "norm_budget") else "user", notes
                )
        else:
            lam, notes = _chosen_lam(ridges, validators, request.checking.one_se)
            chosen_by = gathered.scheme.name + ("+one_se" if request.checking.one_se else "")
            yield from (Tuned(*parts, lam, chosen_by, notes) for parts in zip(samples, ridges, validators, strict=True))


def _check_target_varies(samples: Sequence[Sample]) -> None:
    low = min(sample.problem.profile.low[-1] for sample in samples)
    if low == max(sample.problem.profile.high[-1] for sample in samples):
        raise DataError(
            f"the target {quoted(samples[0].target)} is constant: every row has {low:g}", "name another with --target"
        )


def _checked(sample: Sample) -> Sample:
    profile = sample.problem.profile
    for at in np.flatnonzero((profile.low < profile.high) & (sample.problem.scales < SMALLEST_SPREAD)).tolist():
        name = [*sample.terms.names, sample.target][at]
        raise DataError(
            f"the values of {quoted(name)} are too close to square (under {SMALLEST_SPREAD:g} apart)",
            "rescale the column",
        )
    return sample


def _validator(sample: Sample, ridge: Ridge, scheme: Scheme) -> Validator:
    if scheme.folds:
        return Folds(ridge, sample.folds())
    return LeaveOneOut(ridge) if scheme.name == "loo" else Generalised(ridge)


def _check_folds(validators: Sequence[Validator], gathered: Gathered) -> None:
    plan = gathered.encoding.plan
    if not any(validator.weight for validator in validators) and (column := plan.cv_group or plan.cv_time):
        option, what = ("--cv-group", "group") if plan.cv_group else ("--cv-time", "time")
        raise DataError(
            f"column {quoted(column)} has only one {what}, so nothing can be held out", f"{option} needs at least two"
        )


def _chosen_lam(
    ridges: Sequence[Ridge], validators: Sequence[Validator], one_se: bool
) -> tuple[float, tuple[str, ...]]:
    decades = spectrum_decades(ridges)
    probe = np.array([10.0 ** decades[1]])
    usable = [validator for validator in validators if validator.weight and math.isfinite(validator.mse(probe)[0])]
    choice = best_lam(usable[0] if len(usable) == 1 else Pooled(usable), decades, one_se) if usable else None
    if choice is None:
        raise DataError("there are too few rows to choose λ by this validation", "set it with --lam, or try --cv K")
    if not any(len(ridge.problem.active) for ridge in ridges):
        return 0.0, ()
    return choice.lam, (_VERDICTS[choice.verdict],) if choice.verdict in _VERDICTS else ()


def _stated_lam(keyword: str, value: float, sample: Sample, ridge: Ridge) -> float:
    if keyword in ("lam", "p", "alpha"):
        return p_to_lam(value) if keyword == "p" else value / ridge.problem.weight if keyword == "alpha" else value

    def size(lam: float) -> float:
        lams = np.array([lam])
        return float(
            ridge.path.df(lams)[0] if keyword == "df" else ridge.per_lam @ ridge.path.coefficients(lams)[:, 0] ** 2
        )

    where = "" if sample.group is None else f" in group {quoted(sample.group)}"
    if keyword == "df" and value > size(0.0) * (1 + 1e-12):
        raise DataError(f"--df {value:g} is more than the {size(0.0):g} that least squares has{where}", "ask for fewer")
    if (lam := lam_for_size(size, value, spectrum_decades([ridge]))) is None:
        raise DataError(
            f"no λ brings the fit down to {flag(keyword)} {value:g}{where}", "unpenalised terms count; ask for more"
        )
    return lam
