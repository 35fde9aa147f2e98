"""The changes between two versions of a table."""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import NamedTuple

from msgspec.structs import replace

from cognee_iceberg.model.change import Change, ChangeKind
from cognee_iceberg.model.names import split
from cognee_iceberg.model.table import Column, PartitionField, SortField, Table

_WIDENINGS = {("int", "long"), ("float", "double")}
_DECIMAL = re.compile(r"decimal\((\d{1,9}),(\d{1,9})\)")


class _Difference(NamedTuple):
    kind: ChangeKind
    column: str | None = None
    old: str | None = None
    new: str | None = None
    breaking: bool = False
    key: str | None = None


def diff(old: Table, new: Table, at: datetime, exact: bool) -> list[Change]:
    return [
        Change(new.name, difference.kind, at, exact, *difference[1:], new.catalog)
        for difference in (*_columns(old, new), *_layout(old, new), *_settings(old, new))
    ]


def _columns(old: Table, new: Table) -> Iterator[_Difference]:
    # Engines number a view's fields by position, so only its names tell them apart.
    def identity(column: Column) -> int | str:
        return column.name if new.view else column.id

    before = {identity(column): column for column in old.columns}
    after = {identity(column): column for column in new.columns}
    for column in _outermost(c for key, c in before.items() if key not in after):
        yield _Difference("column_dropped", column.name, old=column.type, breaking=True)
    added = {c.id for c in _outermost(c for key, c in after.items() if key not in before)}
    for key, column in after.items():
        if key in before:
            yield from _column(before[key], column)
        elif column.id in added:
            yield _Difference("column_added", column.name, new=column.type)
    keys = [[c for c in table.columns if c.identifier] for table in (old, new)]
    if {c.id for c in keys[0]} != {c.id for c in keys[1]}:
        was, now = (_list(column.name for column in key) for key in keys)
        yield _Difference("identifier_changed", None, was, now)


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


def _layout(old: Table, new: Table) -> Iterator[_Difference]:
    # By field id, so that renaming a source column is not a change of layout.
    def terms(fields: Iterable[PartitionField | SortField]) -> list[object]:
        return [(field.source_ids, str(replace(field, source=""))) for field in fields]

    if terms(old.partitioning) != terms(new.partitioning):
        specs = _list(old.partitioning), _list(new.partitioning)
        yield _Difference("partitioning_changed", None, *specs)
    if terms(old.sort_order) != terms(new.sort_order):
        yield _Difference("sort_order_changed", None, _list(old.sort_order), _list(new.sort_order))


def _settings(old: Table, new: Table) -> Iterator[_Difference]:
    if old.format_version != new.format_version:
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
    before, after = old.other_properties, new.other_properties
    for key in sorted(before.keys() | after.keys()):
        if before.get(key) != after.get(key):
            yield _Difference("property_changed", None, before.get(key), after.get(key), key=key)


def _sql(table: Table) -> str | None:
    queries = table.view.queries if table.view else ()
    if len(queries) == 1:
        return queries[0].sql
    return "\n".join(f"-- {query.dialect}\n{query.sql}" for query in queries) or None


def _list(items: Iterable[object]) -> str | None:
    return ", ".join(map(str, items)) or None
