"""Scripts to import, and the edges that the store then holds."""

from cognee_iceberg.home import find_store
from cognee_iceberg.store import Store, sources


def script(folder, sql, name="load.sql"):
    path = folder / "jobs" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(sql)
    return path


def stored_edges(*kinds, home=None):
    with Store.reading(find_store(home, None)) as store:
        ids = [id for (id,) in store.db.rows("SELECT id FROM live")]
        return [edge for edge in sources.edges_of(store.db, ids, kinds) if edge.job]


def edges(*kinds, home=None):
    """Each as `start < end`."""
    return sorted({f"{edge.start} < {edge.end}" for edge in stored_edges(*kinds, home=home)})
