"""`attach`: Cognee's own searches, with our ranking and exact look-ups beside their results."""

import asyncio
import logging
from collections.abc import Awaitable
from functools import cache, lru_cache, partial
from typing import TYPE_CHECKING, TypeVar

from cognee_iceberg.ask.context import fenced, merged
from cognee_iceberg.ask.exact import Consultant, StoreFacts
from cognee_iceberg.errors import LakehouseError
from cognee_iceberg.graph.settings import load_cognee
from cognee_iceberg.home import PathLike, find_home, find_store
from cognee_iceberg.lakehouse.tables import MAX_QUESTION
from cognee_iceberg.text import plain

if TYPE_CHECKING:
    from cognee_iceberg.graph.retrieve import Retrieved
    from cognee_iceberg.graph.searches import ContextMaker, Search

T = TypeVar("T")

log = logging.getLogger("cognee_iceberg")

_INDEXES_KEPT = 8
"""One search index is held for each set of catalogs that some caller may read."""


def attach(home: PathLike | None = None, *, store: str | None = None) -> None:
    """Make `cognee.search` and `cognee.recall` in this process consult the store too.

    A search gets only the catalogs that are published to the dataset that it searches. A second
    call replaces the first.

    Args:
        home: The folder that holds the store.
        store: A PostgreSQL URL, if the store is there.

    Raises:
        LakehouseError: If the store cannot be opened, or Cognee cannot start.
    """
    load_cognee()
    from cognee_iceberg.graph import searches

    searches.intercept(Attachment(home, store).prepare)


def detach() -> None:
    """Undo `attach`."""
    load_cognee()
    from cognee_iceberg.graph import searches

    searches.intercept(None)


class Attachment:
    def __init__(self, home: PathLike | None, store: str | None) -> None:
        from cognee_iceberg.graph.following import Follower

        location = find_store(home, store)
        url = location if isinstance(location, str) else None
        self._follower = Follower(location)
        self._consultant = lru_cache(_INDEXES_KEPT)(partial(Consultant, find_home(home), url))

    async def prepare(self, search: "Search") -> "ContextMaker | None":
        """Every search has the graph caught up, and some get more context."""
        scopes = await _unless_failing(self._follower.catalogs(search))
        if not scopes or not await search.takes_context():
            return None
        consultant = self._consultant(frozenset(scope.catalog for scope in scopes))

        @cache
        def consulting(question: str) -> asyncio.Task[StoreFacts | None]:
            text = plain(question).strip()[:MAX_QUESTION]
            work = asyncio.to_thread(consultant.consult, text, search.top_k)
            return asyncio.create_task(_unless_failing(work))

        async def context(question: str, retrieved: "Retrieved") -> str:
            if not (exact := await consulting(question)):
                return await retrieved.text()
            for scope in scopes:
                search.rests_on(
                    scope, (t.name for t in exact.described if t.catalog == scope.catalog)
                )
            behind = [scope.catalog for scope, level in scopes.items() if not level]
            rest = await retrieved.text(exact.described.values(), behind)
            return "".join(fenced(merged(question, exact, rest)))

        # It runs while Cognee retrieves. Only a question that Cognee rewords is consulted again.
        consulting(search.question)
        return context


async def _unless_failing(work: Awaitable[T]) -> T | None:
    try:
        return await work
    except LakehouseError as error:
        log.warning("This search goes without the lakehouse's store. %s", error)
        return None
