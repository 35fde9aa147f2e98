"""What `impact` says besides its dependents: a column's roles, and what could not be traced."""

from collections.abc import Collection, Iterator

from cognee_iceberg.analysis.joins import DEFAULT_CONFIDENCE
from cognee_iceberg.model import Endpoint, TableRecord
from cognee_iceberg.model.names import ancestors
from cognee_iceberg.store import Store, sources
from cognee_iceberg.text import counted, listed


def impact_notes(store: Store, start: Endpoint, dependents: Collection[str]) -> Iterator[str]:
    for record in store.records(start.catalog, [start.table]) if start.column else ():
        yield from _roles(record, start.column)
    untraced = sources.untraced_views(store, start.catalog)
    if others := [name for name in untraced if name not in dependents and name != start.table]:
        yield (
            f"The SQL of {counted(len(others), 'view')} could not be traced and does not name"
            f" {start.table}: {listed(others)}. The audit finding unparsed_sql says why."
        )
    namesakes = [
        view.table if view.catalog == start.catalog else f"{view.catalog}:{view.table}"
        for view in sources.reading_namesakes(store, start.table)
        if view.catalog != start.catalog or view.table not in (*dependents, start.table)
    ]
    if namesakes:
        yield (
            f"These read a table named {start.table} in another catalog than their own,"
            f" which may be this one: {listed(namesakes)}."
        )


def _roles(record: TableRecord, column: str) -> Iterator[str]:
    """Those of the column, and of the fields inside it."""
    table = record.table
    held = {c.id: c for c in table.columns if column in (c.name, *ancestors(c.name))}
    for field in table.partitioning:
        for id in held.keys() & field.source_ids if field.transform != "void" else ():
            yield f"{held[id].name} is a partition source: {table.name} is partitioned by {field}."
    for key in table.sort_order:
        for id in held.keys() & key.source_ids:
            yield f"{held[id].name} is a sort key: {table.name} is sorted by {key}."
    for each in held.values():
        if each.identifier:
            yield f"{each.name} is an identifier field: it tells the rows of {table.name} apart."
    joins = [e for e in record.edges if e.kind == "joins" and e.confidence >= DEFAULT_CONFIDENCE]
    partners: dict[str, list[str]] = {each.name: [] for each in held.values()}
    for join in sorted(joins, key=lambda join: -join.confidence):
        for own, other in ((join.start, join.end), (join.end, join.start)):
            if own.table == table.name and own.column in partners:
                partners[own.column].append(f"{other} (confidence {join.confidence:.2f})")
    for name, others in partners.items():
        if others:
            yield f"{name} is a likely join key, with {listed(others)}."
