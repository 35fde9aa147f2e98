"""Keeping searches current through the vectors alone, while another process holds the graph.

Searches start from vectors. `recall` returns the text that is stored beside them, and graph
completion the nodes that have their ids, with the neighbours of those. So a card whose text in the
graph is outdated loses all its vectors, and its new passages are stored under ids that no node has.

The ledger's other entries go on describing the graph. A table's interim entry lists each vector
that differs from them.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping

from msgspec.structs import replace

from cognee_iceberg.graph import elements
from cognee_iceberg.graph.dataset import CogneeDataset
from cognee_iceberg.graph.elements import (
    CARD,
    INDEXED,
    PASSAGE,
    Delta,
    Fragment,
    GraphNode,
    GraphScope,
    Key,
    Manifest,
    collection,
    node_ids,
    unconfirmed,
)
from cognee_iceberg.graph.embedder import Embedder
from cognee_iceberg.graph.erasures import Erasures
from cognee_iceberg.graph.plan import RELATIONSHIPS, PublishPlan, PublishTask, outdated, runs
from cognee_iceberg.store.ledger import INTERIM, Ledger, LedgerKey

Redrawn = Mapping[LedgerKey, tuple[Manifest, Fragment]]
"""For each entry, what the graph holds and what it should."""


class InterimWriter:
    def __init__(
        self,
        scope: GraphScope,
        ledger: Ledger,
        dataset: CogneeDataset,
        embedder: Embedder,
        erasures: Erasures,
    ) -> None:
        self._scope, self._ledger = scope, ledger
        self._dataset, self._embedder, self._erasures = dataset, embedder, erasures
        self.written = self.removed = 0

    async def update(self, plan: PublishPlan, progress: Callable[[int, int], None]) -> None:
        have, stale = self._ledger.interim_stamps(), plan.stale()
        names = {name for _, name in stale} | set(have)
        stamps = {name: plan.stamp(name) for name in names if plan.stamp(name) != have.get(name)}
        done, total = 0, len(stamps.keys() - {""})
        for tasks in plan.batches(plan.entries(stamps)):
            drawn = {t.entry: (elements.unpack(t.old), t.draw(self._scope)) for t in tasks}
            await self._write(drawn, tasks, stale, stamps)
            done += len({name for _, name in drawn})
            progress(done, total)
        if "" in stamps:
            namespaces = plan.manifest(RELATIONSHIPS), plan.relationships()
            await self._write({RELATIONSHIPS: namespaces}, (), stale, stamps)

    async def undo(self) -> None:
        """Remove the interim vectors, and have the publish that follows write the lasting ones."""
        for names in runs(self._ledger.interim_stamps()):
            entries = {k: elements.unpack(v) for k, v in self._ledger.manifests(names).items()}
            touched = {key for name in names for key in entries.pop((INTERIM, name))}
            self._ledger.put(
                {
                    entry: ("", elements.pack(manifest | unconfirmed(affected)))
                    for entry, manifest in entries.items()
                    if (affected := manifest.keys() & touched)
                }
            )
            await self._dataset.delete_vectors(list(touched))
            await self._dataset.forget_turns(touched.difference(*entries.values()))
            self._ledger.put({(INTERIM, name): None for name in names})

    async def _write(
        self,
        drawn: Redrawn,
        tasks: Collection[PublishTask],
        stale: Collection[LedgerKey],
        stamps: Mapping[str, str],
    ) -> None:
        deltas = {entry: elements.delta(old, new) for entry, (old, new) in drawn.items()}
        changed = {node.key for delta in deltas.values() for node in delta.nodes}
        nodes: dict[str, list[GraphNode]] = defaultdict(list)
        listed: dict[str, set[Key]] = defaultdict(set)
        for (_, name), (old, new) in drawn.items():
            nodes[name] += (node for node in new.nodes if node.embedded)
            listed[name].update(key for key in old if key[0] in INDEXED)
        superseded = outdated({entry: delta for entry, delta in deltas.items() if entry in stale})
        current = await self._current_cards([n for own in nodes.values() for n in own], superseded)
        before = self._ledger.manifests(nodes)

        steps: dict[LedgerKey, Delta] = {}
        for name, own in nodes.items():
            old = elements.unpack(before.get((INTERIM, name)))
            kept = listed[name] & {n.key for n in own if n.embedded and n.embedded.card in current}
            passages = [
                node if node.key in kept else self._detached(node)
                for node in own
                if node.type == PASSAGE
                and (node.key not in kept or node.key in changed or node.key in old)
            ]
            hidden = unconfirmed(listed[name] - kept)
            step = elements.delta(old | hidden, Fragment(passages))
            steps[INTERIM, name] = replace(step, manifest=step.manifest | hidden)
            superseded += (key for key in step.delete if key not in hidden)

        added = [node for step in steps.values() for node in step.nodes]
        gone = [key for step in steps.values() for key in step.delete]
        vectors = await self._embedder.vectors(node.embedded for node in added if node.embedded)
        self._ledger.put(
            {key: elements.unfinished([*s.manifest, *s.delete]) for key, s in steps.items()}
        )
        await self._dataset.delete_vectors(gone)
        await self._dataset.add_vectors(added, vectors)
        await self._dataset.forget_turns(superseded)
        await self._erasures.note(tasks, namespaces=RELATIONSHIPS in drawn)
        self._ledger.put(
            {key: (stamps[key[1]], elements.pack(s.manifest)) for key, s in steps.items()}
        )
        self.written += len(added)
        self.removed += len(gone)

    async def _current_cards(self, nodes: list[GraphNode], superseded: list[Key]) -> set[str]:
        """The cards that searches still reach, and that lead to nothing outdated in the graph."""
        ids = set(node_ids(superseded))
        cards = [
            node.id
            for node in nodes
            if node.type == CARD and ids.isdisjoint([node.id, *(e.target for e in node.edges)])
        ]
        current = set(await self._dataset.stored(collection(CARD), cards))
        texts = {node.id: str(node.properties["text"]) for node in nodes if node.type == PASSAGE}
        stored = await self._dataset.payloads_of(collection(PASSAGE), node_ids(superseded, PASSAGE))
        for id, payload in stored.items():
            # A passage that only gains lines, such as a new join, says nothing wrong.
            if not set(payload["text"].splitlines()) <= set(texts.get(id, "").splitlines()):
                current.discard(payload["document_id"])
        return current

    def _detached(self, passage: GraphNode) -> GraphNode:
        id = self._scope.id("interim", passage.id, passage.properties["text"])
        return replace(passage, id=id, edges=())
