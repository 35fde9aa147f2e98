"""What has been written to each Cognee dataset. The rows outlive the tables they describe."""

from collections.abc import Iterable, Mapping
from typing import Literal

from cognee_iceberg.model import Namespace, Value, fingerprint
from cognee_iceberg.store.store import Fingerprints, Store
from cognee_iceberg.version import __version__

Part = Literal["catalog", "web", "structure", "activity"]
LedgerKey = tuple[Part, str]
"""A piece of the graph that is written as one: its part, and its table's name or nothing."""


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


class Ledger:
    """One catalog in one dataset: for each entry, the stamp it was drawn from and what it wrote."""

    def __init__(self, store: Store, catalog: str, location: str, dataset: str) -> None:
        self._db = store.db
        self._target = (catalog, location, dataset)
        self._id = fingerprint(*self._target)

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

    def stamps(self) -> dict[LedgerKey, str]:
        sql = "SELECT part, name, stamp FROM published WHERE publication = ?"
        return {(part, name): stamp for part, name, stamp in self._db.rows(sql, self._id)}

    def manifests(self, names: Iterable[str]) -> dict[LedgerKey, bytes]:
        sql = "SELECT part, name, manifest FROM published WHERE publication = ? AND name IN"
        return {(part, name): body for part, name, body in self._db.rows_in(sql, names, self._id)}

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
