"""From a tuned problem to the record of its fit."""

import math
from collections.abc import Iterator

import numpy as np

from ridgecli.api.tuning import Tuned
from ridgecli.arrays import Indices
from ridgecli.design.folds import Scheme
from ridgecli.model.fit import MOST_TERMS_WITH_CORRELATION, Fit, PenaltyUsed, PerTerm, Quality, Validation
from ridgecli.numerics.estimates import Uncertainty, estimates, refined_estimates, uncertainty, worth_refining
from ridgecli.numerics.penalty import lam_to_p
from ridgecli.numerics.ridge import Solved
from ridgecli.numerics.validation import Folds
from ridgecli.options import Request
from ridgecli.phrases import counted, listed


def assemble(tuned: Tuned, request: Request, scheme: Scheme) -> Fit:
    sample, ridge, lam = tuned.sample, tuned.ridge, tuned.lam
    problem, solved = ridge.problem, ridge.solve(lam)
    design = sample.design() if worth_refining(solved) else None
    found = estimates(solved) if design is None else refined_estimates(solved, design)
    undefined = np.full(problem.terms, np.nan)
    # Under a sign constraint the estimates are not linear in the target, and the formula does not hold.
    spread = Uncertainty(undefined, np.nan, undefined) if ridge.rule.nonneg.any() else uncertainty(solved, found.mse)
    profile, scales = problem.profile, problem.scales[:-1]
    means, variance = profile.means[:-1].astype(float), float(problem.scales[-1]) ** 2 or np.nan
    per_term = PerTerm(
        estimates=found.coefficients + 0.0,
        std_errors=spread.std_errors,
        vifs=spread.vifs,
        simulated=undefined,
        penalties=ridge.rule.at(lam, scales),
        means=means,
        scales=scales,
        low=np.where(profile.low <= profile.high, profile.low, np.nan)[:-1],
        high=np.where(profile.low <= profile.high, profile.high, np.nan)[:-1],
        had_gaps=profile.gap_weight[:-1] > 0,
        nonneg=ridge.rule.nonneg,
    )
    method, held_out = request.modelling.method, float(tuned.validator.mse(np.array([lam]))[0])
    folds = tuned.validator.count if isinstance(tuned.validator, Folds) else 0
    return Fit(
        method=method,
        target=sample.target,
        group=sample.group,
        rows=problem.rows,
        has_intercept=problem.intercept,
        log_target=request.roles.log_target,
        intercept=found.intercept + 0.0,
        intercept_std_error=spread.intercept_std_error,
        at_means=float(problem.centres[-1] + (means - problem.centres[:-1]) @ found.coefficients),
        penalty=PenaltyUsed(
            lam, np.nan if method == "standard" else lam_to_p(lam), lam * problem.weight, tuned.chosen_by
        ),
        quality=Quality(math.sqrt(found.mse), 1 - found.mse / variance, solved.solution.df),
        validation=Validation(
            scheme.name, folds, math.sqrt(held_out), 1 - held_out / variance, math.sqrt(tuned.validator.baseline)
        ),
        simulation=None,
        notes=(*tuned.notes, *_notes(tuned, solved, held_out)),
        terms=sample.terms,
        per_term=per_term,
        correlation=problem.error.gram if problem.terms <= MOST_TERMS_WITH_CORRELATION else None,
    )


def _notes(tuned: Tuned, solved: Solved, held_out: float) -> Iterator[str]:
    problem, names = tuned.ridge.problem, tuned.sample.terms.names

    def named(terms: Indices) -> str:
        return listed(names[at] for at in terms.tolist())

    if len(constant := np.flatnonzero(problem.scales[:-1] == 0)):
        # Named for each of many groups, they would drown the other notes.
        which = named(constant) if tuned.sample.group is None else "some terms, within the group"
        yield f"constant, so the coefficient is 0: {which}"
    covariances = np.abs(problem.error.last_column()[:-1])
    if problem.rows > 2 and len(copies := problem.active[covariances > problem.scales[-1] * (1 - 1e-12)]):
        yield f"a copy of the target, up to units: {named(copies)} (--drop leaves it out)"
    if len(solved.problem.active) < len(problem.active):
        yield f"held at zero by --nonneg: {named(np.setdiff1d(problem.active, solved.problem.active))}"
    if not solved.penalties.any() and (rank := round(solved.solution.df)) < len(solved.penalties):
        terms = counted(len(solved.penalties), "term")
        yield f"the {terms} have rank {rank:,}, so least squares has many solutions; this is the limit as λ falls to 0"
    if math.isnan(held_out):
        yield "too few rows for a validation error"
