import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import ridgecli

pytestmark = pytest.mark.filterwarnings("ignore::ridgecli.PredictionNote")


def series(start, periods, freq, noise=0.05):
    when = pd.date_range(start, periods=periods, freq=freq)
    days = (when - pd.Timestamp("2020-01-01")) / pd.Timedelta(days=1)
    rush = np.exp(-((when.hour - 8) ** 2) / 4) * (when.day_of_week < 5)
    truth = days / 300 + np.cos(2 * np.pi * when.day_of_year / 365.25) + 0.5 * (when.day_of_week == 6) + 2 * rush
    return pd.DataFrame({"when": when, "y": truth + noise * np.random.default_rng(0).normal(size=periods)})


def effects(model):
    return [name.replace("when.", "") for name in model.effects["effect"]]


@pytest.mark.parametrize(
    ("periods", "freq", "expected"),
    [
        (10, "h", []),
        (24 * 5, "h", ["hour"]),
        (24 * 30, "h", ["weekday", "hour", "hour:weekday"]),
        (10, "D", []),
        (100, "B", ["weekday"]),
        (800, "D", ["season", "weekday"]),
        (120, "W", ["season"]),
        (8, "MS", []),
        (48, "ME", ["season"]),
        (24, "QS", ["season"]),
        (30, "YS", []),
    ],
)
def test_only_the_cycles_that_the_dates_support(periods, freq, expected):
    assert effects(ridgecli.fit(series("2020-01-01", periods, freq), calendar="when")) == ["when", *expected]


@pytest.mark.parametrize("options", [{"calendar": "when"}, {"auto": True}, {"auto": True, "cv_time": "when", "cv": 3}])
def test_the_trend_and_the_cycles_go_on_into_the_future(options, write):
    past, future = series("2020-01-01", 5 * 800, "5h"), series("2022-06-01", 500, "7h", noise=0)
    assert ridgecli.fit(write(past), **options).score(write(future))["rmse"][0] < 0.05


SPELLINGS = {
    "day first": lambda when: when.dt.strftime("%d/%m/%Y"),
    "month first": lambda when: when.dt.strftime("%m/%d/%y"),
    "words": lambda when: when.dt.strftime("%b %d, %Y"),
    "day first, with am and pm": lambda when: when.dt.strftime("%d/%m/%Y %I:%M %p"),
    "short year first": lambda when: when.dt.strftime("%y-%m-%d"),
    "digits with the hour": lambda when: when.dt.strftime("%Y%m%d%H").astype(int),
    "zoned": lambda when: when.dt.strftime("%Y-%m-%dT00:00:00+09:00"),
    "typed with a zone": lambda when: when.dt.tz_localize("Europe/Oslo"),
    "digits": lambda when: when.dt.strftime("%Y%m%d").astype(int),
    "spreadsheet": lambda when: (when - pd.Timestamp("1899-12-30")).dt.days,
    "unix": lambda when: (when - pd.Timestamp("1970-01-01")).dt.total_seconds(),
}


@pytest.mark.parametrize("spell", SPELLINGS.values(), ids=SPELLINGS)
def test_a_date_is_the_same_however_it_is_written(spell):
    frame = series("2020-01-01", 500, "D")
    expected = ridgecli.fit(frame, calendar="when", lam=0.01).predict(frame)
    model = ridgecli.fit(written := frame.assign(when=spell(frame["when"])), calendar="when", lam=0.01)
    # The first few days alone could be day or month first, and take the model's format.
    assert_allclose(model.predict(written.head(5)), expected[:5])
    assert_allclose(model.predict(frame), expected)


def test_the_first_of_each_month_is_told_from_the_first_days_of_january():
    frame = series("2020-01-01", 48, "MS")
    model = ridgecli.fit(frame.assign(when=frame["when"].dt.strftime("%d/%m/%Y")), calendar="when")
    assert_allclose(model.predict(frame), ridgecli.fit(frame, calendar="when").predict(frame))
    with pytest.raises(ridgecli.DataError, match="day or month first"):
        ridgecli.fit(frame.assign(when=frame["when"].dt.strftime("%d/%m/%Y")).head(12), calendar="when")


def test_a_missing_date_is_a_gap_and_a_wrong_one_an_error(write):
    model = ridgecli.fit(series("2020-01-01", 100, "D"), calendar="when")
    assert model.predict(write("when,x\n2020-02-01,1\nNA,1\n"))[1] == pytest.approx(
        series("2020-01-01", 100, "D")["y"].mean()
    )
    with pytest.raises(ridgecli.DataError, match=r"line 3, column 'when': '2020-02-30'"):
        model.predict(write("when,x\n2020-02-01,1\n2020-02-30,1\n"))


def test_a_code_for_a_missing_date_is_refused(write):
    with pytest.raises(ridgecli.DataError, match="line 102, column 'when': '9999-12-31'"):
        ridgecli.fit(write(series("2020-01-01", 100, "D").to_csv(index=False) + "9999-12-31,1\n"), auto=True)
