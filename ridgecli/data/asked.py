"""The terms that the options ask for, with their columns found in the table."""

from collections.abc import Collection
from typing import NamedTuple

from ridgecli.errors import DataError, UsageError
from ridgecli.options import Options
from ridgecli.phrases import argument, flag, quoted
from ridgecli.tables.grid import Kind
from ridgecli.tables.names import Names
from ridgecli.tables.table import Table

_KINDS_TAKEN = {
    "log": (Kind.NUMBER, Kind.EMPTY),
    "curve": (Kind.NUMBER, Kind.EMPTY, Kind.DATE),
    "calendar": (Kind.NUMBER, Kind.EMPTY, Kind.DATE, Kind.TEXT),
}


class AskedTerms(NamedTuple):
    logs: tuple[str, ...] = ()
    curves: tuple[str, ...] = ()
    calendars: tuple[str, ...] = ()
    pairs: tuple[tuple[str, str], ...] = ()

    @property
    def columns(self) -> list[str]:
        return [*self.logs, *self.curves, *self.calendars, *(name for pair in self.pairs for name in pair)]


def asked_terms(table: Table, options: Options, unavailable: Collection[str], as_text: Collection[str]) -> AskedTerms:
    """`unavailable` has the columns that are dropped, or have a role that no feature can have."""

    def complaint(option: str, name: str) -> str | None:
        kind = Kind.TEXT if name in as_text else table.columns[name].kind
        if name in unavailable:
            return "is not a feature"
        if option in _KINDS_TAKEN and (name in as_text or kind not in _KINDS_TAKEN[option]):
            return "is named by --categorical" if name in as_text else f"holds {kind}s".replace("texts", "text")
        return None

    def usable(option: str, matches: list[str]) -> list[str]:
        """A glob may sweep up columns that the option cannot take; naming one outright is a mistake."""
        if kept := [name for name in matches if not complaint(option, name)]:
            return kept
        message = f"{flag(option)} names {quoted(matches[0])}, which {complaint(option, matches[0])}"
        raise UsageError(message, "`ridgecli columns` shows how each column is read")

    def columns(option: str) -> tuple[str, ...]:
        found = []
        for part in _parts(table.names, getattr(options, option)):
            found += usable(option, [table.names.names[at] for at in table.names.many([part], flag(option))])
        return tuple(dict.fromkeys(found))

    pairs: dict[frozenset[str], tuple[str, str]] = {}
    for given in options.interact:
        for part in [given] if _split_pair(table.names, given) else given.split(","):
            first, second = _split_pair(table.names, part) or _refuse_pair(table.names, part)
            pairs.setdefault(frozenset(usable("interact", [first]) + usable("interact", [second])), (first, second))
    asked = AskedTerms(columns("log"), columns("curve"), columns("calendar"), tuple(pairs.values()))
    if both := [name for name in asked.logs if name in asked.calendars]:
        raise UsageError(f"{quoted(both[0])} is named by both --log and --calendar", "give it one of them")
    return asked


def _parts(names: Names, given: tuple[str, ...]) -> list[str]:
    return [part for whole in given for part in ([whole] if names.find(whole) else filter(None, whole.split(",")))]


def _split_pair(names: Names, text: str) -> tuple[str, str] | None:
    """A name may itself hold a colon."""
    for at in (at for at, character in enumerate(text) if character == ":"):
        if (first := names.find(text[:at])) and (second := names.find(text[at + 1 :])):
            return names.names[first[0]], names.names[second[0]]
    return None


def _refuse_pair(names: Names, text: str) -> tuple[str, str]:
    if text.count(":") != 1:
        raise UsageError(f"--interact takes two columns as A:B, not {quoted(text)}", "repeat it for more pairs")
    for name in text.split(":"):
        names.one(name, "--interact")
    raise DataError(f"{names.source} has no pair of columns {argument(text)}")
