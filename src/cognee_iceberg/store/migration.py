"""Creates the store, or brings an older one up to date in one transaction.

An old store is read by a function of its own and written again through today's writer. Then it is
masked again, so new rules of masking need only a higher `FORMAT`.
"""

from collections import defaultdict
from typing import Any

from msgspec import convert
from msgspec.structs import replace

from cognee_iceberg.model import Activity, Change, Edge, Endpoint, PersonalData, SqlTrace, Table
from cognee_iceberg.model.edges import Derivation
from cognee_iceberg.model.history import Cursor, History, Revision, TableState
from cognee_iceberg.model.provenance import CATALOG, INFERENCE, VIEW_SQL
from cognee_iceberg.model.redaction import redact
from cognee_iceberg.model.table import ColumnIds
from cognee_iceberg.model.times import from_millis
from cognee_iceberg.store import sources
from cognee_iceberg.store.database import Row, batches, unpack
from cognee_iceberg.store.schema import ASSET_TABLES, CATALOG_TABLES, FORMAT, LINK_TABLES, format_of
from cognee_iceberg.store.store import Store
from cognee_iceberg.store.writer import Update, Writer

# Those that refer to others come first.
_FORMAT_1_TABLES = """structures activities changes revisions drops joins lineages readers tags
    search_stamps search_entries search_uses tables"""


def migrate(store: Store) -> None:
    db = store.db
    with db.migrating():
        found = format_of(db)  # Another process may have migrated it while this one waited.
        if found == FORMAT:
            return
        outdated = _FORMAT_1_TABLES.split() if found == 1 else []
        for table in outdated:
            db.execute(f"CREATE TABLE old_{table} AS SELECT * FROM {table}")
            db.execute(f"CREATE INDEX old_{table}_by_name ON old_{table} (catalog, name)")
            db.execute(f"DROP TABLE {table}")
        since_1 = *ASSET_TABLES, *LINK_TABLES
        for statement in {0: (*CATALOG_TABLES, *since_1), 1: since_1}.get(found, ()):
            db.execute(statement)
        if outdated:
            for catalog, synced_at in db.rows("SELECT name, synced_at FROM catalogs"):
                _Format1(store, catalog, synced_at or 0).copy()
            _copy_search_index(store)
        for table in outdated:
            db.execute(f"DROP TABLE old_{table}")
        if found:
            from cognee_iceberg.store.remasking import remask_store

            remask_store(store)
        db.execute("UPDATE store SET format = ?", (FORMAT,))


class _Format1:
    """One catalog of a store in which everything was keyed by the table's name."""

    def __init__(self, store: Store, catalog: str, synced_at: int) -> None:
        self._store, self._catalog = store, catalog
        self._writer = Writer(store, catalog, from_millis(synced_at))

    def copy(self) -> None:
        unverified: dict[str, str | None] = dict(self._rows("unverified", "tables"))
        drops = defaultdict(list)
        for name, at in sorted(self._rows("at", "drops")):
            drops[name].append(Change(name, "table_dropped", from_millis(at), False, breaking=True))
        for names in batches(sorted(unverified)):
            self._writer.put([self._table(name, drops.pop(name, [])) for name in names])
        self._writer.mark_unverified({name: why for name, why in unverified.items() if why})
        for name, lines in drops.items():
            self._writer.add_tombstone(name, lines)
        self._links()

    def _table(self, name: str, drops: list[Change]) -> Update:
        [(_, version)] = self._rows("version", "tables", name)
        [(_, body, flags)] = self._rows("body, personal_data", "structures", name)
        [(_, activity, cursor)] = self._rows("body, cursor", "activities", name)
        table = unpack(body, Table)
        names = {column.id: column.name for column in table.columns}
        ids = ColumnIds().including(names.values())
        state = TableState(table, ids, unpack(activity, Activity), unpack(cursor, Cursor))
        changes, revisions = (
            [row[2] for row in sorted(self._rows("number, body", part, name))]
            for part in ("changes", "revisions")
        )
        history = History(
            [*drops, *(unpack(body, Change) for body in changes)],
            [unpack(body, Revision) for body in revisions],
        )
        personal = {
            names[id]: PersonalData(
                **flag, source=CATALOG if "declare" in flag["reason"] else INFERENCE
            )
            for id, flag in unpack(flags, dict[int, dict[str, Any]]).items()
        }
        return Update(None, state, version, redact(history, table), personal)

    def _links(self) -> None:
        def end(table: str, column: str = "") -> Endpoint:
            return Endpoint(self._catalog, table, column)

        columns = "source_column, target, target_column, confidence, reason"
        joins = [
            Edge(end(*row[:2]), "joins", end(*row[2:4]), INFERENCE, *row[4:])
            for row in sorted(self._rows(columns, "joins"))
        ]
        traces, lineage = [], []
        for view, body in self._rows("body", "lineages"):
            old = unpack(body, dict[str, Any])
            trace = replace(
                convert({**old, "missing": (), "equalities": (), "source": VIEW_SQL}, SqlTrace),
                missing=tuple(end(**ref) for ref in old["missing"]),
                equalities=tuple((end(**a), end(**b)) for a, b in old["equalities"]),
            )
            origins: dict[str, dict[Endpoint, Derivation]] = {
                name: {end(**ref): "expression" for ref in refs}
                for name, refs in old["columns"].items()
            }
            traces.append((end(view), trace))
            lineage += trace.edges(end(view), origins, [end(**ref) for ref in old["uses"]])
        every = list(map(end, self._store.names(self._catalog)))
        sources.put_edges(self._store, INFERENCE, every, joins)
        sources.put_edges(self._store, VIEW_SQL, every, lineage)
        sources.put_facts(self._store, VIEW_SQL, every, traces)

    def _rows(self, columns: str, table: str, *name: str) -> list[Row]:
        sql = f"SELECT name, {columns} FROM old_{table} WHERE catalog = ?"
        return self._store.db.rows(sql + " AND name = ?" * len(name), self._catalog, *name)


def _copy_search_index(store: Store) -> None:
    for table, columns in (("search_entries", "digest, vector, body"), ("search_uses", "digest")):
        store.db.execute(
            f"INSERT INTO {table} SELECT id, {columns}"
            f" FROM old_{table} JOIN live USING (catalog, name)"
        )
    store.db.execute(
        "UPDATE assets SET indexed_by = (SELECT recipe FROM old_search_stamps"
        " JOIN old_tables t USING (catalog, name, structure)"
        " WHERE t.catalog = assets.catalog AND t.name = assets.name)"
    )
