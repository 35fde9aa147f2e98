"""Look-ups that match the names that views and jobs read to tables."""

from collections.abc import Iterable

from cognee_iceberg.model import Endpoint, Value
from cognee_iceberg.model.edges import OUTSIDE, outside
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


def former_names(store: Store, catalog: str) -> list[str]:
    """The names that tables had until they were dropped or renamed."""
    sql = (
        "SELECT name FROM assets WHERE catalog = ? AND dropped_at IS NOT NULL UNION"
        " SELECT former_name FROM assets WHERE catalog = ? AND former_name IS NOT NULL"
    )
    return [name for (name,) in store.db.rows(sql, catalog, catalog)]


class _Refresh(Value, frozen=True):
    """One field of an `Activity`, to be read without building the rest."""

    depends_on: tuple[str, ...] | None = None
