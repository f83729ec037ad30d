"""The pieces that notes and error messages are made of."""

import shlex
from collections.abc import Iterable

LONGEST_QUOTE = 60


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def quoted(text: str) -> str:
    return f"'{text}'" if len(text) <= LONGEST_QUOTE else f"'{text[:LONGEST_QUOTE]}…'"


def listed(names: Iterable[str], most: int = 4) -> str:
    """The first few names, and how many more there are."""
    every = list(names)
    shown = ", ".join(quoted(name) for name in every[:most])
    return shown if len(every) <= most else f"{shown} and {len(every) - most:,} more"


def argument(text: str) -> str:
    """Text as it would be typed in a shell."""
    return shlex.quote(text[:LONGEST_QUOTE])


def flag(keyword: str) -> str:
    return "--" + keyword.rstrip("_").replace("_", "-")
