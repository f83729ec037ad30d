"""One or more files, a pipe or a DataFrame, as one table."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from ridgecli.errors import DataError, UsageError
from ridgecli.options import Options
from ridgecli.phrases import listed
from ridgecli.tables.csv.source import Expectation, TextSource
from ridgecli.tables.formats import is_pandas, open_source
from ridgecli.tables.grid import Kind, Piece, Source, Span
from ridgecli.tables.names import Names
from ridgecli.tables.pipes import Pipes
from ridgecli.tables.streams import STDIN
from ridgecli.tables.typed import folder_columns
from ridgecli.tables.values.decoder import Decoder, Selection
from ridgecli.tables.values.kinds import Column, Judgement, date_format, judge
from ridgecli.tables.values.written import Written, as_before, size_of

_UNNAMED = re.compile(r"\(column \d+\)")


class Part(NamedTuple):
    file: int
    piece: Piece
    decoder: Decoder


def _as_inputs(data: Any) -> list[Any]:
    """Paths as text, and DataFrames as they are."""
    items = list(data) if isinstance(data, list | tuple) else [data]
    inputs = [os.fspath(item) if isinstance(item, os.PathLike) else item for item in items]
    for item in inputs:
        if not isinstance(item, str) and not (is_pandas(item) or hasattr(item, "__arrow_c_stream__")):
            raise UsageError(
                f"data must be a path, a DataFrame, an Arrow table or a list of them, not {type(item).__name__}"
            )
    if sum(isinstance(item, str) and item == STDIN for item in inputs) > 1:
        raise UsageError("standard input can be read only once")
    if not inputs:
        raise UsageError("no data: the list of inputs is empty", "check the pattern that made it")
    return inputs


def is_unnamed(name: str) -> bool:
    return name.startswith("(") and _UNNAMED.fullmatch(name) is not None


class Table:
    """The first input gives the columns and their kinds; the others are matched to it by name."""

    def __init__(self, data: Any, options: Options, expect: Expectation, pipes: Pipes | None = None) -> None:
        self.inputs, self.options, self.expect = _as_inputs(data), options, expect
        self._progress, self._bytes_read = options.progress, 0
        with ExitStack() as closing:
            self.pipes = pipes or Pipes(records=False)
            closing.callback(self.pipes.close if pipes is None else lambda: None)
            self.first = self._open(0, closing)
            self.names = _names_of(self.first)
            self._judgement = _judge(self.first, options)
            self._closing = closing.pop_all()
        self.columns = dict(zip(self.names.names, self._judgement.columns, strict=True))
        self.usual_mark = self._judgement.usual_mark
        self.separator = self.first.layout.separator if isinstance(self.first, TextSource) else None
        self.notes = list(self.first.notes)
        self._written: dict[str, Written] = {}
        # A folder that all of the files share tells no row from another.
        folders = [folder_columns(item).items() if isinstance(item, str) else () for item in self.inputs]
        shared = {key for key, value in folders[0] if all((key, value) in own for own in folders)}
        self.index = self.first.index | shared.intersection(getattr(self.first, "folders", ()))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.close()

    def column(self, name: str, wanted_by: str) -> Column:
        """By a name that may differ from the table's in case, outer spaces or Unicode form."""
        return self.columns[self.names.names[self.names.one(name, wanted_by)]]

    def _open(self, file: int, closing: ExitStack) -> Source:
        on_read = self._count_bytes if self._progress else None
        like = self.first if file else None
        source = open_source(self.inputs[file], self.options, self.expect, closing, self.pipes, on_read, like)
        if isinstance(source, TextSource):
            source.table_bytes = self._total_bytes or 0
        return source

    def _count_bytes(self, count: int) -> None:
        assert self._progress
        self._bytes_read += count
        self._progress(self._bytes_read, self._total_bytes)

    @cached_property
    def _total_bytes(self) -> int | None:
        on_disk = all(isinstance(item, str) and os.path.isfile(item) for item in self.inputs)
        return sum(map(os.path.getsize, self.inputs)) if on_disk else None

    def parts(
        self, selection: Selection, wanted_by: str, allowed: Sequence[str] | None = None, span: Span | None = None
    ) -> Iterator[Part]:
        """Every piece of every input. With `allowed`, an input may have no columns but those."""
        check_no_new_columns(self.names, allowed)
        usual = self._decoder(self.first, self.names, self._judgement, selection, wanted_by)
        for file in range(len(self.inputs)):
            with ExitStack() as closing:
                source, decoder = self._open(file, closing) if file else self.first, usual
                if (source.names, source.usual_mark) != (self.first.names, self.first.usual_mark):
                    names = _names_of(source)
                    check_no_new_columns(names, allowed)
                    decoder = self._decoder(source, names, _judge(source, self.options), selection, wanted_by)
                    self.notes += [f"{source.name}: {note}" for note in source.notes if note not in self.notes]
                wanted = np.array(sorted({0, *decoder.positions.values()}))
                for piece in source.pieces(wanted, span):
                    yield Part(file, piece, decoder)

    def _decoder(
        self, source: Source, names: Names, judged: Judgement, selection: Selection, wanted_by: str
    ) -> Decoder:
        positions = names.each((*selection.numbers, *selection.labels, *selection.others), wanted_by)
        columns = {name: judged.columns[position] for name, position in positions.items()}
        for name in selection.numbers if selection.written or source is not self.first else ():
            before = selection.written.get(name) or self._as_first_written(name, wanted_by)
            if name not in selection.dates:
                columns[name] = as_before(source.head, positions[name], name, columns[name], before, self.options)
            if source is self.first:
                self.columns[names.names[positions[name]]] = columns[name]
        formats = {
            name: date_format(source.head, positions[name], name, self.options.na, expected)
            for name, expected in selection.dates.items()
        }
        return Decoder(replace(selection, dates=formats), positions, columns, self.options, judged.usual_mark)

    def _as_first_written(self, name: str, wanted_by: str) -> Written:
        if name not in self._written:
            column, position = self.column(name, wanted_by), self.names.one(name, wanted_by)
            size = size_of(self.first.head, position, column.mark, self.options) if column.kind is Kind.NUMBER else 0
            self._written[name] = Written(column.mark, column.unit, size or np.nan)
        return self._written[name]


def check_no_new_columns(names: Names, allowed: Sequence[str] | None) -> None:
    if allowed is None or allowed == names.names:
        return
    first = Names(allowed, "")
    if new := [name for name in names.names if not (first.find(name) or is_unnamed(name))]:
        hint = "give the files the same columns, or name the ones to use with --features"
        raise DataError(f"{names.source} has columns that the first file lacks: {listed(new)}", hint)


def _judge(source: Source, options: Options) -> Judgement:
    return judge(source.head, np.arange(len(source.names)), options, source.usual_mark)


def _names_of(source: Source) -> Names:
    return Names([name or f"(column {number})" for number, name in enumerate(source.names, 1)], source.name)
