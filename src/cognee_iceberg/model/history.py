"""What is kept of a table's past, besides its changes."""

from datetime import datetime

from cognee_iceberg.model.table import Table
from cognee_iceberg.model.value import Value


class Revision(Value, frozen=True):
    """A table as it was until a change replaced it."""

    table: Table
    until: datetime
    exact: bool


class Cursor(Value, frozen=True):
    """How far a table's history has been read, so that the next sync goes on from there."""

    updated_ms: int
    file: str | None
    newest_ids: tuple[int, int, int]
    """The highest schema, partition spec and sort order ids. They rise even if DDL is undone."""
    properties: dict[str, str] = {}
    """What the catalog added to the metadata's own properties, masked."""
    column_docs: dict[str, str] = {}
