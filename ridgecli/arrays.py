"""The numpy arrays that pass between layers."""

from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

Vector: TypeAlias = NDArray[np.floating[Any]]
Matrix: TypeAlias = NDArray[np.floating[Any]]
Indices: TypeAlias = NDArray[np.integer[Any]]
Mask: TypeAlias = NDArray[np.bool_]
Bytes: TypeAlias = NDArray[np.uint8]


def best_order(rows: int, columns: int) -> Literal["F", "C"]:
    """numpy is fastest along the direction that lies together in memory, so that is the longer one."""
    return "F" if rows >= columns else "C"
