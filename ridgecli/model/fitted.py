"""All the fits of one run, and how their table was read."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ridgecli.model.fit import Fit


@dataclass(frozen=True, repr=False, eq=False)
class Fitted:
    fits: tuple[Fit, ...]  # one per target and group
    by: str | None
    weights: str | None
    separator: str | None
    decimal: str  # assumed again for a file with the same separator, where its own cells leave it open
    na: tuple[str, ...]
    reading_notes: tuple[str, ...]

    @property
    def targets(self) -> list[str]:
        return list(dict.fromkeys(fit.target for fit in self.fits))

    @property
    def notes(self) -> list[str]:
        """Every note once. Of the notes on single groups or targets, only the first few."""
        fits_with: dict[str, list[Fit]] = {}
        for fit in self.fits:
            for note in fit.notes:
                fits_with.setdefault(note, []).append(fit)
        common = [note for note, fits in fits_with.items() if len(fits) == len(self.fits)]
        single = [f"{self._which(fits)}: {note}" for note, fits in fits_with.items() if len(fits) < len(self.fits)]
        more = [f"{len(single) - 4:,} more notes on single fits are in --format json"] if len(single) > 4 else []
        return [*self.reading_notes, *common, *single[:4], *more]

    def _which(self, fits: Sequence[Fit]) -> str:
        first = ", ".join(map(str, self.keys(fits[0]).values()))
        return first if len(fits) == 1 else f"{first} and {len(fits) - 1:,} more"

    def keys(self, fit: Fit) -> dict[str, str]:
        """What tells this fit from the others."""
        first, last = self.fits[0], self.fits[-1]
        keys = {"target": fit.target} if first.target != last.target else {}
        keys |= {} if fit.group is None else {"group": fit.group}
        return keys | ({"method": fit.method} if first.method != last.method else {})

    def columns(self) -> dict[str, Any]:
        """The tables of all the fits, one below the other."""
        tables = [fit.columns_with_intercept() for fit in self.fits]
        for fit, table in zip(self.fits, tables, strict=True):
            table.update({key: [value] * len(table["term"]) for key, value in self.keys(fit).items()})
        return stack_columns(tables)


def stack_columns(tables: Sequence[dict[str, Any]]) -> dict[str, Any]:
    return {
        name: [cell for table in tables for cell in table[name]]
        if isinstance(first, list)
        else np.concatenate([table[name] for table in tables])
        for name, first in tables[0].items()
    }
