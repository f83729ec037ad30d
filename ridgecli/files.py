"""Files that are written whole or not at all."""

import os
import re
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from ridgecli.errors import DataError, UsageError

_DESCRIPTORS = r"/dev/fd|/proc/(\d+)(?:/task/\d+)?/fd"
_drafts: set[str] = set()


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A stream whose bytes take the place of `path` only when the block ends without an error."""
    with _write_errors(path):
        if (in_place := _open_in_place(os.fspath(path))) is None:
            _check_writable(path)
            yield from _draft_then_rename(os.path.realpath(path))
        else:
            with in_place:
                yield in_place


@contextmanager
def _write_errors(path: str | os.PathLike[str]) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise DataError(f"cannot write {path}: {error.strerror}", "check the folder, its rights and space") from error


def _open_in_place(path: str) -> BinaryIO | None:
    """A descriptor such as /dev/stdout, a device or a pipe, none of which may be emptied or renamed over."""
    for _ in range(40):
        folder, name = os.path.split(path)
        if (owner := re.fullmatch(_DESCRIPTORS, os.path.realpath(folder))) and name.isdecimal():
            # A duplicate shares its position with whoever else writes to it.
            is_ours = owner[1] is None or int(owner[1]) == os.getpid()
            return open(os.dup(int(name)), "wb") if is_ours else open(path, "ab")
        if not os.path.islink(path):
            break
        path = os.path.join(folder, os.readlink(path))
    return open(path, "wb") if os.path.exists(path) and not os.path.isfile(path) else None


def _check_writable(path: str | os.PathLike[str]) -> None:
    """Renaming needs rights to the folder alone, so it would pass over the file's own protection."""
    if os.path.isfile(path):
        os.close(os.open(path, os.O_WRONLY))


def _draft_then_rename(path: str) -> Iterator[BinaryIO]:
    draft = os.path.join(os.path.dirname(path), f".ridgecli-{os.urandom(6).hex()}.part")
    _drafts.add(draft)
    try:
        with open(draft, "xb") as stream:
            if os.path.exists(path):
                os.chmod(draft, stat.S_IMODE(os.stat(path).st_mode))
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        os.replace(draft, path)
    finally:
        _discard(draft)


def _discard(draft: str) -> None:
    with suppress(OSError):
        os.unlink(draft)
    _drafts.discard(draft)


def discard_drafts() -> None:
    """Remove unfinished files, for a process that is about to stop without unwinding."""
    for draft in list(_drafts):
        _discard(draft)


def check_outputs(outputs: Iterable[str], inputs: Iterable[str]) -> None:
    """Refuse, before any work is done, an output that cannot be written or would destroy an input."""
    read = {_identity(0 if name == "-" else name) for name in inputs} - {None}
    written = set()
    for path in outputs:
        real = os.path.realpath(path)
        if _identity(1 if path == "-" else path) in read:
            raise UsageError(f"{'standard output' if path == '-' else path} is also an input", "write to another file")
        if path == "-":
            continue
        if real in written:
            raise UsageError(f"{path} is named for two outputs", "give each its own file")
        if os.path.isdir(real) or not (os.path.exists(path) or os.path.isdir(os.path.dirname(real))):
            raise DataError(f"cannot write {path}", "name a file in a folder that exists")
        with _write_errors(path):
            _check_writable(path)
        written.add(real)


def _identity(file: str | int) -> tuple[int, int] | None:
    try:
        status = os.stat(file)
    except OSError:
        return None
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None
