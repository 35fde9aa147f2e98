"""What `lineage` and `impact` say besides their rows: roles, bounds and what was not traced."""

from collections.abc import Iterator
from typing import Any

from cognee_iceberg.analysis.joins import DEFAULT_CONFIDENCE
from cognee_iceberg.lakehouse.walks import LineageCache
from cognee_iceberg.model import Endpoint, TableRecord
from cognee_iceberg.model.facts import OUTSIDE
from cognee_iceberg.model.names import ancestors
from cognee_iceberg.render.lineage import Affected, Upstream, Walk
from cognee_iceberg.store import Store, sources
from cognee_iceberg.store.lineage import outside_columns
from cognee_iceberg.text import counted, listed, suggest


def lineage_notes(store: Store, found: Walk[Upstream], depth: int) -> Iterator[str]:
    yield from _scope(store, found, depth)


def impact_notes(
    store: Store, found: Walk[Affected], depth: int, cache: LineageCache
) -> Iterator[str]:
    start = found.start
    yield from _scope(store, found, depth)
    for record in store.records(start.catalog, [start.table]) if start.column else ():
        yield from _roles(record, start.column)
    untraced = sources.untraced_views(store, start.catalog)
    if others := [name for name in untraced if Endpoint(start.catalog, name) not in found.reached]:
        yield (
            f"The SQL of {counted(len(others), 'view')} could not be traced and does not name"
            f" {start.table}: {listed(others)}. The audit finding unparsed_sql says why."
        )
    namesakes = [
        view.table if view.catalog == start.catalog else f"{view.catalog}:{view.table}"
        for view in sources.reading_namesakes(store, start.table)
        if view not in found.reached
    ]
    if namesakes and start.catalog != OUTSIDE:
        yield (
            f"These read a table named {start.table} in another catalog than their own,"
            f" which may be this one: {listed(namesakes)}."
        )


def _scope(store: Store, found: Walk[Any], depth: int) -> Iterator[str]:
    start = found.start
    if start.catalog == OUTSIDE:
        yield f"{start.table} is in no synced catalog."
        if start.column and start.column not in (known := outside_columns(store, start.table)):
            yield f"No job names a column {start.column} in it.{suggest(start.column, known)}"
    if found.cut:
        yield f"Cut at depth {depth}: lineage goes further. A depth of 0 follows all of it."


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
