"""Coverage and sharpness of 90% intervals on held-out rows. `python benchmarks/intervals.py [DRAW]`"""

import sys
import warnings

import numpy as np
from real_tables import mixed_texts, split, tables

import ridgecli

LEVEL = 0.9


def interval_score(actual, lower, upper):
    """The width, plus 2/(1 − level) times the distance of each miss."""
    return np.mean(upper - lower + 2 / (1 - LEVEL) * (np.maximum(lower - actual, 0) + np.maximum(actual - upper, 0)))


def measure(table, auto):
    training, held = split(table)
    model = ridgecli.fit(training, target="y", categorical=mixed_texts(table), auto=auto)
    (predicted, lower, upper), actual = model.predict(held, interval=LEVEL).to_numpy().T, held["y"].to_numpy()
    # The single width that scores best on the held-out rows themselves.
    half = np.quantile(np.abs(actual - predicted), LEVEL)
    single = interval_score(actual, predicted - half, predicted + half)
    return np.mean((lower <= actual) & (actual <= upper)), interval_score(actual, lower, upper) / single


if __name__ == "__main__":
    warnings.simplefilter("ignore", ridgecli.PredictionNote)
    drawn = [table for _, table in tables(sys.argv[1] if sys.argv[1:] else "published")]
    for auto in (False, True):
        coverage, ratio = np.array([measure(table, auto) for table in drawn]).T
        print(f"{'--auto' if auto else 'plain'}: coverage {coverage.mean():.1%}, lowest {coverage.min():.1%}")
        print(f"  under 83% on {(coverage < 0.83).sum()} of {len(drawn)}")
        print(f"  score over a single width's {ratio.clip(0.5, 2).mean():.3f}")
