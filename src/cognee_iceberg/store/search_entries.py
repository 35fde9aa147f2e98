"""The search index's rows: one entry a table, and one vector for each word that names a table.

An entry is current while its table's `indexed_by` names today's recipe.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence

from cognee_iceberg.model import Value
from cognee_iceberg.store import sources
from cognee_iceberg.store.database import Row
from cognee_iceberg.store.store import Store

Stamp = tuple[str, str, int, str | None, str, str]
"""A table's catalog, name and id, the recipe that indexed it, and its structure and context.

It changes whenever anything that search knows of the table does, but not with a data commit.
"""

_USED = (
    # SQLite takes CROSS JOIN as the order to join in, and so starts from the word.
    "EXISTS (SELECT 1 FROM search_uses u CROSS JOIN assets WHERE id = asset"
    " AND u.digest = search_words.digest AND assets.catalog = search_words.catalog)"
)


class IndexedTable(Value, frozen=True):
    """One table's part of the index. Vectors are named by their digests."""

    id: int
    context: str
    """Its `context` before it was read."""
    body: bytes
    digest: str
    words: dict[str, str]
    """The words of its name, by digest."""


def stale(store: Store, catalog: str, recipe: str) -> dict[str, int]:
    """The ids of the tables that have no current entry, by name."""
    sql = "SELECT name, id FROM live WHERE catalog = ? AND COALESCE(indexed_by, '') <> ?"
    return dict(sorted(store.db.rows(sql, catalog, recipe)))


def contexts(store: Store, ids: Iterable[int]) -> dict[int, str]:
    return dict(store.db.rows_in("SELECT id, context FROM assets WHERE id IN", ids))


def outdated_vectors(store: Store, recipe: str, ids: Iterable[int]) -> dict[int, bytes]:
    """By id, the vectors of those of these entries that lack only a new description."""
    sql = "SELECT id, vector FROM live JOIN search_entries ON asset = id WHERE indexed_by = ?"
    return dict(store.db.rows_in(f"{sql} AND id IN", ids, sources.OUTDATED + recipe))


def known_vectors(store: Store, digests: Iterable[str]) -> dict[str, bytes]:
    """Those of these vectors that any catalog already has."""
    wanted = list(digests)
    return {
        digest: vector
        for table in ("search_entries", "search_words")
        for digest, vector in store.db.rows_in(
            f"SELECT digest, vector FROM {table} WHERE digest IN", wanted
        )
    }


def put(
    store: Store,
    catalog: str,
    recipe: str,
    tables: Sequence[IndexedTable],
    vectors: Mapping[str, bytes],
) -> None:
    db = store.db
    words = {digest: word for table in tables for digest, word in table.words.items()}
    with db.transaction():
        db.executemany(
            "UPDATE assets SET indexed_by = ? WHERE id = ?", [(recipe, t.id) for t in tables]
        )
        rows = [(t.id, t.digest, vectors[t.digest], t.body) for t in tables]
        db.upsert("search_entries", "asset, digest, vector, body", rows)
        # Someone may have described a table while it was being embedded.
        present = contexts(store, (t.id for t in tables))
        sources.outdate(db, [t.id for t in tables if t.context != present.get(t.id)])
        db.executemany("DELETE FROM search_uses WHERE asset = ?", [(t.id,) for t in tables])
        db.insert("search_uses", [(t.id, digest) for t in tables for digest in t.words])
        db.executemany(
            "INSERT INTO search_words VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING",
            [(catalog, digest, word, vectors[digest]) for digest, word in words.items()],
        )


def prune(store: Store, catalog: str) -> None:
    """Delete the words that only departed tables had. With none, nothing is written."""
    unused = f"FROM search_words WHERE catalog = ? AND NOT {_USED}"
    if store.db.rows(f"SELECT 1 {unused} LIMIT 1", catalog):
        with store.db.transaction(quiet=True):
            store.db.execute(f"DELETE {unused}", (catalog,))


def stamps(store: Store) -> list[Stamp]:
    """Of every table, by catalog and name."""
    sql = "SELECT catalog, name, id, indexed_by, structure, context FROM live WHERE catalog = ?"
    return sorted(row for state in store.catalogs() for row in store.db.rows(sql, state.name))


def entries(store: Store, ids: Iterable[int]) -> Iterable[Row]:
    """The id, vector and body of each."""
    return store.db.rows_in("SELECT asset, vector, body FROM search_entries WHERE asset IN", ids)


def vectors_of(store: Store, catalog: str, recipe: str, names: Iterable[str]) -> dict[str, bytes]:
    """The vectors of those of these tables whose entry is current."""
    sql = (
        "SELECT name, vector FROM live JOIN search_entries ON asset = id"
        " WHERE catalog = ? AND indexed_by = ? AND name IN"
    )
    return dict(store.db.rows_in(sql, names, catalog, recipe))


def joined(store: Store, ids: Collection[int], confidence: float) -> set[tuple[int, str]]:
    """Each of these tables, with the name of each other table that it is joined to."""
    rows = sources.edge_rows(store.db, ids, ["joins"], ("asset", "end_asset"))
    ends = {(row[0], row[5]) for row in rows if row[7] >= confidence and row[0] != row[5]}
    pairs = [(near, far) for pair in ends for near, far in (pair, pair[::-1]) if near in ids]
    sql = "SELECT id, name FROM live WHERE id IN"
    names: dict[int, str] = dict(store.db.rows_in(sql, {far for _, far in pairs}))
    return {(near, names[far]) for near, far in pairs if far in names}


def words(store: Store) -> list[Row]:
    """The word, digest and vector of every word that names a table."""
    return store.db.rows(f"SELECT word, digest, vector FROM search_words WHERE {_USED}")
