"""Facts and edges. They are kept by stable id, and read and written by name.

So they follow renames and rebuilds, and are out of sight while either end is dropped.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, TypeVar

from cognee_iceberg.model import Edge, Endpoint, PersonalData
from cognee_iceberg.model.edges import OUTSIDE, EdgeKind
from cognee_iceberg.model.facts import Described, F, Fact, fact_type, prevailing
from cognee_iceberg.model.jobs import External
from cognee_iceberg.model.provenance import INFERENCE, precedence
from cognee_iceberg.model.table import ColumnIds
from cognee_iceberg.store.database import Database, Row, batches, pack, unpack
from cognee_iceberg.store.statistics import erase_personal_days

if TYPE_CHECKING:
    from cognee_iceberg.store.store import Store

TOUCH = "UPDATE assets SET context = (SELECT generation FROM store) WHERE id"
"""Tells the search index and Cognee that what is known around a table has changed."""

OUTDATED = "was "
"""Stands before the recipe of a search entry of which only the vector is still of use."""

T = TypeVar("T")
_Ids = dict[Endpoint, tuple[int, int]]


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
            old = _rows_of(db, "facts", source, "asset", [ids[table][0] for table in batch])
            _replace(db, "facts", source, old, _fact_rows(ids, said))


def put_edges(
    store: "Store", source: str, tables: Iterable[Endpoint], edges: Iterable[Edge]
) -> None:
    """Make these the only edges that a source has from these tables."""
    db = store.db
    with db.transaction():
        for batch, said in _by_table(tables, ((edge.start, edge) for edge in edges)):
            ids = _ids(db, [*batch, *(end for e in said for end in (e.start, e.end))])
            old = _rows_of(db, "edges", source, "asset", [ids[table][0] for table in batch])
            _replace(db, "edges", source, old, _edge_rows(ids, said))
        remove_unused_outside(db)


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
        for table, names, rows in (
            ("facts", jobs, _fact_rows(ids, facts)),
            ("edges", [job for job in jobs if job not in keeping_edges], _edge_rows(ids, edges)),
        ):
            held = _rows_of(db, table, source, "job <> '' AND job", names)
            _replace(db, table, source, held, rows)
        remove_unused_outside(db)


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


def remove_unused_outside(db: Database) -> None:
    db.execute(
        "DELETE FROM assets WHERE catalog = ?"
        " AND NOT EXISTS (SELECT 1 FROM edges WHERE end_asset = assets.id)"
        " AND NOT EXISTS (SELECT 1 FROM edges WHERE asset = assets.id)"
        " AND NOT EXISTS (SELECT 1 FROM facts WHERE asset = assets.id)",
        (OUTSIDE,),
    )


def facts_of(db: Database, ids: Iterable[int]) -> dict[int, list[tuple[str, Fact]]]:
    """By asset, each fact with the name of its column."""
    sql = "SELECT asset, source, number, kind, column_id, body FROM facts WHERE asset IN"
    rows = sorted(db.rows_in(sql, ids))
    names = _Names(db, {row[0] for row in rows})
    found = defaultdict(list)
    for asset, _, _, kind, column, body in rows:
        if about := names.endpoint(asset, column):
            found[asset].append((about.column, unpack(body, fact_type(kind))))
    return found


def table_facts(
    store: "Store", catalog: str, kind: type[F], names: Iterable[str] | None = None
) -> dict[str, F]:
    """For the named tables, or all, the prevailing fact of one kind about the whole table."""
    sql = (
        "SELECT name, source, number, body FROM live JOIN facts ON asset = id"
        " WHERE catalog = ? AND facts.kind = ? AND column_id = 0"
    )
    rows = (
        store.db.rows(sql, catalog, kind.__name__)
        if names is None
        else store.db.rows_in(f"{sql} AND name IN", names, catalog, kind.__name__)
    )
    return prevailing((name, unpack(body, kind)) for name, *_, body in sorted(rows))


def tables_with(store: "Store", catalog: str, kind: type[Fact]) -> set[str]:
    """The tables of which a fact of this kind is `known`."""
    sql = (
        "SELECT asset, source, number, column_id, body FROM live JOIN facts ON asset = id"
        " WHERE catalog = ? AND facts.kind = ?"
    )
    rows = sorted(store.db.rows(sql, catalog, kind.__name__))
    names, said = _Names(store.db, {row[0] for row in rows}), defaultdict(list)
    for asset, _, _, column, body in rows:
        if about := names.endpoint(asset, column):
            said[about.table].append((about.column, unpack(body, kind)))
    return {table for table, facts in said.items() if prevailing(facts)}


def every_fact(db: Database, kind: type[F]) -> list[tuple[Endpoint, F]]:
    """Those of one kind that are about a whole table, in any catalog or none."""
    sql = (
        "SELECT catalog, name, source, job, number, body FROM live JOIN facts ON asset = id"
        " WHERE facts.kind = ? AND column_id = 0"
    )
    rows = sorted(db.rows(sql, kind.__name__))
    return [(Endpoint(catalog, name), unpack(body, kind)) for catalog, name, *_, body in rows]


def outside_kinds(store: "Store", edges: Iterable[Edge]) -> dict[str, str]:
    """By name, what the outside assets at these edges are, if more than datasets."""
    names = {end.table for e in edges for end in (e.start, e.end) if end.catalog == OUTSIDE}
    return {name: f.kind for name, f in table_facts(store, OUTSIDE, External, names).items()}


def connected(db: Database, ids: Iterable[int]) -> set[int]:
    """These assets, and all to which some chain of joins leads."""
    reached, level = set[int](), set(ids)
    while level:
        reached |= level
        sql = "SELECT asset, end_asset FROM edges WHERE kind = 'joins' AND {} IN"
        rows = (row for end in ("asset", "end_asset") for row in db.rows_in(sql.format(end), level))
        level = {id for row in rows for id in row} - reached
    return reached


def edges_of(
    db: Database,
    ids: Iterable[int],
    kinds: Sequence[EdgeKind],
    *,
    outgoing: bool = True,
    incoming: bool = True,
) -> list[Edge]:
    """The edges that start or end at these assets, in order of their start.

    Of the joins between two columns there is only the one that prevails.
    """
    rows = edge_rows(db, ids, kinds, ["asset"] * outgoing + ["end_asset"] * incoming)
    names = _Names(db, {asset for row in rows for asset in (row[0], row[5])})
    found = [
        (number, Edge(start, kind, end, source, *rest))
        for asset, source, number, kind, column, end_asset, end_column, *rest in rows
        if (start := names.endpoint(asset, column))
        and (end := names.endpoint(end_asset, end_column))
    ]
    found.sort(key=lambda pair: (pair[1].start.whole, pair[1].source, pair[1].job, pair[0]))
    return [edge for _, edge in found]


def edge_rows(
    db: Database, ids: Iterable[int], kinds: Sequence[EdgeKind], sides: Iterable[str]
) -> list[Row]:
    """The rows of `edges` with these assets on one of these sides, less the joins that lose."""
    wanted, ids = ", ".join("?" * len(kinds)), list(ids)
    sql = f"SELECT * FROM edges WHERE kind IN ({wanted}) AND {{}} IN"
    rows = {row for side in sides for row in db.rows_in(sql.format(side), ids, *kinds)}
    # A rival may point the other way.
    sql = "SELECT * FROM edges WHERE kind = 'joins' AND source <> ? AND {} IN"
    rivals = (
        row
        for side in (("asset", "end_asset") if "joins" in kinds else ())
        for row in db.rows_in(sql.format(side), ids, INFERENCE)
    )
    return _without_losers(rows, rivals)


def _without_losers(rows: Iterable[Row], declared: Iterable[Row]) -> list[Row]:
    """`declared` are the joins not inferred. One that is rejected wins, and is then left out."""

    def columns(row: Row) -> frozenset[Row]:
        return frozenset({(row[0], row[4]), row[5:7]})

    ranked = sorted(declared, key=lambda row: (precedence(row[1]), -row[7], row), reverse=True)
    best = {columns(row): row for row in ranked}
    return [
        row
        for row in rows
        if not best or row[3] != "joins" or (best.get(columns(row), row) == row and row[7])
    ]


def links(db: Database) -> Iterator[tuple[int, int, float, str]]:
    """Every join and read: the ids of its ends, its confidence and the column that it starts at.

    Search loads all of them at each start, and as `Edge`s they would take three times as long.
    """
    sql = (
        "SELECT asset, source, number, kind, column_id, end_asset, end_column_id, confidence"
        " FROM edges WHERE kind IN ('joins', 'reads')"
    )
    rows = db.rows(sql)
    rows = _without_losers(rows, (r for r in rows if r[3] == "joins" and r[1] != INFERENCE))
    names = _Names(db, {row[0] for row in rows})
    for asset, _, _, _, column, end_asset, _, confidence in rows:
        if (name := names.column(asset, column)) is not None:
            yield asset, end_asset, confidence, name


class _Names:
    """The present names of some assets and their columns."""

    def __init__(self, db: Database, ids: Collection[int]) -> None:
        sql = "SELECT id, catalog, name, body FROM live JOIN column_ids ON asset = id WHERE id IN"
        self._assets = {
            id: (catalog, name, unpack(body, ColumnIds).names | {0: ""})
            for id, catalog, name, body in db.rows_in(sql, ids)
        }

    def column(self, asset: int, column: int) -> str | None:
        return self._assets[asset][2].get(column) if asset in self._assets else None

    def endpoint(self, asset: int, column: int) -> Endpoint | None:
        """None if the table or the column is dropped."""
        catalog, name, columns = self._assets.get(asset, ("", "", {}))
        return Endpoint(catalog, name, columns[column]) if column in columns else None


def _by_table(
    tables: Iterable[Endpoint], items: Iterable[tuple[Endpoint, T]]
) -> Iterator[tuple[Sequence[Endpoint], list[T]]]:
    """A batch of the tables at a time, with the items about them."""
    grouped = defaultdict(list)
    for about, item in items:
        grouped[about.whole].append(item)
    for batch in batches(list(tables)):
        yield batch, [item for table in batch for item in grouped.get(table, ())]


def _ids(db: Database, ends: Iterable[Endpoint]) -> _Ids:
    """The asset and column id of each end. What lies outside the catalogs gets ids here."""
    wanted: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for end in dict.fromkeys(ends):
        wanted[end.catalog][end.table].append(end.column)
    ids: _Ids = {}
    for catalog, tables in wanted.items():
        sql = "SELECT name, id, body FROM live JOIN column_ids ON asset = id"
        rows = db.rows_in(f"{sql} WHERE catalog = ? AND name IN", tables, catalog)
        known = {name: (id, unpack(body, ColumnIds)) for name, id, body in rows}
        for name, columns in tables.items():
            if catalog == OUTSIDE:
                id, numbers = _outside(db, name, columns, known)
            else:
                id, numbers = known.get(name) or _tombstone(db, catalog, name)
            by_name = numbers.by_name() | {"": 0}
            ids |= {Endpoint(catalog, name, column): (id, by_name[column]) for column in columns}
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


def _fact_rows(ids: _Ids, facts: Iterable[tuple[Endpoint, Fact]]) -> list[Row]:
    return [
        (ids[about][0], type(fact).__name__, ids[about][1], pack(fact), fact.job)
        for about, fact in facts
    ]


def _edge_rows(ids: _Ids, edges: Iterable[Edge]) -> list[Row]:
    return [
        (asset, e.kind, column, *ids[e.end], e.confidence, e.reason, e.job, e.derivation)
        for e in edges
        for asset, column in [ids[e.start]]
    ]


def _rows_of(
    db: Database, table: str, source: str, key: str, values: Iterable[object]
) -> list[Row]:
    return sorted(
        db.rows_in(f"SELECT * FROM {table} WHERE source = ? AND {key} IN", values, source)
    )


def _replace(db: Database, table: str, source: str, held: list[Row], rows: list[Row]) -> None:
    """Rewrite an asset's rows from one job only if they differ, and touch both ends of those."""
    old, new = (defaultdict[tuple[int, str], list[Row]](list) for _ in range(2))
    job = -1 if table == "facts" else -2
    for row in held:
        old[row[0], row[job]].append(row)
    for asset, *rest in rows:
        group = new[asset, rest[job]]
        group.append((asset, source, len(group), *rest))
    changed = [key for key in old | new if old[key] != new[key]]
    db.executemany(
        f"DELETE FROM {table} WHERE asset = ? AND job = ? AND source = ?",
        [(*key, source) for key in changed if old[key]],
    )
    db.insert(table, [row for key in changed for row in new[key]])
    touched = {asset for asset, _ in changed}
    for key in changed if table == "edges" else ():
        before, after = ({row[3:] for row in side[key]} for side in (old, new))
        touched.update(end_asset for _, _, end_asset, *_ in before ^ after)
    db.executemany(f"{TOUCH} = ?", [(asset,) for asset in touched])
    if table == "facts":
        outdate(db, [k[0] for k in changed if _descriptions(old[k]) != _descriptions(new[k])])
        flagged = {row[0] for key in changed for row in new[key] if row[3] == PersonalData.__name__}
        erase_personal_days(db, flagged)


def _descriptions(facts: Iterable[Row]) -> list[Row]:
    return [row[4:] for row in facts if row[3] == Described.__name__]
