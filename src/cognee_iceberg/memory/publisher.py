"""Bringing one catalog's part of a dataset level with the store.

The ledger lists everything that may be in Cognee before it is written there, and calls it done
only afterwards. So a publish can be killed anywhere, and the next knows what to redo or delete.
"""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Mapping
from functools import partial

from cognee_iceberg.memory import graph, projection, web
from cognee_iceberg.memory.dataset import INDEXED, Dataset, Vector
from cognee_iceberg.memory.embedder import Embedder
from cognee_iceberg.memory.graph import PASSAGE, Delta, Fragment, Key, Manifest, Scope
from cognee_iceberg.memory.publication import Publication
from cognee_iceberg.model import Value, fingerprint
from cognee_iceberg.search.vectors import table_vectors
from cognee_iceberg.store import Store
from cognee_iceberg.store.publications import Entry, Ledger, Record, owners, state_of
from cognee_iceberg.version import __version__

TABLES_PER_BATCH = 500

_CATALOG: Entry = ("catalog", "")
_WEB: Entry = ("web", "")
_DRAW = {"structure": projection.structure, "activity": projection.activity}


class Batch(Value, frozen=True):
    """Entries that are ready to be written."""

    deltas: dict[Entry, Delta] = {}
    vectors: dict[str, Vector] = {}


class Publisher:
    def __init__(self, store: Store, scope: Scope, location: str, dataset: Dataset) -> None:
        self._store, self._scope, self._location, self._dataset = store, scope, location, dataset
        self._ledger = Ledger(store, scope.catalog, location, scope.dataset)
        self._embedder = Embedder(dataset, partial(table_vectors, store, scope.catalog))
        self._stamps = store.stamps(scope.catalog)
        self._namespaces = store.namespaces(scope.catalog)
        self._state = state_of(self._stamps, self._namespaces)
        self._wanted: dict[Entry, str] = {}
        self._written = self._removed = 0

    def result(self) -> Publication:
        counts = self._written, self._removed, self._embedder.embedded
        return Publication(self._location, self._scope.dataset, *counts)

    async def mark(self) -> str | None:
        """The state that Cognee holds, unless it has lost or changed what the ledger lists."""
        own, card, _ = web.catalog(self._scope, "").nodes
        state = await self._dataset.property_of(own.id, "state")
        intact = state in self._ledger.record().marks and await self._dataset.card_vectors(
            [card.id]
        )
        return str(state) if intact else None

    async def publish(self, progress: Callable[[int, int], None]) -> None:
        record, mark, embedder = self._ledger.record(), await self.mark(), self._embedder
        if mark and (record.state, record.embedder) == (self._state, embedder.identity):
            return
        if not mark:
            await self.purge()
        if not mark or record.embedder != embedder.identity:
            await embedder.refuse_to_mix(self._scope.dataset)
        await self._dataset.claim(web.catalog_id(self._scope))
        self._ledger.set_record(Record(embedder.identity, "", (mark or "", self._state)))
        if not mark:
            await self._dataset.add_edge_text()
        await self._update(progress)
        self._ledger.set_record(Record(embedder.identity, self._state, (self._state,)))
        await self._dataset.compact()

    async def purge(self) -> None:
        """Delete whatever this catalog ever wrote to the dataset, and its ledger."""
        if self._ledger.record().marks:
            self._ledger.set_record(Record())
        await self._dataset.claim(web.catalog_id(self._scope))
        for names in _batches({name for _, name in self._ledger.stamps()}):
            await self._delete([key for old in self._manifests(names).values() for key in old])
        # These were written from a store that is gone, or that has been restored from a backup.
        await self._delete([(type, id) for id in await self._dataset.owned() for type in INDEXED])
        await self._dataset.delete_edge_text_if_unused()
        self._ledger.erase()

    async def _update(self, progress: Callable[[int, int], None]) -> None:
        self._wanted, have = self._wanted_stamps(), self._ledger.stamps()
        stale = {
            entry for entry in self._wanted | have if self._wanted.get(entry) != have.get(entry)
        }
        shared = self._manifests([""])
        if _WEB in stale and _WEB in shared:
            # Deleting a table or column takes its links along, long before the web is written.
            self._ledger.put({_WEB: ("", graph.pack(graph.in_doubt(shared[_WEB])))})
        own = graph.delta(shared.get(_CATALOG, {}), web.catalog(self._scope, self._state))
        ready = await self._embed({_CATALOG: own})

        tables = {name for _, name in stale if name}
        done = size = 0
        for names in _batches(tables):
            following = asyncio.ensure_future(self._prepare(names, stale))
            await _together(following, self._write(ready))
            progress(done := done + size, len(tables))
            ready, size = following.result(), len(names)
        await self._write(ready)
        if _WEB in stale:
            await self._write(
                await self._embed({_WEB: graph.delta(shared.get(_WEB, {}), self._web())})
            )
        progress(len(tables), len(tables))

    def _wanted_stamps(self) -> dict[Entry, str]:
        wanted: dict[Entry, str] = {}
        for name, stamp in sorted(self._stamps.items()):
            wanted["structure", name] = f"{__version__} {stamp.structure} {stamp.context}"
        whole = fingerprint(list(wanted.items()), self._namespaces)
        for name, stamp in self._stamps.items():
            wanted["activity", name] = f"{wanted['structure', name]} {stamp.activity}"
        return wanted | {_CATALOG: self._state, _WEB: whole}

    async def _prepare(self, names: list[str], stale: set[Entry]) -> Batch:
        old = self._manifests(names)
        dossiers = {
            each.table.name: each for each in self._store.dossiers(self._scope.catalog, names)
        }

        def draw(part: str, name: str) -> Fragment:
            return _DRAW[part](self._scope, dossiers[name]) if name in dossiers else Fragment()

        def deltas() -> dict[Entry, Delta]:
            entries = [entry for name in names for entry in _entries(name) if entry in stale]
            return {entry: graph.delta(old.get(entry, {}), draw(*entry)) for entry in entries}

        return await self._embed(await asyncio.to_thread(deltas))

    def _web(self) -> Fragment:
        store, scope = self._store, self._scope
        frame = web.hierarchy(scope, self._namespaces, self._stamps, owners(store, scope.catalog))
        joins, lineages = store.joins(scope.catalog), store.lineages(scope.catalog)
        linked = {end.table for join in joins for end in (join.source, join.target)}
        linked.update(name for lineage in lineages for name in (lineage.view, *lineage.tables))
        nodes = {
            id
            for names in _batches(linked)
            for manifest in self._manifests(names).values()
            for id in graph.node_ids(manifest)
        }
        return Fragment(frame.nodes, frame.links + web.inferred(scope, joins, lineages, nodes))

    async def _embed(self, deltas: dict[Entry, Delta]) -> Batch:
        cues = (node.cue for each in deltas.values() for node in each.write.nodes if node.cue)
        return Batch(deltas, await self._embedder.vectors(cues))

    async def _write(self, batch: Batch) -> None:
        deltas, dataset = batch.deltas, self._dataset
        nodes = [node for each in deltas.values() for node in each.write.nodes]
        links = [link for each in deltas.values() for link in each.write.links]
        gone = [key for each in deltas.values() for key in each.delete]
        self._ledger.put(
            {
                entry: ("", graph.pack(graph.in_doubt([*each.manifest, *each.delete])))
                for entry, each in deltas.items()
            }
        )
        await dataset.delete(gone)
        await dataset.add_nodes(nodes)
        edges = [edge for node in nodes for edge in node.edges] + links
        await _together(dataset.add_edges(edges), dataset.add_vectors(nodes, batch.vectors))
        await dataset.forget_turns(_outdated(deltas))
        self._ledger.put(
            {
                entry: (self._wanted[entry], graph.pack(each.manifest))
                if entry in self._wanted
                else None
                for entry, each in deltas.items()
            }
        )
        self._written += len(nodes) + len(links)
        self._removed += len(gone)

    async def _delete(self, keys: list[Key]) -> None:
        await self._dataset.delete(keys)
        await self._dataset.forget_turns(keys)
        self._removed += len({key[1:] for key in keys})

    def _manifests(self, names: Iterable[str]) -> dict[Entry, Manifest]:
        return {entry: graph.unpack(body) for entry, body in self._ledger.manifests(names).items()}


def _entries(table: str) -> tuple[Entry, Entry]:
    return ("structure", table), ("activity", table)


def _outdated(deltas: Mapping[Entry, Delta]) -> list[Key]:
    """What cached answers must no longer rest on. A data commit alone outdates none."""
    keys: list[Key] = []
    for (part, _), each in deltas.items():
        if part == "activity":
            keys += (key for key in each.delete if key[0] == PASSAGE)
        elif part != "catalog":
            keys += each.delete + each.replaced
    return keys


def _batches(names: Iterable[str]) -> list[list[str]]:
    ordered = sorted(names)
    return [ordered[at : at + TABLES_PER_BATCH] for at in range(0, len(ordered), TABLES_PER_BATCH)]


async def _together(*steps: Awaitable[object]) -> None:
    """Run steps side by side. None is left running when one fails or this is cancelled."""
    for outcome in await asyncio.gather(*steps, return_exceptions=True):
        if isinstance(outcome, BaseException):
            raise outcome
