"""Reading history: changes, drops, tags and earlier versions of a table."""

from datetime import datetime
from typing import NamedTuple

from cognee_iceberg.model import Change
from cognee_iceberg.model.history import Revision
from cognee_iceberg.model.times import from_millis, to_millis
from cognee_iceberg.store.codec import unpack
from cognee_iceberg.store.store import Store


class Event(NamedTuple):
    """A change that is not yet decoded. Events sort in the order that they happened."""

    at_ms: int
    catalog: str
    name: str
    number: int
    body: bytes | None

    def change(self) -> Change:
        if self.body:
            return unpack(self.body, Change)
        at = from_millis(self.at_ms)
        return Change(self.name, "table_dropped", at, False, breaking=True, catalog=self.catalog)


def events(
    store: Store, catalog: str, name: str | None = None, *, from_ms: int = 0, breaking: bool = False
) -> list[Event]:
    where = "catalog = ? AND at >= ?" + (" AND name = ?" if name else "")
    parameters = (catalog, from_ms, name) if name else (catalog, from_ms)
    rows = store.db.rows(
        f"SELECT at, catalog, name, number, body FROM changes WHERE {where} AND breaking >= ?"
        f" UNION ALL SELECT at, catalog, name, 0, NULL FROM drops WHERE {where}",
        *parameters,
        int(breaking),
        *parameters,
    )
    return list(map(Event._make, rows))


def drops(store: Store, catalog: str) -> dict[str, datetime]:
    """When each name was last found dropped."""
    rows = store.db.rows("SELECT name, MAX(at) FROM drops WHERE catalog = ? GROUP BY name", catalog)
    return {name: from_millis(at) for name, at in rows}


def tagged(store: Store, tag: str) -> dict[tuple[str, str], int]:
    """The time of the snapshot that a tag marks, by catalog and table."""
    rows = store.db.rows("SELECT catalog, name, at FROM tags WHERE tag = ?", tag)
    return {(catalog, name): at for catalog, name, at in rows}


def tag_names(store: Store) -> list[str]:
    """Newest first."""
    rows = store.db.rows("SELECT tag FROM tags GROUP BY tag ORDER BY MAX(at) DESC, tag")
    return [tag for (tag,) in rows]


def revision_at(store: Store, catalog: str, name: str, moment: datetime) -> Revision | None:
    """The version that stood at a moment, or None if the current one already did."""
    rows = store.db.rows(
        "SELECT body FROM revisions WHERE catalog = ? AND name = ? AND until > ?"
        " ORDER BY number LIMIT 1",
        catalog,
        name,
        to_millis(moment),
    )
    return unpack(rows[0][0], Revision) if rows else None
