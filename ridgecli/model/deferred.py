"""A part of a model that takes time, and so is worked out when it is first wanted."""

import threading
from collections.abc import Callable
from typing import Any, Generic, TypeVar

Value = TypeVar("Value")


class Deferred(Generic[Value]):
    """Once the value is known, the work is let go, and with it the training rows that it held."""

    def __init__(self, work: Callable[[], Value]) -> None:
        self._work: Callable[[], Value] | None = work
        self._lock = threading.Lock()

    def get(self) -> Value:
        with self._lock:
            if self._work is not None:
                self._value, self._work = self._work(), None
        return self._value

    def __reduce__(self) -> tuple[Any, ...]:
        return known, (self.get(),)


def known(value: Value) -> Deferred[Value]:
    return Deferred(lambda: value)
