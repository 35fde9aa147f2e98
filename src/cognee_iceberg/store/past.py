"""Reading history: changes, drops, tags and earlier versions of a table."""

from datetime import datetime
from typing import NamedTuple

from msgspec.structs import replace

from cognee_iceberg.model import Change
from cognee_iceberg.model.history import Revision
from cognee_iceberg.model.times import from_millis, to_millis
from cognee_iceberg.store.database import Row, unpack
from cognee_iceberg.store.store import Store

_END_OF_TIME = 2**62


class Event(NamedTuple):
    """A change that is not yet decoded. Events sort in the order that they happened."""

    at_ms: int
    catalog: str
    name: str
    number: int
    body: bytes | None

    def change(self) -> Change:
        change = unpack(self.body, Change) if self.body else drop_line(self.at_ms)
        return replace(change, table=self.name, catalog=self.catalog)


def drop_line(at_ms: int) -> Change:
    return Change("", "table_dropped", from_millis(at_ms), False, breaking=True)


def events(
    store: Store, catalog: str, name: str | None = None, *, from_ms: int = 0, breaking: bool = False
) -> list[Event]:
    """Of a dropped table there is only the drop."""
    return newest_events(store, catalog, name, from_ms=from_ms, breaking=breaking)[0]


def newest_events(
    store: Store,
    catalog: str,
    name: str | None = None,
    *,
    prefix: str = "",
    from_ms: int = 0,
    to_ms: int = _END_OF_TIME,
    breaking: bool = False,
    most: int | None = None,
) -> tuple[list[Event], int]:
    """The `most` newest and any of the same time, in no order, and how many there are in all."""
    where, scope = "catalog = ?", list[object]([catalog])
    if name:
        where, scope = f"{where} AND name = ?", [*scope, name]
    if prefix:
        where, scope = f"{where} AND SUBSTR(name, 1, {len(prefix)}) = ?", [*scope, prefix]

    def select(columns: str, since_ms: int, ending: str = "") -> list[Row]:
        return store.db.rows(
            f"SELECT {columns} FROM (SELECT at, catalog, name, number, body"
            f" FROM live JOIN changes ON asset = id WHERE {where} AND breaking >= ? UNION ALL"
            " SELECT dropped_at, catalog, name, 0, NULL FROM assets"
            f" WHERE {where} AND dropped_at IS NOT NULL) every WHERE at BETWEEN ? AND ? {ending}",
            *(*scope, int(breaking), *scope, since_ms, to_ms),
        )

    if most is None or (total := select("COUNT(*)", from_ms)[0][0]) <= most:
        return (found := list(map(Event._make, select("*", from_ms)))), len(found)
    [(oldest_ms,)] = select("at", from_ms, f"ORDER BY at DESC LIMIT 1 OFFSET {most - 1}")
    return list(map(Event._make, select("*", oldest_ms))), total


def drops(store: Store, catalog: str) -> dict[str, datetime]:
    """When each dropped table was found to be gone."""
    sql = "SELECT name, dropped_at FROM assets WHERE catalog = ? AND dropped_at IS NOT NULL"
    return {name: from_millis(at) for name, at in store.db.rows(sql, catalog)}


def tagged(store: Store, tag: str) -> dict[tuple[str, str], int]:
    """The time of the snapshot that a tag marks, by catalog and table."""
    sql = "SELECT catalog, name, at FROM tags JOIN live ON id = asset WHERE tag = ?"
    return {(catalog, name): at for catalog, name, at in store.db.rows(sql, tag)}


def tag_names(store: Store) -> list[str]:
    """Newest first."""
    sql = "SELECT tag FROM tags JOIN live ON id = asset GROUP BY tag ORDER BY MAX(at) DESC, tag"
    return [tag for (tag,) in store.db.rows(sql)]


def revision_at(store: Store, catalog: str, name: str, moment: datetime) -> Revision | None:
    """The version that stood at a moment, or None if the current one already did."""
    rows = store.db.rows(
        "SELECT body FROM live JOIN revisions ON asset = id"
        " WHERE catalog = ? AND name = ? AND until > ? ORDER BY number LIMIT 1",
        *(catalog, name, to_millis(moment)),
    )
    return unpack(rows[0][0], Revision) if rows else None
