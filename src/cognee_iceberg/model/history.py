"""A table's past: dated changes, earlier versions, and what one sync leaves for the next."""

from datetime import datetime
from typing import Literal

from cognee_iceberg.model.activity import Activity
from cognee_iceberg.model.table import ColumnIds, Table
from cognee_iceberg.model.value import Value

ChangeKind = Literal[
    "table_created",
    "table_renamed",
    "table_replaced",
    "table_dropped",
    "column_added",
    "column_dropped",
    "column_renamed",
    "type_changed",
    "nullability_changed",
    "doc_changed",
    "default_changed",
    "identifier_changed",
    "partitioning_changed",
    "sort_order_changed",
    "owner_changed",
    "description_changed",
    "property_changed",
    "location_changed",
    "format_version_changed",
    "view_sql_changed",
]


class Change(Value, frozen=True):
    table: str
    kind: ChangeKind
    at: datetime
    exact: bool
    """False means "no later than `at`"."""
    column: str | None = None
    old: str | None = None
    new: str | None = None
    breaking: bool = False
    """Whether a reader written for the table before it may fail or misread after it."""
    key: str | None = None
    """For `property_changed`, the property."""
    catalog: str = ""


class Revision(Value, frozen=True):
    """A table as it was until a change replaced it."""

    table: Table
    until: datetime
    exact: bool


class History(Value, frozen=True):
    """Both lists are oldest first."""

    changes: list[Change] = []
    revisions: list[Revision] = []


class Cursor(Value, frozen=True):
    """How far a table's history has been read, so that the next sync goes on from there."""

    updated_ms: int
    file: str | None
    newest_ids: tuple[int, int, int]
    """The highest schema, partition spec and sort order ids. They rise even if DDL is undone."""
    properties: dict[str, str] = {}
    """What the catalog added to the metadata's own properties, masked."""
    column_docs: dict[str, str] = {}
    moving: frozenset[str] = frozenset()
    """The properties that move with the commits, and so are activity."""
    streaks: dict[str, tuple[int, int]] = {}
    """For other properties: how many commits in a row moved each, and when the last one did."""
    remasked: bool = False
    """Whether older rules masked the table, so that it may hide text that today's would keep."""


class TableState(Value, frozen=True):
    """A table as a sync left it."""

    table: Table
    column_ids: ColumnIds
    activity: Activity
    cursor: Cursor
