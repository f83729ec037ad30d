"""Where a command's result and notes go."""

import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, BinaryIO

from ridgecli.checks import require
from ridgecli.cli.messages import ProgressBar, on_terminal, say, stop_progress
from ridgecli.errors import DataError, UsageError
from ridgecli.files import check_outputs, replacing
from ridgecli.options import ROW_BY_ROW, Format, View, checked, declared
from ridgecli.report.document import Report
from ridgecli.report.formats.render import render

if TYPE_CHECKING:
    from ridgecli.model.model import Model

_TERMINAL_CODES = rb"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]|\xc2[\x80-\x9f]"
_FORMATS: dict[str, Format] = {
    ".csv": "csv",
    ".json": "json",
    ".jsonl": "json",
    ".ndjson": "json",
    ".md": "markdown",
    ".parquet": "parquet",
    ".pq": "parquet",
}
_SUFFIXES_NOT_WRITTEN = frozenset(
    f".{suffix}"
    for kinds in (
        "xlsx xls xlsm xlsb ods numbers",
        "tsv tab psv dta sav sas7bdat rds feather arrow ipc orc avro h5 pkl db sqlite",
        "gz bz2 xz zst zip",
    )
    for suffix in kinds.split()
)


class Output:
    """Takes the options that are about the output, and checks it before any work is done."""

    def __init__(self, command: str, given: dict[str, Any], inputs: Sequence[str]) -> None:
        own = declared(View, command)
        self.view = view = View(**checked(View, command, {keyword: given[keyword] for keyword in own}))
        # What is left for the job itself.
        self.others = {keyword: value for keyword, value in given.items() if keyword not in own and value is not None}
        self.progress = ProgressBar() if on_terminal() and not view.quiet else None
        self.to_terminal = view.output == "-" and sys.stdout is not None and sys.stdout.isatty()
        self.format = _format(command, view)
        require(self.format != "parquet" or not self.to_terminal, "Parquet is not for a terminal", "pass -o FILE")
        require(view.save != "-", "--save needs a file name")
        if view.plot is not None:
            from ridgecli.report.pictures import check_plot_path

            check_plot_path(view.plot)
        check_outputs([path for path in (view.output, view.save, view.plot) if path is not None], inputs)

    @property
    def keywords(self) -> dict[str, Any]:
        return self.others | ({"progress": self.progress.read, "status": self.progress.show} if self.progress else {})

    def show(self, report: Report) -> None:
        stop_progress()
        view, notes = self.view, list(report.notes)
        text = render(report, self.format, view.verbatim, self.to_terminal)
        if view.top is not None and self.format in ("csv", "json"):
            notes.append(f"--top shortens tables only; {self.format} is always complete")
        self.note(notes)
        self.write([text], is_raw=self.format == "csv")

    def write_rows(self, parts: Iterable[Mapping[str, Any]]) -> None:
        from ridgecli.report.formats.rows import render_rows

        self.write(render_rows(parts, self.format, self.view.verbatim), is_raw=self.format == "csv")

    @property
    def is_for_people(self) -> bool:
        return self.format in ("table", "markdown")

    @property
    def model_keywords(self) -> dict[str, Any]:
        """For a fit that computes only what will be shown or saved."""
        from ridgecli.report.fit import most_terms_shown

        is_saved = self.view.save is not None
        count = most_terms_shown(self.view.top) if self.is_for_people and not is_saved else None
        return self.keywords | {"intervals": is_saved, "std_errors": count}

    def show_model(self, model: "Model") -> None:
        from ridgecli.report.fit import model_report

        if self.view.save is not None:
            model.save(self.view.save)
        self.show(model_report(model, self.view))

    def note(self, notes: Iterable[str]) -> None:
        if not self.view.quiet:
            for note in notes:
                say("note", note)

    def write(self, blocks: Iterable[bytes], is_raw: bool) -> None:
        """Text that `is_raw` has users' control characters as they are, which a terminal must not obey."""
        spell_out = is_raw and self.to_terminal
        with _standard_output() if self.view.output == "-" else replacing(self.view.output) as stream:
            for block in blocks:
                stream.write(
                    re.sub(_TERMINAL_CODES, lambda code: b"\\x%02x" % code[0][-1], block) if spell_out else block
                )
                stream.flush()


def _format(command: str, view: View) -> Format:
    suffix = os.path.splitext(view.output)[1].lower()
    if view.format is None and suffix in _SUFFIXES_NOT_WRITTEN:
        raise UsageError(f"ridgecli does not write {suffix} files", "name a .csv, .json or .md file, or pass --format")
    form = view.format or _FORMATS.get(suffix) or ("csv" if command == "predict" else "table")
    require(form != "parquet" or command in ROW_BY_ROW, f"{command} does not write Parquet", "use csv or json")
    require(form != "table" or command != "predict", "predict writes csv, json, markdown or parquet")
    return form


@contextmanager
def _standard_output() -> Iterator[BinaryIO]:
    try:
        # Buffered whatever PYTHONUNBUFFERED says: a raw write to a pipe may take only part of a block.
        with open(os.dup(1), "wb") as stream:
            yield stream
    except BrokenPipeError:
        raise
    except OSError as error:
        raise DataError(f"cannot write the result: {error.strerror}") from error
