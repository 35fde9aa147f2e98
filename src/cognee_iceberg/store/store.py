"""Opening the store, and reading what it holds."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from itertools import chain
from pathlib import Path
from typing import Self

from msgspec.structs import replace

from cognee_iceberg.analysis.audit import Checkup
from cognee_iceberg.analysis.freshness import is_overdue
from cognee_iceberg.errors import ConfigError
from cognee_iceberg.model import Activity, Change, Kind, Namespace, Table, TableRecord, Value
from cognee_iceberg.model.edges import OUTSIDE
from cognee_iceberg.model.facts import Owned
from cognee_iceberg.model.history import Cursor, History, Revision, TableState
from cognee_iceberg.model.names import ancestors
from cognee_iceberg.model.provenance import NAMESPACE
from cognee_iceberg.model.surroundings import Surroundings
from cognee_iceberg.model.table import ColumnIds
from cognee_iceberg.model.times import from_millis
from cognee_iceberg.store import annotations, sources
from cognee_iceberg.store.database import Database, batches, unpack
from cognee_iceberg.store.schema import FORMAT, format_of
from cognee_iceberg.store.sqlite import Sqlite
from cognee_iceberg.store.statistics import statistics_of


class CatalogState(Value, frozen=True):
    name: str
    address: str
    warehouse: str | None
    synced_at: datetime | None
    """When the last sync that ran to its end began."""
    oldest_sync: datetime | None = None
    """If that sync skipped or could not confirm some tables, the oldest of their own times."""


class StoredTable(Value, frozen=True):
    """What a sync needs to know of a stored table before it looks at the catalog's."""

    id: int
    name: str
    kind: Kind
    uuid: str | None
    version: str | None
    unverified: str | None
    former_name: str | None
    first_seen: int
    dropped_at: int | None


class Fingerprints(Value, frozen=True):
    """They tell the search index and Cognee which part of a table has changed."""

    structure: str
    activity: str
    context: str
    """Covers its changes, facts, edges and `unverified`."""
    overdue: bool
    """Whether a write was late when a sync last confirmed the table."""


class Store:
    """One connection to the store, for one thread."""

    def __init__(self, location: Path | str, db: Database) -> None:
        self.location, self.db = location, db
        self.label = str(location) if isinstance(location, Path) else db.label
        """Where it is, fit to print."""
        self._visible: Collection[str] | None = None

    @classmethod
    def open(cls, location: Path | str, *, write: bool = False) -> Self:
        """Open a SQLite path or a PostgreSQL URL. Unless `write`, an absent store stays absent."""
        store = cls(location, _connect(location, write))
        try:
            found = format_of(store.db)
            if not found and not write:
                store.close()
                store.db = Sqlite(None)
            if found < FORMAT:
                from cognee_iceberg.store.migration import migrate

                migrate(store)
        except BaseException:
            store.close()
            raise
        return store

    @classmethod
    @contextmanager
    def reading(
        cls, location: Path | str, catalogs: Collection[str] | None = None
    ) -> Iterator[Self]:
        """One state of the store. With `catalogs`, as if it held no others."""
        with cls.open(location) as store:
            if catalogs is not None:
                store._confine(catalogs)
            with store.db.snapshot():
                yield store

    @classmethod
    @contextmanager
    def writing(cls, location: Path | str, *, create: bool = False) -> Iterator[Self]:
        """One short transaction, which waits for a running sync's batch and not for its end."""
        with cls.open(location, write=create) as store, store.db.in_turn():
            yield store

    def close(self) -> None:
        self.db.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _confine(self, catalogs: Collection[str]) -> None:
        if any(state.name not in catalogs for state in self.catalogs()):
            self.db.execute("CREATE TEMPORARY TABLE visible (name TEXT NOT NULL)")
            self.db.insert("visible", [(name,) for name in (*catalogs, OUTSIDE)])
            # It shadows the view through which every query reaches tables, edges and tags.
            self.db.execute(
                "CREATE TEMPORARY VIEW live AS SELECT * FROM assets"
                " WHERE dropped_at IS NULL AND catalog IN (SELECT name FROM visible)"
            )
        self._visible = catalogs

    @property
    def confined(self) -> bool:
        """Whether its reader may see only certain catalogs."""
        return self._visible is not None

    def generation(self) -> str:
        """Changes whenever what the store says of any table does."""
        return str(self.db.rows("SELECT generation FROM store")[0][0])

    def catalogs(self) -> list[CatalogState]:
        rows = self.db.rows(
            "SELECT name, address, warehouse, synced_at, (SELECT MIN(synced_at) FROM live"
            " WHERE catalog = c.name AND synced_at < c.synced_at) FROM catalogs c"
        )
        return [
            CatalogState(name, address, warehouse, _time(last), _time(oldest))
            for name, address, warehouse, last, oldest in sorted(rows)
            if self._visible is None or name in self._visible
        ]

    def catalog(self, name: str) -> CatalogState | None:
        return next((state for state in self.catalogs() if state.name == name), None)

    def namespaces(self, catalog: str) -> list[Namespace]:
        rows = self.db.rows("SELECT name, body FROM namespaces WHERE catalog = ?", catalog)
        return [unpack(body, Namespace) for _, body in sorted(rows)]

    def inherited_owners(self, catalog: str, tables: Iterable[str]) -> dict[str, Owned]:
        """By table, the owner of the nearest namespace above it that has one."""
        above = {table: ancestors(table) for table in tables}
        sql = "SELECT name, body FROM namespaces WHERE catalog = ? AND name IN"
        owners = {
            name: Owned(owner, source=f"{NAMESPACE}:{name}")
            for name, body in self.db.rows_in(sql, set().union(*above.values()), catalog)
            if (owner := unpack(body, Namespace).owner)
        }
        return {t: owners[name] for t, path in above.items() for name in path if name in owners}

    def surroundings(self, catalog: str) -> Surroundings:
        [(body,)] = self.db.rows("SELECT surroundings FROM catalogs WHERE name = ?", catalog)
        return unpack(body, Surroundings) if body else Surroundings()

    def stored(self, catalog: str) -> dict[str, StoredTable]:
        """Every table by name, dropped ones included."""
        sql = f"SELECT {', '.join(StoredTable.__struct_fields__)} FROM assets WHERE catalog = ?"
        return {row[1]: StoredTable(*row) for row in self.db.rows(sql, catalog)}

    def kinds(self, catalog: str) -> dict[str, Kind]:
        return dict(self.db.rows("SELECT name, kind FROM live WHERE catalog = ?", catalog))

    def names(self, catalog: str) -> list[str]:
        return sorted(self.kinds(catalog))

    def outside_names(self) -> list[str]:
        """Whoever may see only some catalogs sees what reads or feeds their tables directly."""
        if not self.confined:
            return self.names(OUTSIDE)
        sql = (
            "SELECT o.name FROM assets o JOIN edges ON {} = o.id JOIN live t ON t.id = {}"
            " WHERE o.catalog = '' AND t.catalog <> '' AND source <> 'view'"
        )
        both = f"{sql.format('asset', 'end_asset')} UNION {sql.format('end_asset', 'asset')}"
        return sorted(name for (name,) in self.db.rows(both))

    def ids(self, catalog: str, names: Iterable[str] | None = None) -> dict[str, int]:
        """The ids of the named tables that exist, or of all."""
        sql = "SELECT name, id FROM live WHERE catalog = ?"
        if names is None:
            return dict(self.db.rows(sql, catalog))
        return dict(self.db.rows_in(f"{sql} AND name IN", names, catalog))

    def fingerprints(self, catalog: str) -> dict[str, Fingerprints]:
        sql = (
            "SELECT t.name, structure, activity || COALESCE(digest, '') || COALESCE(error, ''),"
            " context || COALESCE(unverified, ''),"
            " due_at, COALESCE(t.synced_at, c.synced_at), unverified"
            " FROM live t JOIN catalogs c ON c.name = catalog"
            " LEFT JOIN statistics ON asset = id WHERE catalog = ?"
        )
        rows = self.db.rows(sql, catalog)
        return {
            name: Fingerprints(structure, activity, context, is_overdue(due, synced, unverified))
            for name, structure, activity, context, due, synced, unverified in rows
        }

    def overdue(self) -> list[tuple[str, str]]:
        """The catalog and name of each table whose next write is late."""
        rows = self.db.rows(
            "SELECT catalog, t.name, due_at, COALESCE(t.synced_at, c.synced_at), unverified"
            " FROM live t JOIN catalogs c ON c.name = catalog WHERE due_at IS NOT NULL"
        )
        return [
            (catalog, name)
            for catalog, name, due, synced, unverified in rows
            if is_overdue(due, synced, unverified)
        ]

    def tables(self, catalog: str, names: Iterable[str] | None = None) -> Iterator[Table]:
        """The named tables that exist, or all, a batch at a time."""
        sql = "SELECT body FROM live JOIN structures ON asset = id WHERE catalog = ? AND name IN"
        for (body,) in self.db.rows_in(
            sql, self.names(catalog) if names is None else names, catalog
        ):
            yield unpack(body, Table)

    def activity(self, catalog: str, name: str) -> Activity:
        """Empty for anything that is not a live table."""
        sql = "SELECT body FROM live JOIN activities ON asset = id WHERE catalog = ? AND name = ?"
        rows = self.db.rows(sql, catalog, name)
        return unpack(rows[0][0], Activity) if rows else Activity()

    def state(self, id: int) -> TableState | None:
        """None for a table that was dropped so long ago that its record is gone."""
        for table, ids, activity, cursor in self.db.rows(
            "SELECT s.body, c.body, a.body, cursor FROM structures s JOIN column_ids c"
            " USING (asset) JOIN activities a USING (asset) WHERE asset = ?",
            id,
        ):
            return TableState(
                unpack(table, Table),
                unpack(ids, ColumnIds),
                unpack(activity, Activity),
                unpack(cursor, Cursor),
            )
        return None

    def history(self, id: int) -> History:
        rows = self.db.rows("SELECT body FROM revisions WHERE asset = ? ORDER BY number", id)
        return History(self.changes(id), [unpack(body, Revision) for (body,) in rows])

    def changes(self, id: int) -> list[Change]:
        rows = self.db.rows("SELECT body FROM changes WHERE asset = ? ORDER BY number", id)
        return [unpack(body, Change) for (body,) in rows]

    def records(
        self, catalog: str, names: Iterable[str], *, brief: bool = False, activity: bool = True
    ) -> Iterator[TableRecord]:
        """The named tables that exist, in that order.

        `brief` leaves out changes, edges and statistics. Without `activity`, a record that has
        a checkup has no commits, which are most of a long-lived table.
        """
        for batch in batches(list(names)):
            with self.db.snapshot():
                found = self._records(catalog, batch, brief, activity)
            for record in (found[name] for name in batch if name in found):
                yield record if self._visible is None else record.within(self._visible)

    def _records(
        self, catalog: str, names: Sequence[str], brief: bool, activity: bool
    ) -> dict[str, TableRecord]:
        sql = (
            "SELECT id, t.name, s.body, a.body, unverified, COALESCE(t.synced_at, c.synced_at)"
            " FROM live t JOIN structures s ON s.asset = id JOIN activities a ON a.asset = id"
            " JOIN catalogs c ON c.name = catalog WHERE catalog = ? AND t.name IN"
        )
        rows = list(self.db.rows_in(sql, names, catalog))
        ids = {id: name for id, name, *_ in rows}
        facts = sources.facts_of(self.db, ids)
        checked = {
            id
            for id in (() if activity else facts)
            if any(type(f) is Checkup for _, f in facts[id])
        }
        inherited = self.inherited_owners(catalog, ids.values())
        for id, name in ids.items():
            if name in inherited:
                facts.setdefault(id, []).append(("", inherited[name]))
        measured = {} if brief else statistics_of(self.db, ids)
        said = defaultdict(list)
        for each in annotations.shown(self.db, annotations.on(self.db, catalog, ids.values())):
            said[each.table].append(each)
        changes, edges = defaultdict(list), defaultdict(list)
        if not brief:
            sql = "SELECT asset, number, body FROM changes WHERE asset IN"
            for id, _, body in sorted(self.db.rows_in(sql, ids)):
                changes[id].append(replace(unpack(body, Change), table=ids[id], catalog=catalog))
            for edge in sources.edges_of(self.db, ids, ("joins", "reads", "may_read")):
                for end in {edge.start.whole, edge.end.whole}:
                    edges[end.catalog, end.table].append(edge)
        kinds = sources.outside_kinds(self, chain.from_iterable(edges.values()))
        return {
            name: TableRecord(
                unpack(table, Table),
                Activity() if id in checked else unpack(commits, Activity),
                tuple(facts.get(id, ())),
                tuple(changes[id]),
                tuple(edges[catalog, name]),
                unverified,
                _time(synced_at),
                measured.get(id),
                kinds,
                annotations=tuple(said[name]),
            )
            for id, name, table, commits, unverified, synced_at in rows
        }


def _time(millis: int | None) -> datetime | None:
    return from_millis(millis) if millis else None


def _connect(location: Path | str, write: bool) -> Database:
    if isinstance(location, Path):
        return Sqlite(location if write or location.exists() else None)
    if location.lower().startswith(("postgresql:", "postgres:", "postgresql+")):
        from cognee_iceberg.store.postgres import Postgres

        return Postgres(location)
    raise ConfigError("The store must be a postgresql:// URL. For SQLite, choose a home instead.")
