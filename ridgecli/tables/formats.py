"""Which reader a file needs, told from its first bytes."""

import io
import shutil
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import pyarrow as pa

from ridgecli.errors import DataError, RidgeError, UsageError
from ridgecli.options import Options
from ridgecli.phrases import flag, listed, quoted
from ridgecli.tables.csv.source import Expectation, TextSource
from ridgecli.tables.grid import Source
from ridgecli.tables.streams import Stream, open_stream, read_errors
from ridgecli.tables.typed import ArrowSource, FrameSource, ParquetSource


def open_source(
    data: Any,
    options: Options,
    expect: Expectation,
    closing: ExitStack,
    on_read: Callable[[int], None] | None = None,
    like: Source | None = None,
) -> Source:
    """`data` is a path or a DataFrame. A text file that starts as `like` does is taken to have its layout."""
    if not isinstance(data, str):
        _refuse_options(options, "a DataFrame", "sep", "encoding", "no_header", "skip", "sheet")
        return FrameSource(data, "the DataFrame")
    stream = open_stream(data, closing, on_read)
    if stream.signature.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        _refuse_options(options, "a workbook", "sep", "encoding")
        return _workbook(stream, options, expect)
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
        return ArrowSource(batches.schema, batches, name)
    if signature.startswith(b"<stata_dta>") or (signature[:1] in b"hinoqrs" and signature[1:3] in (b"\1\1", b"\2\1")):
        import pandas as pd

        return FrameSource(
            _through_pandas(lambda: pd.read_stata(io.BytesIO(stream.file.read())), name, "Stata file"), name
        )
    return None


def _seekable(stream: Stream, closing: ExitStack) -> Any:
    if stream.path:
        return closing.enter_context(pa.OSFile(stream.path))
    # These formats keep their index at the end, so a pipe has to be held somewhere.
    copy = closing.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    shutil.copyfileobj(stream.file, copy)
    return copy


def _workbook(stream: Stream, options: Options, expect: Expectation) -> Source:
    """A sheet is read as the text it would export, so that titles and headers follow the same rules."""
    import pandas as pd

    def read_sheet() -> tuple[list[str], bytes]:
        with pd.ExcelFile(io.BytesIO(stream.file.read()), engine="calamine") as book:
            sheets = [str(sheet) for sheet in book.sheet_names]
            chosen = _sheet_number(sheets, options.sheet, stream.name)
            cells = pd.read_excel(book, chosen, header=None, dtype=object, na_filter=False)
        return sheets, cells.to_csv(header=False, index=False).encode()

    sheets, text = _through_pandas(read_sheet, stream.name, "workbook; if it is a zip archive, pipe `unzip -p` in")
    source = TextSource(Stream(stream.name, io.BytesIO(text), b"", None), replace(options, sep=","), expect)
    if len(sheets) > 1 and options.sheet is None:
        source.notes += (f"read the first of {len(sheets)} sheets, {quoted(sheets[0])} (--sheet picks another)",)
    return source


def _sheet_number(sheets: list[str], wanted: str | None, name: str) -> int:
    if wanted in sheets:
        return sheets.index(wanted)
    if wanted is None or (wanted.isdecimal() and 1 <= int(wanted) <= len(sheets)):
        return int(wanted or 1) - 1
    raise DataError(f"{name} has no sheet {quoted(wanted)}", f"give --sheet one of {listed(sheets, 8)}")


def _through_pandas(read: Callable[[], Any], name: str, expected: str) -> Any:
    try:
        return read()
    except (RidgeError, MemoryError):
        raise
    except Exception as error:
        # These readers raise whatever their parser ran into.
        raise DataError(f"{name} cannot be read: {error}", f"check that it is a whole {expected}") from error
