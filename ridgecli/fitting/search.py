"""Finding λ: the best by validation, or the one that meets a stated size."""

import math
from collections.abc import Callable, Iterable
from functools import cache
from typing import Literal, NamedTuple

import numpy as np

from ridgecli.arrays import Vector
from ridgecli.fitting.validation import Errors
from ridgecli.linalg.solve import Solution

POINTS_PER_DECADE, MOST_STEPS = 5, 10
# Errors this close are equal. Without it, rounding would pick among them, differently on another machine.
TIE = 1e-10


class Choice(NamedTuple):
    lam: float
    verdict: Literal["zero", "inside", "no signal"]


def spectrum_decades(solutions: Iterable[Solution]) -> tuple[int, int]:
    """The powers of ten between which λ changes the fit."""
    # An iterative solve has no eigenvalues. A level's lies near its own diagonal entry over its penalty.
    eigenvalues = np.concatenate(
        [1 / own.per_lam[own.per_lam > 0] if own.problem.is_sparse else own.spectrum.eigenvalues for own in solutions]
    )
    eigenvalues = eigenvalues[np.isfinite(eigenvalues) & (eigenvalues > 0)]
    if not len(eigenvalues):
        return 0, 0
    # The margin keeps an eigenvalue of exactly 1 from falling to either side.
    return math.floor(np.log10(eigenvalues.min()) + 1e-3), math.ceil(np.log10(eigenvalues.max()) - 1e-3)


def best_lam(validator: Errors, decades: tuple[int, int], one_se: bool) -> Choice | None:
    """Scan the whole range, since the curve can have several minima, then close in. None if it is nowhere defined."""
    low, high = max(decades[0] - 6, -300), min(decades[1] + 4, 300)
    grid = np.logspace(low, high, (high - low) * POINTS_PER_DECADE + 1)
    errors = np.nan_to_num(validator.mse(np.append(grid, 0)), nan=np.inf)
    errors, at_zero = errors[:-1], errors[-1]
    if np.isinf(errors.min()):
        return None
    best = _last_of_the_least(errors)
    lam, least = float(grid[best]), errors[best]
    if 0 < best < len(grid) - 1:
        lam, least = _close_in(validator, grid[best - 1], grid[best + 1])
    if at_zero <= least * (1 + TIE):
        lam, least = 0.0, at_zero
    if one_se:
        lam = _largest_within(validator, least + np.nan_to_num(validator.std_error(lam)), lam, grid, errors)
    return Choice(float(f"{lam:.4g}"), "zero" if lam == 0 else "no signal" if lam == grid[-1] else "inside")


def nearby_best_lam(validator: Errors, start: float, one_se: bool) -> Choice | None:
    """Where each λ costs a solve: walk downhill by factors of 4, and take the lowest point of a parabola there."""
    error = cache(lambda step: float(np.nan_to_num(validator.mse(np.array([start * 4.0**step]))[0], nan=np.inf)))
    step, direction = 0, -1 if error(-1) < error(0) else 1
    while abs(step) < MOST_STEPS and error(step + direction) < error(step) * (1 - 1e-5):
        step += direction
    if math.isinf(error(step)):
        return None
    below, at, above = error(step - 1), error(step), error(step + 1)
    best = step + ((below - above) / (2 * (below - 2 * at + above)) if at < min(below, above) and below < np.inf else 0)
    if one_se:
        limit = at + np.nan_to_num(validator.std_error(start * 4.0**step))
        while best < MOST_STEPS and error(best + 0.5) <= limit:
            best += 0.5
    return Choice(float(f"{start * 4.0**best:.2g}"), "inside")


def _last_of_the_least(errors: Vector) -> int:
    return int(np.flatnonzero(errors <= errors.min() * (1 + TIE))[-1])


def _close_in(validator: Errors, low: float, high: float) -> tuple[float, float]:
    for _ in range(4):
        grid = np.geomspace(low, high, 13)
        errors = np.nan_to_num(validator.mse(grid), nan=np.inf)
        best = _last_of_the_least(errors)
        low, high = grid[max(best - 1, 0)], grid[min(best + 1, len(grid) - 1)]
    return float(grid[best]), float(errors[best])


def _largest_within(validator: Errors, limit: float, lam: float, grid: Vector, errors: Vector) -> float:
    lam = float(grid[errors <= limit].max(initial=lam))
    if lam in (0, grid[-1]):
        return lam
    return _bisect(lambda trial: validator.mse(np.array([trial]))[0] <= limit, lam, float(grid[grid > lam][0]), 16)


def lam_for_size(
    size: Callable[[float], float], wanted: float, decades: tuple[int, int], is_costly: bool
) -> float | None:
    """The λ at which `size`, which falls as λ grows, equals `wanted`: 0 if it starts below, None if it stays above."""
    low, high = 10.0 ** max(decades[0] - 20, -300), 10.0 ** min(decades[1] + 60, 300)
    if is_costly:
        low, high = 10.0 ** (decades[0] - 4), 10.0 ** (decades[1] + 8)
    if size(0.0) <= wanted * (1 + 1e-13):
        return 0.0
    if size(high) > wanted * (1 + 1e-13):
        return None
    return _bisect(lambda lam: size(lam) > wanted, low, high, 22 if is_costly else 62)


def _bisect(holds: Callable[[float], bool], low: float, high: float, rounds: int) -> float:
    for _ in range(rounds):
        middle = math.sqrt(low) * math.sqrt(high)
        low, high = (middle, high) if holds(middle) else (low, middle)
    return low
