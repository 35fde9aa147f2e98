"""Reads and writes on an open dataset, through the adapters of whichever databases Cognee uses.

Cognee's `add_data_points` would walk, copy and embed every node, which costs more than the write.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any
from uuid import UUID, uuid4

import cognee

from cognee_iceberg import cognee_internals as internals
from cognee_iceberg.errors import CogneeError
from cognee_iceberg.graph.elements import (
    CARD,
    PART_OF,
    PASSAGE,
    GraphEdge,
    GraphNode,
    Key,
    node_ids,
)

Vector = list[float]
Payload = dict[str, Any]

INDEXED = {CARD: "name", PASSAGE: "text"}
"""For each type that has vectors, the property that Cognee stores beside them."""

# Graph completion ranks an edge by its text as well. This one is ours alone, and the only one
# that joins two nodes with vectors.
_PART_OF_TEXT = "on an Iceberg table's columns, partitions and history"
_EDGE_TEXTS = "EdgeType_relationship_name"
_IDS_PER_DELETE = 2_000
_PIPELINE = "iceberg_sync"


class Dataset:
    def __init__(self, id: UUID, graph: Any, vectors: Any) -> None:
        self.id, self.graph, self.vectors = id, graph, vectors
        self._owner: str | None = None

    async def claim(self, owner: str) -> None:
        """Prepare to write. Nodes are stamped as one source's, by which Cognee forgets them."""
        for engine, interface, method in (
            (self.graph, internals.GraphDBInterface, "delete_edge_triples"),
            (self.vectors, internals.VectorDBInterface, "upsert_raw_vectors"),
        ):
            stub = getattr(interface, method)
            if getattr(engine.__class__, method, stub) is stub:
                raise CogneeError(
                    f"Cognee's adapter {engine.__class__.__name__} has no {method}, which sync "
                    "needs. Nothing was written. Use one of Cognee's built-in databases, or send "
                    "iceberg_source() to cognee.add()."
                )
        await internals.mark_graph_provenance_if_empty(self.graph)
        self._owner = internals.make_source_ref_key(self.id, UUID(owner))

    async def owned(self) -> list[str]:
        """The ids of all nodes that bear the claimed stamp."""
        return list(map(str, await self.graph.find_nodes_by_source_ref(self._owner)))

    async def property_of(self, node: str, name: str) -> object:
        return (await self.graph.get_node(node) or {}).get(name)

    async def stored(self, name: str, ids: Sequence[str]) -> dict[str, Vector]:
        """Those of these vectors that a collection holds."""
        found = await self.vectors.retrieve(name, ids, include_vector=True)
        return {str(point.id): point.payload["vector"] for point in found}

    async def payloads(self, name: str, limit: int | None = None) -> dict[str, Payload]:
        """What is stored beside the vectors of a collection. Adapters can only search for it."""
        if not await self.vectors.has_collection(name):
            return {}
        anywhere = [1.0] * self.vectors.embedding_engine.get_vector_size()
        hits = await self.vectors.search(
            name, query_vector=anywhere, limit=limit, include_payload=True
        )
        return {str(hit.id): hit.payload for hit in hits}

    async def add_nodes(self, nodes: Sequence[GraphNode]) -> None:
        if nodes:
            await self.graph.add_nodes(list(map(_Point, nodes)), source_ref_key=self._owner)

    async def add_edges(self, edges: Sequence[GraphEdge]) -> None:
        """They need no stamp, since both ends are ours and an edge goes with either."""
        if edges:
            await self.graph.add_edges(list(map(_edge, edges)))

    async def add_vectors(self, nodes: Sequence[GraphNode], by_card: Mapping[str, Vector]) -> None:
        for type in INDEXED:
            points = [
                {"id": node.id, "vector": by_card[node.embedded.card], "payload": _payload(node)}
                for node in nodes
                if node.embedded and node.type == type
            ]
            await self.vectors.upsert_raw_vectors(collection(type), points, internals.IndexSchema)

    async def add_edge_text(self) -> None:
        point = internals.EdgeType(relationship_name=_PART_OF_TEXT, number_of_edges=1)
        await self.vectors.create_vector_index("EdgeType", "relationship_name")
        await self.vectors.index_data_points("EdgeType", "relationship_name", [point])

    async def delete_edge_text_if_unused(self) -> None:
        if await self.graph.is_empty():
            await self._delete_vectors(_EDGE_TEXTS, [str(internals.EdgeType.id_for(_PART_OF_TEXT))])

    async def delete_vectors(self, keys: Sequence[Key]) -> None:
        for type in INDEXED:
            await self._delete_vectors(collection(type), node_ids(keys, type))

    async def delete(self, keys: Sequence[Key]) -> None:
        await self.delete_vectors(keys)
        if links := [
            internals.EdgeIdentity(key[1], key[2], key[0]) for key in keys if len(key) == 3
        ]:
            await self.graph.delete_edge_triples(links)
        ids = list(dict.fromkeys(node_ids(keys)))
        for start in range(0, len(ids), _IDS_PER_DELETE):
            await self.graph.delete_nodes(ids[start : start + _IDS_PER_DELETE])

    async def forget_turns(self, keys: Iterable[Key]) -> None:
        """Remove the cached answers that rest on any of these nodes."""
        await internals.invalidate_sessions_for_deleted_data(
            self.id, set(node_ids(keys)), set(), strict=True
        )

    async def mark_ready(self) -> None:
        """`cognee.recall` searches no dataset until some pipeline has finished on it."""
        if not await cognee.datasets.get_status([self.id], [_PIPELINE]):
            await internals.log_pipeline_run_complete(uuid4(), uuid4(), _PIPELINE, self.id)

    async def compact(self) -> None:
        await self.vectors.compact()

    async def _delete_vectors(self, name: str, ids: Sequence[str]) -> None:
        if ids and await self.vectors.has_collection(name):
            await self.vectors.delete_data_points(name, list(map(UUID, ids)))


def collection(type: str) -> str:
    return f"{type}_{INDEXED[type]}"


class _Point:
    """What graph adapters need of a `DataPoint`, without its 14 defaults in every row."""

    def __init__(self, node: GraphNode) -> None:
        self.id, self._node = node.id, node

    def model_dump(self) -> dict[str, object]:
        node = self._node
        fields = {"id": node.id, "type": node.type, **node.properties}
        if node.embedded:
            fields["metadata"] = {"index_fields": [INDEXED[node.type]]}
        return fields


def _edge(edge: GraphEdge) -> tuple[str, str, str, dict[str, object]]:
    """Only the edges that searches return carry what ranking and feedback need."""
    properties = edge.properties
    if edge.relation == PART_OF:
        id = internals.generate_edge_object_id(edge.source, edge.target, edge.relation)
        properties = {"edge_text": _PART_OF_TEXT, "edge_object_id": id}
    return edge.source, edge.target, edge.relation, properties


def _payload(node: GraphNode) -> Payload:
    return {
        "id": node.id,
        "text": node.properties[INDEXED[node.type]],
        "belongs_to_set": [],
        **{
            name: node.properties.get(name)
            for name in ("document_id", "document_name", "chunk_index")
        },
    }
