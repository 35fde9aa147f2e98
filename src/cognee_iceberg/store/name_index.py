"""Inverted indexes from names to the tables that have them, and the views and jobs that seek them.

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


class NameChanges:
    """The keys of a catalog's changed tables, as they were last indexed and as they are now."""

    def __init__(self, db: Database, catalog: str, ids: Collection[int], names: Iterable[str]):
        """`names` are all that the tables have had in between."""
        self._db, self._catalog = db, catalog
        rows = db.rows_in("SELECT id, names FROM linked WHERE names IS NOT NULL AND id IN", ids)
        old = {(key, id) for id, body in rows for key in unpack(body, list[int])}
        self._new = {table.id: keys_of(table) for table in known_tables(db, ids)}
        new = {(key, id) for id, keys in self._new.items() for key in keys}
        self._lost, self._gained = old - new, new - old
        kept = {key for key, _ in old & new}
        self.moved = {key for key, _ in old ^ new} | (set(map(key_of, names)) - kept)
        """The keys that now lead to other tables."""
        self.keys = self.moved | kept

    def save(self) -> None:
        db, catalog = self._db, self._catalog
        db.executemany("DELETE FROM table_names WHERE key = ? AND asset = ?", self._lost)
        db.insert("table_names", [(key, id, catalog) for key, id in sorted(self._gained)])
        rows = [(id, id, catalog, pack(keys)) for id, keys in self._new.items()]
        db.upsert("linked", "id, asset, catalog, names", rows)


def views_seeking(db: Database, keys: Iterable[int]) -> dict[int, str]:
    """The catalog of each view whose trace looked up one of these keys."""
    if not db.rows("SELECT 1 FROM sought_by_views LIMIT 1"):
        return {}
    sql = "SELECT asset, (SELECT catalog FROM assets WHERE id = asset) FROM sought_by_views"
    return dict(db.rows_in(f"{sql} WHERE key IN", keys))


def put_sought_by_views(db: Database, views: Mapping[int, Iterable[str]]) -> None:
    old = set(db.rows_in("SELECT asset, key FROM sought_by_views WHERE asset IN", views))
    new = {(id, key_of(term)) for id, terms in views.items() for term in terms}
    db.executemany("DELETE FROM sought_by_views WHERE asset = ? AND key = ?", old - new)
    db.insert("sought_by_views", sorted(new - old))


def jobs_seeking(db: Database, keys: Iterable[int]) -> dict[str, set[str]]:
    """By source, the jobs that name one of these keys."""
    found = defaultdict(set)
    for source, job in db.rows_in("SELECT source, job FROM sought_by_jobs WHERE key IN", keys):
        found[source].add(job)
    return found


def put_sought_by_jobs(db: Database, source: str, jobs: Mapping[str, Iterable[str]]) -> None:
    sql = "SELECT source, job, key FROM sought_by_jobs WHERE source = ? AND job IN"
    old = set(db.rows_in(sql, jobs, source))
    new = {(source, job, key_of(term)) for job, terms in jobs.items() for term in terms}
    db.executemany("DELETE FROM sought_by_jobs WHERE source = ? AND job = ? AND key = ?", old - new)
    db.insert("sought_by_jobs", sorted(new - old))
