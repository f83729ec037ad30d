"""The connection to a Dask scheduler. Dask's own timeouts do not cover a peer that is there but says nothing."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from ridgecli.errors import DataError, RidgeError, UsageError
from ridgecli.parallel import within
from ridgecli.version import __version__

CONNECT_SECONDS, WORKER_SECONDS, SILENCE_SECONDS = 4, 8, 20


@contextmanager
def connected(address: str) -> Iterator[Any]:
    try:
        import distributed
    except ImportError:
        hint = "install ridgecli with its extra: pip install '.[cluster]'"
        raise UsageError("--scheduler needs Dask", hint) from None
    try:
        connect = partial(distributed.Client, address, timeout=CONNECT_SECONDS, set_as_default=False)
        client = within(CONNECT_SECONDS + 2, connect)
    except (OSError, ValueError) as error:
        hint = "check the address that `dask scheduler` prints"
        raise DataError(f"no Dask scheduler answers at {address}", hint) from error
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


def count_threads(client: Any) -> int:
    return sum(within(SILENCE_SECONDS, client.nthreads).values())


def wait(client: Any, future: Any) -> Any:
    staffed = time.monotonic()
    while True:
        try:
            return future.result(timeout=1)
        except TimeoutError:
            if client.status != "running":
                raise ConnectionError("the scheduler went away") from None
            if count_threads(client):
                staffed = time.monotonic()
            elif time.monotonic() - staffed > WORKER_SECONDS:
                raise DataError("the scheduler has no workers", "start some with `dask worker ADDRESS`") from None
