"""`explain`: what each column and pair does, in general or for each row of a table."""

import os
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ridgecli.api.saved import show
from ridgecli.arrays import Indices, Matrix
from ridgecli.checks import require
from ridgecli.design.levels import Levels
from ridgecli.model.fit import Fit
from ridgecli.model.model import Data, Model, rows_as_frame, warn
from ridgecli.model.shapes import Axis, shape_of
from ridgecli.results import Result, stack_columns

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Profile:
    """One effect of one fit. Under --log-target, its sizes are in per cent."""

    fit: Fit
    effect: tuple[str, ...]
    spread: float  # the standard deviation of what it adds, on the scale of the fit

    @property
    def name(self) -> str:
        return ":".join(self.effect)

    @property
    def importance(self) -> float:
        return float(in_shown_units(self.fit, np.array(self.spread)))

    @property
    def axes(self) -> tuple[Axis, ...]:
        return self._shape[0]

    @property
    def changes(self) -> Matrix:
        """From the commonest level, for a text column, and otherwise from an average row."""
        return in_shown_units(
            self.fit, self._shape[1] - (0 if self.rows is None else self._shape[1][np.argmax(self.rows)])
        )

    @cached_property
    def rows(self) -> Indices | None:
        """Per level, for a text column."""
        at = self.fit.design.effects[self.effect][0]
        is_text = isinstance(self.fit.design.blocks[at], Levels)
        return self.fit.per_term.rows[self.fit.design.spans[at]] if is_text else None

    @cached_property
    def slope(self) -> float | None:
        """Per unit, if the effect is a straight line."""
        slope = self.fit.slope(self.effect)
        return None if len(self.effect) == 2 or np.isnan(slope) else slope

    @cached_property
    def _shape(self) -> tuple[tuple[Axis, ...], Matrix]:
        return shape_of(self.fit, self.effect, points=2 if self.slope is not None and not self.fit.log_target else None)

    def columns(self) -> dict[str, Any]:
        changes, cells = self.changes.ravel(), [axis.texts() for axis in self.axes]
        return {
            "effect": [self.name] * len(changes),
            "importance": np.full(len(changes), self.importance),
            "at": [cell for cell in cells[0] for _ in range(len(changes) // len(cells[0]))],
            "second_at": cells[1] * len(cells[0]) if len(cells) == 2 else [""] * len(changes),
            "rows": np.full(len(changes), np.nan) if self.rows is None else self.rows.astype(float),
            "change": changes,
        }


def in_shown_units(fit: Fit, changes: Matrix) -> Matrix:
    with np.errstate(over="ignore"):
        return 100 * np.expm1(changes) if fit.log_target else changes


@dataclass(frozen=True, repr=False)
class Explanation(Result):
    model: Model
    notes: tuple[str, ...] = ()

    @property
    def headline(self) -> str:
        return f"the effects in the {self.model.headline}"

    def profiles(self, fit: Fit) -> list[Profile]:
        """The most important first."""
        profiles = (Profile(fit, *pair) for pair in zip(fit.design.effects, fit.importances.tolist(), strict=True))
        return sorted(profiles, key=lambda profile: -profile.spread)

    def columns(self) -> dict[str, Any]:
        """A row per effect and level or point."""
        return self.model.stacked(
            [stack_columns([own.columns() for own in self.profiles(fit)]) for fit in self.model.fits]
        )

    def _shown(self) -> "pd.DataFrame":
        return self.to_frame().drop(columns=["at", "second_at", "rows", "change"]).drop_duplicates()


def explain(
    model: Model | str | os.PathLike[str], data: "Data | None" = None, **options: Any
) -> "Explanation | pd.DataFrame":
    """With no data, the effects. With data, each row's baseline and contributions, which add up to its prediction."""
    model = show(model)
    if data is None:
        require(not options, f"{', '.join(options)} needs rows to explain", "name a FILE, or - for standard input")
        return Explanation(model)
    frame = rows_as_frame(prediction := model.apply("explain", data, options), data)
    warn(prediction.notes)
    return frame
