"""Keeps a catalog's `JoinIndex`, and loads only the parts that a change asks for."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from hashlib import blake2b

from cognee_iceberg.analysis.joins.index import Footprint, JoinIndex, Lazy
from cognee_iceberg.model import Identifier, SqlTrace, Table
from cognee_iceberg.model.facts import F, UniqueKey
from cognee_iceberg.model.jobs import JobTrace
from cognee_iceberg.store.database import Database, T, pack, unpack

_HOLDERS, _READERS, _TALLIES = "h", "r", "t"


class StoredJoinIndex:
    def __init__(self, db: Database, catalog: str, *, anew: bool) -> None:
        """`anew` starts with an empty index, which replaces the stored one when it is saved."""
        self._db, self._catalog, self._anew = db, catalog, anew
        self._loaded: dict[int, bytes] = {}
        stored = JoinIndex(
            Lazy(lambda term: self._load(_HOLDERS, term, set[int])),
            Lazy(lambda term: self._load(_READERS, term, set[int])),
            Lazy(lambda group: Counter(self._load(_TALLIES, group, dict[str, int]))),
            Lazy(self._footprint),
        )
        self.index = JoinIndex.empty() if anew else stored

    def save(self) -> None:
        """Call it in a transaction, once every live table has its row in `linked`."""
        db, index, catalog = self._db, self.index, self._catalog
        if self._anew:
            db.execute("DELETE FROM join_terms WHERE catalog = ?", (catalog,))
        bodies = {
            _key(part, term): pack(sorted(ids))
            for part, postings in ((_HOLDERS, index.holders), (_READERS, index.readers))
            for term, ids in postings.items()
            if ids
        }
        bodies |= {_key(_TALLIES, g): pack(dict(n)) for g, n in index.tallies.items() if n}
        emptied = [(catalog, key) for key in self._loaded.keys() - bodies.keys()]
        db.executemany("DELETE FROM join_terms WHERE catalog = ? AND key = ?", emptied)
        db.executemany(
            "INSERT INTO join_terms VALUES (?, ?, ?)"
            " ON CONFLICT (catalog, key) DO UPDATE SET body = excluded.body",
            [(catalog, k, bodies[k]) for k in sorted(bodies) if bodies[k] != self._loaded.get(k)],
        )
        rows = [(pack(footprint), id) for id, footprint in index.footprints.items()]
        db.executemany("UPDATE linked SET joins = ? WHERE id = ?", rows)

    def _load(self, part: str, term: str, kind: type[T]) -> T:
        key, sql = _key(part, term), "SELECT body FROM join_terms WHERE catalog = ? AND key = ?"
        for (body,) in self._db.rows(sql, self._catalog, key):
            self._loaded[key] = body
            return unpack(body, kind)
        return kind()

    def _footprint(self, id: int) -> Footprint:
        rows = self._db.rows("SELECT joins FROM linked WHERE id = ? AND joins IS NOT NULL", id)
        return unpack(rows[0][0], Footprint) if rows else Footprint()


def _key(part: str, term: str) -> int:
    """A digest, since a term may be too long for a key, or name a forgotten table."""
    text = (part + term).encode(errors="replace")
    return int.from_bytes(blake2b(text, digest_size=8).digest(), signed=True)


def tables_with_keys(
    db: Database, ids: Collection[int]
) -> Iterator[tuple[int, Table, list[Identifier]]]:
    """The live tables among these, each with the unique keys that imports declare for it."""
    keys: dict[int, list[Identifier]] = {}
    for id, _, key in _facts(db, UniqueKey, ids):
        keys.setdefault(id, []).append(key.columns)
    sql = "SELECT id, body FROM live JOIN structures ON asset = id WHERE id IN"
    for id, body in db.rows_in(sql, ids):
        yield id, unpack(body, Table), keys.get(id, [])


def traces_around(db: Database, ids: Collection[int]) -> tuple[dict[str, SqlTrace], list[JobTrace]]:
    """The traces of the views and jobs that read or write these tables. Views are by name."""
    sql = "SELECT asset FROM edges WHERE kind = 'reads' AND end_asset IN"
    around = {id for (id,) in db.rows_in(sql, ids)}.union(ids)
    views = {name: trace for _, name, trace in _facts(db, SqlTrace, around) if trace.equalities}
    return views, [trace for _, _, trace in _facts(db, JobTrace, around)]


def _facts(db: Database, kind: type[F], ids: Iterable[int]) -> Iterator[tuple[int, str, F]]:
    """Those about a whole live asset, with its id and name."""
    sql = (
        "SELECT id, source, job, number, name, facts.kind, body FROM live JOIN facts ON asset = id"
        " WHERE column_id = 0 AND id IN"
    )
    for id, *_, name, _, body in sorted(r for r in db.rows_in(sql, ids) if r[5] == kind.__name__):
        yield id, name, unpack(body, kind)
