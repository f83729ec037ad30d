"""Batches set aside on disk, for the jobs that need the rows twice."""

import pickle
import tempfile
import weakref
from collections.abc import Iterator

from ridgecli.design.batch import Batch
from ridgecli.errors import DataError


class Spool:
    """The file has no name, so nothing is left behind however the process ends."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._count = self.rows = 0
        weakref.finalize(self, self._file.close)

    def add(self, batch: Batch) -> None:
        try:
            pickle.dump(batch, self._file, protocol=5)
        except OSError as error:
            message = f"cannot set rows aside in {tempfile.gettempdir()}: {error.strerror}"
            raise DataError(message, "point TMPDIR at a folder with more room") from error
        self._count += 1
        self.rows += batch.rows

    def __iter__(self) -> Iterator[Batch]:
        self._file.seek(0)
        return (pickle.load(self._file) for _ in range(self._count))
