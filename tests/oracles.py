"""Right answers by routes that share no code with ridgecli: exact fractions and brute force."""

from fractions import Fraction
from itertools import product

import numpy as np


def solve_exactly(matrix, vector):
    rows = [[*row, value] for row, value in zip(matrix, vector, strict=True)]
    for at in range(len(rows)):
        pivot = next(row for row in range(at, len(rows)) if rows[row][at])
        rows[at], rows[pivot] = rows[pivot], rows[at]
        rows[at] = [cell / rows[at][at] for cell in rows[at]]
        for row in range(len(rows)):
            if row != at:
                rows[row] = [cell - rows[row][at] * lead for cell, lead in zip(rows[row], rows[at], strict=True)]
    return [row[-1] for row in rows]


def exact_ridge(X, y, lam, standard=False, intercept=True):
    """Coefficients and intercept in rational arithmetic."""
    columns = [[Fraction(float(cell)) for cell in column] for column in [*np.transpose(X), y]]
    means = [sum(column) / len(y) * intercept for column in columns]
    centred = [[cell - mean for cell in column] for column, mean in zip(columns, means, strict=True)]
    moments = [[sum(a * b for a, b in zip(u, v, strict=True)) / len(y) for v in centred] for u in centred[:-1]]
    for at, row in enumerate(moments):
        row[at] += Fraction(lam) * (1 if standard else row[at])
    weights = solve_exactly([row[:-1] for row in moments], [row[-1] for row in moments])
    offset = means[-1] - sum(weight * mean for weight, mean in zip(weights, means, strict=False))
    return np.array(weights, float), float(offset)


def enumerate_masks(X, y, rates):
    """Least squares over every dropout mask, each weighted by its probability. Returns it and its expected MSE."""
    X, y, rates = X - X.mean(axis=0), y - y.mean(), np.broadcast_to(rates, X.shape[1])
    masks = np.array(list(product([0, 1], repeat=X.shape[1])))
    roots = np.sqrt(np.where(masks, 1 - rates, rates).prod(axis=1))
    rows = np.vstack([root * X * mask for root, mask in zip(roots, masks, strict=True)])
    targets = np.concatenate([root * y for root in roots])
    solution = np.linalg.lstsq(rows, targets, rcond=None)[0]
    return solution * (1 - rates), np.sum((targets - rows @ solution) ** 2) / len(y)


def plain_ridge(X, y, penalties, weights=None, intercept=True):
    """Minimise the weighted MSE + Σ penalties·w² as one stacked least-squares problem."""
    shares = np.ones(len(y)) / len(y) if weights is None else weights / weights.sum()
    x_mean, y_mean = shares @ X * intercept, shares @ y * intercept
    rows = np.vstack([(X - x_mean) * np.sqrt(shares)[:, None], np.diag(np.sqrt(penalties))])
    targets = np.concatenate([(y - y_mean) * np.sqrt(shares), np.zeros(X.shape[1])])
    coefficients = np.linalg.lstsq(rows, targets, rcond=1e-13)[0]
    return coefficients, y_mean - x_mean @ coefficients


def variances(X, weights=None, intercept=True):
    return np.average((X - np.average(X, axis=0, weights=weights) * intercept) ** 2, axis=0, weights=weights)


def encode(frame, training, weights=None):
    """One-hot levels and mean fills, learnt from `training`. An unseen level is the average of the seen ones."""
    columns = {}
    for name in frame:
        if training[name].dtype.kind in "fi":
            seen = training[name].notna().to_numpy()
            mean = np.average(training[name][seen], weights=None if weights is None else weights[seen])
            columns[name] = frame[name].fillna(mean)
        else:
            for level in sorted(set(training[name])):
                share = np.average(training[name] == level, weights=weights)
                columns[f"{name}={level}"] = np.where(frame[name].isin(training[name]), frame[name] == level, share)
    return np.column_stack(list(columns.values())).astype(float)


def fit_and_predict(training, testing, lam, weights=None, standard=False, intercept=True):
    """Predictions for `testing` by ridge on `training`, whose target is y."""
    features = training.drop(columns="y")
    X, new = encode(features, features, weights), encode(testing[features.columns], features, weights)
    penalties = lam * (np.ones(X.shape[1]) if standard else variances(X, weights, intercept))
    coefficients, offset = plain_ridge(X, training["y"].to_numpy(), penalties, weights, intercept)
    return new @ coefficients + offset


def held_out_rmse(frame, splits, lam, weights=None, **settings):
    """`splits` are pairs of masks: the training rows and the held-out rows."""
    weights = np.ones(len(frame)) if weights is None else weights
    errors = [
        fit_and_predict(frame[train], frame[test], lam, weights[train], **settings) - frame["y"][test]
        for train, test in splits
    ]
    used = np.concatenate([weights[test] for _, test in splits])
    return np.sqrt(np.average(np.concatenate(errors) ** 2, weights=used))


def press_rmse(X, y, penalties, weights=None, intercept=True):
    """Leave-one-out by refitting n times, with the summed penalty held fixed."""
    weights = np.ones(len(y)) if weights is None else weights
    errors = []
    for row in range(len(y)):
        rest = np.arange(len(y)) != row
        scaled = penalties * weights.sum() / weights[rest].sum()
        coefficients, offset = plain_ridge(X[rest], y[rest], scaled, weights[rest], intercept)
        errors.append(y[row] - X[row] @ coefficients - offset)
    return np.sqrt(np.average(np.square(errors), weights=weights))
