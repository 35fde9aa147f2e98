"""The queries that follow lineage."""

from typing import Annotated

from msgspec.structs import asdict, replace

from cognee_iceberg.lakehouse import names
from cognee_iceberg.lakehouse.base import BaseQueries, Limit, Offset, TableName, span
from cognee_iceberg.lakehouse.impact_notes import impact_notes
from cognee_iceberg.lakehouse.queries import query
from cognee_iceberg.lineage.impact import impact
from cognee_iceberg.model import Endpoint, SqlTrace
from cognee_iceberg.model.facts import outside
from cognee_iceberg.render.mermaid import impact_diagram
from cognee_iceberg.render.results import (
    Affected,
    Page,
)
from cognee_iceberg.store import listing, sources


class LineageQueries(BaseQueries):
    @query(
        "trace_impact",
        "finance.orders --column amount",
        if_empty="No view depends on it, as far as could be traced. Jobs outside the catalog may.",
        diagram=lambda found, table, column, **_: impact_diagram(
            found[0].via[0] if found else table, column, found, found.notes
        ),
    )
    def impact(
        self,
        table: TableName,
        *,
        column: Annotated[str | None, "Only what depends on this column."] = None,
        limit: Limit = 0,
        offset: Offset = 0,
    ) -> Page[Affected]:
        """List the views that depend on a table or column.

        They come nearest first, and broken ones say so. The table or column may have been dropped.
        A view whose SQL could not be traced is a possible dependent of each table that it names.
        """
        with self._store() as store:
            start = names.find_table(store, table, dropped=True)
            edges = sources.downstream(store, [start, outside(start.table)])
            if column is not None:
                start = replace(start, column=names.find_column(store, start, column))
            views = {edge.start.table for edge in edges}
            traces = sources.table_facts(store, start.catalog, SqlTrace, views)
            unverified = listing.unverified(store, start.catalog)
            found = impact(edges, {Endpoint(start.catalog, v): t for v, t in traces.items()}, start)
            notes = list(impact_notes(store, start, {each.name for each in found}))
        rows = (
            Affected(
                **asdict(each),
                view=each.name if each.kind == "view" else None,
                unverified=unverified.get(each.name),
            )
            for each in found[span(limit, offset)]
        )
        return Page(rows, len(found), notes)
