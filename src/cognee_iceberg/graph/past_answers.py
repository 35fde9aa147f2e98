"""Removing what Cognee remembers having said: the turns of sessions, and its log of searches."""

from collections.abc import Callable, Collection, Iterable
from functools import cache
from typing import Any
from uuid import UUID, uuid4

from sqlalchemy import delete, or_, select, update

from cognee_iceberg import cognee_internals as internals
from cognee_iceberg.graph.mentions import TableMatcher
from cognee_iceberg.model.redaction import NOT_KEPT
from cognee_iceberg.store.database import batches

TextTest = Callable[[str], bool]


def naming(tables: Collection[str], others: Iterable[str]) -> TextTest:
    """A test of whether a text names any of the tables. `others` may share their short names."""
    alone = TableMatcher(tables)
    among_all = cache(lambda: TableMatcher({*tables, *others}))

    def matches(text: str) -> bool:
        # The log keeps a list of answers as its repr, with line breaks escaped.
        text = text.replace("\\n", " ")
        return bool(alone.find(text)) and not among_all().find(text).keys().isdisjoint(tables)

    return matches


async def forget_turns_using(dataset: UUID, nodes: Iterable[str]) -> None:
    """Remove the turns that rest on any of these nodes, and the lessons drawn from those."""
    await internals.invalidate_sessions_for_deleted_data(dataset, set(nodes), set(), strict=True)


async def forget_turns_saying(dataset: UUID, matches: TextTest) -> None:
    """A later turn can repeat an earlier one, and then rests on no node that is gone."""
    manager = internals.get_session_manager()
    if not manager.is_available:
        return
    # Cognee removes a turn with all that follows from it only by node, so each is given one.
    marker = str(uuid4())
    ours = await internals.list_sessions_for_dataset(dataset)
    for user, session in {*ours, *await internals.list_unattributed_sessions()}:
        where = {"user_id": str(user), "session_id": session}
        for turn in await manager.get_session(**where) or ():
            if turn.qa_id and matches(f"{turn.question}\n{turn.context}\n{turn.answer}"):
                used = {"node_ids": [marker]}
                await manager.update_qa(**where, qa_id=turn.qa_id, used_graph_element_ids=used)
    await forget_turns_using(dataset, [marker])


async def forget_searches(dataset: UUID, matches: TextTest) -> None:
    """Remove each logged question and its answer, if either matches."""
    query, result = internals.Query, internals.Result
    async with internals.get_relational_engine().get_async_session() as session:
        for ids in batches(await _logged(session, dataset, matches)):
            await session.execute(delete(result).where(result.query_id.in_(ids)))
            await session.execute(delete(query).where(query.id.in_(ids)))
        await session.commit()


async def redact_searches(dataset: UUID, matches: TextTest) -> None:
    """The same, but only the answer goes. The log still tells who asked what."""
    result = internals.Result
    async with internals.get_relational_engine().get_async_session() as session:
        for ids in batches(await _logged(session, dataset, matches)):
            await session.execute(
                update(result).where(result.query_id.in_(ids)).values(value=NOT_KEPT)
            )
        await session.commit()


async def _logged(session: Any, dataset: UUID, matches: TextTest) -> list[UUID]:
    query, result = internals.Query, internals.Result
    rows = await session.stream(
        select(query.id, query.text, result.value)
        .outerjoin(result, result.query_id == query.id)
        .where(or_(query.dataset_id == dataset, query.dataset_id.is_(None)))
    )
    return [id async for id, question, answer in rows if matches(f"{question}\n{answer}")]
