"""Work spread over threads, with results in their original order and few of them in flight."""

import ctypes
import functools
import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

# Beyond this the interpreter lock is the bottleneck, and each further thread only holds memory.
MOST_DEFAULT_THREADS = 8
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3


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
    _keep_blocks_on_the_heap()
    try:
        with single_threaded_blas():
            yield Workers(pool, count)
    finally:
        if pool:
            pool.shutdown(cancel_futures=True)


def within(seconds: float, call: Callable[[], Result]) -> Result:
    """The result of `call`, or TimeoutError. A call that never returns does not hold up the program's exit."""
    outcome: Future[Result] = Future()

    def work() -> None:
        try:
            outcome.set_result(call())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return outcome.result(seconds)


@functools.cache
def _keep_blocks_on_the_heap() -> None:
    """Stop glibc from returning each block's arrays to the system, whose page faults can double the time of a read."""
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        # The most that glibc would itself raise these to, which it does not do in a Dask worker.
        mallopt(M_MMAP_THRESHOLD, 32 << 20)
        mallopt(M_TRIM_THRESHOLD, 64 << 20)


def single_threaded_blas() -> AbstractContextManager[Any]:
    limit: AbstractContextManager[Any] = _thread_pools().limit(limits=1, user_api="blas")
    return limit


@functools.cache
def _thread_pools() -> Any:
    return ThreadpoolController()
