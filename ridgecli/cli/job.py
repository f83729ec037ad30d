"""What the commands share: their options sorted into the job's and the output's, and the writing of results."""

import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, BinaryIO

from ridgecli.cli.messages import ProgressBar, on_terminal, say, stop_progress
from ridgecli.errors import DataError
from ridgecli.files import check_outputs, replacing
from ridgecli.options import require
from ridgecli.report.document import Report, View
from ridgecli.report.formats import Format, render

if TYPE_CHECKING:
    from ridgecli.model.model import Model

_TERMINAL_CODES = re.compile(rb"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]|\xc2[\x80-\x9f]")


class Job:
    """Checks the outputs before any work is done. `keywords` is what is left for the API."""

    def __init__(self, options: dict[str, Any], inputs: Sequence[str], plot: str | None = None) -> None:
        given = {name: value for name, value in options.items() if value is not None and value is not False}
        self.format: Format = given.pop("format", "table")
        self.quiet, self.verbatim = given.pop("quiet", False), given.pop("verbatim", False)
        self.view = View(given.pop("top", None), given.pop("vif", False))
        self.output, self.save = given.pop("output", "-"), given.pop("save", None)
        self.given = given
        self.keywords: dict[str, Any] = given | (
            {"progress": ProgressBar()} if on_terminal() and not self.quiet else {}
        )
        require((self.view.top or 0) >= 0, "--top cannot be negative")
        require(self.save != "-", "--save needs a file name")
        check_outputs([path for path in (self.output, self.save, plot) if path is not None], inputs)

    @property
    def to_terminal(self) -> bool:
        return self.output == "-" and sys.stdout is not None and sys.stdout.isatty()

    def show(self, report: Report) -> None:
        stop_progress()
        text = render(report, self.format, self.verbatim, self.to_terminal)
        complete = self.view.top is not None and self.format in ("csv", "json")
        self.note([*report.notes, *[f"--top shortens tables only; {self.format} is always complete"] * complete])
        self.write([text], is_csv=self.format == "csv")

    def show_model(self, model: "Model") -> None:
        from ridgecli.report.fits import model_report

        if self.save is not None:
            model.save(self.save)
        self.show(model_report(model, self.view))

    def note(self, notes: Iterable[str]) -> None:
        for note in () if self.quiet else notes:
            say("note", note)

    def write(self, blocks: Iterable[bytes], is_csv: bool) -> None:
        spell_out = is_csv and self.to_terminal
        with _standard_output() if self.output == "-" else replacing(self.output) as stream:
            for block in blocks:
                stream.write(_TERMINAL_CODES.sub(lambda code: b"\\x%02x" % code[0][-1], block) if spell_out else block)
                stream.flush()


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
