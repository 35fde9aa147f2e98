"""Writing one catalog's part of the store. Each method is one transaction."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime

from msgspec.structs import replace

from cognee_iceberg.model import (
    Activity,
    Change,
    Namespace,
    PersonalData,
    Table,
    Value,
    fingerprint,
)
from cognee_iceberg.model.history import Cursor, Revision
from cognee_iceberg.model.surroundings import Surroundings
from cognee_iceberg.model.times import to_millis
from cognee_iceberg.store.codec import pack, unpack
from cognee_iceberg.store.listing import column_terms, partition_terms, text
from cognee_iceberg.store.store import Store


class Update(Value, frozen=True):
    """A table as a sync just read it, with the history that is new since the last one."""

    table: Table
    activity: Activity
    cursor: Cursor
    version: str | None
    personal_data: dict[int, PersonalData] | None
    """None when the stored structure still stands."""
    changes: Sequence[Change] = ()
    revisions: Sequence[Revision] = ()


class Writer:
    def __init__(self, store: Store, catalog: str) -> None:
        self._store, self._db, self._catalog = store, store.db, catalog

    def begin(self, address: str, warehouse: str | None, recipe: str) -> None:
        """Bind the name to a place. If that or the recipe is new, every table is read again."""
        sql = "SELECT address, warehouse, recipe FROM catalogs WHERE name = ?"
        held = self._db.rows(sql, self._catalog)
        if held and held[0][0] == address:
            warehouse = warehouse or held[0][1]
        if held == [(address, warehouse, recipe)]:
            return
        with self._db.transaction():
            self._run(
                "INSERT INTO catalogs (name, address, warehouse, recipe) VALUES (?, ?, ?, ?)"
                " ON CONFLICT (name) DO UPDATE SET address = excluded.address,"
                " warehouse = excluded.warehouse, recipe = excluded.recipe",
                [(address, warehouse, recipe)],
            )
            self._run("UPDATE tables SET version = NULL WHERE catalog = ?", [()])

    def finish(self, began: datetime) -> None:
        sql = "UPDATE catalogs SET synced_at = ? WHERE name = ?"
        self._db.execute(sql, (to_millis(began), self._catalog))

    def put_namespaces(
        self, changed: Sequence[Namespace], gone: Sequence[str], surroundings: Surroundings
    ) -> None:
        if not changed and not gone and surroundings == self._store.surroundings(self._catalog):
            return
        names = [(name,) for name in (*gone, *(namespace.name for namespace in changed))]
        with self._db.transaction():
            self._run("DELETE FROM namespaces WHERE catalog = ? AND name = ?", names)
            self._run(
                "INSERT INTO namespaces VALUES (?, ?, ?)", [(n.name, pack(n)) for n in changed]
            )
            sql = "UPDATE catalogs SET surroundings = ? WHERE name = ?"
            self._db.execute(sql, (pack(surroundings), self._catalog))
            self._unlink([("",)])  # No table's name: it only asks for the links to be checked.

    def put(self, updates: Sequence[Update]) -> None:
        if not updates:
            return
        named = [(update.table.name, update) for update in updates]
        restructured = [(name, u) for name, u in named if u.personal_data is not None]
        with self._db.transaction():
            self._run(
                "INSERT INTO tables VALUES (?, ?, ?, ?, ?, NULL, ?, ?, ?, '')"
                " ON CONFLICT (catalog, name) DO UPDATE SET uuid = excluded.uuid,"
                " version = excluded.version, unverified = NULL, structure = excluded.structure,"
                " activity = excluded.activity, history = CASE excluded.history"
                " WHEN '' THEN tables.history ELSE excluded.history END",
                [(name, *_summary(update)) for name, update in named],
            )
            for table, rows in (
                ("structures", restructured),
                ("activities", named),
                ("tags", named),
            ):
                self._run(
                    f"DELETE FROM {table} WHERE catalog = ? AND name = ?", [(n,) for n, _ in rows]
                )
            self._run(
                "INSERT INTO structures VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                [(name, *_structure(update)) for name, update in restructured],
            )
            self._run(
                "INSERT INTO activities VALUES (?, ?, ?, ?)",
                [(name, pack(update.cursor), pack(update.activity)) for name, update in named],
            )
            self._run(
                "INSERT INTO tags VALUES (?, ?, ?, ?)",
                [
                    (name, text(ref.name), to_millis(ref.at))
                    for name, update in named
                    for ref in update.activity.refs
                    if ref.kind == "tag" and ref.at
                ],
            )
            self._append(
                "changes",
                [
                    (name, to_millis(c.at), int(c.breaking), pack(c))
                    for name, u in named
                    for c in u.changes
                ],
            )
            self._append(
                "revisions",
                [(name, to_millis(r.until), pack(r)) for name, u in named for r in u.revisions],
            )
            self._unlink([(name,) for name, _ in restructured])

    def reshuffle(
        self,
        dropped: Collection[str],
        renamed: Mapping[str, str],
        arrivals: Sequence[Update],
        at: datetime,
    ) -> None:
        """Drop, rename and re-create tables at once, so that two may swap names."""
        if not (dropped or renamed or arrivals):
            return
        with self._db.transaction():
            pasts = {new: self._past(old, new) for old, new in renamed.items()}
            self._remove([*dropped, *renamed])
            self._run(
                "INSERT INTO drops VALUES (?, ?, ?)", [(name, to_millis(at)) for name in dropped]
            )
            self.put(
                [_after(update, *pasts.get(update.table.name, ((), ()))) for update in arrivals]
            )

    def mark_unverified(self, reasons: Mapping[str, str | None]) -> None:
        if reasons:
            with self._db.transaction():
                self._db.executemany(
                    "UPDATE tables SET unverified = ? WHERE catalog = ? AND name = ?",
                    [(text(reason), self._catalog, name) for name, reason in reasons.items()],
                )

    def forget(self, names: Collection[str]) -> None:
        """Remove tables and leave no line that they were dropped."""
        with self._db.transaction():
            self._remove(names)
            self._run(
                "DELETE FROM drops WHERE catalog = ? AND name = ?", [(name,) for name in names]
            )

    def forget_catalog(self) -> None:
        with self._db.transaction():
            self._run("DELETE FROM catalogs WHERE name = ?", [()])

    def _remove(self, names: Collection[str]) -> None:
        rows = [(name,) for name in names]
        self._run("DELETE FROM tables WHERE catalog = ? AND name = ?", rows)
        self._unlink(rows)

    def _unlink(self, names: Iterable[tuple[str]]) -> None:
        self._run("INSERT INTO unlinked VALUES (?, ?) ON CONFLICT DO NOTHING", names)

    def _past(self, old: str, new: str) -> tuple[list[Change], list[Revision]]:
        def bodies(table: str) -> list[bytes]:
            sql = f"SELECT body FROM {table} WHERE catalog = ? AND name = ? ORDER BY number"
            return [body for (body,) in self._db.rows(sql, self._catalog, old)]

        return (
            [replace(unpack(body, Change), table=new) for body in bodies("changes")],
            [unpack(body, Revision) for body in bodies("revisions")],
        )

    def _append(self, table: str, rows: Sequence[tuple[object, ...]]) -> None:
        """Number each row after the last that its table already has."""
        sql = f"SELECT name, number FROM {table} WHERE catalog = ? AND name IN"
        names = {str(row[0]) for row in rows}
        first = 1 + max((n for _, n in self._db.rows_for(sql, self._catalog, names)), default=0)
        if rows:
            self._run(
                f"INSERT INTO {table} VALUES (?, ?{', ?' * len(rows[0])})",
                [(name, number, *rest) for number, (name, *rest) in enumerate(rows, first)],
            )

    def _run(self, sql: str, rows: Iterable[tuple[object, ...]]) -> None:
        """Run a statement once a row, with the catalog as its first parameter."""
        self._db.executemany(sql, [(self._catalog, *row) for row in rows])


def _after(update: Update, changes: Sequence[Change], revisions: Sequence[Revision]) -> Update:
    return replace(
        update, changes=[*changes, *update.changes], revisions=[*revisions, *update.revisions]
    )


def _summary(update: Update) -> tuple[object, ...]:
    table = update.table
    history = fingerprint(update.changes) if update.changes else ""
    stamps = fingerprint(table), fingerprint(update.activity), history
    return table.kind, text(table.uuid), update.version, *stamps


def _structure(update: Update) -> tuple[object, ...]:
    table = update.table
    return (
        text(table.owner),
        text(table.description),
        int(bool(update.personal_data)),
        partition_terms(table),
        column_terms(table),
        pack(update.personal_data),
        pack(table),
    )
