"""Reads and writes on an open dataset, through the adapters of whichever databases Cognee uses.

Cognee's `add_data_points` would walk, copy and embed every node, which costs more than the write.
"""

import json
from collections.abc import Iterable, Mapping, Sequence
from datetime import timedelta
from pathlib import Path
from typing import Any
from uuid import UUID, uuid4

import cognee

from cognee_iceberg import cognee_internals as internals
from cognee_iceberg.graph import leftovers
from cognee_iceberg.graph.backends import PART_OF_TEXT, BasicWriter, GraphWriter, Point, implements
from cognee_iceberg.graph.bulk import BulkWriter
from cognee_iceberg.graph.elements import (
    INDEXED,
    PASSAGE,
    GraphEdge,
    GraphNode,
    Key,
    collection,
    node_ids,
)
from cognee_iceberg.graph.mentions import Chunk, SourceDocument
from cognee_iceberg.graph.past_answers import forget_turns_using
from cognee_iceberg.graph.receipt import DatasetFiles

Vector = list[float]
Payload = dict[str, Any]

VERSION_SECONDS = 30
"""How long LanceDB keeps a superseded version for the searches that are reading it.

Each is a whole copy of a small collection, and Cognee would keep it for 300 seconds.
"""

_EDGE_TEXTS = "EdgeType_relationship_name"
_PIPELINE = "iceberg_sync"
_TAG = "iceberg_catalog_id"
_STAMP = "external_metadata"
"""The field of a vector's payload that holds our tag."""


class CogneeDataset:
    writer: GraphWriter

    def __init__(self, id: UUID, graph: Any, vectors: Any, files: DatasetFiles | None) -> None:
        """`graph` is None while another process holds it, and `files` where a server holds any."""
        self.id, self.graph, self.vectors, self.files = id, graph, vectors, files
        self.locked = graph is None
        self.takes_vectors = implements(vectors, internals.VectorDBInterface, "upsert_raw_vectors")
        """Otherwise the adapter embeds each text itself."""
        self._tag = ""

    def claim(self, owner: str) -> None:
        """Stamp all that is written from here on as one catalog's."""
        self._tag = json.dumps({_TAG: owner})
        if not self.locked:
            kind = _writer_for(self.graph)
            self.writer = kind(self.graph, self.id, owner, embeds=not self.takes_vectors)

    async def tagged(self) -> list[Key]:
        """The vectors that bear the claimed stamp."""
        return [
            (type, id)
            for type in INDEXED
            for id, payload in (await self.payloads(collection(type))).items()
            if payload.get(_STAMP) == self._tag
        ]

    async def stored(self, name: str, ids: Sequence[str]) -> dict[str, Vector]:
        """Those of these vectors that a collection holds."""
        found = await self.vectors.retrieve(name, ids, include_vector=True)
        return {str(point.id): point.payload["vector"] for point in found}

    async def payloads_of(self, name: str, ids: Sequence[str]) -> dict[str, Payload]:
        return {str(point.id): point.payload for point in await self.vectors.retrieve(name, ids)}

    async def payloads(self, name: str, limit: int | None = None) -> dict[str, Payload]:
        """What is stored beside the vectors of a collection. Adapters can only search for it."""
        anywhere = [1.0] * self.vectors.embedding_engine.get_vector_size()
        try:
            hits = await self.vectors.search(
                name, query_vector=anywhere, limit=limit, include_payload=True
            )
        except internals.CollectionNotFoundError:
            return {}
        return {str(hit.id): hit.payload for hit in hits}

    async def documents(self) -> list[SourceDocument]:
        """What others added to the dataset. The document route's pages are no news to the graph."""
        return [
            SourceDocument(str(data.id), data.name or "", str(data.updated_at or data.created_at))
            for data in sorted(await cognee.datasets.list_data(self.id), key=lambda data: data.id)
            if (data.system_metadata or {}).get("source") != "iceberg"
        ]

    async def chunks(self, documents: Iterable[SourceDocument]) -> list[Chunk]:
        """Their text, in order. It is read from the vector store, which no other process locks."""
        by_id = {document.id: document for document in documents}
        payloads = await self._passages_of_others() if by_id else {}
        theirs = [id for id, payload in payloads.items() if payload.get("document_id") in by_id]
        theirs.sort(key=lambda id: (payloads[id].get("chunk_index") or 0, id))
        return [
            Chunk(id, by_id[payloads[id]["document_id"]], payloads[id]["text"]) for id in theirs
        ]

    async def _passages_of_others(self) -> dict[str, Payload]:
        """LanceDB can leave out the cards, of which each table has one. Other adapters give all."""
        name, vectors = collection(PASSAGE), self.vectors
        if vectors.__class__.__name__ != "LanceDBAdapter" or not await vectors.has_collection(name):
            return await self.payloads(name)
        table = await vectors.get_collection(name)
        if (await table.schema()).field("payload").type.get_field_index(_STAMP) < 0:
            return await self.payloads(name)
        search = table.vector_search([1.0] * vectors.embedding_engine.get_vector_size())
        search = search.where(f"payload.{_STAMP} IS NULL OR payload.{_STAMP} NOT LIKE '%{_TAG}%'")
        search = search.select(["id", "payload", "_distance"]).limit(await table.count_rows() + 1)
        return {row["id"]: row["payload"] for row in await search.to_list()}

    async def add_nodes(self, nodes: Sequence[GraphNode]) -> None:
        if nodes:
            await self.writer.add_nodes(nodes)

    async def add_edges(self, edges: Sequence[GraphEdge]) -> None:
        if edges:
            await self.writer.add_edges(edges)

    async def add_vectors(self, nodes: Sequence[GraphNode], by_card: Mapping[str, Vector]) -> None:
        for type, field in INDEXED.items():
            typed = [(node, node.embedded) for node in nodes if node.embedded and node.type == type]
            if self.takes_vectors:
                points = [
                    {"id": node.id, "vector": by_card[text.card], "payload": self._payload(node)}
                    for node, text in typed
                ]
                schema = internals.IndexSchema
                await self.vectors.upsert_raw_vectors(collection(type), points, schema)
            elif typed:
                await self._index(type, field, [Point(node, embed=True) for node, _ in typed])

    async def add_edge_text(self) -> None:
        point = internals.EdgeType(relationship_name=PART_OF_TEXT, number_of_edges=1)
        await self._index("EdgeType", "relationship_name", [point])

    async def delete_edge_text_if_unused(self) -> None:
        if await self.graph.is_empty():
            await self._delete_vectors(_EDGE_TEXTS, [str(internals.EdgeType.id_for(PART_OF_TEXT))])

    async def delete_vectors(self, keys: Sequence[Key]) -> None:
        for type in INDEXED:
            await self._delete_vectors(collection(type), node_ids(keys, type))

    async def delete(self, keys: Sequence[Key]) -> None:
        await self.delete_vectors(keys)
        if links := [key for key in keys if len(key) == 3]:
            await self.writer.delete_edges(links)
        if ids := list(dict.fromkeys(node_ids(keys))):
            await self.writer.delete_nodes(ids)

    async def forget_turns(self, keys: Iterable[Key]) -> None:
        await forget_turns_using(self.id, node_ids(keys))

    def schedule_rewrite(self, delay: timedelta = timedelta()) -> None:
        """Of the files, to rid them of what was deleted. A server sees to that by itself."""
        if self.files:
            leftovers.schedule(Path(self.files.graph), delay)

    async def mark_ready(self) -> None:
        """`cognee.recall` searches no dataset until some pipeline has finished on it."""
        if not await cognee.datasets.get_status([self.id], [_PIPELINE]):
            await internals.log_pipeline_run_complete(uuid4(), uuid4(), _PIPELINE, self.id)

    async def compact(self) -> None:
        vectors = self.vectors
        if not implements(vectors, internals.VectorDBInterface, "compact"):
            return
        compacted = await vectors.compact() or {}
        for name in map(collection, INDEXED):
            if name in compacted and hasattr(vectors, "_prune_collection"):
                table = await vectors.get_collection(name)
                await vectors._prune_collection(table, VERSION_SECONDS, max_versions=0)

    async def _index(self, type: str, field: str, points: Sequence[object]) -> None:
        await self.vectors.create_vector_index(type, field)
        await self.vectors.index_data_points(type, field, points)

    async def _delete_vectors(self, name: str, ids: Sequence[str]) -> None:
        if ids and await self.vectors.has_collection(name):
            await self.vectors.delete_data_points(name, list(map(UUID, ids)))

    def _payload(self, node: GraphNode) -> Payload:
        return {
            "id": node.id,
            "text": node.properties[INDEXED[node.type]],
            "belongs_to_set": [],
            _STAMP: self._tag,
            **{
                name: node.properties.get(name)
                for name in ("document_id", "document_name", "chunk_index")
            },
        }


def _writer_for(graph: Any) -> type[GraphWriter]:
    # A graph on a server or on S3 cannot read our files.
    if graph.__class__.__name__ == "LadybugAdapter" and "://" not in graph.db_path:
        return BulkWriter
    optional = ("delete_edge_triples", "find_nodes_by_source_ref")
    return GraphWriter if implements(graph, internals.GraphDBInterface, *optional) else BasicWriter


def is_ours(payload: Mapping[str, Any]) -> bool:
    """Whether a sync wrote this passage. Those of version 0.1.0 are known by their titles."""
    title = payload.get("document_name")
    return _TAG in (payload.get(_STAMP) or "") or bool(
        title and title.startswith("Iceberg ") and payload["text"].startswith(title)
    )
