"""Bringing one catalog's part of a dataset up to date with the store.

The ledger lists everything that may be in Cognee before it is written there, and calls it done
only afterwards. So a publish can be killed anywhere, and the next knows what to redo or delete.
"""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Mapping
from contextlib import suppress
from functools import partial

from cognee_iceberg.errors import CogneeError, SyncRunningError
from cognee_iceberg.graph import elements, past_answers, receipt, relationships
from cognee_iceberg.graph.connection import NoDatasetError, location, within
from cognee_iceberg.graph.dataset import CogneeDataset, Vector
from cognee_iceberg.graph.elements import (
    CARD,
    INDEXED,
    Delta,
    GraphScope,
    Key,
    Manifest,
    collection,
)
from cognee_iceberg.graph.embedder import Embedder
from cognee_iceberg.graph.erasures import Erasures
from cognee_iceberg.graph.interim import InterimWriter
from cognee_iceberg.graph.mentions import SourceDocument
from cognee_iceberg.graph.plan import CATALOG, RELATIONSHIPS, PublishPlan, PublishTask, outdated
from cognee_iceberg.model import Value
from cognee_iceberg.search.vectors import table_vectors
from cognee_iceberg.store import Store, sources
from cognee_iceberg.store.ledger import (
    Ledger,
    LedgerKey,
    LedgerState,
    PublishedDataset,
    PublishReport,
    targets,
)
from cognee_iceberg.store.locks import lock_for_agent

_NO_GRAPH = "vectors-only"
"""The mark of a catalog that has only ever been written while the graph was locked."""


async def publish(
    store: Store, catalog: str, dataset: str, progress: Callable[[int, int], None]
) -> PublishReport:
    """Make a dataset say of a catalog what the store does. `progress` counts changed tables.

    If another process holds the graph, only vectors are written. If this one does, it stays open.
    """

    async def work(opened: CogneeDataset) -> tuple[Publisher, str]:
        documents = opened.files.documents() if opened.files else ""
        ledger = Ledger(store, catalog, location(), dataset)
        if ledger.other_catalogs() and not ledger.record().marks:
            sources.touch_across(store.db, catalog)  # From now on, their cards may name its tables.
        publisher = Publisher(store, GraphScope(dataset, catalog), opened, await opened.documents())
        await publisher.publish(progress)
        await _publish_others(store, catalog, dataset, opened)
        await opened.mark_ready()
        return publisher, documents

    publisher, documents = await within(dataset, work, create=True, write=True)
    publisher.issue_receipt(documents)
    return publisher.result()


async def withdraw(store: Store, catalog: str, dataset: str, tables: Collection[str]) -> None:
    """Remove from a dataset what the store has forgotten, and past answers that name the tables.

    A deleted dataset stays deleted.
    """

    async def work(opened: CogneeDataset) -> bool:
        publisher = Publisher(store, GraphScope(dataset, catalog), opened, await opened.documents())
        await publisher.forget_answers(tables)
        if await publisher.mark() and (store.catalog(catalog) or opened.locked):
            await publisher.publish(lambda done, total: None)
        else:
            await publisher.purge()
        await _publish_others(store, catalog, dataset, opened)
        opened.schedule_rewrite()
        return opened.locked

    try:
        locked = await within(dataset, work, write=True)
    except NoDatasetError:
        Ledger(store, catalog, location(), dataset).erase()
        return
    if locked:
        again = "sync" if store.catalog(catalog) else "forget the catalog again"
        raise CogneeError(
            f"Another process holds the graph of dataset {dataset!r}. The vectors that lead "
            f"searches there are gone. To erase the nodes too, {again} once it has let go."
        )


async def _publish_others(store: Store, catalog: str, dataset: str, opened: CogneeDataset) -> None:
    """Lineage crosses catalogs, so the dataset's other cards may name a table that is gone."""
    for other in Ledger(store, catalog, location(), dataset).other_catalogs():
        behind = PublishedDataset(location(), dataset, behind=True)
        if store.catalog(other) and behind in targets(store, other):
            with suppress(SyncRunningError), lock_for_agent(store, other):
                scope, documents = GraphScope(dataset, other), await opened.documents()
                await Publisher(store, scope, opened, documents).publish(lambda done, total: None)


class Batch(Value, frozen=True):
    """Entries that are ready to be written."""

    deltas: dict[LedgerKey, Delta]
    vectors: dict[str, Vector]
    tasks: Collection[PublishTask]


class Publisher:
    def __init__(
        self,
        store: Store,
        scope: GraphScope,
        dataset: CogneeDataset,
        documents: list[SourceDocument],
    ) -> None:
        self._scope, self._dataset, self._documents = scope, dataset, documents
        self._ledger = Ledger(store, scope.catalog, location(), scope.dataset)
        self._plan = PublishPlan(store, scope, self._ledger, documents)
        self._embedder = Embedder(dataset, partial(table_vectors, store, scope.catalog))
        self._erasures = Erasures(self._plan, self._ledger, dataset)
        self._interim = InterimWriter(scope, self._ledger, dataset, self._embedder, self._erasures)
        self._stale: dict[LedgerKey, str | None] = {}
        self._written = self._removed = 0
        self._deferred = False
        dataset.claim(relationships.catalog_id(scope))

    def result(self) -> PublishReport:
        return PublishReport(
            location(),
            self._scope.dataset,
            self._written + self._interim.written,
            self._removed + self._interim.removed,
            self._embedder.embedded,
            self._deferred,
        )

    def issue_receipt(self, documents: str) -> None:
        """Once the graph is closed, which is the last thing to change its file."""
        if files := self._dataset.files:
            with suppress(OSError):  # Without a receipt, the next sync asks Cognee.
                receipt.issue(self._ledger, self._plan.state, files, documents, self._deferred)

    async def mark(self) -> str | None:
        """The state that Cognee holds, unless it has lost or changed what the ledger lists."""
        dataset, marks = self._dataset, self._ledger.record().marks
        own, card, _ = relationships.catalog(self._scope, "").nodes
        if dataset.locked:
            state = next(iter(marks), None)
        else:
            state = str((await dataset.writer.get(own.id)).get("state"))
        if state not in marks:
            return None
        lost = dataset.takes_vectors and not await dataset.stored(collection(CARD), [card.id])
        return None if lost else state

    async def publish(self, progress: Callable[[int, int], None]) -> None:
        record, mark = self._ledger.record(), await self.mark()
        state, embedder = self._plan.state, self._embedder.identity
        if mark and (record.state, record.embedder) == (state, embedder) and not self._plan.stale():
            return
        if not mark:
            await self.purge()
        if not mark or record.embedder != embedder:
            await self._embedder.refuse_to_mix(self._scope.dataset, replaces=bool(mark))
        await self._forget_turns_naming(self._dropped())
        if self._dataset.locked:
            marks = record.marks if mark else (_NO_GRAPH,)
            self._ledger.set_record(LedgerState(embedder, "", marks))
            await self._update_vectors(progress, first=not mark)
        else:
            self._ledger.set_record(LedgerState(embedder, "", (mark or "", state)))
            await self._dataset.writer.begin()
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
        # Each may know what the others do not: the graph, vectors or store may have been lost.
        listed = [key for keys in self._plan.written(self._ledger.names()) for key in keys]
        owned = [] if dataset.locked else await dataset.writer.owned()
        found: list[Key] = [(type, id) for id in owned for type in INDEXED]
        found += await dataset.tagged()
        await self._forget_turns_naming(self._dropped())
        await dataset.forget_turns(listed + found)
        if dataset.locked:
            await dataset.delete_vectors(listed + found)
            self._ledger.put(dict.fromkeys(self._ledger.manifests(self._ledger.names())))
            return
        await dataset.delete_vectors(listed)
        await dataset.delete(found)
        self._removed += len(owned)
        if listed or found:
            dataset.schedule_rewrite()
        await dataset.delete_edge_text_if_unused()
        self._ledger.erase()

    async def forget_answers(self, tables: Collection[str]) -> None:
        gone = {*tables, *self._dropped()}
        await self._forget_turns_naming(gone)
        matches = past_answers.naming(gone, self._plan.tables)
        await past_answers.forget_searches(self._dataset.id, matches)

    def _dropped(self) -> set[str]:
        return self._ledger.names() - {"", *self._plan.tables}

    async def _forget_turns_naming(self, gone: Collection[str]) -> None:
        if gone:
            matches = past_answers.naming(gone, self._plan.tables)
            await past_answers.forget_turns_saying(self._dataset.id, matches)

    async def _update_vectors(self, progress: Callable[[int, int], None], *, first: bool) -> None:
        self._deferred = True
        if first:
            nodes = relationships.catalog(self._scope, "").nodes
            texts = (node.embedded for node in nodes if node.embedded)
            await self._dataset.add_edge_text()
            await self._dataset.add_vectors(nodes, await self._embedder.vectors(texts))
        self._plan.link(await self._dataset.chunks(self._documents))
        await self._interim.update(self._plan, progress)

    async def _update(self, progress: Callable[[int, int], None]) -> None:
        plan = self._plan
        await self._interim.undo()
        have = self._ledger.stamps()
        if any(part in ("web", "mentions") for part, _ in plan.stale(have)):
            plan.link(await self._dataset.chunks(self._documents))
        self._stale = plan.stale(have)
        done, total = 0, len({name for part, name in self._stale if name and part != "links"})
        old_links = plan.link_manifests(self._stale)
        # Deleting a table also deletes its links, well before they are redrawn.
        self._ledger.put({key: elements.unfinished(old) for key, old in old_links.items() if old})

        async def write(batch: Batch) -> None:
            nonlocal done
            await self._write(batch)
            done += len({name for _, name in batch.deltas if name})
            progress(done, total)

        own = elements.delta(plan.manifest(CATALOG), relationships.catalog(self._scope, plan.state))
        ready = await self._embed({CATALOG: own} if CATALOG in self._stale else {})
        for tasks in plan.batches(self._stale):
            following = asyncio.ensure_future(self._prepare(tasks))
            await _together(following, write(ready))
            ready = following.result()
        await write(ready)
        if old_links:
            await self._update_links(old_links)

    async def _update_links(self, old: Mapping[LedgerKey, Manifest]) -> None:
        """In one write, so that a link which two entries list, or hand over, is written once."""
        shared = self._plan.relationships()
        new = {RELATIONSHIPS: shared} | self._plan.links([name for _, name in old if name], shared)
        await self._write(await self._embed({k: elements.delta(old[k], new[k]) for k in old}))

    async def _prepare(self, tasks: list[PublishTask]) -> Batch:
        deltas = await asyncio.to_thread(lambda: {t.entry: t.delta(self._scope) for t in tasks})
        return await self._embed(deltas, tasks)

    async def _embed(
        self, deltas: dict[LedgerKey, Delta], tasks: Collection[PublishTask] = ()
    ) -> Batch:
        texts = (node.embedded for d in deltas.values() for node in d.nodes if node.embedded)
        return Batch(deltas, await self._embedder.vectors(texts), tasks)

    async def _write(self, batch: Batch) -> None:
        deltas, dataset = batch.deltas, self._dataset
        nodes = [node for delta in deltas.values() for node in delta.nodes]
        edges = list({edge.key: edge for d in deltas.values() for edge in d.edges}.values())
        gone = list(dict.fromkeys(key for delta in deltas.values() for key in delta.delete))
        if gone:
            staying = {edge.key for edge in edges}
            gone = [key for key in gone if key not in staying]
        self._ledger.put(
            {key: elements.unfinished([*d.manifest, *d.delete]) for key, d in deltas.items()}
        )
        await self._delete(gone)
        await dataset.add_nodes(nodes)
        await _together(dataset.add_edges(edges), dataset.add_vectors(nodes, batch.vectors))
        await dataset.forget_turns(outdated(deltas))
        await self._erasures.note(batch.tasks, namespaces=RELATIONSHIPS in deltas)
        self._ledger.put(
            {
                key: (stamp, elements.pack(delta.manifest)) if (stamp := self._stale[key]) else None
                for key, delta in deltas.items()
            }
        )
        self._written += len(nodes) + len(edges)
        self._removed += len(gone)

    async def _delete(self, keys: list[Key]) -> None:
        if self._dataset.writer.deletes_edges or all(len(key) == 2 for key in keys):
            await self._dataset.delete(keys)
            return
        # Nodes that are to stay are deleted for a moment. If it ends there, all is written anew.
        record = self._ledger.record()
        self._ledger.set_record(LedgerState())
        await self._dataset.delete(keys)
        self._ledger.set_record(record)


async def _together(*steps: Awaitable[object]) -> None:
    """Run steps side by side. None is left running when one fails or this is cancelled."""
    for outcome in await asyncio.gather(*steps, return_exceptions=True):
        if isinstance(outcome, BaseException):
            raise outcome
