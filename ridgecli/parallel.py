"""Work spread over threads, with results in their original order and few of them in flight."""

import functools
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

# Beyond this the interpreter lock is the bottleneck, and each further thread only holds memory.
MOST_DEFAULT_THREADS = 8


@dataclass(frozen=True)
class Workers:
    pool: ThreadPoolExecutor | None = None
    count: int = 1

    def map(self, function: Callable[[Item], Result], items: Iterable[Item], ahead: int = 1) -> Iterator[Result]:
        """Apply `function` to each item, with at most `ahead` items per thread waiting."""
        if self.pool is None:
            yield from map(function, items)
            return
        waiting: deque[Future[Result]] = deque()
        source = iter(items)
        while True:
            try:
                waiting.append(self.pool.submit(function, next(source)))
            except StopIteration:
                break
            except Exception:
                # An earlier item's fault comes first, whatever the number of threads.
                while waiting:
                    yield waiting.popleft().result()
                raise
            if len(waiting) > ahead * self.count:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()


@contextmanager
def start_workers(threads: int | None) -> Iterator[Workers]:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    count = threads or min(cores, MOST_DEFAULT_THREADS)
    pool = ThreadPoolExecutor(count) if count > 1 else None
    # Freeing one large array makes glibc keep smaller ones on the heap, sparing each block its page faults.
    np.empty(30 << 20, np.uint8)
    try:
        with single_threaded_blas():
            yield Workers(pool, count)
    finally:
        if pool:
            pool.shutdown(cancel_futures=True)


def single_threaded_blas() -> AbstractContextManager[Any]:
    limit: AbstractContextManager[Any] = _thread_pools().limit(limits=1, user_api="blas")
    return limit


@functools.cache
def _thread_pools() -> Any:
    return ThreadpoolController()
