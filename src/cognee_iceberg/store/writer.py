"""Writing one catalog's part of the store. Each method is one transaction."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime, timedelta

from cognee_iceberg.analysis.audit import CHECKUP, Checkup, check
from cognee_iceberg.analysis.signals import commit_signals
from cognee_iceberg.model import Change, Endpoint, Namespace, PersonalData, Value, fingerprint
from cognee_iceberg.model.history import History, TableState
from cognee_iceberg.model.provenance import CATALOG, COMMITS, INFERENCE
from cognee_iceberg.model.redaction import redact
from cognee_iceberg.model.surroundings import Surroundings
from cognee_iceberg.model.times import now, to_millis
from cognee_iceberg.store import annotations, sources
from cognee_iceberg.store.database import pack
from cognee_iceberg.store.listing import column_terms, partition_terms, text
from cognee_iceberg.store.sources import TOUCH
from cognee_iceberg.store.statistics import erase_personal_days
from cognee_iceberg.store.store import Store, StoredTable

DROPPED_RECORDS_KEPT = timedelta(days=90)

_RECORD = (
    "structures",
    "column_ids",
    "activities",
    "tags",
    "changes",
    "revisions",
    "facts",
    "edges",
    "statistics",
    "manifest_logs",
    "day_spans",
)


class Update(Value, frozen=True):
    """A table as a sync just read it."""

    stored: StoredTable | None
    """The table that it continues, under this name or another, dropped or not."""
    state: TableState
    version: str | None
    history: History
    """What is new since the last sync."""
    personal_data: dict[str, PersonalData] | None
    """By column. None when the stored structure still stands."""
    redacts: bool = False
    """Whether the stored history may hold text that is now superseded."""


class Writer:
    def __init__(self, store: Store, catalog: str, began: datetime | None = None) -> None:
        self._store, self._db, self._catalog = store, store.db, catalog
        self._began = to_millis(began or now())

    def begin(self, address: str, warehouse: str | None, recipe: str) -> None:
        """Bind the name to a place. If that or the recipe is new, every table is read again."""
        sql = "SELECT address, warehouse, recipe FROM catalogs WHERE name = ?"
        held = self._db.rows(sql, self._catalog)
        if held and held[0][0] == address:
            warehouse = warehouse or held[0][1]
        if held != [(address, warehouse, recipe)]:
            with self._db.transaction():
                row = (self._catalog, address, warehouse, recipe)
                self._db.upsert("catalogs", "name, address, warehouse, recipe", [row])
                self._run("UPDATE assets SET version = NULL WHERE catalog = ?", [()])

    def finish(self, skipped: Collection[int]) -> None:
        """Record the time of this sync for all tables but the skipped, and erase old drops."""
        db, catalog = self._db, self._catalog
        with db.in_turn():
            [(previous,)] = db.rows("SELECT synced_at FROM catalogs WHERE name = ?", catalog)
            sql = "SELECT id FROM assets WHERE catalog = ? AND synced_at IS NOT NULL"
            own = {id for (id,) in db.rows(sql, catalog)}
            db.executemany(
                "UPDATE assets SET synced_at = ? WHERE id = ?",
                [(None if id in own else previous, id) for id in sorted(own ^ set(skipped))],
            )
            db.execute("UPDATE catalogs SET synced_at = ? WHERE name = ?", (self._began, catalog))
            expired = db.rows(
                "SELECT id, name FROM assets JOIN structures ON asset = id"
                " WHERE catalog = ? AND dropped_at < ?",
                catalog,
                self._began - DROPPED_RECORDS_KEPT // timedelta(milliseconds=1),
            )
            self._delete(_RECORD, [id for id, _ in expired])
            annotations.release(db, catalog, [name for _, name in expired])

    def put_namespaces(
        self, changed: Sequence[Namespace], gone: Sequence[str], surroundings: Surroundings
    ) -> None:
        if not changed and not gone and surroundings == self._store.surroundings(self._catalog):
            return
        names = [(name,) for name in (*gone, *(namespace.name for namespace in changed))]
        with self._db.transaction():
            owned = any(n.owner for n in (*changed, *self._store.namespaces(self._catalog)))
            ids = self._store.ids(self._catalog) if names and owned else {}
            before = self._store.inherited_owners(self._catalog, ids)
            self._run("DELETE FROM namespaces WHERE catalog = ? AND name = ?", names)
            self._db.insert("namespaces", [(self._catalog, n.name, pack(n)) for n in changed])
            after = self._store.inherited_owners(self._catalog, ids)
            heirs = [(id,) for name, id in ids.items() if before.get(name) != after.get(name)]
            self._db.executemany(f"{TOUCH} = ?", heirs)
            sql = "UPDATE catalogs SET surroundings = ? WHERE name = ?"
            self._db.execute(sql, (pack(surroundings), self._catalog))
            self._unlink([""])  # No table has this name. It only asks for the links to be checked.

    def put(self, updates: Sequence[Update]) -> None:
        if not updates:
            return
        db = self._db
        with db.transaction():
            new_ids = iter(db.new_ids(sum(not update.stored for update in updates)))
            by_id = {u.stored.id if u.stored else next(new_ids): u for u in updates}
            checkups = {id: check(u.state.table, u.state.activity) for id, u in by_id.items()}
            db.upsert(
                "assets",
                "id, catalog, name, kind, uuid, version, unverified, former_name, first_seen,"
                " synced_at, dropped_at, structure, activity, due_at",
                [(id, *self._asset(update, checkups[id])) for id, update in by_id.items()],
            )
            db.upsert(
                "activities",
                "asset, cursor, body",
                [(id, pack(u.state.cursor), pack(u.state.activity)) for id, u in by_id.items()],
            )
            # A tag that expires stays, so that it can still mark a release.
            db.executemany(
                "INSERT INTO tags VALUES (?, ?, ?)"
                " ON CONFLICT (asset, tag) DO UPDATE SET at = excluded.at",
                [
                    (id, text(ref.name), to_millis(ref.at))
                    for id, update in by_id.items()
                    for ref in update.state.activity.refs
                    if ref.kind == "tag" and ref.at
                ],
            )
            self._put_structures({id: u for id, u in by_id.items() if u.personal_data is not None})
            self._put_histories(by_id)
            self._put_signals(updates)
            self._put_checkups(checkups)

    def merge(self, twin: StoredTable, update: Update) -> None:
        """Store an update that takes over a second record of the same table, and its name."""
        assert update.stored
        id, state = update.stored.id, self._store.state(twin.id)
        assert state
        ids = update.state.column_ids.by_name() | {"": 0}
        moves = [
            (id, ids[name], twin.id, old)
            for old, name in (state.column_ids.names | {0: ""}).items()
        ]
        with self._db.transaction():
            for table, end in (("facts", ""), ("edges", ""), ("edges", "end_")):
                self._db.executemany(
                    f"UPDATE {table} SET {end}asset = ?, {end}column_id = ?"
                    f" WHERE {end}asset = ? AND {end}column_id = ?",
                    moves,
                )
            erase_personal_days(self._db, [id])
            copy = "INSERT INTO tags SELECT ?, tag, at FROM tags WHERE asset = ?"
            self._db.execute(f"{copy} ON CONFLICT DO NOTHING", (id, twin.id))
            self._db.execute("DELETE FROM assets WHERE id = ?", (twin.id,))
            annotations.release(self._db, self._catalog, [twin.name])
            self.put([update])

    def drop(self, tables: Collection[StoredTable], at: datetime) -> None:
        """Put tables out of sight. Their records stay, in case they return."""
        if tables:
            ids = [table.id for table in tables]
            with self._db.transaction():
                self._db.executemany(
                    "UPDATE assets SET dropped_at = ?, version = NULL, unverified = NULL"
                    " WHERE id = ?",
                    [(to_millis(at), id) for id in ids],
                )
                self._delete(("search_entries", "search_uses"), ids)
                self._touch_neighbours(ids)
                annotations.follow(self._store, self._catalog, {t.name: t.name for t in tables})
                self._unlink(table.name for table in tables)

    def add_tombstone(self, name: str, drops: Sequence[Change]) -> None:
        """Note the drops of a table of which nothing else is known."""
        with self._db.transaction():
            [id] = self._db.new_ids(1)
            row = (id, self._catalog, name, "table", to_millis(drops[-1].at))
            self._db.upsert("assets", "id, catalog, name, kind, dropped_at", [row])
            self._append({id: History(list(drops[:-1]))})
            self._unlink([name])

    def mark_unverified(self, reasons: Mapping[str, str | None]) -> None:
        if reasons:
            with self._db.transaction():
                self._db.executemany(
                    "UPDATE assets SET unverified = ? WHERE catalog = ? AND name = ?",
                    [(text(reason), self._catalog, name) for name, reason in reasons.items()],
                )

    def forget(self, tables: Collection[StoredTable]) -> None:
        """Erase tables, dropped or not, and leave no line that they were there."""
        with self._db.transaction():
            self._touch_neighbours([table.id for table in tables])
            self._db.executemany("DELETE FROM assets WHERE id = ?", [(t.id,) for t in tables])
            sources.remove_unused_outside(self._db)
            self._unlink(table.name for table in tables)

    def forget_catalog(self) -> None:
        with self._db.transaction():
            if tables := self._store.stored(self._catalog).values():
                self.forget(tables)
            self._run("DELETE FROM catalogs WHERE name = ?", [()])

    def _asset(self, update: Update, checkup: Checkup) -> tuple[object, ...]:
        table, stored = update.state.table, update.stored
        former_name = stored and (stored.former_name if stored.name == table.name else stored.name)
        identity = self._catalog, table.name, table.kind, text(table.uuid), update.version
        times = stored.first_seen if stored else self._began, self._began, None
        fingerprints = fingerprint(table), fingerprint(update.state.activity)
        due_at = checkup.schedule and to_millis(checkup.schedule.due)
        return *identity, None, former_name, *times, *fingerprints, due_at

    def _put_structures(self, updates: Mapping[int, Update]) -> None:
        db, tables = self._db, {id: update.state.table for id, update in updates.items()}
        db.upsert(
            "structures",
            "asset, owner, description, location, partition_terms, column_terms, body",
            [
                (
                    id,
                    text(t.owner),
                    text(t.description),
                    text(t.location),
                    partition_terms(t),
                    column_terms(t),
                    pack(t),
                )
                for id, t in tables.items()
            ],
        )
        rows = [(id, pack(update.state.column_ids)) for id, update in updates.items()]
        db.upsert("column_ids", "asset, body", rows)
        known = {id: u.stored for id, u in updates.items() if u.stored}
        db.executemany("UPDATE assets SET indexed_by = NULL WHERE id = ?", [(id,) for id in known])
        flags = [
            (Endpoint(self._catalog, tables[id].name, column), flag)
            for id, update in updates.items()
            for column, flag in (update.personal_data or {}).items()
        ]
        flagged = {about.whole for about, _ in flags}
        scope = flagged.union(Endpoint(self._catalog, tables[id].name) for id in known)
        for source in (CATALOG, INFERENCE):
            own = (pair for pair in flags if pair[1].source == source)
            sources.put_facts(self._store, source, scope, own)
        names = {(known.get(id) or table).name: table.name for id, table in tables.items()}
        annotations.follow(self._store, self._catalog, names)
        # Other tables' joins and lineage show this one's name and those of its columns.
        self._touch_neighbours(
            id
            for id, stored in known.items()
            if stored.dropped_at or any(change.breaking for change in updates[id].history.changes)
        )
        self._unlink(table.name for table in tables.values())

    def _put_signals(self, updates: Iterable[Update]) -> None:
        scope, signals = [], []
        for update in updates:
            table = Endpoint(self._catalog, update.state.table.name)
            found = [(table, signal) for signal in commit_signals(update.state.activity)]
            if found or update.stored:
                scope.append(table)
                signals += found
        sources.put_facts(self._store, COMMITS, scope, signals)

    def _put_checkups(self, checkups: Mapping[int, Checkup]) -> None:
        """Not through `put_facts`, by which every data commit would count as a new context."""
        sql = "DELETE FROM facts WHERE asset = ? AND source = ?"
        self._db.executemany(sql, [(id, CHECKUP) for id in checkups])
        rows = [(id, CHECKUP, 0, Checkup.__name__, 0, pack(c), "") for id, c in checkups.items()]
        self._db.insert("facts", rows)

    def _put_histories(self, updates: Mapping[int, Update]) -> None:
        histories = {id: update.history for id, update in updates.items()}
        for id, update in updates.items():
            if update.redacts:
                old = redact(
                    self._store.history(id), update.state.table, update.state.cursor.moving
                )
                new = update.history
                histories[id] = History(old.changes + new.changes, old.revisions + new.revisions)
                self._delete(("changes", "revisions"), [id])
        self._append(histories)
        touched = [
            (id,) for id, u in updates.items() if u.stored and (u.history.changes or u.redacts)
        ]
        self._db.executemany(f"{TOUCH} = ?", touched)

    def _append(self, histories: Mapping[int, History]) -> None:
        """Number each row after the last that its table already has."""
        items = histories.items()
        changes = [
            (id, to_millis(c.at), int(c.breaking), pack(c)) for id, h in items for c in h.changes
        ]
        revisions = [(id, to_millis(r.until), pack(r)) for id, h in items for r in h.revisions]
        for table, rows in (("changes", changes), ("revisions", revisions)):
            sql = f"SELECT number FROM {table} WHERE asset IN"
            (last,) = max(self._db.rows_in(sql, {row[0] for row in rows}), default=(0,))
            numbered = [(row[0], number, *row[1:]) for number, row in enumerate(rows, last + 1)]
            self._db.insert(table, numbered)

    def _touch_neighbours(self, ids: Iterable[int]) -> None:
        self._db.executemany(
            f"{TOUCH} IN (SELECT asset FROM edges WHERE end_asset = ?"
            " UNION SELECT end_asset FROM edges WHERE asset = ?)",
            [(id, id) for id in ids],
        )

    def _delete(self, tables: Iterable[str], ids: Sequence[int]) -> None:
        for table in tables if ids else ():
            self._db.executemany(f"DELETE FROM {table} WHERE asset = ?", [(id,) for id in ids])

    def _unlink(self, names: Iterable[str]) -> None:
        sql = "INSERT INTO unlinked VALUES (?, ?) ON CONFLICT DO NOTHING"
        self._run(sql, [(name,) for name in names])

    def _run(self, sql: str, rows: Iterable[tuple[object, ...]]) -> None:
        """Run a statement once a row, with the catalog as its first parameter."""
        self._db.executemany(sql, [(self._catalog, *row) for row in rows])
