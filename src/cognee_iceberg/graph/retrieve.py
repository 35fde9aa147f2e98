"""Reading back from Cognee, and asking its LLM. Unlike `cognee.search`, nothing is logged."""

import json
import os
import re
from collections import Counter
from collections.abc import Awaitable, Callable, Collection
from typing import Any

import cognee

from cognee_iceberg import cognee_internals as internals
from cognee_iceberg.errors import CogneeError
from cognee_iceberg.graph.connection import within
from cognee_iceberg.graph.dataset import CogneeDataset
from cognee_iceberg.graph.elements import INDEXED, collection
from cognee_iceberg.metadata.masking import mask_error
from cognee_iceberg.model import Identifier, Value, split

PASSAGES = 15
"""As many as `cognee.search` retrieves by default."""

_HEADING = re.compile(r"Iceberg (?:(?:table|view|namespace) .*? in )?catalog (.*)")


class Retrieved(Value, frozen=True):
    """What one of Cognee's retrievers found for a question, and its way to make text of that."""

    question: str
    objects: Any
    render: Callable[..., Awaitable[object]]

    async def text(self, told: Collection[str] = (), behind: Collection[str] = ()) -> str:
        """Without the cards of these titles, and without any card of the catalogs `behind`."""

        def wanted(*texts: object) -> bool:
            headings = [str(text).partition("\n")[0] for text in texts]
            places = [found[1] for found in map(_HEADING.fullmatch, headings) if found]
            outdated = any(
                re.match(rf"{re.escape(c)}(?:$|[,:] )", p) for c in behind for p in places
            )
            return not outdated and not all(heading in told for heading in headings)

        objects = self.objects
        if isinstance(objects, dict) and "chunks" in objects:
            chunks = [c for c in objects["chunks"] if wanted(internals.payload(c).get("text"))]
            objects = {**objects, "chunks": chunks}
        elif internals.is_edge_list(objects):
            objects = [edge for edge in objects if wanted(_text(edge.node1), _text(edge.node2))]
        return str(await self.render(query=self.question, retrieved_objects=objects))


class GraphCounts(Value, frozen=True):
    nodes: int
    edges: int
    vectors: int
    types: dict[str, int]
    """Nodes by type."""


async def retrieve(
    question: str, dataset: str, limit: int = PASSAGES, told: Collection[str] = ()
) -> str:
    """The context that GRAPH_COMPLETION would give a model, less the cards titled in `told`."""

    async def work(opened: CogneeDataset) -> str:
        if await opened.graph.is_empty():
            return ""
        retriever = internals.GraphCompletionRetriever(top_k=limit)
        triplets = await retriever.get_retrieved_objects(question)
        return await Retrieved(question, triplets, retriever.get_context_from_objects).text(told)

    return await within(dataset, work)


async def complete(question: str, context: str, instructions: str) -> str | None:
    """The completion step of GRAPH_COMPLETION, or None if Cognee has no LLM."""
    if not internals.llm_available():
        return None
    try:
        # A slow model may need minutes, and Cognee would retry a dead endpoint for as long.
        if os.environ.get("COGNEE_SKIP_CONNECTION_TEST", "").lower() not in ("true", "1", "yes"):
            await internals.test_llm_connection()
        answer = await internals.generate_completion(
            query=question,
            context=context,
            user_prompt_path="graph_context_for_question.txt",
            system_prompt_path="",
            system_prompt=instructions,
        )
    except Exception as error:
        advice = "Check LLM_MODEL, LLM_ENDPOINT and LLM_API_KEY."
        raise CogneeError(f"The LLM failed. {advice} Cause: {mask_error(error)}") from error
    return str(answer)


async def documented(dataset: str) -> set[Identifier]:
    """The tables that the document route has put in a dataset, each led by its catalog."""

    async def work(opened: CogneeDataset) -> set[Identifier]:
        about = [data.system_metadata or {} for data in await cognee.datasets.list_data(opened.id)]
        ids = [each["external_id"] for each in about if each.get("source") == "iceberg"]
        # A document that several tables share has a line of its id for each.
        return {split(line.partition(":")[2]) for id in ids for line in id.split("\n")}

    return await within(dataset, work)


async def count(dataset: str, mentioning: str | None = None) -> GraphCounts:
    """What the dataset's graph and cards hold, or the part of it that contains some text."""

    def counts(item: object) -> bool:
        return not mentioning or json.dumps(mentioning)[1:-1] in json.dumps(item, default=str)

    async def work(opened: CogneeDataset) -> GraphCounts:
        nodes, edges = await opened.graph.get_graph_data()
        types = {str(id): properties.get("type") for id, properties in nodes if counts(properties)}
        stored = [await opened.payloads(collection(type)) for type in INDEXED]
        return GraphCounts(
            len(types),
            sum(str(edge[0]) in types or str(edge[1]) in types or counts(edge) for edge in edges),
            sum(counts(payload) for payloads in stored for payload in payloads.values()),
            dict(sorted(Counter(map(str, types.values())).items())),
        )

    return await within(dataset, work)


def _text(node: Any) -> object:
    return node.attributes.get("text") or node.attributes.get("description")
