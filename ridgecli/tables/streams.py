"""A path or standard input, as decompressed bytes."""

import io
import os
import stat
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import Any, BinaryIO

import pyarrow as pa

from ridgecli.errors import DataError, UsageError
from ridgecli.tables.pipes import Pipes

STDIN = "-"
SIGNATURE_BYTES = 16


@dataclass(frozen=True, eq=False)
class Stream:
    name: str
    file: BinaryIO
    signature: bytes  # the first bytes, which `file` still gives
    path: str | None  # set when the same bytes can be had again, from any offset


class _Rejoined(io.RawIOBase):
    """A stream with its first bytes put back."""

    def __init__(self, first: bytes, rest: Any, on_read: Callable[[int], None] | None = None) -> None:
        self.first, self.rest, self.on_read = first, rest, on_read

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if self.first:
            count = min(len(buffer), len(self.first))
            buffer[:count], self.first = self.first[:count], self.first[count:]
        else:
            count = self.rest.readinto(buffer)
        if self.on_read:
            self.on_read(count)
        return count


class _Unchanged(io.RawIOBase):
    """A file that may grow while it is read. If it is cut or rewritten, its end is an error and not fewer rows."""

    def __init__(self, file: Any, name: str) -> None:
        self.file, self.name, self.opened = file, name, os.fstat(file.fileno())

    def readinto(self, buffer: Any) -> int:
        if count := self.file.readinto(buffer):
            return int(count)
        now, opened = os.fstat(self.file.fileno()), self.opened
        was_written = (now.st_mtime_ns, now.st_size) != (opened.st_mtime_ns, opened.st_size)
        only_grew = opened.st_size < now.st_size and opened.st_size <= self.file.tell() <= now.st_size
        if was_written and not only_grew:
            raise changed(self.name)
        return 0


def changed(name: str) -> DataError:
    return DataError(f"{name} changed while it was being read", "run again once nothing writes to it")


def open_stream(path: str, closing: ExitStack, pipes: Pipes, on_read: Callable[[int], None] | None = None) -> Stream:
    name = "standard input" if path == STDIN else path
    if path == STDIN and (sys.stdin is None or sys.stdin.isatty()):
        raise UsageError("no data: standard input is a terminal", "name a FILE, or pipe a table in")
    with read_errors(name):
        raw, is_file = _open(path, closing, pipes)
        rest = _Unchanged(raw, name) if is_file else raw
        signature = raw.read(SIGNATURE_BYTES)
        file = io.BufferedReader(_Rejoined(signature, rest, on_read))
        if (unpacked := _decompressed(file, signature)) is None:
            return Stream(name, file, signature, path if is_file and path != STDIN else None)
        return unpacked_stream(name, closing.enter_context(unpacked))


def _open(path: str, closing: ExitStack, pipes: Pipes) -> tuple[Any, bool]:
    """The file or pipe from its start, and whether it is a file."""
    if path in pipes.starts:
        sys.stdin.buffer.seek(pipes.starts[path])
    if path not in pipes:
        status = os.fstat(sys.stdin.fileno()) if path == STDIN else os.stat(path)
        is_file = stat.S_ISREG(status.st_mode)
        owner = closing if is_file else pipes.closing
        raw = sys.stdin.buffer if path == STDIN else owner.enter_context(open(path, "rb"))  # noqa: SIM115
        if is_file:
            pipes.starts.update({path: raw.tell()} if path == STDIN else {})
            return raw, True
        _widen_pipe(raw.fileno())
        pipes.add(path, raw)
    return pipes.from_the_start(path), False


def unpacked_stream(name: str, file: Any) -> Stream:
    signature = file.read(SIGNATURE_BYTES)
    return Stream(name, io.BufferedReader(_Rejoined(signature, file)), signature, None)


class _XzStreams(io.RawIOBase):
    """`lzma.LZMAFile` takes padding, or a damaged later stream, for the end of the file."""

    def __init__(self, file: BinaryIO) -> None:
        import lzma

        self.file, self.start, self.stream = file, lzma.LZMADecompressor, lzma.LZMADecompressor()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while True:
            packed = b""
            if self.stream.eof:
                packed = self.stream.unused_data.lstrip(b"\0")
                while not packed and (more := self.file.read(1 << 16)):
                    packed = more.lstrip(b"\0")
                if not packed:
                    return 0
                self.stream = self.start()
            elif self.stream.needs_input and not (packed := self.file.read(1 << 16)):
                raise EOFError("it ends in the middle of a stream")
            if data := self.stream.decompress(packed, len(buffer)):
                buffer[: len(data)] = data
                return len(data)


@contextmanager
def read_errors(name: str) -> Iterator[None]:
    """Turn what the system or a decompressor raises into a message."""
    try:
        yield
    except IsADirectoryError:
        raise DataError(f"{name} is a folder", f"name the files in it, as in {os.path.join(name, '*.csv')}") from None
    except (OSError, EOFError, zlib.error, pa.ArrowException) as error:
        if isinstance(error, OSError) and error.errno:
            raise DataError(f"cannot read {name}: {error.strerror}", "check the path") from error
        raise damaged(name, error) from error
    except Exception as error:
        if type(error).__name__ in ("IsalError", "LZMAError", "BadZipFile"):
            raise damaged(name, error) from error
        raise


def damaged(name: str, error: Exception) -> DataError:
    return DataError(f"{name} is cut off or damaged: {str(error).partition(chr(10))[0]}", "fetch or export it again")


def _decompressed(file: BinaryIO, signature: bytes) -> Any:
    if signature.startswith(b"\x1f\x8b"):
        from isal import igzip

        return igzip.IGzipFile(fileobj=file, mode="rb")  # type: ignore[no-untyped-call]
    if signature.startswith(b"BZh") and signature[4:10] in (b"1AY&SY", b"\x17rE8P\x90"):
        return pa.CompressedInputStream(file, "bz2")
    if signature.startswith(b"\xfd7zXZ\x00"):
        return io.BufferedReader(_XzStreams(file))
    # A zstd file may start with a frame that is to be skipped.
    if signature.startswith(b"\x28\xb5\x2f\xfd") or (signature[1:4] == b"\x2a\x4d\x18" and signature[0] >> 4 == 5):
        return pa.CompressedInputStream(file, "zstd")
    return None


def _widen_pipe(descriptor: int) -> None:
    """A larger pipe lets the writer run on while a chunk is being handed over."""
    if sys.platform == "linux":
        import fcntl

        with suppress(OSError):
            fcntl.fcntl(descriptor, fcntl.F_SETPIPE_SZ, 1 << 20)
