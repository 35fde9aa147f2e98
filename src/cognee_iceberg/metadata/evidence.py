"""What one metadata file shows of its own past, with no other file to compare it to."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from cognee_iceberg.metadata.parse import Metadata, view_of
from cognee_iceberg.metadata.snapshots import fresh_starts, replacements
from cognee_iceberg.model import Column, Table


class Step(NamedTuple):
    """The table looked like this from `at` on, or, unless `exact`, from some time before."""

    table: Table
    at: int
    exact: bool
    rebuilt: bool = False
    """Whether it was replaced at this step, so that field ids do not carry over."""


class ObservedVersion(NamedTuple):
    """A table as one metadata file had it."""

    table: Table
    at: int
    newest_ids: tuple[int, int, int]


def observe(metadata: Metadata) -> ObservedVersion:
    lists = metadata.schemas, metadata.specs, metadata.orders
    schema, spec, order = (max(ids, default=0) for ids in lists)
    return ObservedVersion(metadata.table, metadata.updated_ms, (schema, spec, order))


def has_evolved(metadata: Metadata) -> bool:
    return max(len(metadata.schemas), len(metadata.specs), len(metadata.orders)) > 1


def exact_step(before: ObservedVersion, after: Metadata) -> Step:
    """The step from one metadata file to the very next."""
    restarted = any(start.timestamp_ms > before.at for start in fresh_starts(after.file))
    replaced = max(replacements(after.file), default=0) > before.at
    rebuilt = replaced or _renumbered(before.table.columns, after.table.columns, restarted)
    return Step(after.table, after.updated_ms, True, rebuilt)


def _renumbered(old: tuple[Column, ...], new: tuple[Column, ...], restarted: bool) -> bool:
    """Whether columns got other field ids because the table was replaced.

    An ALTER that drops and adds a column also changes its id. But it keeps the data, and the ids
    of the other columns.
    """
    ids = {column.name: column.id for column in old}
    moved = [column for column in new if ids.get(column.name, column.id) != column.id]
    all_new = len(moved) > 1 and {column.id for column in new}.isdisjoint(ids.values())
    return bool(moved) and (restarted or all_new)


def estimate(before: ObservedVersion | None, after: Metadata) -> Iterator[Step]:
    """The steps from `before`, or from creation, each dated by the first proof of it."""
    seen_schema, seen_spec, seen_order = before.newest_ids if before else (-1, -1, -1)
    specs = [after.specs[id] for id in sorted(after.specs) if id > seen_spec]
    orders = [after.orders[id] for id in sorted(after.orders) if id > seen_order]
    table = before.table if before else None
    restarts = {start.timestamp_ms for start in fresh_starts(after.file)}
    for schema_id, at in _schemas_in_order(after, seen_schema, before.at if before else -1):
        columns = after.columns(schema_id)
        if table is None and not columns and schema_id != after.schema_id:
            # OneLake starts each table with an empty schema, and so with an empty spec too.
            specs = specs[1:] or specs
            continue
        if table is None:
            table = replace(
                after.table,
                partitioning=after.partitioning(specs[0], columns)
                if specs
                else after.table.partitioning,
                sort_order=after.sort_order(orders[0], columns) if orders else (),
            )
        rebuilt = _renumbered(table.columns, columns, at in restarts)
        table = replace(table, columns=columns)
        yield Step(table, at, False, rebuilt)
    assert table
    # Nothing in a file dates a spec or an order.
    for spec in specs:
        table = replace(table, partitioning=after.partitioning(spec, table.columns))
        yield Step(table, after.updated_ms, False)
    for order in orders:
        table = replace(table, sort_order=after.sort_order(order, table.columns))
        yield Step(table, after.updated_ms, False)
    restarted = max(restarts, default=-1) > (before.at if before else -1)
    rebuilt = _renumbered(table.columns, after.table.columns, restarted)
    yield Step(after.table, after.updated_ms, False, rebuilt)


def _schemas_in_order(metadata: Metadata, seen: int, since: int) -> Iterator[tuple[int, int]]:
    """Schema ids with the time by which each was current.

    Ids are handed out in order, but one is reused when a schema recurs, so the snapshots decide
    the order and the ids only place the schemas that no snapshot used.
    """
    uses = sorted(
        (snapshot.timestamp_ms, snapshot.schema_id)
        for snapshot in metadata.file.snapshots or ()
        if snapshot.schema_id in metadata.schemas and snapshot.timestamp_ms > since
    )
    unplaced = sorted((id for id in metadata.schemas if id > seen), reverse=True)
    last = None
    for at, used in [*uses, (metadata.updated_ms, max(metadata.schemas))] if unplaced else uses:
        while unplaced and unplaced[-1] <= used:
            last = unplaced.pop()
            yield last, at
        if used != last and at < metadata.updated_ms:
            last = used
            yield last, at
    if last != metadata.schema_id:
        yield metadata.schema_id, metadata.updated_ms


def view_steps(before: ObservedVersion | None, view: Metadata) -> Iterator[Step]:
    """A view's file dates its own versions. It does not date its properties."""
    table = before.table if before else view.table
    log = [(entry.timestamp_ms, entry.version_id) for entry in view.file.version_log or ()]
    for position, (at, id) in enumerate(log):
        version = view.versions.get(id)
        if version and version.schema_id in view.schemas and (not before or at > before.at):
            table = replace(table, view=view_of(version), columns=view.columns(version.schema_id))
            follows_a_known_version = position > 0 and log[position - 1][1] in view.versions
            yield Step(table, at, follows_a_known_version or (position, id) == (0, 1))
    if not before:
        yield Step(view.table, view.updated_ms, False)
