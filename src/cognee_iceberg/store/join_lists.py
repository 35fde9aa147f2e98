"""Counts and lists joins without naming the columns of all of them, which is most of their cost."""

from cognee_iceberg.analysis.join_paths import JoinHop
from cognee_iceberg.model import Edge
from cognee_iceberg.model.provenance import INFERENCE
from cognee_iceberg.store import linked, sources
from cognee_iceberg.store.store import Store

_JOINS = (
    "FROM live s JOIN edges j ON j.asset = s.id AND j.kind = 'joins'"
    " JOIN live e ON e.id = j.end_asset WHERE s.catalog = ?"
)


class JoinLists:
    """One catalog's joins of some confidence or more.

    A stored join counts as it is, unless a declared one may outrank it or its table has changed
    since joins were last worked out. Only such tables have their joins resolved in full.
    """

    def __init__(self, store: Store, catalog: str, least: float) -> None:
        self._store, self._catalog, self._least = store, catalog, least
        self._changed = linked.unlinked(store.db, catalog)

    def of(self, tables: list[str], *, incoming: bool = False) -> list[Edge]:
        ids = self._store.ids(self._catalog, tables).values()
        found = sources.edges_of(self._store.db, ids, ["joins"], incoming=incoming)
        return [join for join in found if join.confidence >= self._least]

    def counts(self) -> list[tuple[str, int]]:
        """How many start at each table, in the order of their names."""
        db, catalog = self._store.db, self._catalog
        rows = db.rows(
            "SELECT s.name, SUM(CASE WHEN confidence >= ? THEN 1 ELSE 0 END),"
            f" MAX(CASE WHEN source <> ? THEN 1 ELSE 0 END) {_JOINS} GROUP BY s.name",
            *(self._least, INFERENCE, catalog),
        )
        counts = {name: int(count) for name, count, _ in rows}
        declaring = [name for name, _, declares in rows if declares]
        sql = f"SELECT e.name {_JOINS} AND source <> ? AND s.name IN"
        rivals = db.rows_in(sql, declaring, catalog, INFERENCE)
        sql = f"SELECT s.name {_JOINS} AND e.catalog = s.catalog AND e.name IN"
        referring = db.rows_in(sql, self._changed, catalog)
        unsure = {*declaring, *self._changed, *(name for (name,) in (*rivals, *referring))}
        counts |= dict.fromkeys(unsure, 0)
        for join in self.of(list(unsure)):
            counts[join.start.table] += 1
        return sorted(pair for pair in counts.items() if pair[1])

    def hops(self, table: str) -> list[JoinHop]:
        """The joins that start or end at a table."""
        sql = (
            "SELECT {0}, {1}, confidence, source"
            " FROM live near CROSS JOIN edges j CROSS JOIN live far"
            " WHERE near.catalog = ? AND near.name = ? AND j.kind = 'joins'"
            " AND j.{2} = near.id AND far.id = j.{3}"
        )
        rows = self._store.db.rows(
            f"{sql.format('near.name', 'far.name', 'asset', 'end_asset')} UNION ALL"
            f" {sql.format('far.name', 'near.name', 'end_asset', 'asset')} AND far.id <> near.id",
            *(self._catalog, table) * 2,
        )
        changed = self._changed
        if any(source != INFERENCE or a in changed or b in changed for a, b, _, source in rows):
            joins = self.of([table], incoming=True)
            return [JoinHop(join.start.table, join.end.table, join.confidence) for join in joins]
        return [
            JoinHop(a, b, confidence) for a, b, confidence, _ in rows if confidence >= self._least
        ]
