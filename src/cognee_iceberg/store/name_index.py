"""Two inverted indexes: from names to the tables that have them, and to the views that seek them.

A key is a checksum, so no name is kept. A collision only finds a table too many.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property
from zlib import crc32

from cognee_iceberg.jobs.matching import search_terms
from cognee_iceberg.model import Change
from cognee_iceberg.model.jobs import KnownTable
from cognee_iceberg.store.database import Database, pack, unpack
from cognee_iceberg.text import folded

_UNLINKED = (
    "SELECT (SELECT id FROM assets WHERE catalog = u.catalog AND name = u.name) FROM unlinked u"
)


def key_of(term: str) -> int:
    return crc32(folded(term).encode(errors="replace"))


def keys_of(table: KnownTable) -> set[int]:
    return set(map(key_of, search_terms(table)))


class TableFinder:
    """Finds the tables of every catalog, dropped ones included, by their `search_terms`."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def __call__(self, terms: Collection[str]) -> dict[str, list[KnownTable]]:
        db, keys = self._db, {term: key_of(term) for term in terms}
        found = {key: dict(self._unindexed.get(key, {})) for key in keys.values()}
        rows = list(db.rows_in("SELECT key, asset FROM table_names WHERE key IN", found))
        tables = {table.id: table for table in known_tables(db, {id for _, id in rows})}
        for key, id in rows:
            if id in tables:
                found[key][id] = tables[id]
        return {term: list(found[key].values()) for term, key in keys.items()}

    @cached_property
    def _unindexed(self) -> dict[int, dict[int, KnownTable]]:
        """A sync indexes the tables that it wrote only when it has linked them."""
        found = defaultdict[int, dict[int, KnownTable]](dict)
        for table in known_tables(self._db, [id for (id,) in self._db.rows(_UNLINKED) if id]):
            for key in keys_of(table):
                found[key][table.id] = table
        return found


def known_tables(db: Database, ids: Iterable[int]) -> list[KnownTable]:
    sql = (
        "SELECT id, catalog, name, structure, location, dropped_at, former_name"
        " FROM assets LEFT JOIN structures ON asset = id WHERE id IN"
    )
    rows, former = list(db.rows_in(sql, ids)), defaultdict(list)
    sql = "SELECT asset, number, body FROM changes WHERE breaking = 1 AND asset IN"
    for id, _, body in sorted(db.rows_in(sql, [row[0] for row in rows if row[-1]])):
        if (change := unpack(body, Change)).kind == "table_renamed" and change.old:
            former[id].append(change.old)
    return [
        KnownTable(id, catalog, name, structure, location, bool(dropped), tuple(former.get(id, ())))
        for id, catalog, name, structure, location, dropped, _ in rows
    ]


def indexed_keys(db: Database, ids: Iterable[int]) -> dict[int, set[int]]:
    """The keys that these tables had when they were last linked."""
    rows = db.rows_in("SELECT id, names FROM linked WHERE id IN", ids)
    return {id: unpack(body, set[int]) for id, body in rows if body}


def put_keys(
    db: Database, catalog: str, old: Mapping[int, set[int]], new: Mapping[int, set[int]]
) -> None:
    before, after = ({(k, id) for id, keys in side.items() for k in keys} for side in (old, new))
    db.executemany("DELETE FROM table_names WHERE key = ? AND asset = ?", before - after)
    db.insert("table_names", [(key, id, catalog) for key, id in sorted(after - before)])
    rows = [(id, id, catalog, pack(keys)) for id, keys in new.items()]
    db.upsert("linked", "id, asset, catalog, names", rows)


def views_seeking(db: Database, keys: Iterable[int]) -> dict[int, str]:
    """The catalog of each view whose trace looked up one of these keys."""
    if not db.rows("SELECT 1 FROM sought_names LIMIT 1"):
        return {}
    sql = "SELECT asset, (SELECT catalog FROM assets WHERE id = asset) FROM sought_names"
    return dict(db.rows_in(f"{sql} WHERE key IN", keys))


def put_sought(db: Database, views: Mapping[int, Iterable[str]]) -> None:
    old = set(db.rows_in("SELECT asset, key FROM sought_names WHERE asset IN", views))
    new = {(id, key_of(term)) for id, terms in views.items() for term in terms}
    db.executemany("DELETE FROM sought_names WHERE asset = ? AND key = ?", old - new)
    db.insert("sought_names", sorted(new - old))
