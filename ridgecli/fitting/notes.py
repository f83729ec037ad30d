"""What a user should know about one fit."""

import math
from collections.abc import Iterator

import numpy as np

from ridgecli.arrays import Indices
from ridgecli.data.dataset import Dataset
from ridgecli.design.choices import LEAST_ROWS
from ridgecli.fitting.uncertainty import why_no_std_errors
from ridgecli.linalg.solve import Solution
from ridgecli.options import Options
from ridgecli.phrases import counted, listed

MANY_RARE_LEVELS = 50


def fit_notes(
    dataset: Dataset, solution: Solution, rows: Indices, held_out_mse: float, options: Options
) -> Iterator[str]:
    problem, route = solution.problem, solution.route

    def named(terms: Indices) -> str:
        return listed(dataset.design.names[at] for at in terms.tolist())

    if len(constant := np.flatnonzero(problem.scales[: dataset.design.plain.terms] == 0)):
        # Named for each of many groups, they would drown the other notes.
        which = named(constant) if dataset.scope.group is None else "some terms, within the group"
        yield f"constant, so the coefficient is 0: {which}"
    covariances = np.abs(problem.products.last_column()[:-1])
    if problem.rows > 2 and len(copies := problem.active[covariances > problem.scales[-1] * (1 - 1e-12)]):
        yield f"a copy of the target, up to units: {named(copies)} (--drop leaves it out)"
    if len(route.problem.active) < len(problem.active):
        yield f"held at zero by --nonneg: {named(np.setdiff1d(problem.active, route.problem.active))}"
    if not problem.is_sparse and not route.penalties.any() and (rank := round(route.df)) < len(route.penalties):
        terms = counted(len(route.penalties), "term")
        yield f"the {terms} have rank {rank:,}, so least squares has many solutions; this is the limit as λ falls to 0"
    if copies_held := problem.rows - dataset.for_validation.problem.rows:
        yield f"{counted(copies_held, 'row')} repeating another exactly: copies are held out together in validation"
    if not options.learns_rates and options.method != "standard" and options.indicator_scale == "unit":
        rare = [
            block.name
            for block, span in dataset.design.plain.coded
            if np.count_nonzero(rows[span] < LEAST_ROWS) >= MANY_RARE_LEVELS
        ]
        if rare:
            yield f"{listed(rare)}: many rare levels, shrunk no more than common ones; --auto shrinks each by its rows"
    if math.isnan(held_out_mse):
        yield "too few rows for a validation error"
    if reason := why_no_std_errors(dataset, problem):
        yield reason
