"""Iceberg and the store count milliseconds; the model holds UTC datetimes."""

from datetime import UTC, datetime, timedelta

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)


def from_millis(millis: int) -> datetime:
    return _EPOCH + _MILLISECOND * millis


def to_millis(moment: datetime) -> int:
    return (moment - _EPOCH) // _MILLISECOND


def now() -> datetime:
    """The present, at the precision that survives storing it."""
    return from_millis(to_millis(datetime.now(UTC)))
