"""`ask`: the context that `attach` gives a search, and an answer of which nothing is kept."""

import asyncio
import re
from collections.abc import Collection, Iterable

from cognee_iceberg.ask.context import fenced, merged
from cognee_iceberg.ask.exact import Consultant, StoreFacts
from cognee_iceberg.ask.known import Mentions, Source
from cognee_iceberg.errors import CogneeError
from cognee_iceberg.graph.settings import load_cognee
from cognee_iceberg.home import PathLike
from cognee_iceberg.lakehouse import Lakehouse
from cognee_iceberg.lakehouse.tables import check_question
from cognee_iceberg.model import Value, dotted
from cognee_iceberg.render.sections import Budget
from cognee_iceberg.text import abridged, clipped, plain

_GRAPH = 16_000
"""Characters."""

_TASK = "Answer the question from the facts alone. If they do not answer it, say so."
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

    exact = await asyncio.to_thread(Consultant(home, store).consult, question)
    notes = [f"Cut to fit: {heading}" for heading in exact.cut]
    graph, documented = "", set[Source]()
    try:
        graph, documented = await _graph(question, dataset, exact, Lakehouse(home, store=store))
    except CogneeError as error:
        if not exact.blocks:
            raise
        notes.append(f"Only the store was used. {error}")

    facts = merged(question, exact, _current(graph, exact))
    rules, context = fenced(facts)
    answer = await complete(question, context, f"{_TASK}\n{rules}")
    given = _among(facts, {*exact.known.live, *(documented - exact.known.dropped.keys())})
    return Answer(
        answer and "\n".join(map(plain, answer.splitlines())),
        _among(answer or "", given) or given,
        facts,
        _NO_LLM if answer is None else None,
        notes,
    )


async def _graph(
    question: str, dataset: str, exact: StoreFacts, lake: Lakehouse
) -> tuple[str, set[Source]]:
    """Graph completion's context, and the tables that came by the document route."""
    from cognee_iceberg.graph.connection import location
    from cognee_iceberg.graph.retrieve import documented, retrieve

    behind = (target for status in lake.status() for target in status.cognee if target.behind)
    if (location(), dataset) in {(target.location, target.dataset) for target in behind}:
        raise CogneeError(f"Dataset {dataset!r} is behind it until the next sync into Cognee.")
    context = await retrieve(question, dataset, told=exact.described.values())
    return context, {Source(path[0], dotted(path[1:])) for path in await documented(dataset)}


def _current(graph: str, exact: StoreFacts) -> str:
    """As much of the graph's text as fits, less all that speaks of a dropped table.

    Documents are refreshed on a schedule of their own, and can be older than the store.
    """
    known = exact.known
    ghosts = Mentions({table.name for table in known.dropped} - {t.name for t in known.live})
    parts = [part for part in _NODE_OR_LINE.findall(graph) if not ghosts.within(part)]
    lines = [clipped(plain(line), _GRAPH // 4) for part in parts for line in part.splitlines()]
    shown = Budget(_GRAPH).first_page(lines)
    return "\n".join(abridged(shown, len(shown), len(lines)))


def _among(text: str, tables: Iterable[Source]) -> list[Source]:
    """The tables that a text names. Of namesakes in several catalogs, those it tells apart."""
    named = Mentions(sorted(tables), lambda table: table.name).within(text)
    certain = _with_catalog(text, named)
    settled = {table.name for table in certain}
    return [table for table in named if table in certain or table.name not in settled]


def _with_catalog(text: str, tables: Collection[Source]) -> set[Source]:
    forms = ("{0.catalog}:{0.name}", "{0.catalog}.{0.name}", "{0.name} in catalog {0.catalog}")
    return {table for form in forms for table in Mentions(tables, form.format).within(text)}
