"""Finding λ: the best by validation, or the one that meets a stated size."""

import math
from collections.abc import Callable, Iterable
from typing import Literal, NamedTuple

import numpy as np

from ridgecli.arrays import Vector
from ridgecli.fitting.validation import Errors
from ridgecli.linalg.solve import Solution

POINTS_PER_DECADE = 5
# Errors this close are equal. Without it, rounding would pick among them, differently on another machine.
TIE = 1e-10


class Choice(NamedTuple):
    lam: float
    verdict: Literal["zero", "inside", "no signal"]


def spectrum_decades(solutions: Iterable[Solution]) -> tuple[int, int]:
    """The powers of ten between which λ changes the fit."""
    eigenvalues = np.concatenate([solution.spectrum.eigenvalues for solution in solutions])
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


def lam_for_size(size: Callable[[float], float], wanted: float, decades: tuple[int, int]) -> float | None:
    """The λ at which `size`, which falls as λ grows, equals `wanted`: 0 if it starts below, None if it stays above."""
    low, high = 10.0 ** max(decades[0] - 20, -300), 10.0 ** min(decades[1] + 60, 300)
    if size(0.0) <= wanted * (1 + 1e-13):
        return 0.0
    if size(high) > wanted * (1 + 1e-13):
        return None
    return _bisect(lambda lam: size(lam) > wanted, low, high, 62)


def _bisect(holds: Callable[[float], bool], low: float, high: float, rounds: int) -> float:
    for _ in range(rounds):
        middle = math.sqrt(low) * math.sqrt(high)
        low, high = (middle, high) if holds(middle) else (low, middle)
    return low
