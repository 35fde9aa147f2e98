"""Keeps a dataset up to date from inside the process that searches it.

Cognee's embedded graph admits one process, so while an agent runs, no sync can write to it.
"""

import asyncio
import logging
from collections.abc import Collection
from contextvars import Context
from pathlib import Path
from time import monotonic

from cognee_iceberg.errors import SyncRunningError
from cognee_iceberg.graph.connection import location
from cognee_iceberg.graph.elements import GraphScope
from cognee_iceberg.graph.publisher import publish
from cognee_iceberg.graph.searches import Search
from cognee_iceberg.metadata.masking import mask_error
from cognee_iceberg.store import Store
from cognee_iceberg.store.ledger import Ledger, LedgerState, targets
from cognee_iceberg.store.locks import lock_for_agent

log = logging.getLogger("cognee_iceberg")

WAIT = 10.0
"""Seconds that one search waits for the graph. Then it answers, and the writing goes on."""
_RETRY_AFTER = 60.0


class Follower:
    def __init__(self, store: Path | str) -> None:
        self._store = store
        self._checked: dict[GraphScope, tuple[object, bool]] = {}
        self._running: dict[GraphScope, asyncio.Task[bool]] = {}
        self._retry_at: dict[GraphScope, float] = {}
        with Store.open(store) as opened:
            places = {t.location for c in opened.catalogs() for t in targets(opened, c.name)}
        if places and location() not in places:
            log.warning(
                "No catalog is published to this process's Cognee at %s, only to %s. "
                "`cognee-iceberg env` prints the settings that open it.",
                *(location(), ", ".join(sorted(places))),
            )

    async def catalogs(self, search: Search) -> dict[GraphScope, bool]:
        """Those that the search may see, each with whether its graph is up to date."""
        datasets = {dataset.name: dataset for dataset in await search.datasets()}
        published = await asyncio.to_thread(self._published, datasets)
        return {
            scope: current or await self._catch_up(scope)
            for scope, current in published.items()
            if await search.holds(datasets[scope.dataset], scope.catalog)
        }

    def _published(self, datasets: Collection[str]) -> dict[GraphScope, bool]:
        here, found = location(), {}
        with Store.reading(self._store) as store:
            for catalog in store.catalogs():
                for dataset in datasets:
                    record = Ledger(store, catalog.name, here, dataset).record()
                    if record != LedgerState():
                        scope = GraphScope(dataset, catalog.name)
                        found[scope] = self._is_current(store, scope, (catalog, record))
        return found

    def _is_current(self, store: Store, scope: GraphScope, state: object) -> bool:
        """Comparing the two reads a row for each table, so it waits until either has changed."""
        version = (store.generation(), state)
        checked, current = self._checked.get(scope, (None, False))
        if checked != version:
            current = any(
                (target.location, target.dataset, target.behind)
                == (location(), scope.dataset, False)
                for target in targets(store, scope.catalog)
            )
            self._checked[scope] = version, current
        return current

    async def _catch_up(self, scope: GraphScope) -> bool:
        running = self._running.get(scope)
        if (running and not running.done()) or monotonic() < self._retry_at.get(scope, 0):
            return False
        loop = asyncio.get_running_loop()
        earlier = [task for task in self._running.values() if task.get_loop() is loop]
        # A new context, since the search's holds its caller's user and models.
        task = loop.create_task(self._publish(scope, earlier), context=Context())
        self._running[scope] = task
        await asyncio.wait([task], timeout=WAIT)
        return task.done() and task.result()

    async def _publish(self, scope: GraphScope, earlier: Collection[asyncio.Task[bool]]) -> bool:
        if earlier:  # One that writes this catalog to another dataset has the catalog's lock.
            await asyncio.wait(earlier)
        try:
            with Store.open(self._store) as store, lock_for_agent(store, scope.catalog):
                report = await publish(
                    store, scope.catalog, scope.dataset, lambda done, total: None
                )
        except SyncRunningError:
            return False
        except Exception as error:  # Whatever it is, the search can answer from the store.
            self._retry_at[scope] = monotonic() + _RETRY_AFTER
            log.warning("Dataset %r stays behind the store. %s", scope.dataset, mask_error(error))
            return False
        return not report.deferred
