"""Reading history: changes, drops, tags and earlier versions of a table."""

from datetime import datetime
from typing import NamedTuple

from msgspec.structs import replace

from cognee_iceberg.model import Change
from cognee_iceberg.model.history import Revision
from cognee_iceberg.model.times import from_millis, to_millis
from cognee_iceberg.store.database import unpack
from cognee_iceberg.store.store import Store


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
    where, scope = (
        ("catalog = ? AND name = ?", [catalog, name]) if name else ("catalog = ?", [catalog])
    )
    rows = store.db.rows(
        "SELECT at, catalog, name, number, body FROM live JOIN changes ON asset = id"
        f" WHERE {where} AND at >= ? AND breaking >= ? UNION ALL"
        f" SELECT dropped_at, catalog, name, 0, NULL FROM assets WHERE {where} AND dropped_at >= ?",
        *(*scope, from_ms, int(breaking), *scope, from_ms),
    )
    return list(map(Event._make, rows))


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
