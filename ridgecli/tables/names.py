"""Finding a column from the name that a user typed."""

import fnmatch
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property

from ridgecli.errors import DataError
from ridgecli.phrases import listed, quoted

# Padding NULs, the end-of-file mark of DOS, and characters of no width.
INVISIBLE = "\0\x1a\u200b\u200e\u200f\ufeff"


def tidy(text: str) -> str:
    """Without outer spaces or invisible characters, and in one Unicode form."""
    text = text.strip().strip(INVISIBLE).strip()
    return text if text.isascii() else unicodedata.normalize("NFC", text)


def fold(name: str) -> str:
    return unicodedata.normalize("NFKC", tidy(name)).casefold().removeprefix("#").lstrip() or name


class Names:
    def __init__(self, names: Sequence[str], source: str) -> None:
        self.names, self.source = names, source

    @cached_property
    def _exact(self) -> dict[str, int]:
        return dict(zip(self.names, range(len(self.names)), strict=True))

    @cached_property
    def _repeated(self) -> dict[str, list[int]]:
        has_any = len(self._exact) < len(self.names)
        return {name: own for name, own in _positions(self.names).items() if len(own) > 1} if has_any else {}

    @cached_property
    def _folded(self) -> dict[str, list[int]]:
        return _positions(map(fold, self.names))

    def find(self, name: str) -> list[int]:
        """The columns of exactly this name or else the one that differs only in case, spaces or Unicode form."""
        if name in self._exact:
            return self._repeated.get(name) or [self._exact[name]]
        loose = self._folded.get(fold(name), [])
        return loose if len({self.names[position] for position in loose}) == 1 else []

    def one(self, name: str, wanted_by: str) -> int:
        found = self.find(name) or self._refuse(name, wanted_by)
        self.check_unique(found[:1])
        return found[0]

    def each(self, names: Iterable[str], wanted_by: str) -> dict[str, int]:
        sure = {} if self._repeated else self._exact
        return {name: sure[name] if name in sure else self.one(name, wanted_by) for name in names}

    def many(self, patterns: Iterable[str], wanted_by: str) -> list[int]:
        """Names, lists of names with commas, and globs."""
        found: list[int] = []
        for pattern in patterns:
            parts = [pattern] if self.find(pattern) else [part for part in pattern.split(",") if part] or [pattern]
            for part in parts:
                found += self.find(part) or self._glob(part) or self._refuse(part, wanted_by)
        return list(dict.fromkeys(found))

    def check_unique(self, positions: Iterable[int]) -> None:
        for position in positions if self._repeated else ():
            if same := self._repeated.get(self.names[position]):
                places = f"columns {same[0] + 1} and {same[1] + 1}"
                message = f"{self.source}: {places} are both called {quoted(self.names[position])}"
                raise DataError(message, "rename one, or leave both out with --drop")

    def _glob(self, pattern: str) -> list[int]:
        if "*" not in pattern and "?" not in pattern and "[" not in pattern:
            return []
        # Brackets are more often part of a name than a set of characters.
        for glob in (pattern.strip().replace("[", "[[]"), pattern.strip()):
            for names, wanted in ((self.names, glob), (map(fold, self.names), fold(glob))):
                if found := [position for position, name in enumerate(names) if fnmatch.fnmatchcase(name, wanted)]:
                    return found
        return []

    def _refuse(self, name: str, wanted_by: str) -> list[int]:
        import difflib

        nearest = [
            self.names[at] for key in difflib.get_close_matches(fold(name), self._folded) for at in self._folded[key]
        ]
        hint = f"the nearest: {listed(nearest)}" if nearest else f"it has {listed(self.names, 8)}"
        raise DataError(f"{self.source} has no column {quoted(name)}, which {wanted_by} names", hint)


def _positions(names: Iterable[str]) -> dict[str, list[int]]:
    positions = defaultdict(list)
    for position, name in enumerate(names):
        positions[name].append(position)
    return dict(positions)
