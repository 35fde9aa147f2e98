"""Bringing one catalog's part of a dataset level with the store.

The ledger lists everything that may be in Cognee before it is written there, and calls it done
only afterwards. So a publish can be killed anywhere, and the next knows what to redo or delete.
"""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from functools import partial

from cognee_iceberg.graph import elements, relationships
from cognee_iceberg.graph.connection import NoDatasetError, location, within
from cognee_iceberg.graph.dataset import INDEXED, Dataset, Vector, collection
from cognee_iceberg.graph.elements import CARD, Delta, GraphScope, Key
from cognee_iceberg.graph.embedder import Embedder
from cognee_iceberg.graph.plan import CATALOG, RELATIONSHIPS, Job, PublishPlan, outdated
from cognee_iceberg.model import Value
from cognee_iceberg.search.vectors import table_vectors
from cognee_iceberg.store import Store
from cognee_iceberg.store.ledger import Ledger, LedgerKey, LedgerState, PublishReport


async def publish(
    store: Store, catalog: str, dataset: str, progress: Callable[[int, int], None]
) -> PublishReport:
    """Make a dataset say of a catalog what the store does. `progress` counts changed tables."""

    async def work(opened: Dataset) -> PublishReport:
        publisher = Publisher(store, GraphScope(dataset, catalog), opened)
        await publisher.publish(progress)
        await opened.mark_ready()
        return publisher.result()

    return await within(dataset, work, create=True)


async def withdraw(store: Store, catalog: str, dataset: str) -> None:
    """Remove from a dataset what the store has forgotten. A deleted dataset stays deleted."""

    async def work(opened: Dataset) -> None:
        publisher = Publisher(store, GraphScope(dataset, catalog), opened)
        if store.catalog(catalog) and await publisher.mark():
            await publisher.publish(lambda done, total: None)
        else:
            await publisher.purge()

    try:
        await within(dataset, work)
    except NoDatasetError:
        Ledger(store, catalog, location(), dataset).erase()


class Batch(Value, frozen=True):
    """Entries that are ready to be written."""

    deltas: dict[LedgerKey, Delta]
    vectors: dict[str, Vector]


class Publisher:
    def __init__(self, store: Store, scope: GraphScope, dataset: Dataset) -> None:
        self._scope, self._dataset = scope, dataset
        self._ledger = Ledger(store, scope.catalog, location(), scope.dataset)
        self._plan = PublishPlan(store, scope, self._ledger)
        self._embedder = Embedder(dataset, partial(table_vectors, store, scope.catalog))
        self._stale: dict[LedgerKey, str | None] = {}
        self._written = self._removed = 0

    def result(self) -> PublishReport:
        counts = self._written, self._removed, self._embedder.embedded
        return PublishReport(location(), self._scope.dataset, *counts)

    async def mark(self) -> str | None:
        """The state that Cognee holds, unless it has lost or changed what the ledger lists."""
        own, card, _ = relationships.catalog(self._scope, "").nodes
        state = await self._dataset.property_of(own.id, "state")
        if state not in self._ledger.record().marks:
            return None
        return str(state) if await self._dataset.stored(collection(CARD), [card.id]) else None

    async def publish(self, progress: Callable[[int, int], None]) -> None:
        record, mark = self._ledger.record(), await self.mark()
        state, embedder = self._plan.state, self._embedder.identity
        if mark and (record.state, record.embedder) == (state, embedder):
            return
        if mark:
            await self._dataset.claim(relationships.catalog_id(self._scope))
        else:
            await self.purge()
        if not mark or record.embedder != embedder:
            await self._embedder.refuse_to_mix(self._scope.dataset)
        self._ledger.set_record(LedgerState(embedder, "", (mark or "", state)))
        if not mark:
            await self._dataset.add_edge_text()
        await self._update(progress)
        self._ledger.set_record(LedgerState(embedder, state, (state,)))
        await self._dataset.compact()

    async def purge(self) -> None:
        """Delete whatever this catalog ever wrote to the dataset, and its ledger."""
        if self._ledger.record().marks:
            self._ledger.set_record(LedgerState())
        dataset = self._dataset
        await dataset.claim(relationships.catalog_id(self._scope))
        # Each may know what the other does not: the graph or the store may have been lost.
        names = (name for _, name in self._ledger.stamps())
        listed = [key for keys in self._plan.written(names) for key in keys]
        owned = await dataset.owned()
        found: list[Key] = [(type, id) for id in owned for type in INDEXED]
        await dataset.forget_turns(listed + found)
        await dataset.delete_vectors(listed)
        await dataset.delete(found)
        self._removed += len(owned)
        await dataset.delete_edge_text_if_unused()
        self._ledger.erase()

    async def _update(self, progress: Callable[[int, int], None]) -> None:
        plan = self._plan
        self._stale = plan.stale()
        done, total = 0, len({name for _, name in self._stale if name})
        old_links = plan.manifest(RELATIONSHIPS) if RELATIONSHIPS in self._stale else {}
        if old_links:  # Deleting a table also deletes its links, well before they are redrawn.
            self._ledger.put({RELATIONSHIPS: _unfinished(old_links)})

        async def write(batch: Batch) -> None:
            nonlocal done
            await self._write(batch)
            done += len({name for _, name in batch.deltas if name})
            progress(done, total)

        own = elements.delta(plan.manifest(CATALOG), relationships.catalog(self._scope, plan.state))
        ready = await self._embed({CATALOG: own} if CATALOG in self._stale else {})
        for jobs in plan.batches(self._stale):
            following = asyncio.ensure_future(self._prepare(jobs))
            await _together(following, write(ready))
            ready = following.result()
        await write(ready)
        if RELATIONSHIPS in self._stale:
            await self._write(
                await self._embed({RELATIONSHIPS: elements.delta(old_links, plan.relationships())})
            )

    async def _prepare(self, jobs: list[Job]) -> Batch:
        deltas = await asyncio.to_thread(lambda: {j.entry: j.delta(self._scope) for j in jobs})
        return await self._embed(deltas)

    async def _embed(self, deltas: dict[LedgerKey, Delta]) -> Batch:
        texts = (node.embedded for d in deltas.values() for node in d.nodes if node.embedded)
        return Batch(deltas, await self._embedder.vectors(texts))

    async def _write(self, batch: Batch) -> None:
        deltas, dataset = batch.deltas, self._dataset
        nodes = [node for delta in deltas.values() for node in delta.nodes]
        edges = [edge for delta in deltas.values() for edge in delta.edges]
        gone = [key for delta in deltas.values() for key in delta.delete]
        self._ledger.put({key: _unfinished([*d.manifest, *d.delete]) for key, d in deltas.items()})
        await dataset.delete(gone)
        await dataset.add_nodes(nodes)
        await _together(dataset.add_edges(edges), dataset.add_vectors(nodes, batch.vectors))
        await dataset.forget_turns(outdated(deltas))
        self._ledger.put(
            {
                key: (stamp, elements.pack(delta.manifest)) if (stamp := self._stale[key]) else None
                for key, delta in deltas.items()
            }
        )
        self._written += len(nodes) + len(edges)
        self._removed += len(gone)


def _unfinished(keys: Iterable[Key]) -> tuple[str, bytes]:
    return "", elements.pack(elements.unconfirmed(keys))


async def _together(*steps: Awaitable[object]) -> None:
    """Run steps side by side. None is left running when one fails or this is cancelled."""
    for outcome in await asyncio.gather(*steps, return_exceptions=True):
        if isinstance(outcome, BaseException):
            raise outcome
