"""What `lineage` and `impact` say besides their rows: roles, bounds and what was not traced."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from cognee_iceberg.analysis.joins import DEFAULT_CONFIDENCE
from cognee_iceberg.lakehouse.walks import LineageCache
from cognee_iceberg.model import Endpoint, Table
from cognee_iceberg.model.edges import OUTSIDE
from cognee_iceberg.model.names import ancestors
from cognee_iceberg.render.lineage import Affected, Walk
from cognee_iceberg.store import Store, jobs, sources, view_inputs
from cognee_iceberg.store.findings import unparsed_readers
from cognee_iceberg.store.lineage import outside_columns
from cognee_iceberg.text import counted, listed, suggest


def scope_notes(store: Store, found: Walk[Any], depth: int) -> Iterator[str]:
    start = found.start
    if start.catalog == OUTSIDE:
        yield f"{start.table} is in no synced catalog."
        if start.column and start.column not in (known := outside_columns(store, start.table)):
            yield f"No job names a column {start.column} in it.{suggest(start.column, known)}"
    if found.cut:
        yield f"Cut at depth {depth}: lineage goes further. A depth of 0 follows all of it."


def impact_notes(store: Store, found: Walk[Affected], cache: LineageCache) -> Iterator[str]:
    start = found.start
    for table in store.tables(start.catalog, [start.table]) if start.column else ():
        joins = cache.get(store, ("joins", start.whole), lambda: _partners(store, start))
        yield from _roles(table, start.column, joins)

    unparsed = cache.get(store, "unparsed", lambda: unparsed_readers(store))
    # A view reads only its own catalog, and a job may read any.
    for noun, names in (
        ("view", [at for at, job in unparsed if not job and at.catalog == start.catalog]),
        ("job", [at for at, job in unparsed if job]),
    ):
        if others := [at.seen_from(start.catalog) for at in names if at not in found.reached]:
            written = ": " if noun == "view" else ". That SQL writes "
            yield (
                f"The SQL of {counted(len(others), noun)} could not be traced and does not name"
                f" {start.table}{written}{listed(list(dict.fromkeys(others)))}."
                " The audit finding unparsed_sql says why."
            )

    for source, lost in cache.get(store, "left out", lambda: _left_out(store)):
        which = "" if store.confined else f": {listed(lost)}"
        yield (
            f"{counted(len(lost), 'statement')} of {source} could not be imported,"
            f" and may read {start.table}{which}."
        )

    namesakes = view_inputs.reading_namesakes(store, start.table) if start.catalog else ()
    if others := [at.seen_from(start.catalog) for at in namesakes if at not in found.reached]:
        yield (
            f"These read a table named {start.table} in another catalog than their own,"
            f" which may be this one: {listed(others)}."
        )


def _left_out(store: Store) -> list[tuple[str, list[str]]]:
    """By source, the statements of which not even the target is known."""
    return [
        ("a source" if store.confined else source, [each.name for each in given.unparsed])
        for source, given in jobs.settings(store.db).items()
        if given.unparsed
    ]


def _roles(table: Table, column: str, joins: Mapping[str, str]) -> Iterator[str]:
    """Those of the column, and of the fields inside it."""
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
    for each in held.values():
        if each.name in joins:
            yield f"{each.name} is a likely join key, with {joins[each.name]}."


def _partners(store: Store, table: Endpoint) -> dict[str, str]:
    """For each of its columns that likely joins others, the likeliest of those."""
    joins = sources.edges_of(store.db, store.ids(table.catalog, [table.table]).values(), ["joins"])
    partners = defaultdict(list)
    for join in sorted(joins, key=lambda join: -join.confidence):
        for own, other in ((join.start, join.end), (join.end, join.start)):
            if own.whole == table.whole and join.confidence >= DEFAULT_CONFIDENCE:
                partners[own.column].append(f"{other} (confidence {join.confidence:.2f})")
    return {column: listed(others) for column, others in partners.items()}
