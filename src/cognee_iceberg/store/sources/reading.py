"""Reading facts and edges."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from cognee_iceberg.model import Edge, Endpoint
from cognee_iceberg.model.edges import OUTSIDE, EdgeKind
from cognee_iceberg.model.facts import F, Fact, fact_type, prevailing
from cognee_iceberg.model.jobs import External
from cognee_iceberg.model.provenance import INFERENCE, precedence
from cognee_iceberg.model.table import ColumnIds
from cognee_iceberg.store.database import Database, Row, unpack

if TYPE_CHECKING:
    from cognee_iceberg.store.store import Store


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
    return _edges(db, edge_rows(db, ids, kinds, ["asset"] * outgoing + ["end_asset"] * incoming))


def said_by(db: Database, source: str, ids: Iterable[int]) -> list[Edge]:
    """All edges that one source has from these assets, whether or not they prevail."""
    sql = "SELECT * FROM edges WHERE source = ? AND asset IN"
    return _edges(db, list(db.rows_in(sql, ids, source)))


def _edges(db: Database, rows: Collection[Row]) -> list[Edge]:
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


def links(db: Database, ids: Iterable[int]) -> Iterator[tuple[int, int, float, str]]:
    """The joins and reads from these assets: the ids of their ends, confidence and first column.

    Search loads all of them at each start, and as `Edge`s they would take three times as long.
    """
    rows = edge_rows(db, ids, ["joins", "reads"], ["asset"])
    names = _Names(db, {row[0] for row in rows})
    for asset, _, _, _, column, end_asset, _, confidence, *_ in rows:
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
