"""Values into and out of JSON. A value of the wrong type or size is a ValueError."""

import base64
import math
from typing import Any

import numpy as np

from ridgecli.arrays import Vector

LONGEST_LIST = 10_000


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
    expect(set(map(type, typed(value, list))) <= {str}, "a list of text holds something else")
    return tuple(value)


def packed(values: Any) -> Any:
    """A long array as text, which is several times smaller and faster than a list."""
    if len(values) <= LONGEST_LIST:
        return plain(values)
    from isal import isal_zlib

    return base64.b64encode(isal_zlib.compress(values.astype("<f8").tobytes())).decode()


def _unpacked(text: str, size: int) -> Vector:
    from isal import isal_zlib

    try:
        return np.frombuffer(isal_zlib.decompressobj().decompress(base64.b64decode(text), 8 * size + 8), "<f8").copy()
    except isal_zlib.error as error:  # type: ignore[misc]
        raise ValueError("a packed array is broken") from error


def vector(record: Any, key: str, size: int | None = None, complete: bool = True) -> Vector:
    """Unless `complete`, it may hold nulls."""
    is_packed = isinstance(record[key], str) and size is not None
    values = _unpacked(record[key], size or 0) if is_packed else np.array(typed(record[key], list), float)
    expect(values.shape == (len(values) if size is None else size,), f"'{key}' has the wrong number of entries")
    expect(not complete or bool(np.isfinite(values).all()), f"'{key}' has a gap")
    return values
