"""What has been written to each Cognee dataset. The rows outlive the tables they describe."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Final, Literal

from cognee_iceberg.model import Namespace, Value, fingerprint
from cognee_iceberg.store.database import pack, unpack
from cognee_iceberg.store.store import Fingerprints, Store
from cognee_iceberg.version import __version__

Part = Literal[
    "catalog",
    "web",
    "structure",
    "activity",
    "mentions",
    "links",
    "interim",
    "receipt",
    "checksums",
]
LedgerKey = tuple[Part, str]
"""A piece of the graph that is written as one: its part, and its table's name or nothing."""

INTERIM: Final = "interim"
"""Vectors that were written while the graph was locked."""
_RECEIPT: LedgerKey = ("receipt", "")
_CHECKSUMS: Final = "checksums"
_LISTS_NODES = f"part NOT IN ('{_RECEIPT[0]}', '{_CHECKSUMS}')"


class PublishedDataset(Value, frozen=True):
    location: str
    dataset: str
    behind: bool


class PublishReport(Value, frozen=True):
    location: str
    """Which Cognee: its system folder, or its database server."""
    dataset: str
    written: int = 0
    """Nodes and edges that were added or rewritten."""
    removed: int = 0
    """Nodes and edges that were deleted, not counting the edges that went with a node."""
    embedded: int = 0
    """Texts that the embedder was given."""
    deferred: bool = False
    """Another process holds the graph, which is behind. The counts are then those of vectors."""


class LedgerState(Value, frozen=True):
    embedder: str = ""
    state: str = ""
    """The state of the store that the dataset holds in full; empty while it is being written."""
    marks: tuple[str, ...] = ()
    """The states that the catalog's node may name. Any other means that Cognee was changed."""


def state_of(stamps: Mapping[str, Fingerprints], namespaces: Iterable[Namespace]) -> str:
    """Equal only where a catalog's graph is, which another version may draw differently."""
    return fingerprint(__version__, stamps, list(namespaces))


def targets(store: Store, catalog: str) -> list[PublishedDataset]:
    """Every dataset that the catalog was published to, as far as the store knows."""
    sql = "SELECT location, dataset, state FROM publications WHERE catalog = ?"
    with store.db.snapshot():
        rows = sorted(store.db.rows(sql, catalog))
        now = state_of(store.fingerprints(catalog), store.namespaces(catalog)) if rows else None
    return [PublishedDataset(location, dataset, state != now) for location, dataset, state in rows]


def move(store: Store, former: str, location: str) -> None:
    """Follow a Cognee to another folder. Receipts name its files, and are void."""
    db, columns = store.db, "catalog, dataset, embedder, state, marks"
    with db.transaction(quiet=True):
        sql = f"SELECT id, {columns} FROM publications WHERE location = ?"
        for id, catalog, dataset, *record in db.rows(sql, former):
            moved = fingerprint(catalog, location, dataset)
            db.execute("DELETE FROM publications WHERE id = ?", (moved,))
            db.insert("publications", [(moved, catalog, location, dataset, *record)])
            db.execute(
                "UPDATE published SET publication = ? WHERE publication = ? AND part <> ?",
                (moved, id, _RECEIPT[0]),
            )
            db.execute("DELETE FROM publications WHERE id = ?", (id,))


class Ledger:
    """One catalog in one dataset: for each entry, the stamp it was drawn from and what it wrote."""

    def __init__(self, store: Store, catalog: str, location: str, dataset: str) -> None:
        self._db = store.db
        self._target = (catalog, location, dataset)
        self._id = fingerprint(*self._target)

    def other_catalogs(self) -> list[str]:
        """Those that are published to the same dataset."""
        sql = "SELECT catalog FROM publications WHERE catalog <> ? AND location = ? AND dataset = ?"
        return sorted(name for (name,) in self._db.rows(sql, *self._target))

    def record(self) -> LedgerState:
        sql = "SELECT embedder, state, marks FROM publications WHERE id = ?"
        for embedder, state, marks in self._db.rows(sql, self._id):
            return LedgerState(embedder, state, tuple(marks.split()))
        return LedgerState()

    def set_record(self, record: LedgerState) -> None:
        with self._db.transaction(quiet=True):
            self._db.execute(
                "INSERT INTO publications VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE"
                " SET embedder = excluded.embedder, state = excluded.state, marks = excluded.marks",
                (self._id, *self._target, record.embedder, record.state, " ".join(record.marks)),
            )
            self.put({_RECEIPT: None})

    def receipt(self) -> bytes | None:
        """What the last publish left behind, unless another has begun since."""
        sql = "SELECT manifest FROM published WHERE publication = ? AND part = ? AND name = ?"
        return next((body for (body,) in self._db.rows(sql, self._id, *_RECEIPT)), None)

    def set_receipt(self, body: bytes) -> None:
        self.put({_RECEIPT: ("", body)})

    def stamps(self) -> dict[LedgerKey, str]:
        """Of the entries that describe the graph."""
        sql = "SELECT part, name, stamp FROM published WHERE publication = ? AND part <> ?"
        rows = self._db.rows(f"{sql} AND {_LISTS_NODES}", self._id, INTERIM)
        return {(part, name): stamp for part, name, stamp in rows}

    def names(self) -> set[str]:
        """Of all entries that list nodes or vectors."""
        sql = f"SELECT DISTINCT name FROM published WHERE publication = ? AND {_LISTS_NODES}"
        return {name for (name,) in self._db.rows(sql, self._id)}

    def interim_stamps(self) -> dict[str, str]:
        sql = "SELECT name, stamp FROM published WHERE publication = ? AND part = ?"
        return dict(self._db.rows(sql, self._id, INTERIM))

    def manifests(self, names: Iterable[str], parts: Sequence[Part] = ()) -> dict[LedgerKey, bytes]:
        """Of these parts, or of all that list nodes and edges."""
        sql = "SELECT part, name, manifest FROM published WHERE publication = ?"
        wanted = f"part IN ({', '.join('?' * len(parts))})" if parts else _LISTS_NODES
        rows = self._db.rows_in(f"{sql} AND {wanted} AND name IN", names, self._id, *parts)
        return {(part, name): body for part, name, body in rows}

    def checksums(self, names: Iterable[str]) -> dict[str, set[int]]:
        """Of the free text that was published for each table or, without a name, for namespaces."""
        sql = "SELECT name, manifest FROM published WHERE publication = ? AND part = ? AND name IN"
        rows = self._db.rows_in(sql, names, self._id, _CHECKSUMS)
        return {name: unpack(body, set[int]) for name, body in rows}

    def put_checksums(self, checksums: Mapping[str, set[int] | None]) -> None:
        self.put(
            {
                (_CHECKSUMS, name): None if sums is None else ("", pack(sums))
                for name, sums in checksums.items()
            }
        )

    def put(self, entries: Mapping[LedgerKey, tuple[str, bytes] | None]) -> None:
        """Set each entry's stamp and manifest, or remove it."""
        with self._db.transaction(quiet=True):
            self._db.executemany(
                "DELETE FROM published WHERE publication = ? AND part = ? AND name = ?",
                [(self._id, *entry) for entry in entries],
            )
            self._db.executemany(
                "INSERT INTO published VALUES (?, ?, ?, ?, ?)",
                [(self._id, *entry, *row) for entry, row in entries.items() if row],
            )

    def erase(self) -> None:
        with self._db.transaction(quiet=True):
            self._db.execute("DELETE FROM publications WHERE id = ?", (self._id,))
