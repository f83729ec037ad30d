"""One fitted regression. An undefined number is NaN."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ridgecli.arrays import Indices, Mask, Matrix, Vector
from ridgecli.design.basis import Basis
from ridgecli.design.design import Design
from ridgecli.design.margins import Line
from ridgecli.model.deferred import Deferred

INTERCEPT = "(intercept)"
MOST_TERMS_WITH_CORRELATION = 1_000


@dataclass(frozen=True)
class Training:
    """How the training table was read, which prediction repeats."""

    by: str | None
    weights: str | None
    separator: str | None
    decimal: str  # assumed again for a file with the same separator, where its own cells leave it open
    units: Mapping[str, str]  # the per cent or currency sign of each column that had one
    na: tuple[str, ...]
    notes: tuple[str, ...]
    has_exact_levels: bool = False  # its levels were told apart by their spelling


@dataclass(frozen=True)
class PenaltyUsed:
    lam: float
    p: float  # NaN for standard ridge, whose rate is per term
    alpha: float
    chosen_by: str

    @property
    def is_learned(self) -> bool:
        """Whether each block has a rate of its own, which λ multiplies."""
        return self.chosen_by.startswith("evidence")


@dataclass(frozen=True)
class Quality:
    """On the training rows."""

    rmse: float
    r2: float
    df: float


@dataclass(frozen=True)
class Validation:
    scheme: str
    folds: int
    rmse: float
    r2: float
    baseline_rmse: float  # of predicting the mean, under the same scheme
    weight: float  # of the rows that were tested
    # Of the fit without its derived terms. It is NaN if none were asked for, which must not make two records unequal.
    lines_rmse: float = field(default=np.nan, compare=False)


@dataclass(frozen=True)
class Effect:
    """A column, a cycle or a pair, over all of its blocks."""

    df: float
    p: float
    importance: float  # the standard deviation of what it adds to the prediction


@dataclass(frozen=True)
class Simulation:
    draws: int
    seed: int
    gap: float  # ‖simulated − exact‖/‖exact‖ over the standardised coefficients
    expected_mse: float  # with cells dropped
    least_squares_expected_mse: float


@dataclass(frozen=True, eq=False)
class Spread:
    """The expected size of a row's error, and how the errors are distributed once divided by that."""

    at_means: float
    estimates: Vector  # per term
    knots: Vector  # of the prediction
    slopes: Vector  # between each two knots
    floor: float
    shares: Vector = field(default_factory=lambda: np.empty(0))  # of the errors that lie below each of `ratios`
    ratios: Vector = field(default_factory=lambda: np.empty(0))


@dataclass(frozen=True, eq=False)
class Uncertainty:
    intercept_std_error: float
    std_errors: Vector
    vifs: Vector


@dataclass(frozen=True, eq=False)
class PerTerm:
    estimates: Vector
    simulated: Vector
    penalties: Vector  # on the diagonal of the correlation matrix
    per_lam: Vector  # what λ = 1 would add, which settles ties among collinear terms at λ = 0
    rows: Indices  # that have the level; for any other term, all of them
    means: Vector
    scales: Vector  # σ, which is 0 for a constant
    low: Vector
    high: Vector
    had_gaps: Mask
    nonneg: Mask


@dataclass(frozen=True, eq=False)
class Fit:
    method: str
    target: str
    group: str | None
    rows: int
    has_intercept: bool
    log_target: bool
    intercept: float
    at_means: float  # the prediction for an average row
    target_range: tuple[float, float]  # on the scale of the fit
    penalty: PenaltyUsed
    quality: Quality
    validation: Validation
    simulation: Simulation | None
    notes: tuple[str, ...]
    design: Design = field(repr=False)
    per_term: PerTerm = field(repr=False)
    uncertainty: Deferred[Uncertainty] = field(repr=False)  # on a wide table it costs more than the fit
    block_scales: Vector = field(repr=False)  # the standard deviation of each derived block's effect
    # Of the `refit_terms` that vary, bordered by their covariance with the target.
    correlation: Matrix | None = field(repr=False)
    effects: tuple[Effect, ...] = ()  # in the order of the design's, if derived terms were asked for
    is_pooled: bool = False  # what would give a row away has been taken out

    @property
    def intercept_std_error(self) -> float:
        return self.uncertainty.get().intercept_std_error

    @property
    def standardized(self) -> Vector:
        return self.per_term.estimates * self.per_term.scales

    @property
    def importances(self) -> Vector:
        """For each of the design's effects, the standard deviation of what it adds to the prediction."""
        if self.effects:
            return np.array([effect.importance for effect in self.effects])
        terms, sizes = self.per_term, np.abs(self.standardized)
        if not self.has_intercept:
            sizes = np.sqrt(np.maximum(sizes**2 - (terms.means * terms.estimates) ** 2, 0))
        for block, span in self.design.coded:
            sizes[span.start] = np.sqrt(
                terms.means[span] @ block.effects(terms.estimates[span], terms.means[span]) ** 2
            )
        return sizes[self.design.starts]

    def slope(self, effect: tuple[str, ...]) -> float:
        """Of an effect that is a single straight line, or a single product of two. Otherwise NaN."""
        design = self.design
        first, *others = (at for at in design.effects[effect] if design.blocks[at].kind != "gap")
        block = design.blocks[first]
        is_product = isinstance(block, Basis) and all(isinstance(margin, Line) for margin in block.margins)
        is_straight = not others and (block.kind == "line" or is_product)
        return float(self.per_term.estimates[design.starts[first]]) if is_straight else np.nan

    @property
    def refit_terms(self) -> PerTerm:
        """The terms of a refit for a gap: the plain ones, and each derived block's effect, which keeps its shape."""
        terms, spans, scales = self.per_term, [span for _, span in self.design.derived], self.block_scales
        if not spans:
            return terms
        paid = np.array([terms.penalties[span] @ self.standardized[span] ** 2 for span in spans])
        own = {
            "estimates": 1.0,
            "penalties": paid / np.where(scales > 0, scales, 1) ** 2,
            "per_lam": 1.0,
            "rows": self.rows,
            "means": [terms.means[span] @ terms.estimates[span] for span in spans],
            "scales": scales,
        }
        return PerTerm(
            **{
                name: np.append(values[: spans[0].start], np.full(len(spans), own.get(name, 0), values.dtype))
                for name, values in vars(terms).items()
            }
        )

    def columns(self) -> dict[str, Any]:
        """The table of terms, column by column, without the intercept."""
        per_term, uncertainty = self.per_term, self.uncertainty.get()
        columns = {
            "term": self.design.names,
            "estimate": per_term.estimates,
            "standardized": self.standardized,
            "p": per_term.penalties / (1 + per_term.penalties),
            "std_error": uncertainty.std_errors,
            "vif": uncertainty.vifs,
        }
        return columns | ({"simulated": per_term.simulated} if self.simulation else {})

    def columns_with_intercept(self) -> dict[str, Any]:
        own = {"estimate": self.intercept, "std_error": self.intercept_std_error}
        if self.simulation:
            shift = (self.per_term.estimates - self.per_term.simulated) @ self.per_term.means
            own["simulated"] = self.intercept + float(shift) * self.has_intercept
        return {
            name: [INTERCEPT, *values] if name == "term" else np.concatenate([[own.get(name, np.nan)], values])
            for name, values in self.columns().items()
        }
