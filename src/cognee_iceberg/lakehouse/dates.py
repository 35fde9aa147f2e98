"""Dates and durations as people write them."""

import re
from datetime import UTC, datetime, time, timedelta, tzinfo
from typing import NamedTuple

from cognee_iceberg.errors import InputError

_UNITS = {
    unit: timedelta(seconds=seconds)
    for seconds, units in {
        1: "s sec second",
        60: "m min minute",
        3_600: "h hr hour",
        86_400: "d day",
        604_800: "w wk week",
        30 * 86_400: "mo month",
        365 * 86_400: "y yr year",
    }.items()
    for unit in units.split()
}
_DURATION = re.compile(
    r"(?:(?:last |past )?(\d{1,6}(?:\.\d{1,6})?) ?|(?:last|past|an?) )([a-z]+?)s?(?: ago)?"
)
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DAY_OR_MONTH_FIRST = re.compile(r"(\d\d?)[./-](\d\d?)[./-]\d{2,4}\b")


class Span(NamedTuple):
    """A date is a whole day, from first millisecond to last. Anything else is an instant."""

    start: datetime
    end: datetime


def parse_duration(text: str) -> timedelta | None:
    if re.fullmatch(r"[\d. ]+M", text.strip()):
        raise InputError(f"{text!r} could be minutes or months. Write min or mo.")
    found = _DURATION.fullmatch(" ".join(text.lower().split()))
    if not found or found[2] not in _UNITS or text.strip().lower().endswith("ms"):
        return None
    return float(found[1] or 1) * _UNITS[found[2]]


def parse_span(text: str, now: datetime) -> Span | None:
    """None if the text is no date or duration. A time without a zone is in UTC."""
    words = " ".join(text.lower().split())
    if words == "now":
        return Span(now, now)
    if words in ("today", "yesterday"):
        return _day(now - timedelta(words == "yesterday"))
    if (weekday := words.removeprefix("last ").removeprefix("this ")) in _WEEKDAYS:
        ago = (now.weekday() - _WEEKDAYS.index(weekday)) % 7
        return _day(now - timedelta(ago or 7 * words.startswith("last")))
    if (duration := parse_duration(text)) is not None:
        then = now - min(duration, now - datetime(1970, 1, 1, tzinfo=UTC))
        return Span(then, then)
    if (
        (both := _DAY_OR_MONTH_FIRST.match(words))
        and both[1] != both[2]
        and max(map(int, both.groups())) <= 12
    ):
        raise InputError(f"{text!r} could be day or month first. Write it as YYYY-MM-DD.")
    return _written_out(text) if len(text) < 100 else None


def _written_out(text: str) -> Span | None:
    from dateutil.parser import parse

    def zone(name: str | None, offset: int | None) -> tzinfo | int:
        if offset is None and name:
            raise InputError(f"The zone in {text!r} is ambiguous. Give an offset, such as +01:00.")
        return offset or UTC

    # After a year comes the month. dateutil would take 2026-13-01 for the 13th of January.
    if (iso := re.match(r"\s*\d{4}[./-](\d+)", text)) and int(iso[1]) > 12:
        return None
    try:
        # What the text leaves out comes from the default, so two defaults show what it gave.
        one, other = (
            parse(text, default=default, tzinfos=zone).astimezone(UTC)
            for default in (datetime(2000, 1, 1, tzinfo=UTC), datetime(2004, 3, 3, 1, tzinfo=UTC))
        )
    except (ValueError, ArithmeticError):
        return None
    if one == other:
        return Span(one, one)
    return _day(one) if other - one == timedelta(hours=1) else None


def _day(moment: datetime) -> Span:
    day = moment.date()
    return Span(
        datetime.combine(day, time.min, UTC), datetime.combine(day, time(23, 59, 59, 999_000), UTC)
    )
