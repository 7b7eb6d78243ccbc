from datetime import UTC, datetime

import polars as pl
import pytest

from commtopic.io.table import as_posts

MOMENT = datetime(2021, 3, 24, 18, 30, tzinfo=UTC)


def times(*cells, **others):
    table = pl.DataFrame({"text": "a", "date": cells, **others})
    return as_posts(table)["created_at"].to_list()


@pytest.mark.parametrize(
    "spelling",
    [
        "Wed Mar 24 18:30:00 +0000 2021",
        "Wed Mar 24 11:30:00 PDT 2021",
        "2021-03-24T18:30:00.000Z",
        "2021-03-25 00:00:00+05:30",
        "2021-03-24 19:30:00 +0100",
        "2021-03-24 18:30:00 UTC",
        "2021/03/24 18:30",
        "24/03/21 18:30",
        "3/24/2021 6:30 PM",
        "24.03.2021 18:30:00",
        "24-03-2021 18:30",
        "03-24-21 18:30",
        "Wed, 24/03/2021 19:30 +0100",
        "6:30 PM - 3/24/21",
        "24 Mar 2021 18:30",
        "Mar 24, 2021 · 6:30 PM UTC",
        "Wed Mar 24 2021 19:30:00 GMT+0100 (Central European Time)",
        "44279.7708333333",
        1616610600,
        1616610600000,
        datetime(2021, 3, 24, 18, 30),
    ],
)
def test_a_time_is_read_however_it_is_spelt(spelling):
    assert times(spelling) == [MOMENT]


def test_the_time_of_day_can_have_a_column_of_its_own():
    assert times("24/03/2021", time=["18:30"]) == [MOMENT]


@pytest.mark.parametrize(("other", "month"), [("24/03/2021", 3), ("03/24/2021", 4)])
def test_one_date_settles_day_first_or_month_first_for_all(other, month):
    assert times("04/03/2021", other)[0].month == month


@pytest.mark.parametrize("order", ["%y-%m-%d", "%y/%m/%d", "%y.%m.%d", "%d-%m-%y", "%m/%d/%y"])
def test_a_run_of_days_settles_where_a_short_year_stands(order):
    days = [datetime(2024, 3, day, tzinfo=UTC) for day in (11, 12, 13, 14, 15)]
    assert times(*(day.strftime(order) for day in days)) == days


def test_one_mistyped_day_does_not_turn_the_dates_around():
    found = times(*(f"{day}/04/21" for day in range(10, 32)))
    assert found == [*(datetime(2021, 4, day, tzinfo=UTC) for day in range(10, 31)), None]


@pytest.mark.parametrize("spelling", ["04/03/21 10:00", "03/04/21 10:00", "21-03-04 10:00"])
def test_even_a_rounded_id_settles_day_first_or_month_first(spelling):
    assert times(spelling, id=["1.36741E+18"]) == [datetime(2021, 3, 4, 10, tzinfo=UTC)]


@pytest.mark.parametrize(
    ("spelling", "message"),
    [
        ("04/03/2021", "could be day first or month first"),
        ("10:00 04/03/2021", "could be day first or month first"),
        ("04/03/2021T10:00", "could be day first or month first"),
        ("24-03-15", "could be year first, day first or month first"),
        ("24-03-15T10:00:00", "could be year first, day first or month first"),
        ("2021-03-24 18:30:00 IST", "cannot be read"),
        ("18:30:00", "cannot be read"),
        ("0000-10-14T15:06:10Z", "cannot be read"),
    ],
)
def test_a_time_is_never_guessed(spelling, message, caplog):
    assert times(spelling) == [None]
    assert spelling in caplog.text
    assert message in caplog.text
