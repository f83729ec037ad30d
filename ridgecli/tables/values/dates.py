"""Recognising dates and times, and putting them in order."""

import warnings

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ridgecli.arrays import Vector
from ridgecli.tables import arrow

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


def are_date_numbers(values: Vector) -> bool:
    """Whether these could all be a spreadsheet's day numbers from 1982 to 2050, or dates written as 20240131."""
    values = values[~np.isnan(values)]
    return any(((low <= values) & (values <= high)).all() for low, high in ((30_000, 55_000), (19_000_101, 21_001_231)))


def date_formats(strings: arrow.Strings) -> list[str]:
    """The formats that fit these dates best and put them in different orders. More than one is an ambiguity."""
    if _iso_seconds(strings) is not None:
        return [ISO]
    from pandas.tseries.api import guess_datetime_format

    first = strings[0].as_py()
    with warnings.catch_warnings(action="ignore"):
        guesses = [guess_datetime_format(first, dayfirst=day_first) for day_first in (False, True)]
    short_years = [layout.replace("/", mark) for mark in "/.-" for layout in ("%m/%d/%y", "%d/%m/%y")]
    layouts = [ISO, *filter(None, guesses), *short_years, "%d-%b-%y", "%b-%y", "%YM%m", "%H:%M", "%H:%M:%S"]
    readings = {layout: seconds(strings, layout) for layout in dict.fromkeys(layouts) if "%Y-%d" not in layout}
    if np.isnan(list(readings.values())).all():
        return ["mixed"]
    failures = {layout: int(np.isnan(times).sum()) for layout, times in readings.items()}
    # Of two readings in the same order, the one that is closer together is right: days follow days, not months.
    fitting = [layout for layout in readings if failures[layout] == min(failures.values())]
    fitting.sort(key=lambda layout: float(np.nanmax(readings[layout]) - np.nanmin(readings[layout])))
    in_order = [layout for layout in fitting if abs(np.sign(np.diff(readings[layout])).sum()) == len(strings) - 1]
    by_order = {np.argsort(readings[layout]).tobytes(): layout for layout in reversed(in_order or fitting)}
    return list(by_order.values())


def seconds(strings: arrow.Strings, layout: str) -> Vector:
    """Seconds since 1970, or NaN where a cell does not fit the format."""
    if layout == ISO and (times := _iso_seconds(strings)) is not None:
        return times
    import pandas as pd

    parsed = pd.to_datetime(strings.to_pandas(), format=layout, errors="coerce", utc=True)
    return np.asarray(
        (parsed.dt.tz_localize(None).to_numpy("datetime64[us]") - np.datetime64(0, "us")) / np.timedelta64(1, "s")
    )


def _iso_seconds(strings: arrow.Strings) -> Vector | None:
    try:
        return np.asarray(arrow.to_numpy(pc.cast(strings, pa.timestamp("us")), np.int64) / 1e6)
    except pa.ArrowInvalid:
        return None
