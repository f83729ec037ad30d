"""Which bytes are inside quotes, by the rules of Python's csv module but without a loop over bytes.

A run of quotes of even length changes nothing. One of odd length at the start of a cell opens or closes quoting;
elsewhere it closes quoting or is an inch mark, and so always ends outside.
"""

from dataclasses import dataclass

import numpy as np

from ridgecli.arrays import Bytes, Indices, Mask

QUOTE, SPACE, TAB, LF, CR = b'" \t\n\r'
MOST_PADDING = 200


def separators(data: Bytes, separator: str) -> Mask:
    """A space stands for any run of spaces and tabs."""
    found: Mask = data == ord(separator)
    return found | (data == TAB) if separator == " " else found


def line_breaks(data: Bytes) -> Mask:
    found: Mask = (data == LF) | (data == CR)
    return found


@dataclass(frozen=True, eq=False)
class QuoteRuns:
    data: Bytes
    separator: str
    starts: Indices
    lengths: Indices
    at_cell_start: Mask
    states: Mask  # whether quoting is open before each run, and then after the last

    @classmethod
    def find(cls, data: Bytes, separator: str, starts_inside: bool = False) -> "QuoteRuns":
        quotes = np.flatnonzero(data == QUOTE)
        first = np.flatnonzero(np.diff(quotes, prepend=-2) > 1)
        starts, lengths = quotes[first], np.diff(first, append=len(quotes))
        at_cell_start, odd = _at_cell_edge(data, separator, starts - 1, -1), (lengths & 1) == 1
        toggles = np.cumsum(odd & at_cell_start) + starts_inside
        since_outside = toggles - np.maximum.accumulate(toggles * (odd & ~at_cell_start))
        return cls(data, separator, starts, lengths, at_cell_start, np.append(starts_inside, (since_outside & 1) == 1))

    def outside(self) -> Mask:
        """For each byte that is not itself a quote."""
        return np.repeat(~self.states, np.diff(self.starts, prepend=0, append=len(self.data)))

    def syntax(self) -> Indices:
        """The quotes that are not part of any cell's text."""
        inside = self.states[:-1]
        text = np.where(inside, self.lengths // 2, np.where(self.at_cell_start, (self.lengths - 1) // 2, self.lengths))
        counts = self.lengths - text
        firsts: Indices = np.repeat(self.starts - (np.cumsum(counts) - counts), counts)
        return firsts + np.arange(len(firsts))

    def unclosed(self) -> int | None:
        """Where a quote opens and never closes, or runs over a line end to close in the middle of a later cell."""
        opening = self.starts[~self.states[:-1] & self.states[1:]]
        closing = (self.starts + self.lengths)[self.states[:-1] & ~self.states[1:]]
        stray = np.flatnonzero(~_at_cell_edge(self.data, self.separator, closing, 1))
        if len(stray):
            breaks = np.flatnonzero(line_breaks(self.data))
            runaway = stray[np.searchsorted(breaks, opening[stray]) < np.searchsorted(breaks, closing[stray])]
            if len(runaway):
                return int(opening[runaway[0]])
        return int(opening[-1]) if self.states[-1] else None


def row_ends(data: Bytes, separator: str, starts_a_row: bool) -> Indices:
    """Offsets just past each line break that is sure to end a row. `data` starts on a new line."""
    ends = line_breaks(data) & QuoteRuns.find(data, separator).outside()
    if not starts_a_row:
        ends &= QuoteRuns.find(data, separator, starts_inside=True).outside()
    # A CR is half a line end until the next byte is seen.
    ends &= (data == LF) | np.append(data[1:] != LF, False)
    return np.flatnonzero(ends) + 1


def _at_cell_edge(data: Bytes, separator: str, positions: Indices, step: int) -> Mask:
    """Whether, going from each position in the direction of `step`, only spaces come before the cell's edge."""
    padded = np.append(data, np.uint8(LF))  # serves as index −1 too
    positions, found = positions.copy(), padded[positions]
    moving = np.flatnonzero(found == SPACE)
    for _ in range(MOST_PADDING if separator != " " else 0):
        if not len(moving):
            break
        positions[moving] += step
        found[moving] = padded[positions[moving]]
        moving = moving[found[moving] == SPACE]
    return separators(found, separator) | line_breaks(found)
