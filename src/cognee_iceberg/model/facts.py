"""What is worked out from metadata, since no catalog states it."""

from typing import Literal

from cognee_iceberg.model.activity import Activity
from cognee_iceberg.model.change import Change
from cognee_iceberg.model.table import Table
from cognee_iceberg.model.value import Value


class ColumnRef(Value, frozen=True, order=True):
    """A column of a table in the same catalog, both by name."""

    table: str
    column: str

    def __str__(self) -> str:
        return f"{self.table}.{self.column}"


class Join(Value, frozen=True):
    """`source` probably refers to `target`, as a foreign key would."""

    source: ColumnRef
    target: ColumnRef
    confidence: float
    reason: str


class Lineage(Value, frozen=True):
    """What one view reads directly, from its SQL."""

    view: str
    tables: tuple[str, ...] = ()
    """The tables and views it reads that the catalog holds."""
    columns: dict[str, tuple[ColumnRef, ...]] = {}
    """For each of its own columns, those that its value comes from."""
    uses: tuple[ColumnRef, ...] = ()
    """Columns that it needs for filters, joins, grouping or order."""
    equalities: tuple[tuple[ColumnRef, ColumnRef], ...] = ()
    """Pairs of columns that it joins on."""
    mentions: tuple[str, ...] = ()
    """Every relation that its SQL names, bare names completed, whether or not it exists."""
    missing: tuple[ColumnRef, ...] = ()
    """Columns that its SQL needs and their tables no longer have."""
    external: tuple[str, ...] = ()
    """Relations outside what is synced, about which nothing is known."""
    faults: tuple[str, ...] = ()
    """Why its own SQL cannot run: a table or column is gone."""
    broken_upstream: tuple[str, ...] = ()
    """The broken views that it reads directly."""
    unparsed: str | None = None
    """Why its SQL could not be analysed, which leaves its lineage unknown."""

    @property
    def broken(self) -> bool:
        return bool(self.faults or self.broken_upstream)


class PersonalData(Value, frozen=True):
    category: str
    confidence: float
    reason: str


FindingKind = Literal[
    "no_owner",
    "no_description",
    "personal_data",
    "secret_in_properties",
    "small_files",
    "delete_files",
    "snapshot_buildup",
    "overdue",
    "broken_view",
]


class Finding(Value, frozen=True):
    kind: FindingKind
    evidence: str


class TableRecord(Value, frozen=True):
    """Everything known about one table."""

    table: Table
    activity: Activity = Activity()
    personal_data: dict[int, PersonalData] = {}
    """By field id."""
    changes: tuple[Change, ...] = ()
    """Oldest first."""
    joins: tuple[Join, ...] = ()
    """Those with this table on either side."""
    lineage: Lineage | None = None
    readers: tuple[str, ...] = ()
    """The views that read it directly."""
    unverified: str | None = None
    """Why the last sync could not confirm it. The rest is then its last good state."""
