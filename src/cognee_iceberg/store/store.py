"""Opening the store, and reading what it holds."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime
from pathlib import Path
from typing import Self

from cognee_iceberg.errors import ConfigError
from cognee_iceberg.model import (
    Activity,
    Change,
    ColumnRef,
    Join,
    Kind,
    Lineage,
    Namespace,
    PersonalData,
    Table,
    TableRecord,
    Value,
)
from cognee_iceberg.model.history import Cursor
from cognee_iceberg.model.surroundings import Surroundings
from cognee_iceberg.model.times import from_millis
from cognee_iceberg.store.codec import unpack
from cognee_iceberg.store.database import Database, Row, batches
from cognee_iceberg.store.schema import MIGRATIONS, format_of, migrate
from cognee_iceberg.store.sqlite import Sqlite

_JOINS = "SELECT name, source_column, target, target_column, confidence, reason FROM joins"


class CatalogState(Value, frozen=True):
    name: str
    address: str
    warehouse: str | None
    synced_at: datetime | None
    """When the last sync that ran to its end began."""


class StoredTable(Value, frozen=True):
    """What a sync needs to know of a stored table before it looks at the catalog's."""

    kind: Kind
    uuid: str | None
    version: str | None
    unverified: str | None


class Fingerprints(Value, frozen=True):
    """Fingerprints that tell a projection of the store which part of a table has changed."""

    structure: str
    activity: str
    context: str
    """Covers changes, joins, lineage, readers and `unverified`."""


class Store:
    """One connection to the store, for one thread."""

    def __init__(self, location: Path | str, db: Database) -> None:
        self.location, self.db = location, db
        self.label = str(location) if isinstance(location, Path) else db.label
        """Where it is, fit to print."""

    @classmethod
    def open(cls, location: Path | str, *, write: bool = False) -> Self:
        """Open a SQLite path or a PostgreSQL URL. Unless `write`, an absent store stays absent."""
        db = _connect(location, write)
        try:
            found = format_of(db)
            if not found and not write:
                db.close()
                db = Sqlite(None)
            if found < len(MIGRATIONS):
                migrate(db)
        except BaseException:
            db.close()
            raise
        return cls(location, db)

    def close(self) -> None:
        self.db.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def generation(self) -> str:
        """Changes whenever what the store says of any table does."""
        return str(self.db.rows("SELECT generation FROM store")[0][0])

    def catalogs(self) -> list[CatalogState]:
        rows = self.db.rows("SELECT name, address, warehouse, synced_at FROM catalogs")
        return [
            CatalogState(name, address, warehouse, None if at is None else from_millis(at))
            for name, address, warehouse, at in sorted(rows)
        ]

    def catalog(self, name: str) -> CatalogState | None:
        return next((state for state in self.catalogs() if state.name == name), None)

    def namespaces(self, catalog: str) -> list[Namespace]:
        rows = self.db.rows("SELECT name, body FROM namespaces WHERE catalog = ?", catalog)
        return [unpack(body, Namespace) for _, body in sorted(rows)]

    def surroundings(self, catalog: str) -> Surroundings:
        [(body,)] = self.db.rows("SELECT surroundings FROM catalogs WHERE name = ?", catalog)
        return unpack(body, Surroundings) if body else Surroundings()

    def held(self, catalog: str) -> dict[str, StoredTable]:
        sql = "SELECT name, kind, uuid, version, unverified FROM tables WHERE catalog = ?"
        return {row[0]: StoredTable(*row[1:]) for row in self.db.rows(sql, catalog)}

    def holds(self, catalog: str, name: str) -> bool:
        return bool(
            self.db.rows("SELECT 1 FROM tables WHERE catalog = ? AND name = ?", catalog, name)
        )

    def names(self, catalog: str) -> list[str]:
        rows = self.db.rows("SELECT name FROM tables WHERE catalog = ?", catalog)
        return sorted(name for (name,) in rows)

    def stamps(self, catalog: str) -> dict[str, Fingerprints]:
        sql = (
            "SELECT name, structure, activity, history || links || COALESCE(unverified, '')"
            " FROM tables WHERE catalog = ?"
        )
        return {row[0]: Fingerprints(*row[1:]) for row in self.db.rows(sql, catalog)}

    def tables(self, catalog: str, names: Iterable[str] | None = None) -> Iterator[Table]:
        """The named tables that exist, or all, a batch at a time."""
        sql = "SELECT body FROM structures WHERE catalog = ? AND name IN"
        for (body,) in self.db.rows_for(
            sql, catalog, self.names(catalog) if names is None else names
        ):
            yield unpack(body, Table)

    def progress(self, catalog: str, name: str) -> tuple[Table, Activity, Cursor]:
        """A held table, with how far its history has been read."""
        [(table, activity, cursor)] = self.db.rows(
            "SELECT s.body, a.body, cursor FROM structures s JOIN activities a"
            " USING (catalog, name) WHERE catalog = ? AND name = ?",
            catalog,
            name,
        )
        return unpack(table, Table), unpack(activity, Activity), unpack(cursor, Cursor)

    def joins(self, catalog: str) -> list[Join]:
        return _joins(self.db.rows(f"{_JOINS} WHERE catalog = ?", catalog))

    def joins_of(self, catalog: str, names: Iterable[str]) -> list[Join]:
        """Those with one of the named tables on either side."""
        names = list(names)
        return _joins(
            {
                row
                for side in ("name", "target")
                for row in self.db.rows_for(
                    f"{_JOINS} WHERE catalog = ? AND {side} IN", catalog, names
                )
            }
        )

    def lineages(self, catalog: str) -> list[Lineage]:
        rows = self.db.rows("SELECT name, body FROM lineages WHERE catalog = ?", catalog)
        return [unpack(body, Lineage) for _, body in sorted(rows)]

    def records(
        self, catalog: str, names: Iterable[str], *, brief: bool = False
    ) -> Iterator[TableRecord]:
        """The named tables that exist, in that order. `brief` leaves out changes and joins."""
        for batch in batches(list(names)):
            with self.db.snapshot():
                found = self._dossiers(catalog, list(batch), brief)
            yield from (found[name] for name in batch if name in found)

    def _dossiers(self, catalog: str, names: list[str], brief: bool) -> dict[str, TableRecord]:
        def select(columns: str, source: str) -> list[Row]:
            sql = f"SELECT name, {columns} FROM {source} WHERE catalog = ? AND name IN"
            return sorted(self.db.rows_for(sql, catalog, names))

        changes, joins, readers = defaultdict(list), defaultdict(list), defaultdict(list)
        for name, _, body in [] if brief else select("number, body", "changes"):
            changes[name].append(unpack(body, Change))
        for join in [] if brief else self.joins_of(catalog, names):
            for name in {join.source.table, join.target.table}:
                joins[name].append(join)
        for name, reader in select("reader", "readers"):
            readers[name].append(reader)
        lineages = {name: unpack(body, Lineage) for name, body in select("body", "lineages")}
        return {
            name: TableRecord(
                unpack(table, Table),
                unpack(activity, Activity),
                unpack(personal_data, dict[int, PersonalData]),
                tuple(changes[name]),
                tuple(joins[name]),
                lineages.get(name),
                tuple(readers[name]),
                unverified,
            )
            for name, table, activity, personal_data, unverified in select(
                "s.body, a.body, personal_data, unverified",
                "tables JOIN structures s USING (catalog, name)"
                " JOIN activities a USING (catalog, name)",
            )
        }


def _connect(location: Path | str, write: bool) -> Database:
    if isinstance(location, Path):
        return Sqlite(location if write or location.exists() else None)
    if location.lower().startswith(("postgresql:", "postgres:", "postgresql+")):
        from cognee_iceberg.store.postgres import Postgres

        return Postgres(location)
    raise ConfigError("The store must be a postgresql:// URL. For SQLite, choose a home instead.")


def _joins(rows: Iterable[Row]) -> list[Join]:
    return [Join(ColumnRef(*row[:2]), ColumnRef(*row[2:4]), *row[4:]) for row in sorted(rows)]
