"""One pass over an ordinary chunk, which finds its cells and converts its plain decimals. numba compiles it.

It must give what `cells.py` gives, to the bit, or else leave the chunk or the cell to it.
"""

import math
from typing import Any

# Not imported, since the cached code is named after the text of this file.
QUOTE, MINUS, ZERO, NINE, COMMA, LF, CR = b'"-09,\n\r'
DOUBT = -1
# A double holds every integer of 15 digits, and every power of ten up to the 22nd. 18 digits fit in 64 bits.
EXACT_DIGITS, MOST_DIGITS, MOST_DECIMALS = 15, 18, 22


def scan(
    data: Any,
    powers_of_ten: Any,
    starts: Any,
    ends: Any,
    values: Any,
    size: int,
    most_rows: int,
    width: int,
    row_step: int,
    column_step: int,
    separator: int,
    mark: int,
) -> int:
    """Returns the number of rows, or DOUBT. A cell that is no plain decimal gets NaN.

    Nothing checks an index. `data` must end in a line feed, which stops every loop that does not look at `size`.
    """

    def halves(number: float) -> tuple[float, float]:
        """Of 26 bits each, so that their products are exact (Dekker)."""
        spread = number * (2.0**27 + 1)
        high = spread - (spread - number)
        return high, number - high

    def long_quotient(digits: int, power: float) -> float:
        """Corrected by the exact remainder. NaN if it lies too near the middle between two doubles to be sure."""
        rounded = float(digits)
        quotient = rounded / power
        (a, b), (c, d), product = halves(quotient), halves(power), quotient * power
        remainder = (rounded - product) - (((a * c - product) + a * d + b * c) + b * d) + (digits - int(rounded))
        below, above = quotient + remainder / power * (1 - 1e-9), quotient + remainder / power * (1 + 1e-9)
        return below if below == above else math.nan

    at = row = 0
    while at < size:
        if row == most_rows:
            return DOUBT
        is_blank = True
        for column in range(width):
            is_quoted = data[at] == QUOTE
            if is_quoted:
                at += 1
            start = at

            is_negative = data[at] == MINUS
            at += is_negative
            first, digits, decimals = at, 0, 0
            while ZERO <= data[at] <= NINE:
                digits = 10 * digits + (data[at] - ZERO)
                at += 1
            count = at - first
            if data[at] == mark and ZERO <= data[at + 1] <= NINE:
                at += 1
                while ZERO <= data[at] <= NINE:
                    digits = 10 * digits + (data[at] - ZERO)
                    at += 1
                decimals = at - first - count - 1
            count, number_end = count + decimals, at

            if is_quoted:
                while at < size - 1 and data[at] != QUOTE:
                    at += 1
                if data[at] != QUOTE:
                    return DOUBT
            else:
                while data[at] != separator and data[at] != LF and data[at] != CR and data[at] != QUOTE:
                    at += 1
            starts[row * width + column], ends[row * width + column] = start, at

            value = math.nan
            if at == number_end and 0 < count <= EXACT_DIGITS:
                value = digits / powers_of_ten[decimals]
            elif at == number_end and count and decimals <= MOST_DECIMALS:
                while first < at and (data[first] == ZERO or data[first] == mark):
                    count -= data[first] == ZERO
                    first += 1
                if count <= MOST_DIGITS:
                    value = long_quotient(digits, powers_of_ten[decimals])
            values[row * row_step + column * column_step] = value * (1 - 2 * is_negative)
            # It errs towards blank, and so towards doubt: spaces and quotes all come before the comma.
            if is_blank:
                is_blank = at == start or data[start] <= COMMA or data[start] == separator

            if is_quoted:
                at += 1
            if column < width - 1:
                if data[at] != separator:
                    return DOUBT
            else:
                at += data[at] == CR
                if data[at] != LF or is_blank:
                    return DOUBT
            at += 1
        row += 1
    return row
