"""Held-out error of --auto beside default gradient boosting. `python benchmarks/against_boosting.py [DRAW]`"""

import sys
import warnings

import numpy as np
import pandas as pd
from real_tables import boosted_predictions, mixed_texts, split, tables

import ridgecli


def measure(table):
    training, held = split(table)
    texts = mixed_texts(table)
    auto, plain = (ridgecli.fit(training, target="y", categorical=texts, auto=auto) for auto in (True, False))

    def rmse(predictions):
        # A target that is an exact function of the others leaves only rounding to compare.
        return max(float(np.sqrt(np.mean((predictions - held["y"]) ** 2))), 1e-6 * table["y"].std())

    errors = {"auto": rmse(auto.predict(held)), "plain": rmse(plain.predict(held))}
    validation = max(auto.validation.rmse, 1e-6 * table["y"].std())
    return {
        "rows": len(table),
        **errors,
        "boosting": rmse(boosted_predictions(training, held)),
        "validation": validation,
    }


def summary(ratios):
    clipped = ratios.clip(0.5, 2)
    return f"geometric mean {np.exp(np.log(clipped).mean()):.3f}, median {clipped.median():.3f}"


if __name__ == "__main__":
    warnings.simplefilter("ignore", ridgecli.PredictionNote)
    draws = ("named", sys.argv[1] if sys.argv[1:] else "published")
    found = pd.DataFrame({name: measure(table) for draw in draws for name, table in tables(draw)}).T
    found["over boosting"], found["over plain"] = found["auto"] / found["boosting"], found["auto"] / found["plain"]
    print(found.to_string(float_format="{:.5g}".format))
    for name in ("plain", "auto"):
        ratios = found[name] / found["boosting"]
        print(f"{name} over boosting: {summary(ratios)}, won {(ratios < 1).sum()} of {len(found)}")
    print(
        f"auto over plain: {summary(found['over plain'])}, worst {found['over plain'].nlargest(3).round(3).to_dict()}"
    )
    print(f"validation over held-out: {summary(found['validation'] / found['auto'])}")
