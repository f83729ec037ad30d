"""Batches set aside on disk, for the jobs that need the rows twice."""

import os
import pickle
import tempfile
import weakref
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import IO

import numpy as np

from ridgecli.data.folds import split_by_group
from ridgecli.data.summaries import in_runs
from ridgecli.errors import DataError
from ridgecli.tables.values.batch import Batch
from ridgecli.vocabulary import Vocabulary


class _Writer(pickle.Pickler):
    """A vocabulary stays in memory, where all of the batches share it."""

    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(file, protocol=5)
        self.vocabularies: dict[int, Vocabulary] = {}

    def persistent_id(self, part: object) -> int | None:
        return id(self.vocabularies.setdefault(id(part), part)) if isinstance(part, Vocabulary) else None


class _Reader(pickle.Unpickler):
    def __init__(self, file: IO[bytes], vocabularies: dict[int, Vocabulary]) -> None:
        super().__init__(file)
        self.vocabularies = vocabularies

    def persistent_load(self, number: int) -> Vocabulary:
        return self.vocabularies[number]


class Spool:
    """The file has no name, so nothing is left behind however the process ends."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._offsets: dict[str | None, list[int]] = defaultdict(list)
        self._writer = _Writer(self._file)
        self.rows = 0
        weakref.finalize(self, self._file.close)

    def add(self, batch: Batch, group: str | None = None) -> None:
        try:
            self._offsets[group].append(self._file.seek(0, os.SEEK_END))
            self._writer.dump(batch)
            self._writer.clear_memo()
            self._file.flush()
        except OSError as error:
            message = f"cannot set rows aside in {tempfile.gettempdir()}: {error.strerror}"
            raise DataError(message, "point TMPDIR at a folder with more room") from error
        self.rows += batch.rows

    def batches(self, group: str | None = None) -> Iterator[Batch]:
        """All the rows, or those of one group."""
        spool = self if group is None else self._by_group
        for offset in spool._offsets[group]:
            spool._file.seek(offset)
            yield _Reader(spool._file, spool._writer.vocabularies).load()

    @cached_property
    def _by_group(self) -> "Spool":
        """Sorted once, or every group would read every row."""
        spool = Spool()
        for batch in map(Batch.join, in_runs(self.batches(), folds=0)):
            for group, rows in split_by_group(batch, np.arange(batch.rows)):
                spool.add(batch.take(rows), group)
        return spool
