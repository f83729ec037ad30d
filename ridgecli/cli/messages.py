"""What goes to standard error: notes, errors and the progress bar."""

import os
import sys
import time
from contextlib import suppress
from typing import Any

from ridgecli.report.document import visible

_COLOURS = {"note": "2", "error": "1;31", "hint": "33"}
# A read that ends sooner than this needs no bar, and is spared the import.
QUIET_SECONDS = 0.7
_bars: list[Any] = []


def on_terminal() -> bool:
    return sys.stderr is not None and sys.stderr.isatty()


def say(label: str, text: str) -> None:
    stop_progress()
    prefix, text = f"{label}:", visible(text)
    if on_terminal():
        import shutil
        import textwrap

        lines = textwrap.wrap(
            f"{prefix} {text}",
            shutil.get_terminal_size().columns,
            subsequent_indent="  ",
            break_on_hyphens=False,
            break_long_words=False,
        )
        text = "\n".join(lines).removeprefix(prefix + " ")
        prefix = prefix if os.environ.get("NO_COLOR") else f"\x1b[{_COLOURS[label]}m{prefix}\x1b[0m"
    if sys.stderr is not None:
        print(prefix, text, file=sys.stderr)


class ProgressBar:
    def __init__(self) -> None:
        self.started = time.monotonic()
        self.stage, self.task = "", None

    def read(self, done: int, total: int | None) -> None:
        self.show("reading", total and min(done / total, 1), f"{done / 1e6:,.0f} MB")

    def show(self, stage: str, share: float | None, detail: str = "") -> None:
        if not self.stage and time.monotonic() - self.started > QUIET_SECONDS:
            from rich.console import Console
            from rich.progress import BarColumn, Progress, TimeRemainingColumn

            columns = "{task.description}", BarColumn(), "{task.fields[detail]}", TimeRemainingColumn()
            console = Console(stderr=True)
            _bars.append(
                Progress(*columns, console=console, transient=True, redirect_stdout=False, refresh_per_second=5)
            )
            _bars[-1].start()
        for bar in _bars:
            if stage != self.stage:
                if self.task is not None:
                    bar.remove_task(self.task)
                self.stage, self.task = stage, bar.add_task(stage, total=None if share is None else 1, detail=detail)
            bar.update(self.task, completed=share or 0, detail=detail)


def stop_progress() -> None:
    while _bars:
        _bars.pop().stop()


def clear_progress() -> None:
    """Erase the bar and bring the cursor back without taking a lock, as a signal handler must."""
    if _bars:
        with suppress(OSError):
            os.write(2, b"\r\x1b[2K\x1b[?25h")
