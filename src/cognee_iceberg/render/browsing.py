"""What `namespaces` and `timeline` return."""

from datetime import datetime
from typing import Literal

from cognee_iceberg.model import Value


class NamespaceSummary(Value, frozen=True):
    catalog: str
    name: str
    description: str | None
    owner: str | None
    tables: int
    """Views included, at any depth."""


class TimelineEntry(Value, frozen=True):
    at: datetime
    kind: Literal["migration", "commit", "finding"]
    text: str
    flags: tuple[str, ...] = ()
    """`breaking` for such a migration, and otherwise kinds of finding."""
    exact: bool = True
    """False means "no later than `at`"."""
    commit: str | None = None
