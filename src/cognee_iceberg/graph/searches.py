"""A place in Cognee's own searches from which to add to their context.

Cognee builds each retriever as ever, and we replace two methods of that one object. A retriever
registered with `use_retriever` would have to repeat how Cognee maps a search's arguments, would
displace the user's own, and would lose Cognee's concurrent session turns, which go by exact type.
"""

import re
from collections.abc import Awaitable, Callable, Collection, Iterable
from typing import Any

import cognee

from cognee_iceberg import cognee_internals as internals
from cognee_iceberg.graph.elements import CARD, GraphScope
from cognee_iceberg.graph.projection import table_id
from cognee_iceberg.graph.relationships import catalog, catalog_id
from cognee_iceberg.graph.retrieve import PASSAGES, Retrieved

ContextMaker = Callable[[str, Retrieved], Awaitable[str]]
"""From the question and what Cognee retrieved for it, the context for the model."""
Preparation = Callable[["Search"], Awaitable[ContextMaker | None]]

_TYPE = cognee.SearchType
# `recall` sends a question with a date to TEMPORAL, and "how many" to BROAD.
_SUPPLEMENTED = (_TYPE.GRAPH_COMPLETION, _TYPE.HYBRID_COMPLETION, _TYPE.TEMPORAL, _TYPE.BROAD)
_ABOUT_STRUCTURE = re.compile(r"(?i)\b(?:table|view|column|namespace)s?\b")
_OUR_ID = re.compile(r"\w{8}-\w{4}-8\w{3}-8\w{3}-\w{12}")
"""A UUID of version 8, as `GraphScope` makes them. Cognee's are of versions 4 and 5."""


class Search:
    """One search in the graph that is open, after Cognee has checked the caller's permission."""

    def __init__(self, kind: Any, question: str, options: dict[str, Any]) -> None:
        self.question, self._kind, self._options = question, kind, options
        self.top_k: int = options.get("top_k") or PASSAGES
        self.node_ids: set[str] = set()

    async def datasets(self) -> Collection[Any]:
        """Without access control, one search covers the graph that all datasets share."""
        if dataset := self._options.get("dataset"):
            return [dataset]
        readable: list[Any] = await cognee.datasets.list_datasets(self._options["user"])
        return readable

    async def holds(self, dataset: Any, name: str) -> bool:
        """Whether the catalog is in this very dataset, and not in a namesake or a predecessor."""
        if dataset.owner_id != (await internals.get_default_user()).id:
            return False
        scope = GraphScope(dataset.name, name)
        if await (await internals.get_graph_engine()).get_node(catalog_id(scope)):
            return True
        # A first sync that finds the graph locked writes only vectors.
        cards = [node.id for node in catalog(scope, "").nodes if node.type == CARD]
        vectors = await internals.get_vector_engine_async()
        return bool(await vectors.retrieve(f"{CARD}_name", cards))

    def rests_on(self, scope: GraphScope, tables: Iterable[str]) -> None:
        """A session turn is deleted with any node that it rests on."""
        self.node_ids.update(table_id(scope, table) for table in tables)

    async def takes_context(self) -> bool:
        """Whether we may add to what it retrieves. With `node_name`, it keeps to some node sets."""
        if self._kind not in _SUPPLEMENTED or self._options.get("node_name"):
            return False
        counts = self._kind is _TYPE.BROAD and await self._counts_in_documents()
        return bool(self.question.strip()) and not counts

    async def _counts_in_documents(self) -> bool:
        dataset = self._options.get("dataset")
        return not _ABOUT_STRUCTURE.search(self.question) and (
            not dataset or bool(await internals.has_dataset_data(dataset.id))
        )


def intercept(prepare: Preparation | None) -> None:
    """Offer every search of this process to `prepare`, in place of any earlier one."""
    stock = internals.get_search_type_retriever_instance

    async def build(query_type: Any, query_text: str, **options: Any) -> Any:
        assert prepare
        search = Search(query_type, query_text, options)
        if not (make_context := await prepare(search)):
            return await stock(query_type, query_text, **options)
        # BROAD would have the LLM read every card, to count what a look-up has counted.
        ranked = _TYPE.HYBRID_COMPLETION if query_type is _TYPE.BROAD else query_type
        return _supplemented(await stock(ranked, query_text, **options), search, make_context)

    internals.retriever_output.get_search_type_retriever_instance = build if prepare else stock
    for module in internals.conflict_readers:
        module.get_chunk_conflicts = _conflicts if prepare else internals.get_chunk_conflicts


async def _conflicts(graph: Any, chunk_ids: list[str]) -> Any:
    """Cognee scans the graph for conflicts between the facts of chunks, and a card has none."""
    theirs = [id for id in chunk_ids if not _OUR_ID.fullmatch(id)]
    return await internals.get_chunk_conflicts(graph, theirs)


def _supplemented(retriever: Any, search: Search, make_context: ContextMaker) -> Any:
    own_context, own_ids = retriever.get_context_from_objects, retriever.extract_context_object_ids

    async def context(query: str, retrieved_objects: Any) -> str:
        return await make_context(query, Retrieved(query, retrieved_objects, own_context))

    def ids(retrieved_objects: Any) -> dict[str, list[str]]:
        used = own_ids(retrieved_objects) or {}
        return {**used, "node_ids": sorted(search.node_ids.union(used.get("node_ids", ())))}

    retriever.get_context_from_objects, retriever.extract_context_object_ids = context, ids
    return retriever
