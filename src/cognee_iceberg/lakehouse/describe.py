"""A table's dossier as the answers to `show`, `commits` and `joins`."""

from collections.abc import Mapping
from datetime import datetime

from msgspec.structs import asdict, replace

from cognee_iceberg.errors import UnknownNameError
from cognee_iceberg.insight.joins import DEFAULT_CONFIDENCE
from cognee_iceberg.insight.personal import flag_personal_data
from cognee_iceberg.lakehouse.results import (
    DescribedColumn,
    Description,
    JoinKey,
    Match,
    TableCommit,
)
from cognee_iceberg.model import Dossier, Join, Table
from cognee_iceberg.model.history import Revision
from cognee_iceberg.render import phrases
from cognee_iceberg.search.hit import Hit


def describe(
    dossier: Dossier, unverified: Mapping[str, str], synced_at: datetime | None
) -> Description:
    table, latest, lineage = dossier.table, dossier.activity.latest, dossier.lineage
    return Description(
        catalog=table.catalog,
        name=table.name,
        kind=table.kind,
        description=table.description,
        owner=table.owner,
        columns=[
            DescribedColumn(**asdict(column), personal_data=dossier.personal_data.get(column.id))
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
        refs=dossier.activity.refs,
        joins=[
            join_key(table.catalog, join, unverified)
            for join in sorted(dossier.joins, key=lambda join: -join.confidence)
            if join.confidence >= DEFAULT_CONFIDENCE
        ],
        reads=lineage.tables if lineage else (),
        read_by=dossier.readers,
        unverified=dossier.unverified,
        synced_at=synced_at,
    )


def describe_past(
    dossier: Dossier, revision: Revision | None, moment: datetime, synced_at: datetime | None
) -> Description:
    created = next((change for change in dossier.changes if change.kind == "table_created"), None)
    if created and moment < created.at:
        known = "was created" if created.exact else "is known only from"
        raise UnknownNameError(
            f"Table {dossier.table.name} {known} {phrases.time(created.at)}, "
            f"which is after {phrases.time(moment)}."
        )
    table = (
        replace(revision.table, identifier=dossier.table.identifier) if revision else dossier.table
    )
    then = Dossier(table, personal_data=flag_personal_data(table), unverified=dossier.unverified)
    return replace(
        describe(then, {}, synced_at), as_of=moment, exact=not revision or revision.exact
    )


def commits(dossier: Dossier) -> list[TableCommit]:
    activity = dossier.activity
    return [
        TableCommit(
            **asdict(commit),
            row_count=commit.rows,
            current=commit.id == activity.current,
            refs=tuple(ref for ref in activity.refs if ref.commit == commit.id),
            restored_at=tuple(back.at for back in activity.rollbacks if back.to == commit.id),
            unverified=dossier.unverified,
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
