"""From the options that name columns to the penalties of their terms."""

import math
from collections.abc import Collection, Mapping

import numpy as np

from ridgecli.arrays import Vector
from ridgecli.design.basis import Basis
from ridgecli.design.design import Design
from ridgecli.design.margins import Line
from ridgecli.errors import DataError, UsageError
from ridgecli.linalg.penalties import TermPenalties
from ridgecli.options import Options
from ridgecli.phrases import quoted
from ridgecli.solvers import p_to_lam

MOST_CONSTRAINED_TERMS = 2_000


def line_scales(block: Basis, design: Design, scales: Vector) -> float:
    """The product of the standard deviations of the columns that enter the block in their own units."""
    lines = [design.effects[margin.column,][0] for margin in block.margins if isinstance(margin, Line)]
    return math.prod(float(scales[design.spans[at].start]) or 1.0 for at in lines)


def term_penalties(
    design: Design, scales: Vector, options: Options, columns: Mapping[str, Collection[str]]
) -> TermPenalties:
    """`columns` has what each pattern in the options matches. A column's setting goes to each of its terms."""
    if options.nonneg and design.terms > MOST_CONSTRAINED_TERMS:
        message = f"the model has {design.terms:,} terms, and the limit for --nonneg is {MOST_CONSTRAINED_TERMS:,}"
        raise DataError(message, "choose fewer with --features")
    penalties = TermPenalties.even(design.terms)
    if options.indicator_scale == "half":
        penalties.units[design.is_coded] = 0.5
    for block, span in design.derived:
        # Standardising each wave would undo the damping that makes a curve smooth.
        if isinstance(block, Basis) and (roughness := block.roughness) is not None:
            penalties.units[span] = roughness * line_scales(block, design, scales) / np.sqrt(2)
    for pattern in options.nonneg:
        penalties.nonneg[np.flatnonzero(design.plain.terms_of(columns[pattern]))] = True
    for pattern, rate in options.p_for:
        penalties.fixed[design.terms_of(columns[pattern])] = p_to_lam(rate)
    for pattern, factor in options.penalty_factor:
        terms = design.terms_of(columns[pattern])
        if not np.isnan(penalties.fixed[np.flatnonzero(design.plain.terms_of(columns[pattern]))]).all():
            raise UsageError(f"--penalty-factor and --p-for both set the penalty of {quoted(pattern)}", "give one")
        penalties.factors[terms] = factor
    return penalties
