"""The search index's rows: one entry a table, and one vector for each word that names a table."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from cognee_iceberg.model import Value
from cognee_iceberg.store.database import Row, batches

if TYPE_CHECKING:
    from cognee_iceberg.store.store import Store

_STAMPED = (
    "search_stamps s ON s.catalog = t.catalog AND s.name = t.name"
    " AND s.structure = t.structure AND s.recipe = ?"
)
_CURRENT = (
    f"tables t JOIN {_STAMPED} JOIN search_entries e ON e.catalog = t.catalog AND e.name = t.name"
)
_USED = (
    "EXISTS (SELECT 1 FROM search_uses u"
    " WHERE u.digest = search_words.digest AND u.catalog = search_words.catalog)"
)


class Record(Value, frozen=True):
    """One table's part of the index. Vectors are named by their digests."""

    name: str
    structure: str
    body: bytes
    digest: str
    words: dict[str, str]
    """The words of its name, by digest."""


def stale(store: "Store", catalog: str, recipe: str) -> dict[str, str]:
    """The tables that have no current entry, each with its structure's fingerprint."""
    sql = (
        f"SELECT t.name, t.structure FROM tables t LEFT JOIN {_STAMPED}"
        " WHERE t.catalog = ? AND s.name IS NULL"
    )
    return dict(sorted(store.db.rows(sql, recipe, catalog)))


def known_vectors(store: "Store", digests: Iterable[str]) -> dict[str, bytes]:
    """Those of these vectors that any catalog already has."""
    return {
        digest: vector
        for batch in batches(list(digests))
        for table in ("search_entries", "search_words")
        for digest, vector in store.db.rows(
            f"SELECT digest, vector FROM {table} WHERE digest IN ({_marks(batch)})",
            *batch,
        )
    }


def put(
    store: "Store",
    catalog: str,
    recipe: str,
    records: Sequence[Record],
    vectors: Mapping[str, bytes],
) -> None:
    db = store.db
    names = [(catalog, record.name) for record in records]
    words = {digest: word for record in records for digest, word in record.words.items()}
    with db.transaction():
        for table in ("search_stamps", "search_entries", "search_uses"):
            db.executemany(f"DELETE FROM {table} WHERE catalog = ? AND name = ?", names)
        db.executemany(
            "INSERT INTO search_stamps VALUES (?, ?, ?, ?)",
            [(catalog, r.name, r.structure, recipe) for r in records],
        )
        db.executemany(
            "INSERT INTO search_entries VALUES (?, ?, ?, ?, ?)",
            [(catalog, r.name, r.digest, vectors[r.digest], r.body) for r in records],
        )
        db.executemany(
            "INSERT INTO search_uses VALUES (?, ?, ?)",
            [(catalog, r.name, digest) for r in records for digest in r.words],
        )
        db.executemany(
            "INSERT INTO search_words VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING",
            [(catalog, digest, word, vectors[digest]) for digest, word in words.items()],
        )


def prune(store: "Store", catalog: str) -> None:
    """Delete the words that only departed tables had. With none, nothing is written."""
    unused = f"FROM search_words WHERE catalog = ? AND NOT {_USED}"
    if store.db.rows(f"SELECT 1 {unused} LIMIT 1", catalog):
        with store.db.transaction(quiet=True):
            store.db.execute(f"DELETE {unused}", (catalog,))


def state(store: "Store", recipe: str) -> list[Row]:
    """Rows that change when anything that search reads does, and not on a data commit."""
    sql = (
        "SELECT t.catalog, t.name, t.structure, t.links, s.recipe"
        f" FROM tables t LEFT JOIN {_STAMPED}"
    )
    return sorted(store.db.rows(sql, recipe))


def entries(store: "Store", catalog: str, recipe: str) -> Iterator[Row]:
    """The name, vector and body of each current entry, one at a time because they are large."""
    sql = f"SELECT t.name, vector, body FROM {_CURRENT} WHERE t.catalog = ?"
    yield from store.db.execute(sql, (recipe, catalog))


def vectors_of(store: "Store", catalog: str, recipe: str, names: Iterable[str]) -> dict[str, bytes]:
    """The vectors of those of these tables whose entry is current."""
    sql = f"SELECT t.name, vector FROM {_CURRENT} WHERE t.catalog = ? AND t.name IN"
    return {
        name: vector
        for batch in batches(list(names))
        for name, vector in store.db.rows(f"{sql} ({_marks(batch)})", recipe, catalog, *batch)
    }


def words(store: "Store") -> list[Row]:
    """The word, digest and vector of every word that names a table."""
    return store.db.rows(f"SELECT word, digest, vector FROM search_words WHERE {_USED}")


def links(store: "Store", catalog: str) -> list[Row]:
    """Source, target, confidence and column of each join, and, with no column, each view's read."""
    return store.db.rows(
        "SELECT name, target, confidence, source_column FROM joins WHERE catalog = ?"
        " UNION ALL SELECT reader, name, 1.0, '' FROM readers WHERE catalog = ?",
        catalog,
        catalog,
    )


def _marks(values: Sequence[str]) -> str:
    return ", ".join("?" * len(values))
