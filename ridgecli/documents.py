"""Values into and out of JSON. A value of the wrong type or size is a ValueError."""

import math
from typing import Any

import numpy as np

from ridgecli.arrays import Vector


def plain(value: Any) -> Any:
    """A value as JSON holds it: arrays as lists, records as objects, and null for what is undefined."""
    if isinstance(value, np.ndarray):
        return value.tolist() if np.isfinite(value).all() else list(map(plain, value.tolist()))
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if hasattr(value, "__dataclass_fields__"):
        return {name: plain(item) for name, item in vars(value).items()}
    return value


def expect(holds: bool, complaint: str) -> None:
    if not holds:
        raise ValueError(complaint)


def typed(value: Any, kind: Any) -> Any:
    expect(isinstance(value, kind), f"{str(value)[:40]!r} is of the wrong type")
    return value


def number(value: Any) -> float:
    return math.nan if value is None else float(typed(value, int | float))


def texts(value: Any) -> tuple[str, ...]:
    return tuple(typed(item, str) for item in typed(value, list))


def vector(record: Any, key: str, size: int | None = None, complete: bool = True) -> Vector:
    """Unless `complete`, it may hold nulls."""
    values = np.array(typed(record[key], list), float)
    expect(values.shape == (len(values) if size is None else size,), f"'{key}' has the wrong number of entries")
    expect(not complete or bool(np.isfinite(values).all()), f"'{key}' has a gap")
    return values
