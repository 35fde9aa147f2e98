"""A table's record as the answers to `show`, `commits` and `joins`."""

from collections.abc import Mapping
from datetime import datetime

from msgspec.structs import asdict, replace

from cognee_iceberg.analysis.joins import DEFAULT_CONFIDENCE
from cognee_iceberg.analysis.personal import flag_personal_data
from cognee_iceberg.errors import UnknownNameError
from cognee_iceberg.lakehouse.results import (
    DescribedColumn,
    Description,
    JoinKey,
    Match,
    TableCommit,
)
from cognee_iceberg.model import Join, Table, TableRecord
from cognee_iceberg.model.history import Revision
from cognee_iceberg.render import phrases
from cognee_iceberg.search.hit import Hit


def describe(
    record: TableRecord, unverified: Mapping[str, str], synced_at: datetime | None
) -> Description:
    table, latest, lineage = record.table, record.activity.latest, record.lineage
    return Description(
        catalog=table.catalog,
        name=table.name,
        kind=table.kind,
        description=table.description,
        owner=table.owner,
        columns=[
            DescribedColumn(**asdict(column), personal_data=record.personal_data.get(column.id))
            for column in table.columns
        ],
        partitioning=table.partitioning,
        sort_order=table.sort_order,
        properties=table.properties,
        location=table.location,
        uuid=table.uuid,
        format_version=table.format_version,
        view=table.view,
        latest_commit=latest,
        row_count=latest.rows if latest else None,
        refs=record.activity.refs,
        joins=[
            join_key(table.catalog, join, unverified)
            for join in sorted(record.joins, key=lambda join: -join.confidence)
            if join.confidence >= DEFAULT_CONFIDENCE
        ],
        reads=lineage.tables if lineage else (),
        read_by=record.readers,
        unverified=record.unverified,
        synced_at=synced_at,
    )


def describe_past(
    record: TableRecord, revision: Revision | None, moment: datetime, synced_at: datetime | None
) -> Description:
    created = next((change for change in record.changes if change.kind == "table_created"), None)
    if created and moment < created.at:
        known = "was created" if created.exact else "is known only from"
        raise UnknownNameError(
            f"Table {record.table.name} {known} {phrases.time(created.at)}, "
            f"which is after {phrases.time(moment)}."
        )
    table = (
        replace(revision.table, identifier=record.table.identifier) if revision else record.table
    )
    then = TableRecord(table, personal_data=flag_personal_data(table), unverified=record.unverified)
    return replace(
        describe(then, {}, synced_at), as_of=moment, exact=not revision or revision.exact
    )


def commits(record: TableRecord) -> list[TableCommit]:
    activity = record.activity
    return [
        TableCommit(
            **asdict(commit),
            row_count=commit.rows,
            current=commit.id == activity.current,
            refs=tuple(ref for ref in activity.refs if ref.commit == commit.id),
            restored_at=tuple(back.at for back in activity.rollbacks if back.to == commit.id),
            unverified=record.unverified,
        )
        for commit in activity.commits
    ]


def match(hit: Hit, table: Table, unverified: str | None) -> Match:
    return Match(
        **asdict(hit),
        kind=table.kind,
        description=table.description,
        partitioning=table.partitioning,
        unverified=unverified,
    )


def join_key(catalog: str, join: Join, unverified: Mapping[str, str]) -> JoinKey:
    source, target = join.source, join.target
    doubt = unverified.get(source.table) or unverified.get(target.table)
    return JoinKey(
        str(source),
        str(target),
        join.confidence,
        join.reason,
        catalog,
        source.table,
        target.table,
        doubt,
    )
