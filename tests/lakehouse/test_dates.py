from contextlib import suppress
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cognee_iceberg.errors import InputError
from cognee_iceberg.lakehouse.dates import parse_span

NOW = datetime(2026, 4, 2, 12, tzinfo=UTC)  # A Thursday.
MARCH_30 = datetime(2026, 3, 30, tzinfo=UTC)


@pytest.mark.parametrize(
    "text",
    [
        "2026-03-30",
        "2026/3/30",
        "20260330",
        "30 Mar 2026",
        "March 30, 2026",
        "30.03.2026",
        "3/30/2026",
        "MONDAY",
        "last monday",
        "this Monday",
    ],
)
def test_a_day_however_it_is_spelled(text):
    assert parse_span(text, NOW) == (MARCH_30, MARCH_30 + timedelta(days=1, milliseconds=-1))


@pytest.mark.parametrize(
    "text",
    [
        "2026-03-30T00:00:00Z",
        "2026-03-30 00:00",
        "2026-03-30 00:00:00 UTC",
        "2026-03-30T02:00+02:00",
        "84h",
        "3.5 Days ago",
    ],
)
def test_an_instant_however_it_is_spelled(text):
    assert parse_span(text, NOW) == (MARCH_30, MARCH_30)


@pytest.mark.parametrize("text", ["01/02/2026", "2026-03-30 09:00 CST", "3M"])
def test_what_could_mean_two_things_is_refused(text):
    with pytest.raises(InputError, match=r"day or month first|offset|minutes or months"):
        parse_span(text, NOW)


@pytest.mark.parametrize(
    "text", ["", "7", "v1.2", "eoy-2025", "2026-03", "2026-02-30", "2026-13-01", "5ms"]
)
def test_anything_else_is_no_time(text):
    assert parse_span(text, NOW) is None


@given(st.text("0123456789-:/. TZ+dhmw", max_size=30) | st.text(max_size=20))
def test_any_text_gives_a_span_or_none_or_a_clear_error(text):
    with suppress(InputError):
        span = parse_span(text, NOW)
        assert span is None or span.start <= span.end


@pytest.mark.parametrize(
    ("text", "days"),
    [("last week", 7), ("past 3 days", 3), ("a day ago", 1), ("last Thursday", 7.5)],
)
def test_a_period_as_people_say_it(text, days):
    assert parse_span(text, NOW).start == NOW - timedelta(days)
