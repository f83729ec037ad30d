"""What has been read from pipes, kept for as long as the table may have to be read again."""

import io
import tempfile
from contextlib import ExitStack
from typing import IO, Any

MOST_BYTES_IN_MEMORY = 16 << 20


class Pipes:
    def __init__(self, records: bool = True) -> None:
        self.records = records
        self.is_spent = False  # some input has been read that cannot be had again
        self._opened: dict[str, tuple[Any, IO[bytes]]] = {}
        self.starts: dict[str, int] = {}  # of standard input, if that is a file
        self.closing = ExitStack()

    def __contains__(self, path: str) -> bool:
        return path in self._opened

    def add(self, path: str, pipe: Any) -> None:
        self._opened[path] = pipe, self.closing.enter_context(tempfile.SpooledTemporaryFile(MOST_BYTES_IN_MEMORY))  # noqa: SIM115

    def from_the_start(self, path: str) -> io.BufferedReader:
        pipe, record = self._opened[path]
        record.seek(0)
        return io.BufferedReader(_Recorded(self, pipe, record))

    def stop_recording(self) -> None:
        self.records = False

    def close(self) -> None:
        self.closing.close()


class _Recorded(io.RawIOBase):
    def __init__(self, pipes: Pipes, pipe: Any, record: Any) -> None:
        self.pipes, self.pipe, self.record = pipes, pipe, record

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if count := self.record.readinto(buffer):
            return int(count)
        count = self.pipe.readinto(buffer)
        try:
            if self.pipes.records:
                self.record.write(buffer[:count])
        except OSError:
            # Most tables never need the record, so a full disk is no reason to stop.
            self.pipes.stop_recording()
        self.pipes.is_spent |= not self.pipes.records
        return int(count)
