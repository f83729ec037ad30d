"""Held-out error of --auto on tables of ids, beside scikit-learn's Ridge at the alpha that is best with hindsight."""

import warnings

import numpy as np
from real_tables import load, split
from sklearn.linear_model import Ridge
from sklearn.preprocessing import OneHotEncoder

import ridgecli

TABLES = {("dslabs", "movielens"): (["userId", "movieId"], "rating"), ("lme4", "InstEval"): (["s", "d"], "y")}

if __name__ == "__main__":
    warnings.simplefilter("ignore", ridgecli.PredictionNote)
    for name, (ids, target) in TABLES.items():
        training, held = split(load(*name)[[*ids, target]])
        scores = ridgecli.fit(training, target=target, categorical=ids, auto=True).score(held, interval=0.9).iloc[0]
        encoder = OneHotEncoder(handle_unknown="ignore").fit(training[ids])
        terms, held_terms = encoder.transform(training[ids]), encoder.transform(held[ids])
        best = min(
            np.sqrt(np.mean((Ridge(alpha).fit(terms, training[target]).predict(held_terms) - held[target]) ** 2))
            for alpha in np.geomspace(0.5, 50, 25)
        )
        print(f"{name[1]}: RMSE {scores['rmse']:.5f}, {scores['rmse'] / best:.4f} of Ridge's best")
        print(f"  90% intervals cover {scores['coverage']:.1%}")
