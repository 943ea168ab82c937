from datetime import UTC, datetime, timedelta, timezone
from email.utils import format_datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cully_server.base.dates import parse_date, parse_since


@pytest.mark.parametrize(
    "value",
    [
        "2024-03-05",
        " 2024/3/5\r\n",
        "2024.03.05",
        "5 March 2024",
        "Mar 5, 2024",
        "MARCH 5TH, 2024",
        "05-Mar-2024",
        "20240305",
        20240305,
        "2024年3月5日",
    ],
)
def test_a_day_is_read_as_its_start_in_utc(value):
    assert parse_date(value) == datetime(2024, 3, 5, tzinfo=UTC)


@pytest.mark.parametrize(
    "value",
    [
        "2024-03-05T14:30:00Z",
        "2024-03-05t14:30:00z",
        "2024-03-05 14:30",
        "2024-03-05T15:30:00.000+01:00",
        "20240305T143000Z",
        "20240305143000",
        "Tue, 05 Mar 2024 09:30:00 EST",
        "Tue, 5 Mar 2024 14:30:00 GMT",
        "Tue Mar 5 15:30:00 2024 +0100",
        "Tue Mar 05 2024 15:30:00 GMT+0100 (Central European Standard Time)",
        "2024-03-05 15:30:00 +0100 CET",
        "2:30 pm on 5 March, 2024",
        "Mar 5, 2024 2:30 pm utc",
        1709649000,
        1709649000.0,
        "1709649000000",
    ],
)
def test_the_usual_spellings_of_a_moment_agree(value):
    assert parse_date(value).isoformat() == "2024-03-05T14:30:00+00:00"


@pytest.mark.parametrize(("value", "day"), [("25.12.2024", 25), ("12/25/2024", 25), ("12/12/2024", 12)])
def test_day_and_month_may_come_in_either_order_when_only_one_fits(value, day):
    assert parse_date(value) == datetime(2024, 12, day, tzinfo=UTC)


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        *((value, "two ways") for value in ("01/02/2024", "1.2.2024 10:00", "01-02-2024")),
        *((value, "lacks a year") for value in ("March 5", "March 2024", "2024", "14:30", "Monday", "01/02/03")),
        ("Monday March 2024", "lacks a year"),
        ("2024-03-05 14:30 IST", "unknown time zone"),
        *((value, "outside the years") for value in ("1969-12-31", "2101-01-01", -5, 10**20)),
        *((value, "not a date") for value in ("", "soon", "2024-02-30", "2024-13-01", "20241301", True, float("nan"))),
    ],
)
def test_a_date_that_takes_a_guess_is_refused_with_the_form_to_use(value, cause):
    with pytest.raises(ValueError, match=f"'{value}' .*{cause}.*Write it as 2024-03-05"):
        parse_date(value)


@pytest.mark.parametrize(
    ("value", "hours"),
    [("7d", 168), ("12H", 12), ("2w", 336), ("3 days ago", 72), ("an hour ago", 1), ("30min", 0.5)],
)
def test_an_age_counts_back_from_now(value, hours):
    before = datetime.now(UTC)
    assert before <= parse_since(value) + timedelta(hours=hours) <= datetime.now(UTC)


@pytest.mark.parametrize(("value", "days"), [("Today", 0), ("yesterday", 1)])
def test_a_named_day_starts_at_midnight(value, days):
    before = datetime.now(UTC).date()
    start = parse_since(value) + timedelta(days=days)
    assert before <= start.date() <= datetime.now(UTC).date()
    assert start.isoformat().endswith("T00:00:00+00:00")


def test_since_takes_dates_and_any_age_and_names_its_own_forms():
    assert parse_since("2024-03-05") == parse_date("2024-03-05")
    assert parse_since("999999999y").year == 1970
    for value in ("lately", "3m"):
        with pytest.raises(ValueError, match="7d"):
            parse_since(value)


@settings(derandomize=True, deadline=None)
@given(st.integers(10**9, 4 * 10**9), st.integers(-48, 56))
def test_a_moment_survives_every_machine_format(seconds, quarters):
    moment = datetime.fromtimestamp(seconds, timezone(timedelta(minutes=15 * quarters)))
    forms = [
        moment.isoformat(),
        format_datetime(moment),
        f"{moment:%a %b %d %H:%M:%S %Y %z}",
        seconds,
        seconds * 1000,
    ]
    assert {parse_date(form) for form in forms} == {moment}


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.text() | st.text("0129-/.:+TZ ") | st.floats() | st.integers())
def test_any_value_gives_a_date_in_range_or_a_message(value):
    try:
        moment = parse_since(value)
    except ValueError as error:
        assert "Write it as" in str(error)
    else:
        assert moment.tzinfo is UTC
        assert 1970 <= moment.year <= 2100
