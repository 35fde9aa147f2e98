"""The signals of every table at once, read without the tables."""

from cognee_iceberg.model import Endpoint
from cognee_iceberg.model.findings import Signal
from cognee_iceberg.model.table import ColumnIds
from cognee_iceberg.store.database import unpack
from cognee_iceberg.store.store import Store

PlacedSignals = list[tuple[Endpoint, Signal]]


def all_signals(store: Store, catalog: str | None = None) -> PlacedSignals:
    """From every source, oldest first, with those that are cleared."""
    # SQLite takes CROSS JOIN as the order to join in, and so starts from the index of kinds.
    rows = store.db.rows(
        "SELECT catalog, name, column_id, f.body, CASE WHEN column_id <> 0 THEN"
        " (SELECT body FROM column_ids WHERE asset = id) END"
        " FROM facts f CROSS JOIN live WHERE id = f.asset AND f.kind = ?",
        Signal.__name__,
    )
    found = []
    for own, table, column_id, body, ids in rows:
        column = unpack(ids, ColumnIds).names.get(column_id) if column_id else ""
        if column is not None and catalog in (None, own):
            found.append((Endpoint(own, table, column), unpack(body, Signal)))
    return sorted(found, key=lambda pair: (pair[1].at, pair[0], pair[1].kind, pair[1].source))
