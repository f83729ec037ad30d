"""Summarise-then-merge on a Dask cluster. Workers run the same reader and arithmetic; summaries and samples travel."""

import os
from collections import Counter, deque
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any, NamedTuple

from ridgecli.data.asked import AskedTerms
from ridgecli.data.counts import ReadCounts
from ridgecli.data.folds import FoldAssigner, Scheme
from ridgecli.data.limits import MOST_TERMS, ReadAgain
from ridgecli.data.roles import ColumnRoles
from ridgecli.data.rows import scan
from ridgecli.data.sample import Sampler, sampled
from ridgecli.data.scheduler import connected, count_threads, wait
from ridgecli.data.summaries import SummaryTable, in_runs, merge_by_key, summarise_batches
from ridgecli.design.design import Design
from ridgecli.errors import DataError, RidgeError, UsageError
from ridgecli.options import Progress
from ridgecli.parallel import Workers, keep_chunks_on_the_heap, single_threaded_blas
from ridgecli.tables.csv.cells import UnclosedQuote
from ridgecli.tables.csv.source import Expectation, TextSource
from ridgecli.tables.grid import Span
from ridgecli.tables.streams import changed, read_errors
from ridgecli.tables.table import Table
from ridgecli.version import __version__

LEAST_SPAN_BYTES, MOST_SPAN_BYTES, SPANS_PER_THREAD = 1 << 20, 256 << 20, 4
FAN_IN = 4


@dataclass(frozen=True)
class Job:
    roles: ColumnRoles
    expect: Expectation
    design: Design | None  # None while the rows are only sampled
    keep_factor: bool
    samples: bool
    version: str
    caller: int  # its process id


class Task(NamedTuple):
    file: int
    path: str
    size: int
    span: Span | None
    assigner: FoldAssigner  # as the rows before this task leave it
    first_row: int = 0
    least_rows: int = 0  # of the whole table


class Summarised(NamedTuple):
    counts: ReadCounts
    summaries: SummaryTable
    sampler: Sampler | None


class Failure(NamedTuple):
    """Returned, not raised, so that the earliest fault in the table is the one reported."""

    file: int
    error: Exception


def sample_on_cluster(table: Table, roles: ColumnRoles) -> tuple[ReadCounts, Sampler]:
    assigner = FoldAssigner(Scheme("gcv"), len(roles.targets))
    counts, _, sampler = summarise_on_cluster(table, roles, None, assigner, keep_factor=False, samples=True)
    assert sampler is not None
    return counts, sampler


def summarise_on_cluster(
    table: Table, roles: ColumnRoles, design: Design | None, assigner: FoldAssigner, keep_factor: bool, samples: bool
) -> Summarised:
    paths, options = _shared_paths(table.inputs), roles.options
    if len(roles.features) - len(roles.texts) > MOST_TERMS:
        raise DataError(f"--scheduler serves tables of up to {MOST_TERMS:,} terms", "fit a wider one without it")
    sent = replace(roles, options=replace(options, progress=None, status=None))
    job = Job(sent, table.expect, design, keep_factor, samples, __version__, os.getpid())
    with connected(str(options.scheduler)) as client:
        size = sum(map(os.path.getsize, paths)) // (SPANS_PER_THREAD * max(count_threads(client), 1))
        size = min(max(size, LEAST_SPAN_BYTES), MOST_SPAN_BYTES)
        tasks = [task for file, path in enumerate(paths) for task in _tasks(job, file, path, size, assigner)]
        is_numbered = False
        while isinstance(result := _run(client, job, tasks, options.progress), Failure):
            own = [task for task in tasks if task.file == result.file]
            if isinstance(result.error, UnclosedQuote) and own[0].span:
                # The cut may have fallen inside a quoted cell. Read whole, the file shows whether the fault is real.
                start = tasks.index(own[0])
                tasks[start : start + len(own)] = [own[0]._replace(span=None)]
            elif not is_numbered and isinstance(result.error, RidgeError) and any(task.span for task in tasks):
                # A span does not know its first line. Count them, and let the fault be found again at its true place.
                tasks, is_numbered = _with_line_numbers(client, job, tasks), True
            else:
                raise result.error
    return Summarised(*result)


def _shared_paths(inputs: Sequence[Any]) -> list[str]:
    for item in inputs:
        if isinstance(item, str) and item != "-":
            with read_errors(item):
                os.stat(item)
        if not (isinstance(item, str) and os.path.isfile(item)):
            message = "--scheduler needs files that its workers can open, not a pipe or a frame"
            raise UsageError(message, "name the files")
    return [os.path.abspath(path) for path in inputs]


def _tasks(job: Job, file: int, path: str, span_bytes: int, assigner: FoldAssigner) -> list[Task]:
    size, spans = os.path.getsize(path), list[Span]()
    if size > span_bytes:
        with Table(path, job.roles.options, job.expect) as table:
            spans = table.first.spans(span_bytes)
    return [Task(file, path, size, span, assigner) for span in spans] or [Task(file, path, size, None, assigner)]


def _submit(client: Any, work: Callable[[Job, Task, Table], Any], job: Job, tasks: list[Task]) -> list[Any]:
    return [client.submit(_attempt, work, job, task, pure=False) for task in tasks]


def _run(client: Any, job: Job, tasks: list[Task], progress: Progress | None) -> Any:
    if (tasks[0].assigner.scheme.folds or job.samples) and len(tasks) > 1:
        # A row's fold, and whether it is sampled, depend on the rows before it. So they are counted first.
        seen = [wait(client, future) for future in _submit(client, _count_rows, job, tasks[:-1])]
        if failure := _first_failure(*seen):
            return failure
        assigners = accumulate((own for own, _ in seen), FoldAssigner.followed_by, initial=tasks[0].assigner)
        firsts = list(accumulate((rows for _, rows in seen), initial=0))
        tasks = [
            task._replace(assigner=assigner, first_row=first, least_rows=firsts[-1])
            for task, assigner, first in zip(tasks, assigners, firsts, strict=True)
        ]
    level = _submit(client, _summarise, job, tasks)
    # These let a fault stop the run at once, without fetching any summary.
    checks = [client.submit(_first_failure, future, pure=False) for future in level]
    while len(level) > 1:
        level = [client.submit(_merge, *level[at : at + FAN_IN], pure=False) for at in range(0, len(level), FAN_IN)]
    total = sum({task.file: task.size for task in tasks}.values())
    for done, check in enumerate(checks, 1):
        if failure := wait(client, check):
            return failure
        if progress:
            progress(total * done // len(checks), total)
    return wait(client, client.submit(_check_totals, level[0], pure=False))


def _with_line_numbers(client: Any, job: Job, tasks: list[Task]) -> list[Task]:
    numbered, lines = [], Counter[int]()
    for task, future in zip(tasks, _submit(client, _count_lines, job, tasks), strict=True):
        numbered.append(task._replace(span=task.span and task.span._replace(lines_before=lines[task.file])))
        count = wait(client, future)
        lines[task.file] += 0 if isinstance(count, Failure) else count
    return numbered


# What follows runs on the workers.


def _attempt(work: Callable[[Job, Task, Table], Any], job: Job, task: Task) -> Any:
    if os.getpid() != job.caller:
        keep_chunks_on_the_heap()
    try:
        if job.version != __version__:
            raise DataError(f"a worker has ridgecli {__version__}, not {job.version}", "install one version everywhere")
        if not os.path.isfile(task.path) or os.path.getsize(task.path) != task.size:
            message = f"a worker cannot see {task.path}, or sees another file there"
            raise DataError(message, "use a path that all machines share")
        with Table(task.path, job.roles.options, job.expect) as table, single_threaded_blas():
            result = work(job, task._replace(assigner=deepcopy(task.assigner)), table)
        if os.path.getsize(task.path) < task.size:
            raise changed(task.path)
        return result
    except (RidgeError, ReadAgain) as error:
        return Failure(task.file, error)


def _count_lines(job: Job, task: Task, table: Table) -> int:
    return table.first.count_lines(task.span) if task.span and isinstance(table.first, TextSource) else 0


def _count_rows(job: Job, task: Task, table: Table) -> tuple[FoldAssigner, int]:
    roles = job.roles
    if roles.options.missing != "drop":
        # No feature has a say in which rows count.
        roles = replace(roles, features={}, doubtful={}, asked=AskedTerms(), dates={}, likely_names=frozenset())
    for run in in_runs(scan(table, roles, counts := ReadCounts(), Workers(), task.span), folds=0):
        task.assigner.assign(run)
    return task.assigner, counts.rows


def _summarise(job: Job, task: Task, table: Table) -> Summarised:
    batches = scan(table, job.roles, counts := ReadCounts(), Workers(), task.span)
    sampler, summaries = Sampler.for_columns(len(job.roles.features), task.first_row, task.least_rows), {}
    if job.design is None:
        deque(sampled(batches, sampler, job.roles, counts), maxlen=0)
    else:
        keep = sampler.add if job.samples else None
        summaries = summarise_batches(batches, job.design, task.assigner, job.keep_factor, Workers(), keep)
    counts.totals = {task.file: counts.totals[0]} if counts.totals else {}
    counts.ranges = {(task.file, name): values for (_, name), values in counts.ranges.items()}
    counts.marks = {(task.file, name): finding for (_, name), finding in counts.marks.items()}
    return Summarised(counts, summaries, sampler if job.samples else None)


def _first_failure(*results: Any) -> Failure | None:
    return next((result for result in results if isinstance(result, Failure)), None)


def _merge(*results: Any) -> Any:
    if failure := _first_failure(*results):
        return failure
    counts = ReadCounts()
    try:
        for later in results:
            counts.absorb(later.counts)
    except RidgeError as error:
        return Failure(-1, error)
    summaries = merge_by_key(pair for own in results for pair in own.summaries.items())
    return Summarised(counts, summaries, results[0].sampler and Sampler.merge([own.sampler for own in results]))


def _check_totals(result: Any) -> Any:
    """Here, so that its message too gets a true line number."""
    try:
        for totals in () if isinstance(result, Failure) else result.counts.totals.values():
            totals.check()
    except RidgeError as error:
        return Failure(-1, error)
    return result
