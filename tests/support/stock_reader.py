"""Reads a Cognee as any other client would, in a process that never imports this package.

`read(env, dataset, questions)` runs this file as a script and returns what it saw.
"""

import asyncio
import gc
import json
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

COLLECTIONS = ("DocumentChunk_text", "TextDocument_name", "Entity_name", "TextSummary_text")


@dataclass(frozen=True)
class Reading:
    search: dict[str, str]
    """By question, the context of GRAPH_COMPLETION."""
    recall: dict[str, str]
    """By question, the context of `cognee.recall`."""
    nodes: list[dict]
    edges: list[list]
    """Each as source id, target id, relationship and properties."""
    vectors: list[str]
    """The text stored beside every vector."""

    def mentions(self, text: str) -> bool:
        """Whether the text is anywhere in the graph or the vectors."""
        return text in json.dumps([self.nodes, self.edges, self.vectors], ensure_ascii=False)

    def links(self, relationship: str) -> set[tuple[str, str]]:
        """The names at both ends of each such edge."""
        names = {node["id"]: node.get("name") for node in self.nodes}
        return {(names[edge[0]], names[edge[1]]) for edge in self.edges if edge[2] == relationship}

    def named(self, type_: str) -> dict[str, dict]:
        return {node["name"]: node for node in self.nodes if node["type"] == type_}

    def content(self) -> tuple[list[str], ...]:
        """Nodes, edges and vectors without ids and bookkeeping, to compare two datasets."""
        nodes = {
            node["id"]: str(
                sorted(item for item in node.items() if not item[0].endswith(("id", "state")))
            )
            for node in self.nodes
        }
        edges = [
            f"{nodes[source]} {relationship} {nodes[target]} {properties.get('confidence')}"
            for source, target, relationship, properties in self.edges
        ]
        return sorted(nodes.values()), sorted(edges), sorted(self.vectors)


def read(
    env: Mapping[str, str], dataset: str, questions: Sequence[str] = (), *, fresh: bool = False
) -> Reading:
    from tests.support import processes  # As a script, this file cannot import the tests.

    start = processes.fresh if fresh else processes.forked
    done = start(__file__, dataset, *questions, env=env)
    assert done.returncode == 0, done.stderr
    return Reading(**json.loads(done.stdout.splitlines()[-1]))


async def look(dataset: str, questions: Sequence[str] = ()) -> Reading:
    """The same reading, through whichever Cognee this process has."""
    import cognee
    from cognee.context_global_variables import set_database_global_context_variables
    from cognee.infrastructure.databases.graph import get_graph_engine
    from cognee.infrastructure.databases.vector import get_vector_engine_async

    search, recall = {}, {}
    for question in questions:
        options = {"query_text": question, "datasets": [dataset], "only_context": True}
        found = await cognee.search(query_type=cognee.SearchType.GRAPH_COMPLETION, **options)
        search[question] = str(found).replace("\\n", "\n")
        recall[question] = str(await cognee.recall(**options)).replace("\\n", "\n")
    [row] = [row for row in await cognee.datasets.list_datasets() if row.name == dataset]
    async with set_database_global_context_variables(row.id, row.owner_id):
        nodes, edges = await (await get_graph_engine()).get_graph_data()
        engine = await get_vector_engine_async()
        vectors = [
            hit.payload["text"]
            for name in COLLECTIONS
            if await engine.has_collection(name)
            for hit in await engine.search(name, "anything", limit=None, include_payload=True)
        ]
    graph = [[{**properties, "id": id_} for id_, properties in nodes], edges]
    return Reading(search, recall, *json.loads(json.dumps(graph, default=str)), vectors)


if __name__ == "__main__":
    gc.set_threshold(100_000)
    reading = asyncio.run(look(sys.argv[1], sys.argv[2:]))
    gc.freeze()
    assert "cognee_iceberg" not in sys.modules
    print(json.dumps(vars(reading)))
