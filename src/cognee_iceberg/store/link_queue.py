"""What must be worked out again for which asset. It is queued in the transaction that causes it."""

from collections import defaultdict
from collections.abc import Iterable
from enum import StrEnum

from cognee_iceberg.model import Endpoint
from cognee_iceberg.store.database import Database, Row


class LinkWork(StrEnum):
    FLAGS = "flags"
    """Its lineage or its own flags changed, so personal data may flow differently from here on."""
    KEYS = "keys"
    """An import declares other unique keys for it."""
    EQUALITIES = "equalities"
    """Views or jobs join it differently."""
    TRACE = "trace"
    """It is a view, and a table of another catalog that it may read has changed."""


def add(db: Database, work: LinkWork, assets: Iterable[int]) -> None:
    if not (rows := [(work.value, id) for id in sorted(set(assets))]):
        return
    db.executemany(
        "INSERT INTO link_queue SELECT id, ?, generation FROM assets, store WHERE id = ?"
        " ON CONFLICT (asset, work) DO UPDATE SET generation = excluded.generation",
        rows,
    )
    if work is not LinkWork.FLAGS:
        wake_catalogs(db)


def add_named(db: Database, work: LinkWork, tables: Iterable[Endpoint]) -> None:
    names = defaultdict(set)
    for table in tables:
        names[table.catalog].add(table.table)
    sql = "SELECT id FROM live WHERE catalog = ? AND name IN"
    rows = (row for catalog, some in names.items() for row in db.rows_in(sql, some, catalog))
    add(db, work, [id for (id,) in rows])


def wake_catalogs(db: Database) -> None:
    """Has each catalog with queued work linked again. No table has the empty name."""
    db.execute(
        "INSERT INTO unlinked SELECT name, '' FROM catalogs WHERE name IN"
        " (SELECT (SELECT catalog FROM assets WHERE id = asset) FROM link_queue WHERE work <> ?)"
        " ON CONFLICT DO NOTHING",
        (LinkWork.FLAGS.value,),
    )


class Queued:
    """The work of one kind as it stands now, in one catalog or all."""

    def __init__(self, db: Database, work: LinkWork, catalog: str | None = None) -> None:
        sql = (
            "SELECT asset, work, generation, (SELECT catalog FROM assets WHERE id = asset)"
            " FROM link_queue WHERE work = ?"
        )
        self._db = db
        self._rows: list[Row] = [r[:3] for r in db.rows(sql, work.value) if catalog in (None, r[3])]
        self.assets: set[int] = {row[0] for row in self._rows}

    def done(self) -> None:
        """What was queued again in the meantime stays."""
        sql = "DELETE FROM link_queue WHERE asset = ? AND work = ? AND generation = ?"
        self._db.executemany(sql, self._rows)
