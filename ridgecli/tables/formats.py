"""Which reader a file needs, told from its first bytes."""

import re
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any

import pyarrow as pa

from ridgecli.errors import DataError, RidgeError, UsageError
from ridgecli.options import Options
from ridgecli.phrases import counted, flag, listed
from ridgecli.tables.csv.source import Expectation, TextSource
from ridgecli.tables.grid import Source
from ridgecli.tables.pipes import Pipes
from ridgecli.tables.streams import Stream, open_stream, read_errors, unpacked_stream
from ridgecli.tables.typed import ArrowSource, ParquetSource

# Folders, and what archivers and publishers put beside a table.
_NO_TABLE = r"/$|(?:^|/)(?:\.|__MACOSX/|(?i:readme|licen[cs]e)[^/]*$)"


def is_pandas(data: Any) -> bool:
    return hasattr(data, "iloc") and hasattr(data, "columns")


def open_source(
    data: Any,
    options: Options,
    expect: Expectation,
    closing: ExitStack,
    pipes: Pipes,
    on_read: Callable[[int], None] | None = None,
    like: Source | None = None,
) -> Source:
    """`data` is a path, a DataFrame or an Arrow stream. A text file that starts as `like` does has its layout."""
    if not isinstance(data, str):
        _refuse_options(options, "a DataFrame", "sep", "encoding", "no_header", "skip", "sheet")
        if is_pandas(data):
            from ridgecli.tables.frames import FrameSource

            return FrameSource(data, "the DataFrame")
        pipes.is_spent |= isinstance(data, pa.RecordBatchReader)
        with _parser_errors("the table", "table, and no single column"):
            batches = pa.RecordBatchReader.from_stream(data)
        return ArrowSource(batches.schema, batches, "the table")
    stream = open_stream(data, closing, pipes, on_read)
    if stream.signature.startswith(b"PK\x03\x04"):
        stream = _unzipped(stream, closing)
    if stream.signature.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        _refuse_options(options, "a workbook", "sep", "encoding")
        from ridgecli.tables.frames import read_workbook

        with _parser_errors(stream.name, "workbook"):
            return read_workbook(stream.file.read(), stream.name, options, expect)
    with read_errors(stream.name):
        typed = _typed_source(stream, closing)
    if typed:
        _refuse_options(options, stream.name, "sep", "encoding", "no_header", "skip", "sheet")
        return typed
    _refuse_options(options, "a text file", "sheet")
    return TextSource(stream, options, expect, like.layout if isinstance(like, TextSource) else None)


def _refuse_options(options: Options, subject: str, *keywords: str) -> None:
    for keyword in keywords:
        if getattr(options, keyword) != getattr(Options, keyword):
            raise UsageError(f"{flag(keyword)} has no meaning for {subject}", "leave it out")


def _typed_source(stream: Stream, closing: ExitStack) -> Source | None:
    signature, name = stream.signature, stream.name
    # A text file may start with a column called PAR1 or ARROW1, but not with these bytes after it.
    if signature.startswith(b"PAR1\x15"):
        return ParquetSource(_seekable(stream, closing), name, stream.path is not None)
    if signature.startswith(b"ARROW1\0\0"):
        file = pa.ipc.open_file(_seekable(stream, closing))
        return ArrowSource(file.schema, map(file.get_batch, range(file.num_record_batches)), name)
    if signature.startswith(b"\xff\xff\xff\xff"):
        batches = pa.ipc.open_stream(stream.file)
        return ArrowSource(batches.schema, _all_streams(batches, stream), name)
    if signature.startswith(b"<stata_dta>") or (signature[:1] in b"hinoqrs" and signature[1:3] in (b"\1\1", b"\2\1")):
        from ridgecli.tables.frames import read_stata

        with _parser_errors(name, "Stata file"):
            return read_stata(stream.file.read(), name)
    return None


def _seekable(stream: Stream, closing: ExitStack) -> Any:
    if stream.path:
        return closing.enter_context(pa.OSFile(stream.path))
    # These formats keep their index at the end, so a pipe has to be held somewhere.
    copy = closing.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    shutil.copyfileobj(stream.file, copy)
    return copy


def _all_streams(batches: Any, stream: Stream) -> Iterator[Any]:
    yield from batches
    if stream.file.read(1):
        raise DataError(f"{stream.name} goes on after the end of its Arrow stream", "name each stream as a file")


def _unzipped(stream: Stream, closing: ExitStack) -> Stream:
    """The one table in a zip archive, or else the archive itself if it is a workbook."""
    import zipfile

    with _parser_errors(stream.name, "zip archive or workbook"):
        file = closing.enter_context(open(stream.path, "rb")) if stream.path else _seekable(stream, closing)  # noqa: SIM115
        archive = zipfile.ZipFile(file)
        if {"[Content_Types].xml", "mimetype"}.intersection(archive.namelist()):
            file.seek(0)
            return replace(stream, file=file)
        members = [name for name in archive.namelist() if not re.search(_NO_TABLE, name)]
        if len(members) != 1:
            message = f"{stream.name} holds {counted(len(members), 'file')}, where one table is expected"
            raise DataError(
                f"{message}: {listed(members)}".rstrip(": "), "unzip it, or pipe `unzip -p ARCHIVE FILE` in"
            )
        return unpacked_stream(stream.name, closing.enter_context(archive.open(members[0])))


@contextmanager
def _parser_errors(name: str, expected: str) -> Iterator[None]:
    try:
        yield
    except (RidgeError, MemoryError):
        raise
    except Exception as error:
        # These readers raise whatever their parser ran into.
        raise DataError(f"{name} cannot be read: {error}", f"check that it is a whole {expected}") from error
