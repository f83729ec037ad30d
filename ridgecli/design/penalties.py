"""From the options that name columns to the penalties of their terms."""

from collections.abc import Collection, Mapping

import numpy as np

from ridgecli.design.design import Design
from ridgecli.errors import DataError, UsageError
from ridgecli.linalg.penalties import TermPenalties
from ridgecli.options import Options
from ridgecli.phrases import quoted
from ridgecli.solvers import p_to_lam

MOST_CONSTRAINED_TERMS = 2_000


def term_penalties(design: Design, options: Options, columns: Mapping[str, Collection[str]]) -> TermPenalties:
    """`columns` has what each pattern in the options matches. A column's setting goes to each of its terms."""
    if options.nonneg and len(design.names) > MOST_CONSTRAINED_TERMS:
        message = f"the model has {len(design.names):,} terms, and the limit for --nonneg is {MOST_CONSTRAINED_TERMS:,}"
        raise DataError(message, "choose fewer with --features")
    penalties = TermPenalties.even(len(design.names))
    if options.indicator_scale == "half":
        penalties.units[~design.is_number] = 0.5
    for pattern in options.nonneg:
        penalties.nonneg[design.terms_of(columns[pattern])] = True
    for pattern, rate in options.p_for:
        penalties.fixed[design.terms_of(columns[pattern])] = p_to_lam(rate)
    for pattern, factor in options.penalty_factor:
        terms = design.terms_of(columns[pattern])
        if not np.isnan(penalties.fixed[terms]).all():
            raise UsageError(f"--penalty-factor and --p-for both set the penalty of {quoted(pattern)}", "give one")
        penalties.factors[terms] = factor
    return penalties
