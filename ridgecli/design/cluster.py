"""Summarise-then-merge on a Dask cluster. Workers run the same reader and arithmetic; only summaries travel."""

import logging
import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate
from typing import Any, NamedTuple

from ridgecli.design.folds import Dealer, Scheme
from ridgecli.design.ledger import Ledger, summarise_stream
from ridgecli.design.limits import count_terms
from ridgecli.design.plan import Plan
from ridgecli.design.scan import scan
from ridgecli.design.tally import MOST_TERMS, Tally
from ridgecli.errors import DataError, RidgeError, UsageError
from ridgecli.options import Progress, Reading, Request
from ridgecli.parallel import start_workers, within
from ridgecli.tables.cells import UnclosedQuote
from ridgecli.tables.grid import Span
from ridgecli.tables.streams import read_errors
from ridgecli.tables.table import Table
from ridgecli.tables.text import Expectation
from ridgecli.version import __version__

LEAST_SPAN_BYTES, MOST_SPAN_BYTES, SPANS_PER_THREAD = 1 << 20, 256 << 20, 4
# Dask's own timeouts do not cover a peer that accepts a connection and then says nothing.
CONNECT_SECONDS, WORKER_SECONDS, SILENCE_SECONDS = 4, 8, 20
FAN_IN = 4


class Task(NamedTuple):
    file: int
    path: str
    size: int
    span: Span | None


class Failure(NamedTuple):
    """Returned, not raised, so that the earliest fault in the table is the one reported."""

    task: Task
    error: RidgeError


@dataclass(frozen=True)
class Job:
    plan: Plan
    reading: Reading
    expect: Expectation
    careful: bool
    version: str


def summarise_on_cluster(
    table: Table, plan: Plan, request: Request, scheme: Scheme, careful: bool
) -> tuple[Tally, Ledger]:
    paths = _shared_paths(table.inputs)
    if count_terms(plan, Tally()) > MOST_TERMS:
        raise DataError(f"--scheduler serves tables of up to {MOST_TERMS:,} terms", "fit a wider one without it")
    job, address = Job(plan, request.reading, table.expect, careful, __version__), str(request.running.scheduler)
    with _connected(address) as client:
        threads = sum(client.nthreads().values())
        size = min(
            max(sum(map(os.path.getsize, paths)) // (SPANS_PER_THREAD * max(threads, 1)), LEAST_SPAN_BYTES),
            MOST_SPAN_BYTES,
        )
        tasks = [task for file, path in enumerate(paths) for task in _tasks(job, file, path, size)]
        while isinstance(result := _run(client, job, tasks, scheme, request.running.progress), Failure):
            task = result.task
            if task.span is None or not isinstance(result.error, UnclosedQuote):
                raise result.error
            # The cut may have fallen inside a quoted cell. Read whole, the file shows whether the fault is real.
            tasks = sorted(
                [other for other in tasks if other.file != task.file] + [task._replace(span=None)],
                key=lambda task: task.file,
            )
    tally, ledger = result
    return tally, ledger


def _shared_paths(inputs: Sequence[Any]) -> list[str]:
    for item in inputs:
        if isinstance(item, str) and item != "-":
            with read_errors(item):
                os.stat(item)
        if not (isinstance(item, str) and os.path.isfile(item)):
            raise UsageError(
                "--scheduler needs files that its workers can open, not a pipe or a frame", "name the files"
            )
    return [os.path.abspath(path) for path in inputs]


def _tasks(job: Job, file: int, path: str, span_bytes: int) -> list[Task]:
    size, spans = os.path.getsize(path), list[Span]()
    if size > span_bytes:
        with Table([path], job.reading, job.expect) as table:
            spans = table.first.spans(span_bytes)
    return [Task(file, path, size, span) for span in spans] or [Task(file, path, size, None)]


@contextmanager
def _connected(address: str) -> Iterator[Any]:
    try:
        import distributed
    except ImportError:
        raise UsageError(
            "--scheduler needs Dask", "install ridgecli with its extra: pip install '.[cluster]'"
        ) from None
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    try:
        connect = partial(distributed.Client, address, timeout=CONNECT_SECONDS, set_as_default=False)
        client = within(CONNECT_SECONDS + 2, connect)
    except (OSError, ValueError) as error:
        raise DataError(
            f"no Dask scheduler answers at {address}", "check the address that `dask scheduler` prints"
        ) from error
    try:
        yield client
    except RidgeError:
        raise
    except Exception as error:
        # Whatever broke on the other side arrives as its own exception type.
        message = f"the cluster at {address} failed: {type(error).__name__}: {str(error).partition(chr(10))[0]}"
        raise DataError(message, f"check that it is running and that each worker has ridgecli {__version__}") from error
    finally:
        with suppress(OSError):
            within(2, client.close)


def _run(client: Any, job: Job, tasks: list[Task], scheme: Scheme, progress: Progress | None) -> Any:
    dealers = [Dealer(scheme)] * len(tasks)
    if scheme.folds and len(tasks) > 1:
        # A row's fold depends on the rows before it, so they are counted first.
        counts = [client.submit(_attempt, _count, job, task, Dealer(scheme), pure=False) for task in tasks[:-1]]
        seen = [_wait(client, count) for count in counts]
        if failure := next((result for result in seen if isinstance(result, Failure)), None):
            return failure
        dealers = list(accumulate(seen, Dealer.followed_by, initial=Dealer(scheme)))
    level = [client.submit(_attempt, _summarise, job, *work, pure=False) for work in zip(tasks, dealers, strict=True)]
    # These let a fault stop the run at once, without fetching any summary.
    checks = [client.submit(_failure_of, future, pure=False) for future in level]
    while len(level) > 1:
        level = [client.submit(_merge, *level[at : at + FAN_IN], pure=False) for at in range(0, len(level), FAN_IN)]
    total = sum({task.file: task.size for task in tasks}.values())
    for done, check in enumerate(checks, 1):
        if failure := _wait(client, check):
            return failure
        if progress:
            progress(total * done // len(checks), total)
    return _wait(client, level[0])


def _wait(client: Any, future: Any) -> Any:
    staffed = time.monotonic()
    while True:
        try:
            return future.result(timeout=1)
        except TimeoutError:
            if client.status != "running":
                raise ConnectionError("the scheduler went away") from None
            if within(SILENCE_SECONDS, client.nthreads):
                staffed = time.monotonic()
            elif time.monotonic() - staffed > WORKER_SECONDS:
                raise DataError("the scheduler has no workers", "start some with `dask worker ADDRESS`") from None


def _attempt(work: Callable[[Job, Task, Dealer, Table], Any], job: Job, task: Task, dealer: Dealer) -> Any:
    """Runs on a worker."""
    try:
        if job.version != __version__:
            raise DataError(f"a worker has ridgecli {__version__}, not {job.version}", "install one version everywhere")
        if not os.path.isfile(task.path) or os.path.getsize(task.path) != task.size:
            raise DataError(
                f"a worker cannot see {task.path}, or sees another file there", "use a path that all machines share"
            )
        with Table([task.path], job.reading, job.expect) as table:
            return work(job, task, replace(dealer, groups=dict(dealer.groups)), table)
    except RidgeError as error:
        return Failure(task, error)


def _count(job: Job, task: Task, dealer: Dealer, table: Table) -> Dealer:
    plan = job.plan if job.plan.roles.missing == "drop" else replace(job.plan, features={})
    with start_workers(1) as workers:
        for batch in scan(table, plan, Tally(), workers, task.span):
            dealer.deal(batch)
    return dealer


def _summarise(job: Job, task: Task, dealer: Dealer, table: Table) -> tuple[Tally, Ledger]:
    tally = Tally()
    with start_workers(1) as workers:
        batches = map(dealer.deal, scan(table, job.plan, tally, workers, task.span))
        ledger = summarise_stream(batches, len(job.plan.targets), dealer.scheme.folds, job.careful, workers)
    tally.edges = {task.file: tally.edges[0]} if tally.edges else {}
    tally.marks = {(task.file, name): finding for (_, name), finding in tally.marks.items()}
    return tally, ledger.merged()


def _failure_of(result: Any) -> Failure | None:
    return result if isinstance(result, Failure) else None


def _merge(*results: Any) -> Any:
    if failure := next(filter(None, map(_failure_of, results)), None):
        return failure
    tally, ledger = Tally(), Ledger()
    for counts, summaries in results:
        tally.absorb(counts)
        ledger.add(summaries.summaries())
    return tally, ledger.merged()
