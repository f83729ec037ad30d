"""Catching a number such as −9999 that stands for a gap."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ridgecli.arrays import Mask, Matrix, Vector
from ridgecli.errors import DataError
from ridgecli.phrases import argument
from ridgecli.tables.values.decoder import Decoded
from ridgecli.tables.values.kinds import Cell, cell_error

_SIZES = [float("9" * count + tail) for count in range(2, 10) for tail in ("", ".9", ".99")]
CODES = np.sort([*_SIZES, *(-size for size in _SIZES), -8888, -9998, -999.25, -32767, -32768])
# 0001-01-01, 1899-12-30, 1899-12-31, 1900-01-01, 1970-01-01 and 9999-12-31, as days since 1970.
DAY_CODES = (-719_162, -25_569, -25_568, -25_567, 0, 2_932_896)
# A code lies at least this many times the range of the column's other values away from them.
LEAST_DISTANCE = 3


def _are_codes(values: Vector) -> Mask:
    # np.isin takes too long for something that is done on every chunk.
    found: Mask = CODES.take(np.searchsorted(CODES, values), mode="clip") == values
    return found


class Extremes(NamedTuple):
    """Each number column's range without the would-be codes at its ends, and the first cell of each of those."""

    low: Vector
    high: Vector
    codes: dict[tuple[str, float], Cell]

    @classmethod
    def of(cls, names: Sequence[str], numbers: Matrix, decoded: Decoded, dates: Collection[str]) -> "Extremes":
        low, high, codes = decoded.low[: len(names)].copy(), decoded.high[: len(names)].copy(), {}
        for at in {*np.flatnonzero(_are_codes(low) | _are_codes(high)).tolist(), *map(names.index, dates)}:
            values = numbers[:, at]
            for code in {float(low[at]), float(high[at])}.intersection(
                DAY_CODES if names[at] in dates else CODES.tolist()
            ):
                codes[names[at], code] = decoded.first_cell(names[at], values == code)[1]
                values = np.where(values == code, np.nan, values)
            low[at], high[at] = np.fmin.reduce(values, initial=np.inf), np.fmax.reduce(values, initial=-np.inf)
        return cls(low, high, codes)

    def joined(self, later: "Extremes") -> "Extremes":
        return Extremes(np.fmin(self.low, later.low), np.fmax(self.high, later.high), later.codes | self.codes)

    def suspects(self, names: Sequence[str], dates: Collection[str]) -> Iterator[tuple[str, bool, DataError]]:
        """Each with its column, and whether it is beyond doubt. A far positive value may well be real."""
        places = {name: at for at, name in enumerate(names)} if self.codes else {}
        for (name, code), cell in sorted(self.codes.items()):
            low, high = self.low[places[name]], self.high[places[name]]
            if low < high and max(low - code, code - high) > LEAST_DISTANCE * (high - low):
                complaint = f"looks like a code for a gap, since the other values run from {low:g} to {high:g}"
                hint = f"--na={code:.12g} reads it as a gap, and --numeric {argument(name)} as it is"
                if name in dates:
                    complaint = "looks like a code for a missing date"
                    hint = f"--na {argument(cell.text)} reads it as a gap"
                yield name, code < 0 or name in dates, cell_error(name, cell, complaint, hint)
