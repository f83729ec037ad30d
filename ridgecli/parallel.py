"""Work spread over threads, with results in their original order and few of them in flight."""

import ctypes
import functools
import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from itertools import islice
from typing import TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

# Beyond this the interpreter lock is the bottleneck, and each further thread only holds memory.
MOST_DEFAULT_THREADS = 8
M_TRIM_THRESHOLD, M_MMAP_MAX, M_ARENA_MAX = -1, -4, -8

_thread_pools = functools.cache(ThreadpoolController)
_blas_lock = threading.Lock()


@dataclass(frozen=True, eq=False)
class Workers:
    pool: ThreadPoolExecutor | None = None
    count: int = 1
    blas_limit: ExitStack = field(default_factory=ExitStack)

    @contextmanager
    def idle(self) -> Iterator[None]:
        """BLAS has its own threads back while the workers have nothing to do."""
        self.blas_limit.close()
        yield
        self.blas_limit.enter_context(single_threaded_blas())

    def read(self, function: Callable[[Item], Result], pieces: Iterable[Item]) -> Iterator[Result]:
        """As `map`. A table's first piece is already parsed, and is often its only one, so it starts no thread."""
        rest = iter(pieces)
        yield from map(function, islice(rest, 1))
        yield from self.map(function, rest, ahead=2)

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
    try:
        with ExitStack() as limit:
            limit.enter_context(single_threaded_blas())
            yield Workers(pool, count, limit)
    finally:
        if pool:
            pool.shutdown(cancel_futures=True)


def in_background(call: Callable[[], Result]) -> Future[Result]:
    """For a call that may never return, which must not hold up the program's exit."""
    outcome: Future[Result] = Future()

    def work() -> None:
        try:
            outcome.set_result(call())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return outcome


def keep_chunks_on_the_heap() -> None:
    """Stop glibc from returning each chunk's arrays to the system, whose page faults can double the time of a read.

    It lasts as long as the process, so only the command and a cluster's workers call it.
    """
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(M_MMAP_MAX, 0)
        mallopt(M_TRIM_THRESHOLD, 256 << 20)
        # One heap for all the threads, so that each can use what another has freed.
        mallopt(M_ARENA_MAX, 1)


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """The limit is the whole process's, and only the thread that sets it can lift it. So one call holds it."""
    if not _blas_lock.acquire(blocking=False):
        yield
        return
    try:
        with _thread_pools().limit(limits=1, user_api="blas"):
            yield
    finally:
        _blas_lock.release()
