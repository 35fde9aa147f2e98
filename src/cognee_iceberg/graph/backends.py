"""Writing nodes and edges through any of Cognee's graph adapters.

Its own adapters have optional methods to stamp a node with its source and to delete an edge.
Community adapters have only what the interface requires, and the whole graph is read instead.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any
from uuid import UUID

from cognee_iceberg import cognee_internals as internals
from cognee_iceberg.graph.elements import INDEXED, PART_OF, GraphEdge, GraphNode, Key

PART_OF_TEXT = "on an Iceberg table's columns, partitions and history"
"""Graph completion ranks an edge by its text as well. This one is ours alone."""

_IDS_PER_DELETE = 2_000
_OWNER = "iceberg_catalog_id"

EdgeRow = tuple[str, str, str, dict[str, object]]


def implements(adapter: Any, interface: type, *methods: str) -> bool:
    """Whether the adapter has its own version of optional methods."""
    stubs = {method: getattr(interface, method) for method in methods}
    return all(getattr(adapter.__class__, name, stub) is not stub for name, stub in stubs.items())


class Point:
    """What adapters need of a `DataPoint`, without its 14 defaults in every row."""

    def __init__(self, node: GraphNode, *, embed: bool = False) -> None:
        self._fields = {"id": node.id, "type": node.type, **node.properties}
        indexed = {"index_fields": [INDEXED[node.type]] if node.embedded else []}
        if node.embedded:
            self._fields["metadata"] = indexed
        self.id, self.belongs_to_set = node.id, None
        self.metadata = indexed if embed else {"index_fields": []}
        if embed:
            vars(self).update(node.properties)

    def model_dump(self) -> dict[str, object]:
        return dict(self._fields)


class GraphWriter:
    """One catalog's writes. Its nodes are stamped as one source's, by which Cognee forgets them."""

    deletes_edges = True

    def __init__(self, graph: Any, dataset: UUID, owner: str, embeds: bool) -> None:
        """`embeds` lets a graph that is also the vector store embed the nodes that it is given."""
        self._graph, self._dataset, self._owner, self._embeds = graph, dataset, owner, embeds

    async def begin(self) -> None:
        await internals.mark_graph_provenance_if_empty(self._graph)

    async def get(self, id: str) -> dict[str, object]:
        return await self._graph.get_node(id) or {}

    async def owned(self) -> list[str]:
        return list(map(str, await self._graph.find_nodes_by_source_ref(self._stamp(self._owner))))

    async def add_nodes(self, nodes: Sequence[GraphNode]) -> None:
        by_source = defaultdict(list)
        for node in nodes:
            by_source[node.source or self._owner].append(Point(node, embed=self._embeds))
        for source, points in by_source.items():
            await self._graph.add_nodes(points, source_ref_key=self._stamp(source))

    async def add_edges(self, edges: Sequence[GraphEdge]) -> None:
        """They need no stamp, since an edge goes with either of its ends."""
        await self._graph.add_edges(list(map(edge_row, edges)))

    async def delete_nodes(self, ids: Sequence[str]) -> None:
        for start in range(0, len(ids), _IDS_PER_DELETE):
            await self._graph.delete_nodes(ids[start : start + _IDS_PER_DELETE])

    async def delete_edges(self, keys: Sequence[Key]) -> None:
        edges = [internals.EdgeIdentity(source, target, name) for name, source, target in keys]
        await self._graph.delete_edge_triples(edges)

    def _stamp(self, source: str) -> Any:
        return internals.make_source_ref_key(self._dataset, UUID(source))


class BasicWriter(GraphWriter):
    """The same, with only the methods that every adapter has. The stamp is a property."""

    deletes_edges = False

    async def begin(self) -> None:
        # NetworkX loads its file only here, and a write would otherwise replace it.
        await self._graph.get_graph_data()

    async def get(self, id: str) -> dict[str, object]:
        nodes, _ = await self._graph.get_graph_data()
        return next((fields for each, fields in nodes if str(each) == id), {})

    async def owned(self) -> list[str]:
        nodes, _ = await self._graph.get_graph_data()
        return [str(id) for id, fields in nodes if fields.get(_OWNER) == self._owner]

    async def add_nodes(self, nodes: Sequence[GraphNode]) -> None:
        points = []
        for node in nodes:
            # FalkorDB would keep the old value of a property that has become null.
            fields = {key: "" if value is None else value for key, value in node.properties.items()}
            stamped = GraphNode(
                node.type, node.id, fields | {_OWNER: self._owner}, (), node.embedded
            )
            points.append(Point(stamped, embed=self._embeds))
        await self._graph.add_nodes(points)

    async def add_edges(self, edges: Sequence[GraphEdge]) -> None:
        await self._add_rows(list(map(edge_row, edges)))

    async def delete_nodes(self, ids: Sequence[str]) -> None:
        """By the ids as the adapter has them, which may be UUIDs."""
        nodes, _ = await self._graph.get_graph_data()
        wanted = set(ids)
        await self._graph.delete_nodes([id for id, _ in nodes if str(id) in wanted])

    async def delete_edges(self, keys: Sequence[Key]) -> None:
        """An edge goes with its source, which is then put back with its other edges."""
        nodes, edges = await self._graph.get_graph_data()
        rows: dict[Key, dict[str, object]] = {
            (name, str(start), str(end)): fields for start, end, name, fields in edges
        }
        sources = {key[1] for key in keys if rows.pop(key, None) is not None}
        if not sources:
            return
        kept = [GraphNode(f["type"], str(id), dict(f)) for id, f in nodes if str(id) in sources]
        await self.delete_nodes(list(sources))
        await self.add_nodes(kept)
        await self._add_rows(
            [(a, b, name, fields) for (name, a, b), fields in rows.items() if sources & {a, b}]
        )

    async def _add_rows(self, rows: Sequence[EdgeRow]) -> None:
        """Community adapters read an edge's ends and name back from its properties."""
        await self._graph.add_edges(
            [
                (
                    a,
                    b,
                    name,
                    fields | {"source_node_id": a, "target_node_id": b, "relationship_name": name},
                )
                for a, b, name, fields in rows
            ]
        )


def edge_row(edge: GraphEdge) -> EdgeRow:
    """Only the edges that searches return carry what ranking and feedback need."""
    properties = edge.properties
    if edge.relation == PART_OF:
        id = internals.generate_edge_object_id(edge.source, edge.target, edge.relation)
        properties = {"edge_text": PART_OF_TEXT, "edge_object_id": id}
    return edge.source, edge.target, edge.relation, properties
