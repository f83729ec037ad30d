"""Numbers as people read them."""

import math
from collections.abc import Iterable, Sequence

from ridgecli.report.document import Column


def figure(value: float, digits: int = 5) -> str:
    """To so many significant digits, but never short of a whole number's own."""
    if not math.isfinite(value):
        return "–"
    if value == 0:
        return "0"
    if 10 ** (digits - 1) <= abs(value) < 1e12:
        return f"{value:.0f}"
    return f"{value:#.{digits}g}".removesuffix(".")


def brief(value: float, digits: int = 6) -> str:
    """Without trailing zeros, for values that people type."""
    return f"{value:.0f}" if 10**digits <= value < 1e12 else f"{value:.{digits}g}" if math.isfinite(value) else "–"


def rate(p: float) -> str:
    """A dropout rate, with enough digits that one just below 1 does not read as 1."""
    return brief(p, min(3 - math.floor(math.log10(1 - p)), 16) if 0.99 < p < 1 else 4)


def numbers(header: str, values: Iterable[float], digits: int = 5, optional: bool = False) -> Column:
    return Column(
        header, [figure(value, digits) if math.isfinite(value) else "" for value in values], "number", optional
    )


def bars(sizes: Sequence[float], width: int = 8) -> Column:
    largest = max((abs(size) for size in sizes if math.isfinite(size)), default=0) or 1
    eighths = [round(8 * width * abs(size) / largest) if math.isfinite(size) else 0 for size in sizes]
    return Column("", ["█" * (count // 8) + " ▏▎▍▌▋▊▉"[count % 8].strip() for count in eighths], "bar", optional=True)


def signed_bars(sizes: Sequence[float], width: int = 24) -> Column:
    """To the left and right of one axis."""
    low, high = min(0, *sizes), max(0, *sizes)
    halves = [round(2 * width * size / (high - low)) if math.isfinite(high - low) and size else 0 for size in sizes]
    left = (1 - min(0, *halves)) // 2
    cells = [
        ("▐" * (count % 2) + "█" * (-count // 2) if count < 0 else "").rjust(left)
        + "│"
        + ("█" * (count // 2) + "▌" * (count % 2) if count > 0 else "")
        for count in halves
    ]
    return Column("", cells, "bar", optional=True)


def r2_text(r2: float) -> str:
    return f"{r2:.4f}" if abs(r2) < 1e3 else figure(r2, 4)
