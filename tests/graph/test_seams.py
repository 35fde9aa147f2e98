"""What the exact route assumes of Cognee's insides. A new version must pass these first.

The seams that open a dataset, release its lock and clear its sessions are covered by the stories in
test_hosts.py and test_incremental.py.
"""

from uuid import uuid4

import pytest

from cognee_iceberg import embedding
from cognee_iceberg.graph.elements import (
    CARD,
    PASSAGE,
    EmbeddingText,
    GraphEdge,
    GraphNode,
    collection,
)

pytestmark = pytest.mark.cognee


async def inside(dataset, work):
    from cognee_iceberg.graph.connection import within

    await within(dataset, work, create=True)


def test_a_stock_client_searches_the_collections_that_cards_are_in(dataset):
    from cognee.modules.retrieval.graph_completion_retriever import GraphCompletionRetriever

    searched = GraphCompletionRetriever._get_vector_index_collections()

    assert {collection(CARD), collection(PASSAGE)} <= set(searched)


async def test_fastembed_loads_our_files_as_its_own_model(dataset):
    text = "customer transactions, partitioned by day"

    async def work(opened):
        [theirs] = await opened.vectors.embedding_engine.embed_text([text])
        assert embedding.embed([text])[0] @ theirs == pytest.approx(1, abs=1e-4)

    await inside(dataset, work)


async def test_adapters_upsert_plain_nodes_stamp_them_and_delete_edges_with_them(dataset):
    a, b = str(uuid4()), str(uuid4())
    link = GraphEdge(a, "joins", b)

    async def edges(opened):
        return [edge[:3] for edge in (await opened.graph.get_graph_data())[1]]

    async def work(opened):
        opened.claim(str(uuid4()))
        await opened.add_nodes([GraphNode("T", a, {"state": "old"}), GraphNode("T", b, {})])
        await opened.add_edges([link])
        await opened.add_nodes([GraphNode("T", a, {"state": "new"})])
        await opened.add_edges([link])
        assert (await opened.writer.get(a))["state"] == "new"
        assert sorted(await opened.writer.owned()) == sorted([a, b])
        assert await edges(opened) == [(a, b, "joins")]

        await opened.delete([link.key])
        assert await edges(opened) == []
        await opened.add_edges([link])
        await opened.delete([("T", b), ("T", str(uuid4()))])
        assert (await opened.writer.owned(), await edges(opened)) == ([a], [])

    await inside(dataset, work)


async def test_adapters_store_a_given_vector_and_give_it_back(dataset):
    id, vector = str(uuid4()), [0.5] * embedding.DIMENSIONS

    async def work(opened):
        opened.claim(str(uuid4()))
        assert await opened.stored("TextDocument_name", [id]) == {}
        card = GraphNode(CARD, id, {"name": "Title"}, embedded=EmbeddingText(id, "cue"))
        await opened.add_vectors([card], {id: vector})
        await opened.compact()
        assert await opened.stored("TextDocument_name", [id]) == {id: vector}
        assert (await opened.payloads("TextDocument_name"))[id]["text"] == "Title"

        await opened.delete([card.key])
        assert await opened.payloads("TextDocument_name") == {}

    await inside(dataset, work)
