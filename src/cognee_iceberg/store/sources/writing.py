"""Writing facts and edges, and telling all that depends on them."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from cognee_iceberg.model import Edge, Endpoint, PersonalData, SqlTrace
from cognee_iceberg.model.edges import OUTSIDE
from cognee_iceberg.model.facts import Described, Fact, UniqueKey
from cognee_iceberg.model.jobs import JobTrace
from cognee_iceberg.model.provenance import LINEAGE
from cognee_iceberg.model.table import ColumnIds
from cognee_iceberg.store import link_queue
from cognee_iceberg.store.database import Database, Row, batches, pack, unpack
from cognee_iceberg.store.link_queue import LinkWork
from cognee_iceberg.store.statistics import erase_personal_days

if TYPE_CHECKING:
    from cognee_iceberg.store.store import Store

TOUCH = "UPDATE assets SET context = (SELECT generation FROM store) WHERE id"
"""Tells the search index and Cognee that what is known around a table has changed."""

OUTDATED = "was "
"""Stands before the recipe of a search entry of which only the vector is still of use."""

_SHAPE_FLAGS = frozenset(kind.__name__ for kind in (PersonalData, SqlTrace, JobTrace))


class _FactRow(NamedTuple):
    asset: int
    kind: str
    column_id: int
    body: bytes
    job: str


class _EdgeRow(NamedTuple):
    asset: int
    kind: str
    column_id: int
    end_asset: int
    end_column_id: int
    confidence: float
    reason: str
    job: str
    derivation: str


T = TypeVar("T")
R = TypeVar("R", _FactRow, _EdgeRow)
_Ids = dict[tuple[str, str], tuple[int, dict[str, int]]]
"""By catalog and name, an asset's id and those of its columns."""
_Scope = tuple[str, Sequence[object]]
"""Which of a source's rows are replaced: the start of a condition `... IN`, and its values."""


def put_facts(
    store: "Store",
    source: str,
    tables: Iterable[Endpoint],
    facts: Iterable[tuple[Endpoint, Fact]],
) -> None:
    """Make these the only facts that a source has about these tables."""
    db = store.db
    with db.transaction():
        for batch, said in _by_table(tables, ((about, (about, fact)) for about, fact in facts)):
            ids = _ids(db, [*batch, *(about for about, _ in said)])
            _replace_facts(db, source, _of_assets(batch, ids), ids, said)


def put_edges(
    store: "Store", source: str, tables: Iterable[Endpoint], edges: Iterable[Edge]
) -> None:
    """Make these the only edges that a source has from these tables."""
    db = store.db
    with db.transaction():
        left = set[int]()
        for batch, said in _by_table(tables, ((edge.start, edge) for edge in edges)):
            ids = _ids(db, [*batch, *(end for e in said for end in (e.start, e.end))])
            left |= _replace_edges(db, source, _of_assets(batch, ids), ids, said)
        remove_unused_outside(db, left)


def put_job_links(
    store: "Store",
    source: str,
    jobs: Sequence[str],
    facts: Sequence[tuple[Endpoint, Fact]],
    edges: Sequence[Edge],
    keeping_edges: Collection[str] = (),
) -> None:
    """Make these the only facts and edges that these jobs of a source have."""
    db = store.db
    with db.transaction():
        ends = (end for edge in edges for end in (edge.start, edge.end))
        ids = _ids(db, [*(about for about, _ in facts), *ends])
        by_job, retraced = "job <> '' AND job", [job for job in jobs if job not in keeping_edges]
        left = _replace_facts(db, source, (by_job, jobs), ids, facts)
        left |= _replace_edges(db, source, (by_job, retraced), ids, edges)
        remove_unused_outside(db, left)


def touch_across(db: Database, catalog: str) -> None:
    """Mark the tables of other catalogs that read this one's, or are read by them, as changed."""
    sql = (
        "SELECT far.id FROM assets near JOIN edges ON {} = near.id JOIN assets far ON far.id = {}"
        " WHERE near.catalog = ? AND edges.kind IN ('reads', 'may_read')"
        " AND far.catalog NOT IN (?, ?)"
    )
    sides = ("asset", "end_asset"), ("end_asset", "asset")
    if ids := {row for s in sides for row in db.rows(sql.format(*s), catalog, catalog, OUTSIDE)}:
        with db.transaction():
            db.executemany(f"{TOUCH} = ?", ids)


def outdate(db: Database, ids: Collection[int]) -> None:
    """Have tables indexed again for new descriptions. The old words go now, and the vector then."""
    db.executemany(
        "UPDATE assets SET indexed_by = ? || indexed_by WHERE indexed_by NOT LIKE ? AND id = ?",
        [(OUTDATED, f"{OUTDATED}%", id) for id in ids],
    )
    db.executemany("UPDATE search_entries SET body = ? WHERE asset = ?", [(b"", id) for id in ids])


def remove_unused_outside(db: Database, among: Collection[int] | None = None) -> None:
    sql = (
        "DELETE FROM assets WHERE catalog = ?"
        " AND NOT EXISTS (SELECT 1 FROM edges WHERE end_asset = assets.id)"
        " AND NOT EXISTS (SELECT 1 FROM edges WHERE asset = assets.id)"
        " AND NOT EXISTS (SELECT 1 FROM facts WHERE asset = assets.id)"
    )
    if among is None:
        db.execute(sql, (OUTSIDE,))
    else:
        db.executemany(f"{sql} AND id = ?", [(OUTSIDE, id) for id in among])


def _of_assets(tables: Iterable[Endpoint], ids: _Ids) -> _Scope:
    return "asset", [ids[table.catalog, table.table][0] for table in tables]


def _touch(db: Database, ids: Collection[int]) -> None:
    for batch in batches(sorted(ids)):
        db.execute(f"{TOUCH} IN ({', '.join('?' * len(batch))})", batch)


def _by_table(
    tables: Iterable[Endpoint], items: Iterable[tuple[Endpoint, T]]
) -> Iterator[tuple[Sequence[Endpoint], list[T]]]:
    """A batch of the tables at a time, with the items about them."""
    grouped = defaultdict(list)
    for about, item in items:
        grouped[about.catalog, about.table].append(item)
    for batch in batches(list(tables)):
        yield batch, [item for t in batch for item in grouped.get((t.catalog, t.table), ())]


def _ids(db: Database, ends: Iterable[Endpoint]) -> _Ids:
    """What lies outside the catalogs gets ids here."""
    wanted: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for end in ends:
        wanted[end.catalog][end.table].append(end.column)
    ids: _Ids = {}
    for catalog, tables in wanted.items():
        sql = "SELECT name, id, body FROM live JOIN column_ids ON asset = id"
        rows = db.rows_in(f"{sql} WHERE catalog = ? AND name IN", tables, catalog)
        known = {name: (id, unpack(body, ColumnIds)) for name, id, body in rows}
        for name, columns in tables.items():
            if catalog == OUTSIDE:
                id, numbers = _outside(db, name, dict.fromkeys(columns), known)
            else:
                id, numbers = known.get(name) or _tombstone(db, catalog, name)
            by_name = dict(zip(numbers.names.values(), numbers.names, strict=True))
            by_name[""] = 0
            ids[catalog, name] = id, by_name
    return ids


def _tombstone(db: Database, catalog: str, name: str) -> tuple[int, ColumnIds]:
    [(id,)] = db.rows("SELECT id FROM assets WHERE catalog = ? AND name = ?", catalog, name)
    return id, ColumnIds()


def _outside(
    db: Database, name: str, columns: Iterable[str], known: Mapping[str, tuple[int, ColumnIds]]
) -> tuple[int, ColumnIds]:
    if name in known:
        id, numbers = known[name]
    else:
        id, numbers = db.new_ids(1)[0], ColumnIds()
        sql = "INSERT INTO assets (id, catalog, name, kind) VALUES (?, ?, ?, 'external')"
        db.execute(sql, (id, OUTSIDE, name))
    numbers = numbers.including(filter(None, columns))
    db.upsert("column_ids", "asset, body", [(id, pack(numbers))])
    return id, numbers


def _replace_facts(
    db: Database, source: str, scope: _Scope, ids: _Ids, facts: Iterable[tuple[Endpoint, Fact]]
) -> set[int]:
    """Returns the assets that have lost a fact."""
    rows = []
    for about, fact in facts:
        asset, columns = ids[about.catalog, about.table]
        rows.append(
            _FactRow(asset, type(fact).__name__, columns[about.column], pack(fact), fact.job)
        )
    old, new = _replace(db, "facts", _FactRow, source, scope, rows)
    _touch(db, {row.asset for row in (*old, *new)})
    differing = set(old).symmetric_difference(new)

    def assets_with(*kinds: str) -> set[int]:
        return {row.asset for row in differing if row.kind in kinds}

    outdate(db, assets_with(Described.__name__))
    erase_personal_days(db, {row.asset for row in new if row.kind == PersonalData.__name__})
    if source != LINEAGE:
        link_queue.add(db, LinkWork.FLAGS, assets_with(*_SHAPE_FLAGS))
    link_queue.add(db, LinkWork.KEYS, assets_with(UniqueKey.__name__))
    joined = (end for _, pair in _equalities(old) ^ _equalities(new) for end in pair)
    link_queue.add_named(db, LinkWork.EQUALITIES, joined)
    return {row.asset for row in old}


def _equalities(facts: Iterable[_FactRow]) -> set[tuple[object, tuple[Endpoint, Endpoint]]]:
    """The columns that jobs join on, each pair with the job and its output."""
    return {
        ((row.asset, row.job), pair)
        for row in facts
        if row.kind == JobTrace.__name__
        for pair in unpack(row.body, JobTrace).equalities
    }


def _replace_edges(
    db: Database, source: str, scope: _Scope, ids: _Ids, edges: Iterable[Edge]
) -> set[int]:
    """Returns the assets that have lost an edge."""
    rows = []
    for e in edges:
        asset, columns = ids[e.start.catalog, e.start.table]
        end, end_columns = ids[e.end.catalog, e.end.table]
        place = asset, e.kind, columns[e.start.column], end, end_columns[e.end.column]
        rows.append(_EdgeRow(*place, e.confidence, e.reason, e.job, e.derivation))
    old, new = _replace(db, "edges", _EdgeRow, source, scope, rows)
    differing = set(old).symmetric_difference(new) if old else new
    touched = {row.asset for row in (*old, *new)}.union(row.end_asset for row in differing)
    _touch(db, touched)
    lineage = [row for row in differing if row.kind != "joins"]
    # What is guessed of an outside dataset depends on all the columns that anything reads from it.
    sql = "SELECT id, catalog FROM assets WHERE id IN"
    ends = db.rows_in(sql, {row.end_asset for row in lineage if row.kind == "derived_from"})
    outside = (id for id, catalog in ends if catalog == OUTSIDE)
    link_queue.add(db, LinkWork.FLAGS, [*outside, *(row.asset for row in lineage)])
    return {id for row in old for id in (row.asset, row.end_asset)}


def _replace(
    db: Database, table: str, kind: type[R], source: str, scope: _Scope, rows: list[R]
) -> tuple[list[R], list[R]]:
    """Rewrite an asset's rows from one job only if they differ. Returns those, old and new."""
    condition, values = scope
    sql = f"SELECT number, {', '.join(kind._fields)} FROM {table} WHERE source = ? AND {condition}"
    held = [kind(*row[1:]) for row in sorted(db.rows_in(f"{sql} IN", values, source))]
    old, new = _by_job(held), _by_job(rows)
    before = [some for key, some in old.items() if some != new.get(key)]
    after = [some for key, some in new.items() if some != old.get(key)]
    db.executemany(
        f"DELETE FROM {table} WHERE asset = ? AND job = ? AND source = ?",
        [(some[0].asset, some[0].job, source) for some in before],
    )
    db.insert(table, list(chain.from_iterable(_numbered(source, some) for some in after)))
    return list(chain(*before)), list(chain(*after))


def _numbered(source: str, rows: Iterable[Row]) -> list[Row]:
    return [(row[0], source, number, *row[1:]) for number, row in enumerate(rows)]


def _by_job(rows: Iterable[R]) -> dict[tuple[int, str], list[R]]:
    groups: dict[tuple[int, str], list[R]] = {}
    for row in rows:
        groups.setdefault((row.asset, row.job), []).append(row)
    return groups
