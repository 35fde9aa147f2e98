"""Loading many new nodes and edges into Ladybug with COPY, as the rows that Cognee would write.

Cognee's adapter passes every row as a query parameter, which takes several times as long.
"""

import json
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from uuid import UUID

import pyarrow as pa
from pyarrow import parquet

from cognee_iceberg.graph.backends import GraphWriter, Point, edge_row
from cognee_iceberg.graph.elements import GraphEdge, GraphNode
from cognee_iceberg.graph.graph_file import quoted, scratch_folder

LEAST_ROWS = 2_000
"""Fewer go through the adapter."""

_EXISTING = "UNWIND $ids AS id MATCH (n:Node {id: id}) RETURN n.id"


class BulkWriter(GraphWriter):
    def __init__(self, graph: Any, dataset: UUID, owner: str, embeds: bool) -> None:
        super().__init__(graph, dataset, owner, embeds)
        self._new: set[str] = set()
        """The nodes that this writer created. A publish writes an edge once, so theirs are new."""

    async def add_nodes(self, nodes: Sequence[GraphNode]) -> None:
        new = {node.id: node for node in nodes if not node.source}
        if not self._new and len(new) < LEAST_ROWS:
            await super().add_nodes(nodes)
            return
        for (id,) in await self._graph.query(_EXISTING, {"ids": list(new)}) if new else ():
            del new[id]
        self._new.update(new)
        if len(new) >= LEAST_ROWS:
            await self._copy("Node", self._node_columns(list(new.values())))
            nodes = [node for node in nodes if node.id not in new]
        await super().add_nodes(nodes)

    async def add_edges(self, edges: Sequence[GraphEdge]) -> None:
        new = {e.key: e for e in edges if e.source in self._new and e.target in self._new}
        if len(new) >= LEAST_ROWS:
            sources, targets, names, properties = zip(*map(edge_row, new.values()), strict=True)
            ends = {"from": sources, "to": targets}
            rest = {"relationship_name": names, "properties": list(map(json.dumps, properties))}
            await self._copy("EDGE", ends | rest)
            edges = [edge for edge in edges if edge.key not in new]
        await super().add_edges(edges)

    def _node_columns(self, nodes: Sequence[GraphNode]) -> dict[str, Sequence[str]]:
        fields = [Point(node).model_dump() for node in nodes]
        columns: dict[str, Sequence[str]] = {
            name: [str(each.pop(name, "")) for each in fields] for name in ("id", "name", "type")
        }
        columns["properties"] = list(map(json.dumps, fields))
        provenance = {
            "source_ref_keys": f"|{self._stamp(self._owner)}|",
            "source_dataset_ids": f"|{self._dataset}|",
            "source_run_ids": "|",
            "source_run_refs": "|",
        }
        return columns | {name: [value] * len(nodes) for name, value in provenance.items()}

    async def _copy(self, table: str, columns: Mapping[str, Sequence[str]]) -> None:
        rows = pa.table(columns)
        now = pa.repeat(datetime.now(UTC).replace(tzinfo=None), len(rows))
        rows = rows.append_column("created_at", now).append_column("updated_at", now)
        names = ", ".join(name for name in rows.column_names if name not in ("from", "to"))
        with scratch_folder(Path(self._graph.db_path)) as folder:
            parquet.write_table(rows, file := folder / "rows.parquet", compression="none")
            await self._graph.query(f"COPY {table} ({names}) FROM {quoted(file)}")
