"""Look-ups that match the names that views and jobs read to tables."""

from collections.abc import Collection, Iterable

from cognee_iceberg.lineage.locate import Stale
from cognee_iceberg.model import Endpoint, Kind, Value
from cognee_iceberg.model.edges import OUTSIDE, outside
from cognee_iceberg.model.provenance import VIEW_SQL
from cognee_iceberg.store.database import unpack
from cognee_iceberg.store.store import Store


def reading_namesakes(store: Store, table: str) -> list[Endpoint]:
    """What reads a table outside its catalog that has this name, after any catalog's."""
    name = outside(table).table
    sql = "SELECT id, name FROM assets WHERE catalog = ? AND substr(name, length(name) - ?) = ?"
    rows = store.db.rows(sql, OUTSIDE, len(name) - 1, name)
    sql = (
        "SELECT catalog, name FROM live JOIN edges ON asset = id"
        " WHERE edges.kind = 'reads' AND end_asset IN"
    )
    ids = [id for id, other in rows if f".{other}".endswith(f".{name}")]
    return sorted({Endpoint(*row) for row in store.db.rows_in(sql, ids)})


def refresh_inputs(store: Store, catalog: str, names: Iterable[str]) -> dict[str, tuple[str, ...]]:
    """For the storage tables of materialized views among these, what their last refresh read."""
    sql = "SELECT name, body FROM live JOIN activities ON asset = id WHERE catalog = ? AND name IN"
    rows = store.db.rows_in(sql, names, catalog)
    return {name: found for name, body in rows if (found := unpack(body, _Refresh).depends_on)}


def with_views_downstream(
    store: Store, catalog: str, ids: Iterable[int]
) -> dict[str, tuple[int, Kind]]:
    """By name, the live ones among these tables, and the views of the catalog that read them."""
    reached: dict[str, tuple[int, Kind]] = {}
    while ids:
        sql = "SELECT name, id, kind, catalog FROM live WHERE id IN"
        rows = [r for r in store.db.rows_in(sql, ids) if r[3] == catalog and r[0] not in reached]
        reached |= {name: (id, kind) for name, id, kind, _ in rows}
        sql = "SELECT asset FROM edges WHERE kind = 'reads' AND source = ? AND end_asset IN"
        ids = {id for (id,) in store.db.rows_in(sql, [row[1] for row in rows], VIEW_SQL)}
    return reached


def namespace_names(store: Store, catalog: str) -> list[str]:
    sql = "SELECT name FROM namespaces WHERE catalog = ?"
    return [name for (name,) in store.db.rows(sql, catalog)]


def stale_tables(store: Store, catalog: str, skipped: Collection[int] | None) -> Stale:
    """Those that a running sync has `skipped`, or else the last sync."""
    if skipped is None:
        sql = "SELECT name FROM live WHERE catalog = ? AND synced_at IS NOT NULL"
        names = {name for (name,) in store.db.rows(sql, catalog)}
    else:
        names = {name for (name,) in store.db.rows_in("SELECT name FROM live WHERE id IN", skipped)}
    return Stale.among(names, store.names(catalog) if names else ())


class _Refresh(Value, frozen=True):
    """One field of an `Activity`, to be read without building the rest."""

    depends_on: tuple[str, ...] | None = None
