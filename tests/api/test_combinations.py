"""Options drawn together, against brute-force refits that share no code with ridgecli."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import lsq_linear

import ridgecli
from ridgecli.data.folds import FoldAssigner, Scheme
from ridgecli.tables.values.batch import Batch
from tests.helpers import line, mixed_frame
from tests.oracles import encode, variances

pytestmark = pytest.mark.filterwarnings("ignore::ridgecli.PredictionNote")
FEATURES = ["x0", "city", "x1", "x2", "twin"]


def draw(seed):
    random, rows = np.random.default_rng(seed), 96

    def sometimes(chance=0.35):
        return random.random() < chance

    frame = mixed_frame(seed, rows, gaps=sometimes(0.5)).assign(
        twin=lambda frame: 7 * frame["x1"] if sometimes() else random.normal(size=rows),
        w=random.integers(1, 4, rows),
        shop=np.arange(rows) % 2,
        who=random.integers(0, 9, rows),
        t=random.permutation(rows) // 2,
    )
    options = {"lam": random.choice([0, 0.02, 0.7]), "method": random.choice(["correlation", "standard", "dropout"])}
    extras = {
        "no_intercept": True,
        "weights": "w",
        "by": "shop",
        "penalty_factor": {str(random.choice(["x0", "city"])): random.choice([0, 4])},
        "p_for": {"x2": 0.4},
    }
    options |= {name: value for name, value in extras.items() if sometimes()}
    schemes = [{"cv": "loo"}, {"cv": "gcv"}, {"cv": 4}, {"cv_group": "who", "cv": 3}, {"cv_time": "t", "cv": 2}]
    options |= schemes[seed % 5]
    if seed % 5 > 1 and options["lam"] and options.get("penalty_factor") != {"city": 0} and sometimes():
        options["nonneg"] = "x0,x2"
    return frame, options


class BruteForce:
    """Ridge on one frame, as stacked least squares. λ = 0 is approached from above."""

    def __init__(self, frame, options, features=FEATURES):
        self.frame, self.features, self.intercept = frame, features, not options.get("no_intercept")
        self.weights = frame["w"].to_numpy(float) if "weights" in options else np.ones(len(frame))
        self.X, self.y = self.terms(frame), frame["y"].to_numpy()
        owners = np.array([name for name in features for _ in range(frame[name].nunique() if name == "city" else 1)])
        self.spread = variances(self.X, self.weights, self.intercept)
        self.penalties = (options["lam"] or 1e-9) * (self.spread**0 if options["method"] == "standard" else self.spread)
        for name, factor in options.get("penalty_factor", {}).items():
            self.penalties[owners == name] *= factor
        for name, p in options.get("p_for", {}).items():
            self.penalties[owners == name] = p / (1 - p) * self.spread[owners == name]
        self.lower = np.where(np.isin(owners, options.get("nonneg", "").split(",")), 0, -np.inf)
        self.coefficients, self.offset = self.solve(self.weights)

    def terms(self, frame):
        return encode(frame[self.features], self.frame[self.features], self.weights)

    def solve(self, weights):
        """With the summed penalty of all the rows, whichever of them `weights` keeps."""
        x_mean, y_mean = (np.average(values, axis=0, weights=weights) * self.intercept for values in (self.X, self.y))
        roots = np.sqrt(weights / self.weights.sum())
        rows = np.vstack([(self.X - x_mean) * roots[:, None], np.diag(np.sqrt(self.penalties))])
        targets = np.append((self.y - y_mean) * roots, 0 * self.penalties)
        if np.isfinite(self.lower).any():
            coefficients = lsq_linear(rows, targets, (self.lower, np.inf), "bvls", tol=1e-14).x
        else:
            coefficients = np.linalg.lstsq(rows, targets, rcond=1e-12)[0]
        return coefficients, y_mean - x_mean @ coefficients

    def predict(self, frame):
        return self.terms(frame) @ self.coefficients + self.offset


def held_out_errors(frame, options):
    """An error per row; NaN for a row that is never tested."""
    whole, errors = BruteForce(frame, options), np.full(len(frame), np.nan)
    if options["cv"] == "loo":
        for row in range(len(frame)):
            coefficients, offset = whole.solve(whole.weights * (np.arange(len(frame)) != row))
            errors[row] = whole.y[row] - whole.X[row] @ coefficients - offset
        return errors
    if options["cv"] == "gcv":
        residuals, leverage = whole.y - whole.predict(frame), 0
        for row, whole.y in enumerate(np.eye(len(frame))):
            coefficients, offset = whole.solve(whole.weights)
            leverage += whole.X[row] @ coefficients + offset
        return residuals / (1 - leverage / len(frame))
    if "cv_group" in options:
        folds = pd.factorize(frame["who"])[0] % 3
    elif "cv_time" in options:
        folds = np.searchsorted(np.sort(frame["t"])[[len(frame) // 3, 2 * len(frame) // 3]], frame["t"], side="right")
    else:
        folds = FoldAssigner(Scheme("kfold", 4), 1).assign([Batch(("y",), np.zeros((len(frame), 1)))])[0]
    for fold in range("cv_time" in options, folds.max() + 1):
        training, held = frame[folds < fold if "cv_time" in options else folds != fold], frame[folds == fold]
        errors[folds == fold] = held["y"] - BruteForce(training, options).predict(held)
    return errors


@pytest.mark.parametrize("seed", range(60))
def test_any_options_together_equal_brute_force(seed, route):
    frame, options = draw(seed)
    model = ridgecli.fit(frame, target="y", features=FEATURES, **options)
    for number, fit in enumerate(model.fits):
        own = frame if fit.group is None else frame[frame["shop"] == int(fit.group)]
        expected, errors = BruteForce(own, options), held_out_errors(own, options)
        if options.get("penalty_factor") != {"city": 0}:
            assert_allclose(line(model, number), [expected.offset, *expected.coefficients], rtol=1e-4, atol=1e-5)
        assert_allclose(model.predict(own, missing="mean"), expected.predict(own), atol=1e-6)

        tested = ~np.isnan(errors)
        mse = np.average(errors[tested] ** 2, weights=expected.weights[tested])
        variance = variances(expected.y[tested], expected.weights[tested], expected.intercept)
        assert_allclose([fit.validation.rmse**2, 1 - fit.validation.r2], [mse, mse / variance], rtol=1e-6)

        # The twin no longer follows x1 here, so the way in which the two share their effect shows.
        new = own.dropna().head(3).assign(twin=lambda frame: frame["twin"] + 1)
        for absent in (["x0"], ["twin", "x2"], ["city", "x1"]):
            refit = BruteForce(own, options, [name for name in FEATURES if name not in absent])
            assert_allclose(model.predict(new.assign(**dict.fromkeys(absent))), refit.predict(new), atol=1e-4)
