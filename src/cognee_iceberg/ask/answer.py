"""`ask`, top to bottom: consult the store, then the graph, then the model."""

import asyncio
import re
from collections.abc import Collection, Iterable

from cognee_iceberg.ask.exact import Source, StoreFacts, consult, fitted
from cognee_iceberg.ask.question import mentioned
from cognee_iceberg.errors import CogneeError
from cognee_iceberg.graph.settings import load_cognee
from cognee_iceberg.home import PathLike
from cognee_iceberg.lakehouse.api import check_question
from cognee_iceberg.model import Value, dotted, split
from cognee_iceberg.render.sections import Item, Section
from cognee_iceberg.text import plain

_GRAPH = 16_000
_DROPPED = 4_000
"""Characters."""

_NO_LLM = (
    "No LLM is configured, so these are the facts that one would be given. For an answer in "
    "words set LLM_API_KEY, and for a model that is not OpenAI's also LLM_PROVIDER, LLM_MODEL "
    "and LLM_ENDPOINT."
)
_NODE_OR_LINE = re.compile(r"^Node: .*?^__node_content_end__$|^[^\n]+", re.DOTALL | re.MULTILINE)


class Answer(Value, frozen=True):
    answer: str | None
    """None when no LLM is configured."""
    tables: list[Source]
    """Those among the facts that the answer names; all of them if it names none."""
    facts: str
    """Everything that the model was given, or would have been."""
    hint: str | None
    """How to add an LLM, when there is none."""
    notes: list[str]
    """What the facts lack: a list that was cut, or a graph that could not be used."""


async def ask(
    question: str,
    *,
    home: PathLike | None = None,
    dataset: str = "lakehouse",
    store: str | None = None,
) -> Answer:
    """Answer with Cognee's LLM, from the store and a dataset. Either of the two is enough.

    Neither the question nor the answer is kept anywhere.
    """
    question = plain(question).strip()
    check_question(question)

    load_cognee()
    from cognee_iceberg.graph.retrieve import complete

    exact = await asyncio.to_thread(consult, question, home, store)
    notes = [f"Cut to fit: {heading}" for heading in exact.cut]
    graph, known = "", set[Source]()
    try:
        graph, known = await _graph(question, dataset, exact)
    except CogneeError as error:
        if not exact.blocks:
            raise
        notes.append(f"Only the store was used. {error}")

    facts = _facts(question, exact, graph)
    answer = await complete(question, facts)
    given = _among(facts, exact.live | (known - exact.dropped.keys()))
    return Answer(
        answer and "\n".join(map(plain, answer.splitlines())),
        _among(answer or "", given) or given,
        facts,
        _NO_LLM if answer is None else None,
        notes,
    )


async def _graph(question: str, dataset: str, exact: StoreFacts) -> tuple[str, set[Source]]:
    """Graph completion's context, and the tables that came by the document route."""
    from cognee_iceberg.graph.connection import location
    from cognee_iceberg.graph.retrieve import documented, retrieve

    if (location(), dataset) in {(target.location, target.dataset) for target in exact.behind}:
        raise CogneeError(f"Dataset {dataset!r} is behind it until the next sync into Cognee.")
    context = await retrieve(question, dataset)
    return context, {Source(path[0], dotted(path[1:])) for path in await documented(dataset)}


def _facts(question: str, exact: StoreFacts, graph: str) -> str:
    blocks = ["# Exact results", *exact.blocks] if exact.blocks else []
    if lines := _without(graph, exact):
        blocks += fitted(
            [Section("Retrieved from the knowledge graph", list(map(Item, lines)))], _GRAPH
        )[0]
        blocks[-1] = blocks[-1].removeprefix("#")

    gone = {
        *mentioned(question, exact.dropped, lambda table: split(table.name)[-1]),
        *mentioned("\n".join(blocks), exact.dropped, lambda table: table.name),
    }
    if gone:
        items = [
            Item(f"{t.name} in catalog {t.catalog}", f"dropped {exact.dropped[t]}")
            for t in sorted(gone)
        ]
        blocks[1:1] = fitted([Section("Dropped tables, which no longer exist", items)], _DROPPED)[0]
    return "\n\n".join(blocks) or "Nothing in memory bears on this question."


def _without(graph: str, exact: StoreFacts) -> list[str]:
    """The graph's lines, less all that speaks of a table which the store knows to be dropped.

    Documents are refreshed on a schedule of their own, and can be older than the store.
    """
    ghosts = mentioned(graph, {t.name for t in exact.dropped} - {t.name for t in exact.live})
    parts = [part for part in _NODE_OR_LINE.findall(graph) if not mentioned(part, ghosts)]
    return [line for part in parts for line in part.splitlines()]


def _among(text: str, tables: Iterable[Source]) -> list[Source]:
    """The tables that a text names. Of namesakes in several catalogs, those it tells apart."""
    named = mentioned(text, sorted(tables), lambda table: table.name)
    certain = _with_catalog(text, named)
    settled = {table.name for table in certain}
    return [table for table in named if table in certain or table.name not in settled]


def _with_catalog(text: str, tables: Collection[Source]) -> set[Source]:
    forms = ("{0.catalog}:{0.name}", "{0.catalog}.{0.name}", "{0.name} in catalog {0.catalog}")
    return {table for form in forms for table in mentioned(text, tables, form.format)}
