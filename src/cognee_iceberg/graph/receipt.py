"""Telling that a dataset is as the last sync left it, without importing Cognee.

This works for Cognee's default databases, which are files. With any other, Cognee is asked.
"""

import sqlite3
import sys
from contextlib import closing
from pathlib import Path
from uuid import UUID

from cognee_iceberg.errors import ConfigError
from cognee_iceberg.graph import graph_file, leftovers, settings
from cognee_iceberg.graph.elements import INDEXED, collection
from cognee_iceberg.model import Value, fingerprint
from cognee_iceberg.store import Store
from cognee_iceberg.store.database import pack, unpack
from cognee_iceberg.store.ledger import Ledger, PublishReport, state_of

_DOCUMENTS = (
    "SELECT datasets.id, data.id, data.updated_at FROM datasets"
    " LEFT JOIN data ON data.dataset_id = datasets.id WHERE datasets.id = ? ORDER BY data.id"
)


class DatasetFiles(Value, frozen=True):
    id: UUID
    database: str
    graph: str
    vectors: str

    def documents(self) -> str:
        """A digest of the dataset's own row and those of its documents."""
        uri = f"{Path(self.database).as_uri()}?mode=ro"
        with closing(sqlite3.connect(uri, uri=True)) as db:
            return fingerprint(db.execute(_DOCUMENTS, (self.id.hex,)).fetchall())

    def contents(self) -> str:
        """LanceDB adds a version with each write. Ladybug touches its file even to read it."""
        graph = Path(self.graph).stat()
        folders = [Path(self.vectors, f"{collection(type)}.lance", "_versions") for type in INDEXED]
        return fingerprint(graph.st_ino, graph.st_size, [f.stat().st_mtime_ns for f in folders])


class Receipt(Value, frozen=True):
    """What a publish left behind."""

    state: str
    settings: str
    files: DatasetFiles
    documents: str
    contents: str
    deferred: bool


def issue(ledger: Ledger, state: str, files: DatasetFiles, documents: str, deferred: bool) -> None:
    """`documents` is from before the publish, so that one added meanwhile counts as new."""
    _, digest = settings.destination()
    ledger.set_receipt(pack(Receipt(state, digest, files, documents, files.contents(), deferred)))


def unchanged(store: Store, catalog: str, dataset: str) -> PublishReport | None:
    """The report of a publish that has nothing to do, or None if it may have."""
    if "cognee" in sys.modules:  # Its settings may have been changed in code, and asking is cheap.
        return None
    try:
        location, digest = settings.destination()
        if not (body := Ledger(store, catalog, location, dataset).receipt()):
            return None
        receipt = unpack(body, Receipt)
        files, graph = receipt.files, Path(receipt.files.graph)
        locked = graph_file.is_locked(graph)
        if leftovers.is_due(graph, "others") or (leftovers.is_due(graph, "graph") and not locked):
            return None
        state = state_of(store.fingerprints(catalog), store.namespaces(catalog))
        deferred = receipt.deferred and locked
        now = Receipt(state, digest, files, files.documents(), files.contents(), deferred)
    except (OSError, sqlite3.Error, ConfigError):
        return None
    return PublishReport(location, dataset, deferred=deferred) if now == receipt else None
