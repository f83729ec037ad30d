"""Between numpy and Arrow through buffers: pyarrow's own conversions import pandas, which outlasts a small fit."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ridgecli.arrays import Bytes, Indices, Mask, Vector

Strings: TypeAlias = Any  # a pyarrow.StringArray; pyarrow ships no types


def to_numpy(array: Any, dtype: type) -> NDArray[Any]:
    """A read-only view of the values. Null slots hold anything."""
    if not len(array):
        return np.empty(0, dtype)
    return np.frombuffer(array.buffers()[1], dtype, array.offset + len(array))[array.offset :]


def to_mask(array: Any) -> Mask:
    return to_numpy(pc.cast(array, pa.uint8()), bool)


def to_floats(array: Any) -> Vector:
    """The values as doubles, with NaN for null."""
    values = to_numpy(pc.cast(array, pa.float64(), safe=False), float)
    return np.where(to_mask(pc.is_valid(array)), values, np.nan) if array.null_count else values


def from_numpy(values: NDArray[Any], valid: Mask | None = None) -> Any:
    buffers = [_bitmap(valid), pa.py_buffer(np.ascontiguousarray(values))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)


def from_offsets(data: Bytes | bytes, offsets: Indices, valid: Mask | None = None) -> Strings:
    buffers = [_bitmap(valid), pa.py_buffer(offsets.astype(np.int32, copy=False)), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.string(), len(offsets) - 1, buffers)


def from_texts(texts: Sequence[str]) -> Strings:
    if (joined := "".join(texts)).isascii():
        return from_offsets(joined.encode(), np.append(0, np.fromiter(map(len, texts), int, len(texts)).cumsum()))
    encoded = [text.encode(errors="replace") for text in texts]
    return from_offsets(b"".join(encoded), np.cumsum([0, *map(len, encoded)]))


def as_large(array: Any) -> Strings:
    """As text with 64-bit offsets."""
    return pc.cast(array, pa.large_string())


def bounds_and_bytes(strings: Strings) -> tuple[Indices, Bytes]:
    """String i is `data[bounds[i]:bounds[i + 1]]`."""
    large = as_large(strings)
    bounds = np.frombuffer(large.buffers()[1], np.int64)[large.offset : large.offset + len(large) + 1]
    return bounds, np.frombuffer(large.buffers()[2] or b"", np.uint8)


def take(array: Any, indices: Indices) -> Any:
    return pc.take(array, from_numpy(indices))


def matches(strings: Strings, pattern: str) -> Mask:
    """Which strings are `pattern` from end to end, in any letter case."""
    return to_mask(pc.match_substring_regex(strings, f"^(?:{pattern})$", ignore_case=True))


def distinct(strings: Strings) -> tuple[Strings, Indices]:
    """The different strings, and each string's place among them."""
    encoded = pc.dictionary_encode(strings)
    return encoded.dictionary, to_numpy(encoded.indices, np.int32)


def _bitmap(valid: Mask | None) -> Any:
    return None if valid is None else pa.py_buffer(np.packbits(valid, bitorder="little"))
