"""The connection to a Dask scheduler. Dask's own timeouts do not cover a peer that is there but says nothing."""

import asyncio
import time
from collections.abc import Callable, Iterator
from concurrent import futures
from contextlib import contextmanager
from functools import partial
from typing import Any

from ridgecli.errors import DataError, RidgeError, UsageError
from ridgecli.parallel import in_background
from ridgecli.version import __version__

CONNECT_SECONDS, WORKER_SECONDS, SILENCE_SECONDS = 4, 8, 20


@contextmanager
def connected(address: str) -> Iterator[Any]:
    client = _connect(address)
    try:
        yield client
    except RidgeError:
        raise
    except (Exception, asyncio.CancelledError) as error:
        if client.status != "running" or isinstance(error, OSError | futures.CancelledError | asyncio.CancelledError):
            raise DataError(f"lost the scheduler at {address}", "check that it is running, and run again") from error
        # Whatever broke on the other side arrives as its own exception type.
        message = f"the cluster at {address} failed: {type(error).__name__}: {str(error).partition(chr(10))[0]}"
        raise DataError(message, f"check that it is running and that each worker has ridgecli {__version__}") from error
    finally:
        futures.wait([in_background(client.close)], timeout=2)


def _connect(address: str) -> Any:
    try:
        import distributed
    except ImportError:
        hint = "install ridgecli with its extra: pip install '.[cluster]'"
        raise UsageError("--scheduler needs Dask", hint) from None
    try:
        connect = partial(distributed.Client, address, timeout=CONNECT_SECONDS, set_as_default=False)
        return in_background(connect).result(CONNECT_SECONDS + 2)
    except Exception as error:
        if address.startswith(("tls:", "wss:")):
            hint = (
                "check the address, and give Dask its TLS certificates under distributed.comm.tls in its configuration"
            )
            raise DataError(f"no TLS connection to the scheduler at {address}", hint) from error
        hint = "check the address that `dask scheduler` prints"
        raise DataError(f"no Dask scheduler answers at {address}", hint) from error


def count_threads(client: Any) -> int:
    return sum(_ask(client.nthreads).values())


def wait(client: Any, future: Any) -> Any:
    """The task's result, for as long as the scheduler and every worker that has a part in the job still answer."""
    outcome, staffed = in_background(future.result), time.monotonic()
    while not futures.wait([outcome], timeout=1).done:
        if client.status != "running":
            raise ConnectionError
        silences = _ask(partial(client.run_on_scheduler, _silences))
        for address, seconds in silences.items():
            if seconds > SILENCE_SECONDS:
                message = f"the worker at {address} has not answered for {SILENCE_SECONDS} seconds"
                raise DataError(message, "restart or stop it, and run again")
        if silences:
            staffed = time.monotonic()
        elif time.monotonic() - staffed > WORKER_SECONDS:
            raise DataError("the scheduler has no workers", "start some with `dask worker ADDRESS`")
    return outcome.result()


def _ask(question: Callable[[], Any]) -> Any:
    try:
        return in_background(question).result(SILENCE_SECONDS)
    except TimeoutError:
        message = f"the scheduler has not answered for {SILENCE_SECONDS} seconds"
        raise DataError(message, "restart it, and run again") from None


def _silences(dask_scheduler: Any) -> dict[str, float]:
    """Runs on the scheduler: the seconds since each worker's last heartbeat, or 0 for one with nothing in hand."""
    return {
        address: time.time() - worker.last_seen if worker.processing or worker.has_what else 0.0
        for address, worker in dask_scheduler.workers.items()
    }
