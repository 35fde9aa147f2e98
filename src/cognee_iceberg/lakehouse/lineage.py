"""The queries that follow lineage."""

from typing import Annotated

from cognee_iceberg.lakehouse import names
from cognee_iceberg.lakehouse.base import BaseQueries, Limit, Offset, span
from cognee_iceberg.lakehouse.lineage_notes import impact_notes, scope_notes
from cognee_iceberg.lakehouse.queries import query
from cognee_iceberg.lakehouse.walks import downstream, upstream
from cognee_iceberg.render.lineage import Affected, Upstream, Walk
from cognee_iceberg.render.mermaid import lineage_diagram

AssetName = Annotated[str, "namespace.table, or the name of an outside dataset or a dashboard"]
Depth = Annotated[int, "The most steps to follow. 0 follows all."]


class LineageQueries(BaseQueries):
    @query(
        "trace_lineage",
        "gold.revenue",
        "gold.revenue --column total --depth 2",
        if_empty="Nothing is known to feed it. A job is known only once it is imported.",
        diagram=lambda found, **_: lineage_diagram(found),
    )
    def lineage(
        self,
        table: AssetName,
        *,
        column: Annotated[str | None, "Only what feeds the values of this column."] = None,
        depth: Depth = 0,
        limit: Limit = 0,
        offset: Offset = 0,
    ) -> Walk[Upstream]:
        """List what feeds a table or column, through views and jobs.

        Tables, views and outside datasets come nearest first, with their feeding columns and the
        job that reads them. What lies behind a step that could not be traced is marked possible.
        """
        with self._store() as store:
            start = names.find_asset(store, table, column)
            found = upstream(
                store, start, depth=depth, rows=span(limit, offset), cache=self._lineage
            )
            found.notes += scope_notes(store, found, depth)
            return found

    @query(
        "trace_impact",
        "finance.orders --column amount",
        if_empty="Nothing depends on it, as far as could be traced. Jobs not imported may.",
        diagram=lambda found, **_: lineage_diagram(found),
    )
    def impact(
        self,
        table: AssetName,
        *,
        column: Annotated[str | None, "Only what depends on this column."] = None,
        depth: Depth = 0,
        limit: Limit = 0,
        offset: Offset = 0,
    ) -> Walk[Affected]:
        """List the views, tables and dashboards that depend on a table or column.

        They come nearest first, and broken ones say so. The table or column may have been dropped.
        What lies behind a view or job that could not be traced is marked possible.
        """
        with self._store() as store:
            start = names.find_asset(store, table, column, dropped=True)
            found = downstream(
                store, start, depth=depth, rows=span(limit, offset), cache=self._lineage
            )
            found.notes += scope_notes(store, found, depth)
            found.notes += impact_notes(store, found, self._lineage)
            return found
