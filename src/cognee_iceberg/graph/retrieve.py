"""Reading back from Cognee, with no LLM and no session cache."""

import json
from collections import Counter
from typing import TYPE_CHECKING

from cognee_iceberg.model import Value

if TYPE_CHECKING:
    from cognee_iceberg.graph.dataset import Dataset

PASSAGES = 15
"""As many as `cognee.search` retrieves by default."""


class Census(Value, frozen=True):
    nodes: int
    edges: int
    vectors: int
    types: dict[str, int]
    """Nodes by type."""


async def retrieve(question: str, dataset: str, limit: int = PASSAGES) -> str:
    """The context that GRAPH_COMPLETION would give a model for the question."""
    from cognee.modules.retrieval.graph_completion_retriever import GraphCompletionRetriever

    from cognee_iceberg.graph.connection import within

    async def work(opened: "Dataset") -> str:
        if await opened.graph.is_empty():
            return ""
        retriever = GraphCompletionRetriever(top_k=limit)
        triplets = await retriever.get_retrieved_objects(question)
        return str(await retriever.get_context_from_objects(question, retrieved_objects=triplets))

    return await within(dataset, work)


async def census(dataset: str, mentioning: str | None = None) -> Census:
    """What the dataset's graph and cards hold, or the part of it that contains some text."""
    from cognee_iceberg.graph.connection import within
    from cognee_iceberg.graph.dataset import INDEXED, collection

    def counts(item: object) -> bool:
        return not mentioning or json.dumps(mentioning)[1:-1] in json.dumps(item, default=str)

    async def work(opened: "Dataset") -> Census:
        nodes, edges = await opened.graph.get_graph_data()
        types = {str(id): properties.get("type") for id, properties in nodes if counts(properties)}
        stored = [await opened.payloads(collection(type)) for type in INDEXED]
        return Census(
            len(types),
            sum(str(edge[0]) in types or str(edge[1]) in types or counts(edge) for edge in edges),
            sum(counts(payload) for payloads in stored for payload in payloads.values()),
            dict(sorted(Counter(map(str, types.values())).items())),
        )

    return await within(dataset, work)
