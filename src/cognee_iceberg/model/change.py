"""One dated change to a table's structure."""

from datetime import datetime
from typing import Literal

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
