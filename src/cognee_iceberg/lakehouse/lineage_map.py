"""Chooses what a drawing of lineage shows: the nearest assets, and those that were asked for."""

from collections import defaultdict
from collections.abc import Sequence
from heapq import nsmallest
from operator import attrgetter

from msgspec.structs import replace

from cognee_iceberg.lakehouse.walks import LineageCache, faults, walking
from cognee_iceberg.lineage.graph import Asset, Direction
from cognee_iceberg.lineage.walk import Traversal
from cognee_iceberg.model import Endpoint
from cognee_iceberg.model.edges import OUTSIDE
from cognee_iceberg.model.jobs import External
from cognee_iceberg.render.lineage_map import LineageMap, MappedAsset, MappedFlow
from cognee_iceberg.store import Store, sources

FIRST_ASSETS, STEP, MOST_ASSETS, MOST_FLOWS = 12, 8, 36, 60
"""On each side: before any expansion, for each asset's neighbours, in all, and the arrows."""


def lineage_map(
    store: Store,
    start: Endpoint,
    depth: int,
    upstream: Sequence[str],
    downstream: Sequence[str],
    cache: LineageCache,
) -> LineageMap:
    assets: dict[Endpoint, MappedAsset] = {}
    flows: dict[tuple[Endpoint, Endpoint], MappedFlow] = {}
    left_out, full = 0, list[str]()
    asked: dict[Direction, Sequence[str]] = {"upstream": upstream, "downstream": downstream}
    for direction in asked:
        expand = asked[direction][:MOST_ASSETS]
        with walking(store, direction, start, depth and depth + len(expand), cache) as walk:
            side = _Side(walk, direction, whole=not start.column)
            side.choose(depth, expand)
            for asset in side.shown:
                assets[asset.address] = side.described(asset, assets.get(asset.address))
            found, columns = side.flows(), list(walk.start.column_names.values())
        flows |= {(flow.source, flow.target): flow for flow in found[:MOST_FLOWS]}
        left_out += len(found[MOST_FLOWS:])
        full += [direction] if len(side.shown) > MOST_ASSETS else []
    about = sources.table_facts(store, OUTSIDE, External, [] if start.catalog else [start.table])
    url = next((each.url for each in about.values()), None)
    return LineageMap(
        start, depth, url, columns, list(assets.values()), list(flows.values()), left_out, full
    )


class _Side:
    def __init__(self, walk: Traversal, direction: Direction, *, whole: bool) -> None:
        self._walk, self._direction, self._whole = walk, direction, whole
        self.shown = [walk.start]
        self._onward: dict[Asset, set[Asset]] = {}

    def choose(self, depth: int, expand: Sequence[str]) -> None:
        for asset in self.shown:  # It grows as it is read, breadth first.
            if not depth or self._walk.depths[asset] < depth:
                self._add_neighbours(asset, FIRST_ASSETS)
        for key in expand:
            for asset in [a for a in self.shown if MappedAsset(a.address).key == key]:
                self._add_neighbours(asset, MOST_ASSETS)

    def _add_neighbours(self, asset: Asset, most: int) -> None:
        room = min(STEP, most + 1 - len(self.shown))
        walked = self._hidden(asset) & self._walk.depths.keys() if room > 0 else ()
        # What is outside the catalogs comes first, since people ask about dashboards.
        self.shown += nsmallest(room, walked, key=attrgetter("catalog", "name"))

    def _hidden(self, asset: Asset) -> set[Asset]:
        if asset not in self._onward:
            nodes = [asset.whole, asset.entered, asset.rows, asset.untraced]
            if not self._whole:
                nodes += (*asset.linked_columns(), *asset.absent.values())
            reached = self._walk.reached.intersection(nodes)
            self._onward[asset] = {after.asset for node in reached for after in node.onward}
        return self._onward[asset].difference(self.shown)

    def described(self, asset: Asset, known: MappedAsset | None) -> MappedAsset:
        """The start is on both sides, and so is all that lies on a loop through it."""
        walk = self._walk
        known = known or MappedAsset(
            asset.address,
            asset.kind,
            () if self._whole else walk.columns(asset),
            possible=asset is not walk.start and walk.is_possible(asset),
            broken=any(faults(asset.traces, [asset.catalog])),
            reads_itself=bool(asset.loops),
        )
        return replace(known, **{f"more_{self._direction}": len(self._hidden(asset))})

    def flows(self) -> list[MappedFlow]:
        """Each asset's first arrow comes before any second, so that a cut leaves none adrift."""
        ranked, place = [], {asset: at for at, asset in enumerate(self.shown)}
        for asset in self.shown:
            links = defaultdict(list)
            for link in asset.links:
                if link.near in place and asset in self._onward[link.near]:
                    links[link.near].append(link)
            for rank, near in enumerate(sorted(links, key=place.__getitem__)):
                ends = near.address, asset.address
                source, target = ends if self._direction == "downstream" else ends[::-1]
                jobs = sorted({link.job for link in links[near] if link.job})
                unsure = all(
                    link.confidence < 1 or all(end is asset.untraced for _, end in link.steps)
                    for link in links[near]
                )
                ranked.append((rank, MappedFlow(source, target, tuple(jobs), unsure)))
        return [flow for _, flow in sorted(ranked, key=lambda pair: pair[0])]
