"""The command's options as typed keywords."""

from collections.abc import Iterable, Mapping
from typing import TypeAlias

from ridgecli.model.model import ReadingOptions
from ridgecli.options import IndicatorScale, Method, TrainingGaps

Columns: TypeAlias = str | int | Iterable[str | int] | None
PerColumn: TypeAlias = Mapping[str, float] | str | Iterable[str] | None


class FitOptions(ReadingOptions, total=False):
    target: Columns
    features: Columns
    drop: Columns
    categorical: Columns
    weights: str | None
    by: str | None
    missing: TrainingGaps
    method: Method
    no_intercept: bool
    log_target: bool
    nonneg: Columns
    penalty_factor: PerColumn
    p_for: PerColumn
    indicator_scale: IndicatorScale
    lam: float | None
    p: float | None
    alpha: float | None
    df: float | None
    norm_budget: float | None
    cv: str | int | None
    cv_group: str | None
    cv_time: str | None
    one_se: bool
    draws: int | None
    seed: int
    scheduler: str | None
