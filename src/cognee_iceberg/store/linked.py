"""How a catalog stood when it was last linked, and which of its tables have changed since."""

from collections.abc import Collection, Iterable, Mapping

from cognee_iceberg.model import Endpoint, Value
from cognee_iceberg.store import link_queue
from cognee_iceberg.store.database import Database, pack, unpack


class LinkState(Value, frozen=True):
    version: str = ""
    """Of this package. Another may infer joins by other rules."""
    namespaces: frozenset[int] = frozenset()
    """The key of each."""
    surroundings: str = ""
    """Their fingerprint."""


def state(db: Database, catalog: str) -> LinkState:
    [(body,)] = db.rows("SELECT linked FROM catalogs WHERE name = ?", catalog)
    return unpack(body, LinkState) if body else LinkState()


def unlinked(db: Database, catalog: str) -> set[str]:
    """The names of changed tables. The empty name only says that there is other work."""
    return {name for (name,) in db.rows("SELECT name FROM unlinked WHERE catalog = ?", catalog)}


def changed_ids(db: Database, catalog: str, names: Iterable[str]) -> set[int]:
    """Of the tables with these names, dropped or not, and of those erased since the last link."""
    named = db.rows_in("SELECT id FROM assets WHERE catalog = ? AND name IN", names, catalog)
    erased = db.rows("SELECT id FROM linked WHERE asset IS NULL AND catalog = ?", catalog)
    return {id for (id,) in (*named, *erased)}


def put_equated(db: Database, catalog: str, views: Mapping[int, Collection[str]]) -> None:
    """Note which tables each view joins, and queue those and the ones that it joined before.

    The note outlasts a view that is erased, which its trace does not.
    """
    sql = "SELECT id, equated FROM linked WHERE equated IS NOT NULL AND id IN"
    old = {id: unpack(body, list[str]) for id, body in db.rows_in(sql, views)}
    names = {name for tables in (*old.values(), *views.values()) for name in tables}
    tables = (Endpoint(catalog, name) for name in names)
    link_queue.add_named(db, link_queue.LinkWork.EQUALITIES, tables)
    db.executemany("UPDATE linked SET equated = NULL WHERE id = ?", [(id,) for id in old])
    rows = [(id, id, catalog, pack(sorted(tables))) for id, tables in views.items() if tables]
    db.upsert("linked", "id, asset, catalog, equated", rows)


def finish(db: Database, catalog: str, now: LinkState, again: Iterable[str]) -> None:
    """Record that all is linked, but for the tables to look at `again` next time."""
    db.execute("UPDATE catalogs SET linked = ? WHERE name = ?", (pack(now), catalog))
    db.execute("DELETE FROM linked WHERE asset IS NULL AND catalog = ?", (catalog,))
    db.execute("DELETE FROM unlinked WHERE catalog = ?", (catalog,))
    db.insert("unlinked", [(catalog, name) for name in again])
    link_queue.wake_catalogs(db)
