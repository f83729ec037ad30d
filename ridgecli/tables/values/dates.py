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
DATE = rf"(?:[a-z]{{3,9}},? )?(?:{_DAY})(?:(?:t|,? +){_CLOCK})?|{_PERIOD}|{_CLOCK}"


SECONDS_PER_DAY, DAYS_PER_YEAR = 86_400, 365.2425
# The ways to write a date as a number, each with the range that tells it from the others.
NUMBER_LAYOUTS = {
    "spreadsheet days": (30_000, 55_000),
    "yyyymmdd": (19_000_101, 21_001_231),
    "yyyymm": (190_001, 210_012),
    "years": (1000, 2500),
    "Unix seconds": (1e8, 5e9),
    "Unix milliseconds": (1e11, 5e12),
}
_ZONED = r"(?i)(\d:\d\d(?::\d\d)?(?:[.,]\d{1,6})?)\d*( ?[ap]m)? ?(?:z|[a-z]{3,4}|[-+]\d\d:?(?:\d\d)?)?$"


def number_layout(values: Vector) -> str | None:
    values = values[~np.isnan(values)]
    return next(
        (name for name, (low, high) in NUMBER_LAYOUTS.items() if ((low <= values) & (values <= high)).all()), None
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
    if expected and not np.isnan(days(strings, expected)).any():
        return [expected]
    if (numbers := cast_plain(strings)) is not None:
        return list(filter(None, [number_layout(numbers)]))
    readings = _best_readings(_without_zones(strings))
    layouts = list({times.tobytes(): layout for layout, times in reversed(readings.items())}.values())
    if len(layouts) == 1:
        return layouts if not np.isnan(readings[layouts[0]]).all() else []
    # Read the wrong way round, a regular series falls into bunches with long waits between them.
    regular = [layout for layout in layouts if _is_regular(readings[layout])]
    return regular if len(regular) == 1 else layouts


def _is_regular(times: Vector) -> bool:
    steps = np.diff(np.unique(times[~np.isnan(times)]))
    return len(steps) > 3 and bool(steps.max() <= 5 * max(float(np.median(steps)), SECONDS_PER_DAY))


def _best_readings(strings: arrow.Strings) -> dict[str, Vector]:
    """The times by each format that fails on the fewest cells."""
    if (times := _iso_seconds(strings)) is not None:
        return {ISO: times}
    from pandas.tseries.api import guess_datetime_format

    first = strings[0].as_py()
    with warnings.catch_warnings(action="ignore"):
        guesses = [guess_datetime_format(first, dayfirst=day_first) for day_first in (False, True)]
    dates = [layout.replace("/", mark) for mark in "/.-" for layout in ("%m/%d/%y", "%d/%m/%y")]
    short_years = [
        date + clock for date in dates for clock in ("", " %H:%M", " %H:%M:%S") if bool(clock) == (":" in first)
    ]
    layouts = [ISO, *filter(None, guesses), *short_years, "%d-%b-%y", "%b-%y", "%YM%m", "%H:%M", "%H:%M:%S", "%I:%M %p"]
    readings = {layout: seconds(strings, layout) for layout in dict.fromkeys(layouts) if "%Y-%d" not in layout}
    if np.isnan(list(readings.values())).all():
        return {"mixed": seconds(strings, "mixed")}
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
    whole = np.nan_to_num(numbers if layout == "yyyymmdd" else 100 * numbers + 1).astype(np.int64)
    year, month, day = whole // 10_000, whole // 100 % 100, whole % 100
    start = (12 * (year - 1970) + month - 1).astype("datetime64[M]")
    date = start.astype("datetime64[D]") + (day - 1)
    is_real = (month >= 1) & (month <= 12) & (date.astype("datetime64[M]") == start)
    return np.where(is_real, date.astype(float), np.nan)


def seconds(strings: arrow.Strings, layout: str) -> Vector:
    """Seconds since 1970, or NaN where a cell does not fit the format."""
    if layout == ISO and (times := _iso_seconds(strings)) is not None:
        return times
    import pandas as pd

    with warnings.catch_warnings(action="ignore"):
        parsed = pd.to_datetime(strings.to_pandas(), format=layout, errors="coerce", utc=True)
    return np.asarray(
        (parsed.dt.tz_localize(None).to_numpy("datetime64[us]") - np.datetime64(0, "us")) / np.timedelta64(1, "s")
    )


def _iso_seconds(strings: arrow.Strings) -> Vector | None:
    try:
        return np.asarray(arrow.to_numpy(pc.cast(strings, pa.timestamp("us")), np.int64) / 1e6)
    except pa.ArrowInvalid:
        return None
