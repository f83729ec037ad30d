"""The entry point: runs a command, and turns whatever stops it into a message and an exit code."""

import gc
import io
import logging
import os
import signal
import sys
import threading
from contextlib import suppress
from types import FrameType
from typing import NoReturn

from ridgecli.cli.messages import clear_progress, say
from ridgecli.errors import RidgeError
from ridgecli.files import discard_drafts
from ridgecli.parallel import keep_chunks_on_the_heap

PIPE_CLOSED = 141
STOPPING_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGALRM", "SIGUSR1", "SIGUSR2", "SIGXCPU")


def main() -> NoReturn:
    # Most of a short run is imports, whose objects are no garbage; collecting less often saves a tenth of it.
    gc.set_threshold(300_000)
    # Idle BLAS threads otherwise spin on the cores that the reader needs.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "18")
    # Arrow's own allocator would hold a second heap beside numpy's.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    keep_chunks_on_the_heap()
    # Our own messages say what a library such as Dask would log.
    logging.disable(logging.CRITICAL)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    for number in [getattr(signal, name) for name in STOPPING_SIGNALS if hasattr(signal, name)]:
        # One that the caller ignores, as nohup does, stays ignored.
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _interrupted)
    # The job gets a thread of its own, so that this one can answer Ctrl-C in the middle of a long LAPACK call.
    threading.stack_size(16 << 20)
    job = threading.Thread(target=lambda: _leave(_run(sys.argv[1:])), daemon=True)
    job.start()
    while job.is_alive():
        job.join(0.05)
    _leave(1)


def _run(arguments: list[str]) -> int:
    # Imported here, so that Ctrl-C is already silent while typer loads.
    from ridgecli.cli.app import build_app

    try:
        build_app(arguments)(arguments, prog_name="ridgecli")
    except SystemExit as stop:
        # typer turns a closed pipe into exit 1.
        return PIPE_CLOSED if isinstance(stop.__context__, BrokenPipeError) else int(stop.code or 0)
    except RidgeError as error:
        say("error", error.message)
        if error.hint:
            say("hint", error.hint)
        return error.exit_code
    except MemoryError:
        say("error", "out of memory")
        say("hint", "use fewer columns or levels, with --features or --drop")
        return 1
    return 0


def _interrupted(number: int, _: FrameType | None) -> None:
    clear_progress()
    discard_drafts()
    os._exit(128 + number)


def _leave(code: int) -> NoReturn:
    """Exit without unwinding: nothing is left to clean up, and tearing down the libraries takes a while."""
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, AttributeError):
            stream.flush()
    os._exit(code)
