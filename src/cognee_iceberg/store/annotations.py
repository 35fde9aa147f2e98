"""Annotations, and the facts and edges of the source `person` that are derived from them.

They are kept under their table's name, since one may be imported before its table has an id, and
each sync moves them along with what it renames. They outlive the record of a dropped table.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple, get_args

from msgspec.structs import replace

from cognee_iceberg.model import Edge, Endpoint, PersonalData, Table, Value
from cognee_iceberg.model.annotations import JOIN_KINDS, Annotation, AnnotationKind
from cognee_iceberg.model.facts import Described, Fact, Owned
from cognee_iceberg.model.provenance import PERSON
from cognee_iceberg.model.table import ColumnIds
from cognee_iceberg.store import sources
from cognee_iceberg.store.database import Database, pack, unpack
from cognee_iceberg.text import folded

if TYPE_CHECKING:
    from cognee_iceberg.store.store import Store

_KINDS = get_args(AnnotationKind)
_COLUMNS = "id, catalog, name, kind, by_agent, target_catalog, target_name, body"


class StoredAnnotation(Value, frozen=True):
    """A column has an id here once it has been seen. Until then its name is waited for."""

    said: Annotation
    column_id: int | None = None
    target_column_id: int | None = None

    @property
    def table(self) -> Endpoint:
        return Endpoint(self.said.catalog, self.said.table)

    @property
    def target(self) -> Endpoint | None:
        catalog, table = self.said.target_catalog, self.said.target_table
        return Endpoint(catalog, table) if catalog and table else None

    @property
    def slot(self) -> object:
        """Equal for two annotations of which the newer supersedes the older."""
        said = self.said
        about = self.table, self.column_id or said.column
        if said.kind in JOIN_KINDS:
            return frozenset({about, (self.target, self.target_column_id or said.target_column)})
        if said.kind == "note":
            return about, said.by_agent and said.author, said.text
        return about, said.kind


class _LiveColumn(NamedTuple):
    name: str
    type: str

    def __str__(self) -> str:
        return f"{self.name} ({self.type})"


class LiveColumns:
    """The present columns of the tables that some annotations name."""

    def __init__(self, db: Database, annotations: Iterable[StoredAnnotation]) -> None:
        wanted = defaultdict(set)
        for table in (end for each in annotations for end in (each.table, each.target) if end):
            wanted[table.catalog].add(table.table)
        sql = (
            "SELECT name, c.body, s.body FROM live JOIN column_ids c ON c.asset = id"
            " JOIN structures s ON s.asset = id WHERE catalog = ? AND name IN"
        )
        self._packed = {
            Endpoint(catalog, name): bodies
            for catalog, names in wanted.items()
            for name, *bodies in db.rows_in(sql, names, catalog)
        }
        self._columns: dict[Endpoint, dict[int, _LiveColumn]] = {}
        self._ids: dict[Endpoint, dict[str, int]] = {}

    def has(self, table: Endpoint | None, column: str | None = None, id: int | None = None) -> bool:
        return table in self._packed and (not column or id in self._of(table))

    def has_both_ends(self, stored: StoredAnnotation) -> bool:
        said, far = stored.said, stored.target
        return self.has(stored.table, said.column, stored.column_id) and (
            not far or self.has(far, said.target_column, stored.target_column_id)
        )

    def bound(self, stored: StoredAnnotation) -> StoredAnnotation:
        """With the present names of its columns, and ids for those that have now appeared."""
        said = stored.said
        id, column = self._find(stored.table, said.column, stored.column_id)
        far_id, far = self._find(stored.target, said.target_column, stored.target_column_id)
        if column:
            said = replace(said, column=column.name, column_was=said.column_was or str(column))
        return StoredAnnotation(replace(said, target_column=far.name) if far else said, id, far_id)

    def shown(self, stored: StoredAnnotation) -> Annotation | None:
        """As answers give it: nothing of a table that is gone, and whether its column changed."""
        said = stored.said
        if not self.has(stored.table):
            return None
        if stored.target and not self.has(
            stored.target, said.target_column, stored.target_column_id
        ):
            if said.kind in JOIN_KINDS:
                return None
            said = _without_target(said)
        if not said.column:
            return said
        if not (now := self._of(stored.table).get(stored.column_id or 0)):
            gone = "has since been dropped" if said.column_was else "does not exist"
            return replace(said, changed=f"the column {gone}")
        if str(now) != said.column_was:
            return replace(
                said, changed=f"the column has since changed from {said.column_was} to {now}"
            )
        return said

    def _find(
        self, table: Endpoint | None, name: str | None, id: int | None
    ) -> tuple[int | None, _LiveColumn | None]:
        if not table or not name:
            return None, None
        columns, ids = self._of(table), self._ids.get(table, {})
        id = id or ids.get(name) or ids.get(folded(name))
        return id, columns.get(id or 0)

    def _of(self, table: Endpoint | None) -> dict[int, _LiveColumn]:
        if not table or table not in self._packed:
            return {}
        if table not in self._columns:
            ids, structure = self._packed[table]
            types = {column.name: column.type for column in unpack(structure, Table).columns}
            names = unpack(ids, ColumnIds).names
            self._columns[table] = {id: _LiveColumn(n, types[n]) for id, n in names.items()}
            self._ids[table] = {key(n): id for key in (folded, str) for id, n in names.items()}
        return self._columns[table]


def every(db: Database) -> list[StoredAnnotation]:
    return _unpacked(db.rows("SELECT body FROM annotations"))


def with_id(db: Database, id: str) -> list[StoredAnnotation]:
    return _unpacked(db.rows("SELECT body FROM annotations WHERE id = ?", id))


def on(db: Database, catalog: str, tables: Iterable[str]) -> list[StoredAnnotation]:
    sql = "SELECT body FROM annotations WHERE catalog = ? AND name IN"
    return _unpacked(db.rows_in(sql, tables, catalog))


def naming(db: Database, catalog: str, tables: Collection[str]) -> list[StoredAnnotation]:
    """Those on these tables, and those that have one of them as their target."""
    sql = "SELECT body FROM annotations WHERE target_catalog = ? AND target_name IN"
    found = [*on(db, catalog, tables), *_unpacked(db.rows_in(sql, tables, catalog))]
    return list({each.said.id: each for each in found}.values())


def retired(db: Database, ids: Iterable[str]) -> set[str]:
    """Those of these ids that were removed or superseded here."""
    return {id for (id,) in db.rows_in("SELECT id FROM retired_annotations WHERE id IN", ids)}


def retire(db: Database, ids: Collection[str]) -> None:
    db.insert("retired_annotations", [(id,) for id in sorted(set(ids) - retired(db, ids))])


def searched(db: Database) -> list[Annotation]:
    """The notes and deprecations, also those that are out of sight."""
    sql = "SELECT body FROM annotations WHERE kind IN ('note', 'deprecated')"
    return sorted((each.said for each in _unpacked(db.rows(sql))), key=lambda a: (a.at, a.id))


def counts(db: Database) -> tuple[int, int]:
    """How many there are, and how many of them agents wrote."""
    [(total, by_agents)] = db.rows("SELECT COUNT(*), SUM(by_agent) FROM annotations")
    return total, int(by_agents or 0)


def shown(db: Database, stored: Sequence[StoredAnnotation]) -> list[Annotation]:
    """Those in sight, by table. In each, people's come before agents', by kind and newest first."""
    return sorted(filter(None, map(LiveColumns(db, stored).shown, stored)), key=_order)


def in_sight(store: "Store", stored: Sequence[StoredAnnotation]) -> list[StoredAnnotation]:
    """Those that `shown` would give, in its order. It reads the columns of joins alone."""
    live = {
        catalog: store.ids(catalog, {each.said.table for each in stored})
        for catalog in {each.said.catalog for each in stored}
    }
    joins = LiveColumns(store.db, [each for each in stored if each.said.kind in JOIN_KINDS])
    found = (
        each
        for each in stored
        if each.said.table in live[each.said.catalog]
        and (each.said.kind not in JOIN_KINDS or joins.shown(each))
    )
    return sorted(found, key=lambda each: _order(each.said))


def _order(said: Annotation) -> tuple[str, str, bool, int, float, str]:
    kind = _KINDS.index(said.kind)
    return said.catalog, said.table, said.by_agent, kind, -said.at.timestamp(), said.id


def write(
    store: "Store", put: Sequence[StoredAnnotation], remove: Sequence[StoredAnnotation] = ()
) -> None:
    """Store and delete annotations, and bring all that is derived from them in line."""
    if not put and not remove:
        return
    db = store.db
    with db.transaction():
        db.executemany("DELETE FROM annotations WHERE id = ?", [(r.said.id,) for r in remove])
        db.upsert("annotations", _COLUMNS, list(map(_row, put)))
        tables = defaultdict(set)
        for each in (*put, *remove):
            tables[each.said.catalog].add(each.said.table)
        for catalog, names in tables.items():
            live = store.ids(catalog, names)
            _derive(store, catalog, live)
            # A dropped table's are derived again if it returns, so no stale copy need wait for it.
            for derived in ("facts", "edges"):
                db.executemany(
                    f"DELETE FROM {derived} WHERE source = ?"
                    " AND asset IN (SELECT id FROM assets WHERE catalog = ? AND name = ?)",
                    [(PERSON, catalog, name) for name in names - live.keys()],
                )


def follow(store: "Store", catalog: str, names: Mapping[str, str]) -> None:
    """Call it when tables were added, altered or dropped. `names` has their new names by old."""

    def moved(stored: StoredAnnotation) -> StoredAnnotation:
        said = stored.said
        if said.catalog == catalog:
            said = replace(said, table=names.get(said.table, said.table))
        if said.target_catalog == catalog and said.target_table:
            said = replace(said, target_table=names.get(said.target_table, said.target_table))
        return replace(stored, said=said)

    found = list(map(moved, naming(store.db, catalog, {*names, *names.values()})))
    write(store, list(map(LiveColumns(store.db, found).bound, found)))


def release(db: Database, catalog: str, tables: Collection[str]) -> None:
    """Call it when tables lose their column ids. Their columns are then matched by name."""
    gone = {Endpoint(catalog, table) for table in tables}
    released = [
        StoredAnnotation(
            each.said,
            None if each.table in gone else each.column_id,
            None if each.target in gone else each.target_column_id,
        )
        for each in naming(db, catalog, tables)
    ]
    db.upsert("annotations", _COLUMNS, list(map(_row, released)))


def forget(
    store: "Store", catalog: str, covers: Callable[[str], bool], *, dry_run: bool = False
) -> int:
    """Erase those on some tables and the joins to them, and return how many that is.

    A table that one of them replaces stays deprecated.
    """

    def covered(table: Endpoint | None) -> bool:
        return bool(table and table.catalog == catalog and covers(table.table))

    erased, kept = [], []
    for each in every(store.db):
        if covered(each.table) or (covered(each.target) and each.said.kind in JOIN_KINDS):
            erased.append(each)
        elif covered(each.target):
            kept.append(StoredAnnotation(_without_target(each.said), each.column_id))
    if not dry_run:
        write(store, kept, erased)
    return len(erased)


def _derive(store: "Store", catalog: str, ids: Mapping[str, int]) -> None:
    # Two tables that became one may each have had an owner. The last fact prevails.
    stored = sorted(on(store.db, catalog, ids), key=lambda each: (each.said.at, each.said.id))
    live = LiveColumns(store.db, stored)
    current = {
        each.slot: said
        for each in stored
        if (said := live.shown(each)) and live.has(each.table, said.column, each.column_id)
    }.values()
    tables = [Endpoint(catalog, name) for name in ids]
    sources.put_facts(store, PERSON, tables, _facts(current))
    sources.put_edges(store, PERSON, tables, _edges(current))
    store.db.executemany(f"{sources.TOUCH} = ?", [(id,) for id in ids.values()])


def _facts(annotations: Iterable[Annotation]) -> Iterator[tuple[Endpoint, Fact]]:
    for said in annotations:
        about = Endpoint(said.catalog, said.table, said.column or "")
        if said.kind == "description":
            yield about, Described(said.text, source=PERSON)
        elif said.kind == "owner":
            yield about, Owned(said.text, source=PERSON)
        elif said.kind == "personal_data":
            yield about, PersonalData(said.text, 1.0, f"declared by {said.author}", source=PERSON)


def _edges(annotations: Iterable[Annotation]) -> Iterator[Edge]:
    for said in annotations:
        if said.kind in JOIN_KINDS:
            start = Endpoint(said.catalog, said.table, said.column or "")
            end = Endpoint(said.catalog, said.target_table or "", said.target_column or "")
            confidence, verb = (1.0, "confirmed") if said.kind == "join" else (0.0, "rejected")
            yield Edge(start, "joins", end, PERSON, confidence, f"{verb} by {said.author}")


def _without_target(said: Annotation) -> Annotation:
    return replace(said, target_catalog=None, target_table=None, target_column=None)


def _row(stored: StoredAnnotation) -> tuple[object, ...]:
    said = stored.said
    target = said.target_catalog, said.target_table
    return said.id, said.catalog, said.table, said.kind, int(said.by_agent), *target, pack(stored)


def _unpacked(rows: Iterable[tuple[bytes, ...]]) -> list[StoredAnnotation]:
    return [unpack(body, StoredAnnotation) for (body,) in rows]
