"""Recognising dates and times, and reading them as numbers."""

import warnings

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ridgecli.arrays import Vector
from ridgecli.tables import arrow
from ridgecli.tables.values.numbers import cast_plain

ISO = "ISO8601"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_CLOCK = r"\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[ap]m)?(?: ?(?:z|[a-z]{3,4}|[-+]\d\d:?(?:\d\d)?))?"
_DAY = "|".join(
    [
        r"\d{4}[-/.]\d{1,2}[-/.]\d{1,2}",
        r"\d{1,2}[-/.]\d{1,2}[-/.](?:\d{4}|\d\d)",
        rf"\d{{1,2}}(?:st|nd|rd|th|\.)?[- /]?{_MONTH},?[- /]?(?:\d{{4}}|\d\d)",
        rf"{_MONTH}[- ]\d{{1,2}}(?:st|nd|rd|th)?,?[- ]\d{{4}}",
    ]
)
_PERIOD = (
    rf"[12]\d{{3}}[-/m](?:0[1-9]|1[0-2])|[12]\d{{3}}[- ]?q[1-4]|{_MONTH}[- ](?:\d{{4}}|\d\d)|[12]\d{{3}}[- ]{_MONTH}"
)
_COMPACT = rf"(?:19|20)\d\d[01]\d[0-3]\d[-t_ ](?:[0-2]\d[0-5]\d(?:\d\d(?:\.\d+)?)?(?:z|[-+]\d{{4}})?|{_CLOCK})"
DATE = rf"(?:[a-z]{{3,9}},? )?(?:{_DAY})(?:(?:t|,? +){_CLOCK})?|{_PERIOD}|{_CLOCK}|{_COMPACT}"


SECONDS_PER_DAY, DAYS_PER_YEAR = 86_400, 365.2425
# A year of two digits is this one or before.
LAST_SHORT_YEAR = 2045
# The ways to write a date as a number, each with the range that tells it from the others.
NUMBER_LAYOUTS = {
    "spreadsheet days": (30_000, 55_000),
    "yyyymmdd": (19_000_101, 21_001_231),
    "yyyymm": (190_001, 210_012),
    "yyyymmddHH": (19e8, 21.1e8),
    "yyyymmddHHMM": (19e10, 21.1e10),
    "yyyymmddHHMMSS": (19e12, 21.1e12),
    "years": (1000, 2500),
    "Unix seconds": (1e8, 5e9),
    "Unix milliseconds": (1e11, 5e12),
}
_ZONED = r"(?i)(\d:\d\d(?::\d\d)?(?:[.,]\d{1,6})?)\d*( ?[ap]m)? ?(?:z|[a-z]{3,4}|[-+]\d\d:?(?:\d\d)?)?$"


def number_layout(values: Vector) -> str | None:
    values = values[~np.isnan(values)]
    fitting = [name for name, (low, high) in NUMBER_LAYOUTS.items() if ((low <= values) & (values <= high)).all()]
    # Ten digits are Unix seconds, unless all of them are real dates and hours.
    return next(
        (name for name in fitting if not np.isnan(_days_of_numbers(values, name)).any()),
        fitting[-1] if fitting else None,
    )


def are_date_numbers(values: Vector) -> bool:
    """Whether these could all be a spreadsheet's day numbers from 1982 to 2050, or dates written as 20240131."""
    return number_layout(values) in ("spreadsheet days", "yyyymmdd")


def date_formats(strings: arrow.Strings) -> list[str]:
    """The formats that fit these dates best and put them in different orders. More than one is an ambiguity."""
    readings = _best_readings(strings)
    if len(readings) == 1:
        return list(readings)
    # Of two readings in the same order, the one that is closer together is right: days follow days, not months.
    fitting = sorted(readings, key=lambda layout: float(np.nanmax(readings[layout]) - np.nanmin(readings[layout])))
    in_order = [layout for layout in fitting if abs(np.sign(np.diff(readings[layout])).sum()) == len(strings) - 1]
    by_order = {np.argsort(readings[layout]).tobytes(): layout for layout in reversed(in_order or fitting)}
    return list(by_order.values())


def calendar_formats(strings: arrow.Strings, expected: str | None) -> list[str]:
    """The formats that give these distinct cells different dates. More than one is an ambiguity."""
    if expected and not np.isnan(days(strings, expected)).all():
        return [expected]
    if (numbers := cast_plain(strings)) is not None:
        return list(filter(None, [number_layout(numbers)]))
    readings = _best_readings(_without_zones(strings), "%y-%m-%d")
    layouts = list({times.tobytes(): layout for layout, times in reversed(readings.items())}.values())
    if len(layouts) == 1:
        return layouts if not np.isnan(readings[layouts[0]]).all() else []
    # Read the wrong way round, a regular series falls into bunches with long waits between them.
    waits = {layout: wait for layout in layouts if (wait := _regular_wait(readings[layout]))}
    densest = [layout for layout in waits if waits[layout] < 3 * min(waits.values())]
    return densest if len(densest) == 1 and (len(waits) == 1 or len(strings) > 12) else layouts


def _regular_wait(times: Vector) -> float | None:
    """The longest step between the times, unless that is far above the usual one."""
    steps = np.diff(np.unique(times[~np.isnan(times)]))
    is_regular = len(steps) > 3 and steps.max() <= 5 * max(float(np.median(steps)), SECONDS_PER_DAY)
    return float(steps.max()) if is_regular else None


def _best_readings(strings: arrow.Strings, *other_dates: str) -> dict[str, Vector]:
    """The times by each format that fails on the fewest cells."""
    if (times := _iso_seconds(strings)) is not None:
        return {ISO: times}
    from pandas.tseries.api import guess_datetime_format

    first = strings[0].as_py()
    with warnings.catch_warnings(action="ignore"):
        guesses = [guess_datetime_format(first, dayfirst=day_first) for day_first in (False, True)]
    mark = next((mark for mark in "/.-" if mark in first), "/")
    dates = [f"{order}/{year}".replace("/", mark) for year in ("%y", "%Y") for order in ("%m/%d", "%d/%m")]
    clocks = ("%H:%M", "%H:%M:%S", "%I:%M %p", "%I:%M:%S %p")
    endings = [f" {clock}" for clock in clocks] if ":" in first else [""]
    built = [date + ending for date in (*dates, *other_dates) for ending in endings]
    layouts = [ISO, *filter(None, guesses), *built, "%d-%b-%y", "%b-%y", "%YM%m", *clocks]
    readings = {layout: seconds(strings, layout) for layout in dict.fromkeys(layouts) if "%Y-%d" not in layout}
    if np.isnan(list(readings.values())).all():
        # Left to guess at each cell, pandas would take 03/04 as March and 13/04 as April.
        layout = ISO if arrow.matches(strings, r"\d\d?[-/.]\d\d?[-/.].*").any() else "mixed"
        return {layout: seconds(strings, layout)}
    failures = {layout: int(np.isnan(times).sum()) for layout, times in readings.items()}
    return {layout: times for layout, times in readings.items() if failures[layout] == min(failures.values())}


def days(strings: arrow.Strings, layout: str) -> Vector:
    """Days since 1970 by the clock on the wall, which is what people's habits follow. NaN where a cell does not fit."""
    if layout in NUMBER_LAYOUTS:
        numbers, is_number = np.full(len(strings), np.nan), arrow.matches(strings, r"\d+\.?\d*(?:e\+?\d+)?")
        numbers[is_number] = arrow.to_floats(arrow.take(strings, np.flatnonzero(is_number)))
        return _days_of_numbers(numbers, layout)
    times = _iso_seconds(strings) if layout == ISO else None
    return (seconds(_without_zones(strings), layout) if times is None else times) / SECONDS_PER_DAY


def _without_zones(strings: arrow.Strings) -> arrow.Strings:
    return pc.replace_substring_regex(strings, _ZONED, r"\1\2")


def _days_of_numbers(numbers: Vector, layout: str) -> Vector:
    low, high = NUMBER_LAYOUTS[layout]
    # Wider than the range that tells the layout, since later rows may run past it.
    numbers = np.where((low / 10 < numbers) & (numbers < 10 * high), numbers, np.nan)
    if layout == "spreadsheet days":
        return numbers - 25_569
    if layout == "years":
        return (numbers - 1970) * DAYS_PER_YEAR
    if layout.startswith("Unix"):
        return numbers / SECONDS_PER_DAY / (1 if layout == "Unix seconds" else 1000)
    whole = np.nan_to_num(100 * numbers + 1 if layout == "yyyymm" else numbers).astype(np.int64)
    whole, clock = np.divmod(whole * 10 ** (14 - max(len(layout), 8)), 1_000_000)
    hour, minute, second = clock // 10_000, clock // 100 % 100, clock % 100
    year, month, day = whole // 10_000, whole // 100 % 100, whole % 100
    start = (12 * (year - 1970) + month - 1).astype("datetime64[M]")
    date = start.astype("datetime64[D]") + (day - 1)
    is_real = (month >= 1) & (month <= 12) & (date.astype("datetime64[M]") == start)
    is_real &= (hour <= 24) & (minute < 60) & (second < 60)
    return np.where(is_real, date.astype(float) + (3600 * hour + 60 * minute + second) / SECONDS_PER_DAY, np.nan)


def seconds(strings: arrow.Strings, layout: str) -> Vector:
    """Seconds since 1970, or NaN where a cell does not fit the format."""
    if layout == ISO and (times := _iso_seconds(strings)) is not None:
        return times
    import pandas as pd

    with warnings.catch_warnings(action="ignore"):
        cells = pc.replace_substring_regex(strings, r"(?i)^(\d{4})[- ]q", r"\1Q") if layout == "mixed" else strings
        parsed = pd.to_datetime(cells.to_pandas(), format=layout, errors="coerce", utc=True)
    if "%y" in layout:
        parsed = parsed.mask(parsed.dt.year > LAST_SHORT_YEAR, parsed - pd.DateOffset(years=100))
    return np.asarray(
        (parsed.dt.tz_localize(None).to_numpy("datetime64[us]") - np.datetime64(0, "us")) / np.timedelta64(1, "s")
    )


def _iso_seconds(strings: arrow.Strings) -> Vector | None:
    try:
        return np.asarray(arrow.to_numpy(pc.cast(strings, pa.timestamp("us")), np.int64) / 1e6)
    except pa.ArrowInvalid:
        return None
