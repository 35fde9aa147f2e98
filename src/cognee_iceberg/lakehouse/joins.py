"""The query for join keys."""

from typing import Annotated

from cognee_iceberg.analysis.join_paths import JoinHop, shortest_path
from cognee_iceberg.analysis.joins import DEFAULT_CONFIDENCE
from cognee_iceberg.errors import InputError
from cognee_iceberg.lakehouse import names
from cognee_iceberg.lakehouse.base import AnyTable, BaseQueries, InCatalog, Limit, Offset, span
from cognee_iceberg.lakehouse.queries import query
from cognee_iceberg.model import Edge
from cognee_iceberg.render.mermaid import joins_diagram
from cognee_iceberg.render.results import (
    JoinKey,
    Page,
)
from cognee_iceberg.store import Store, listing
from cognee_iceberg.store.join_lists import JoinLists


class JoinQueries(BaseQueries):
    @query(
        "find_joins",
        "finance.orders",
        "web.events finance.refunds --mermaid",
        if_empty="No likely join.",
        advice="Compare columns with describe_table.",
        diagram=lambda found, **_: joins_diagram(found),
    )
    def joins(
        self,
        table: AnyTable = None,
        other: Annotated[str | None, "Gives the path from table to this one"] = None,
        *,
        catalog: InCatalog = None,
        min_confidence: Annotated[
            float, "From 0 to 1. Lower it to see weaker guesses."
        ] = DEFAULT_CONFIDENCE,
        limit: Limit = 0,
        offset: Offset = 0,
    ) -> Page[JoinKey]:
        """List likely join keys, or the path between two tables.

        Each has a confidence and a reason. It is inferred, unless it says where it is from.
        """
        if not 0 <= min_confidence <= 1:
            raise InputError(f"A confidence is between 0 and 1, so it cannot be {min_confidence}.")
        with self._store() as store:
            among, name = names.scope(store, catalog, table)
            goal = names.find_table(store, other) if name and other else None
            if goal and goal.catalog not in among:
                raise InputError(
                    f"{table} and {other} are in different catalogs. Joins stay within one."
                )
            rows = span(limit, offset)
            if name and goal:
                joins = JoinLists(store, among[0], min_confidence)
                key = "hops", among[0], min_confidence
                with self._cache.using(store, key, dict[str, list[JoinHop]]) as known:
                    path = _path(joins, known, name, goal.table)
                shown, total = path[rows], len(path)
            elif name:
                shown, total = _page_of_one(JoinLists(store, among[0], min_confidence), name, rows)
            else:
                shown, total = self._page_of_all(store, among, min_confidence, rows)
            unverified = {each: listing.unverified(store, each) for each in among}
        return Page((JoinKey.of(join, unverified[join.start.catalog]) for join in shown), total)

    def _page_of_all(
        self, store: Store, catalogs: list[str], least: float, rows: slice
    ) -> tuple[list[Edge], int]:
        """With the total. Only the tables that the page falls on are read."""
        shown, skipped, total = [], 0, 0
        for catalog in catalogs:
            joins, tables = JoinLists(store, catalog, least), []
            for table, count in self._cache.get(store, ("joins", catalog, least), joins.counts):
                if total + count <= rows.start:
                    skipped += count
                elif rows.stop is None or total < rows.stop:
                    tables.append(table)
                total += count
            shown += joins.of(tables)
        return shown[rows.start - skipped : rows.stop and rows.stop - skipped], total


def _page_of_one(joins: JoinLists, table: str, rows: slice) -> tuple[list[Edge], int]:
    """The likeliest first, with the total. Of the tables around a hub, only the first are read."""
    hops = sorted(joins.hops(table), key=lambda hop: (-hop.confidence, hop.start))
    if len(first := hops[: rows.stop]) < len(hops):
        outgoing = joins.of(list({hop.start for hop in first}))
        found = [join for join in outgoing if table in (join.start.table, join.end.table)]
    else:
        found = joins.of([table], incoming=True)
    return sorted(found, key=lambda join: -join.confidence)[rows], len(hops)


def _path(joins: JoinLists, known: dict[str, list[JoinHop]], a: str, b: str) -> list[Edge]:
    """Where two tables on the way are joined on several columns, all of those joins are given."""

    def hops_of(table: str) -> list[JoinHop]:
        if table not in known:
            known[table] = joins.hops(table)
        return known[table]

    return [
        join
        for hop in shortest_path(hops_of, a, b)
        for join in sorted(joins.of([hop.start]), key=lambda j: (-j.confidence, j.start, j.end))
        if join.end.table == hop.end
    ]
