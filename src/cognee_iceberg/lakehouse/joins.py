"""The query for join keys."""

from typing import Annotated

from cognee_iceberg.analysis.joins import DEFAULT_CONFIDENCE
from cognee_iceberg.analysis.joins.paths import join_path
from cognee_iceberg.errors import InputError
from cognee_iceberg.lakehouse import names
from cognee_iceberg.lakehouse.base import AnyTable, BaseQueries, InCatalog, Limit, Offset, span
from cognee_iceberg.lakehouse.queries import query
from cognee_iceberg.render.mermaid import joins_diagram
from cognee_iceberg.render.results import (
    JoinKey,
    Page,
)
from cognee_iceberg.store import listing, sources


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
            only = [name] if name else None
            ids = [id for each in among for id in store.ids(each, only).values()]
            if goal:
                ids = list(sources.connected(store.db, ids))
            found = sources.edges_of(store.db, ids, ["joins"], incoming=bool(name and not goal))
            unverified = {each: listing.unverified(store, each) for each in among}
        found = [join for join in found if join.confidence >= min_confidence]
        if name and goal:
            found = join_path(found, name, goal.table)
        elif name:
            found.sort(key=lambda join: -join.confidence)
        shown = found[span(limit, offset)]
        return Page(
            (JoinKey.of(join, unverified[join.start.catalog]) for join in shown), len(found)
        )
