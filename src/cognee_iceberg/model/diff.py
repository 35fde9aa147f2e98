"""The changes between two versions of a table."""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any, NamedTuple

from msgspec.structs import replace

from cognee_iceberg.model.history import Change, ChangeKind
from cognee_iceberg.model.names import split
from cognee_iceberg.model.table import (
    Column,
    PartitionField,
    SortField,
    Table,
    is_repeated,
    match_columns,
)

_WIDENINGS = {("int", "long"), ("float", "double")}
_DECIMAL = re.compile(r"decimal\((\d{1,9}),(\d{1,9})\)")


class _Difference(NamedTuple):
    kind: ChangeKind
    column: str | None = None
    old: str | None = None
    new: str | None = None
    breaking: bool = False
    key: str | None = None


def diff(
    old: Table, new: Table, at: datetime, exact: bool, *, rebuilt: bool = False
) -> list[Change]:
    """Across a rebuild, new field ids and a new location are no difference."""
    if rebuilt:
        old = replace(old, location=new.location)
    found = (*_columns(old, new, rebuilt), *_layout(old, new, rebuilt), *_settings(old, new))
    return [Change(new.name, each.kind, at, exact, *each[1:], new.catalog) for each in found]


def _columns(old: Table, new: Table, rebuilt: bool) -> Iterator[_Difference]:
    matched = match_columns(old, new, rebuilt)
    surviving = {column.id for column in matched.values()}
    for column in _outermost(c for c in old.columns if c.id not in surviving):
        yield _Difference("column_dropped", column.name, old=column.type, breaking=True)
    added = {c.id for c in _outermost(c for c in new.columns if c.name not in matched)}
    for column in new.columns:
        if column.name in matched:
            yield from _column(matched[column.name], column)
        elif column.id in added:
            yield _Difference("column_added", column.name, new=column.type)
    was, now = ([c for c in table.columns if c.identifier] for table in (old, new))
    if set(was) != {matched.get(column.name) for column in now}:
        before, after = (_list(column.name for column in key) for key in (was, now))
        yield _Difference("identifier_changed", None, before, after)


def _outermost(columns: Iterable[Column]) -> list[Column]:
    """A struct that comes or goes takes its fields along, and that is one change."""
    by_id = {column.id: column for column in columns}
    return [column for column in by_id.values() if column.parent not in by_id]


def _column(old: Column, new: Column) -> Iterator[_Difference]:
    if old == new:
        return
    name = new.name
    if split(old.name)[-1] != split(name)[-1]:
        yield _Difference("column_renamed", name, old.name, name, breaking=True)
    was, now = old.shape.replace(" ", ""), new.shape.replace(" ", "")
    if was != now:
        yield _Difference("type_changed", name, old.type, new.type, not _widens(was, now))
    if old.required != new.required:
        words = ("optional", "required") if new.required else ("required", "optional")
        yield _Difference("nullability_changed", name, *words, breaking=old.required)
    if old.doc != new.doc:
        yield _Difference("doc_changed", name, old.doc, new.doc)
    if old.default != new.default:
        yield _Difference("default_changed", name, old.default, new.default)


def _widens(old: str, new: str) -> bool:
    """Whether every value keeps its meaning, so that a query goes on giving the same answer."""
    if (was := _DECIMAL.fullmatch(old)) and (now := _DECIMAL.fullmatch(new)):
        return was[2] == now[2] and int(was[1]) <= int(now[1])
    return old == "unknown" or (old, new) in _WIDENINGS


def _layout(old: Table, new: Table, rebuilt: bool) -> Iterator[_Difference]:
    def terms(fields: Iterable[PartitionField | SortField]) -> list[object]:
        return [(field.source_ids, str(replace(field, source=""))) for field in fields]

    layouts: list[tuple[ChangeKind, Any, Any]] = [
        ("partitioning_changed", old.partitioning, new.partitioning),
        ("sort_order_changed", old.sort_order, new.sort_order),
    ]
    for kind, was, now in layouts:
        # Field ids count too, so that renaming a source column is not a change of layout.
        if _list(was) != _list(now) and (rebuilt or terms(was) != terms(now)):
            yield _Difference(kind, None, _list(was), _list(now))


def _settings(old: Table, new: Table) -> Iterator[_Difference]:
    if old.kind != new.kind:
        yield _Difference("table_replaced", None, old.kind, new.kind)
    elif old.format_version != new.format_version:
        versions = str(old.format_version), str(new.format_version)
        yield _Difference("format_version_changed", None, *versions, breaking=True)
    if _sql(old) != _sql(new):
        yield _Difference("view_sql_changed", None, _sql(old), _sql(new))
    if old.location != new.location:
        yield _Difference("location_changed", None, old.location, new.location)
    if old.owner != new.owner:
        yield _Difference("owner_changed", None, old.owner, new.owner)
    if old.description != new.description:
        yield _Difference("description_changed", None, old.description, new.description)
    before, after = old.properties, new.properties
    for key in sorted(before.keys() | after.keys()):
        if before.get(key) != after.get(key) and not (
            _is_repeated(old, key) or _is_repeated(new, key)
        ):
            yield _Difference("property_changed", None, before.get(key), after.get(key), key=key)


def _is_repeated(table: Table, key: str) -> bool:
    return is_repeated(key, table.properties.get(key, ""), table.description, table.owner)


def _sql(table: Table) -> str | None:
    queries = table.view.queries if table.view else ()
    if len(queries) == 1:
        return queries[0].sql
    return "\n".join(f"-- {query.dialect}\n{query.sql}" for query in queries) or None


def _list(items: Iterable[object]) -> str | None:
    return ", ".join(map(str, items)) or None
