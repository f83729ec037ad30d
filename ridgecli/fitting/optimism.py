"""What validation cannot see: the rates were learned, and the blocks chosen, on the rows that it holds out.

Tuning acts like extra degrees of freedom, each of which adds 2σ²/n to the error on new rows. It gains them only on
blocks near the noise, since a strong block is kept, and hardly shrunk, whatever the noise happens to be.
"""

import numpy as np

from ridgecli.data.dataset import Dataset
from ridgecli.fitting.effects import importance
from ridgecli.linalg.solve import Solution

# Set by simulation, for a block at the level of the noise.
DF_OF_A_RATE, DF_OF_A_CHOICE = 0.8, 2.0
# At this ratio of a block's variance per degree of freedom to the noise's, it is charged half.
HALF_CHARGED = 10


def tuning_charge(dataset: Dataset, solution: Solution, for_rates: bool, for_choices: bool) -> float:
    """The factor by which the validation MSE falls short."""
    design, rows = dataset.design, dataset.for_validation.effective_rows
    standardised, term_df, noise = solution.coefficients, solution.term_df, solution.route.mse / rows
    extra_df = 0.0
    for block, span in zip(design.blocks, design.spans, strict=True):
        df = float(term_df[span].sum())
        variance = importance(solution, standardised, np.arange(span.start, span.stop)) ** 2
        weakness = 1 / (1 + variance / (HALF_CHARGED * noise * max(df, 1) + 1e-300))
        is_chosen = for_choices and block.kind in ("pair", "values")
        extra_df += weakness * min(df, 1) * (DF_OF_A_RATE * for_rates + DF_OF_A_CHOICE * is_chosen)
    return 1 + 2 * extra_df / rows
