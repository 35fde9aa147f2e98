"""What queries return. In each, `unverified` says why the last sync could not confirm it."""

from datetime import datetime

from msgspec import field

from cognee_iceberg.lineage.impact import Dependent
from cognee_iceberg.model import (
    Change,
    Column,
    ColumnRef,
    Commit,
    Finding,
    Join,
    Kind,
    PartitionField,
    PersonalData,
    Ref,
    SortField,
    Value,
    View,
)
from cognee_iceberg.search.hit import Hit
from cognee_iceberg.store.publications import Target


class TableSummary(Value, frozen=True):
    catalog: str
    name: str
    kind: Kind
    owner: str | None
    description: str | None
    unverified: str | None
    columns: tuple[str, ...] = ()
    """Those that the `column` or `personal_data` filter matched."""


class Match(Hit, frozen=True, kw_only=True):
    kind: Kind
    description: str | None
    partitioning: tuple[PartitionField, ...]
    unverified: str | None


class DatedChange(Change, frozen=True, kw_only=True):
    unverified: str | None


class TableCommit(Commit, frozen=True, kw_only=True):
    row_count: int | None
    """Known only when no delete file hides a row."""
    current: bool
    refs: tuple[Ref, ...]
    """The branches and tags that point at it."""
    restored_at: tuple[datetime, ...]
    """When the table was rolled back to it."""
    unverified: str | None


class JoinKey(Value, frozen=True):
    """In JSON the ends are `from` and `to`, each as `table.column`."""

    source: str = field(name="from")
    target: str = field(name="to")
    confidence: float
    reason: str
    catalog: str
    source_table: str
    target_table: str
    unverified: str | None

    @property
    def join(self) -> Join:
        source, target = (
            ColumnRef(table, end[len(table) + 1 :])
            for table, end in ((self.source_table, self.source), (self.target_table, self.target))
        )
        return Join(source, target, self.confidence, self.reason)


class Affected(Dependent, frozen=True, kw_only=True):
    catalog: str
    unverified: str | None


class Audit(Value, frozen=True):
    catalog: str
    name: str
    findings: list[Finding]
    unverified: str | None


class DescribedColumn(Column, frozen=True, kw_only=True):
    personal_data: PersonalData | None


class Description(Value, frozen=True, kw_only=True):
    """With `as_of`, the structure of that time, and nothing that holds only for the present."""

    catalog: str
    name: str
    kind: Kind
    description: str | None
    owner: str | None
    columns: list[DescribedColumn]
    partitioning: tuple[PartitionField, ...]
    sort_order: tuple[SortField, ...]
    properties: dict[str, str]
    location: str | None
    uuid: str | None
    format_version: int
    view: View | None
    latest_commit: Commit | None = None
    row_count: int | None = None
    refs: tuple[Ref, ...] = ()
    joins: list[JoinKey] = []
    reads: tuple[str, ...] = ()
    """For a view, the tables and views that it reads."""
    read_by: tuple[str, ...] = ()
    broken: tuple[str, ...] = ()
    """For a view, why it cannot run, down to the change that caused it."""
    as_of: datetime | None = None
    exact: bool = True
    """False if the next change is dated "no later than", and so may have come before `as_of`."""
    unverified: str | None
    synced_at: datetime | None


class CatalogStatus(Value, frozen=True):
    catalog: str
    address: str
    last_sync: datetime | None
    """When the last sync that ran to its end began."""
    namespaces: int
    tables: int
    views: int
    unverified: dict[str, str]
    cognee: list[Target]
    """The Cognee datasets that it has been synced to."""
    cognee_behind: bool
