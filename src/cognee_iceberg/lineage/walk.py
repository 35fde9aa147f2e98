"""A breadth-first walk of the lineage graph, and how it came to each asset."""

from collections.abc import Callable, Collection, Iterator
from itertools import chain
from operator import attrgetter

from cognee_iceberg.lineage.graph import Asset, Link, Node, Step
from cognee_iceberg.model import Endpoint

_ASSET, _ENTERED, _ONWARD = map(attrgetter, ("asset", "entered", "onward"))


class Traversal:
    def __init__(
        self, start: Asset, column: str, depth: int, expand: Callable[[set[Asset]], None]
    ) -> None:
        """Walk `depth` links, or with 0 all. `expand` loads the links that lead on from assets."""
        self.start = start
        self.levels: list[set[Asset]] = []
        """The assets at each depth. The first is the start."""
        self.depths: dict[Asset, int] = {}
        self.reached: set[Node] = set()
        self.cut = False
        """Whether the walk would have gone on but for `depth`."""
        self._last: set[Node] = set()
        """If it was cut, the nodes from which it did not go on."""

        expand({start})
        nodes = start.nodes_named(column) if column else {start.whole, *start.columns.values()}
        # A loop can add nothing to a start that is reached as a whole.
        barred = set() if column else {start.rows, start.untraced}
        nodes.add(start.entered)
        looping = set[Asset]()
        while nodes:
            assets = set(map(_ASSET, nodes))
            new = assets.difference(self.depths)
            expand(new)
            self.depths |= dict.fromkeys(new, len(self.levels))
            self.levels.append(new)
            nodes.update(map(_ENTERED, new))
            looping.update(asset for asset in new if asset.loops)
            for asset in assets & looping:
                nodes |= _closure(nodes, asset.loops) - self.reached - barred
            self.reached |= nodes
            onward = set(chain.from_iterable(map(_ONWARD, nodes))) - self.reached - barred
            if onward and len(self.levels) > depth > 0:
                self.cut, self._last = True, nodes
                break
            nodes = onward

    def __len__(self) -> int:
        return len(self.depths) - 1

    def addresses(self) -> frozenset[Endpoint]:
        return frozenset(map(attrgetter("address"), self.depths))

    def nearest_first(self, span: slice) -> Iterator[Asset]:
        """Some of the assets, without the start. Only the depths that they lie at are sorted."""
        first, stop, _ = span.indices(len(self))
        for level in self.levels[1:]:
            if first < len(level) and stop > 0:
                by_name = sorted(level, key=attrgetter("name", "catalog"))
                yield from sorted(by_name, key=self.is_possible)[max(first, 0) : stop]
            first, stop = first - len(level), stop - len(level)

    def is_possible(self, asset: Asset) -> bool:
        """Whether only something that could not be traced leads to it."""
        return asset.untraced in self.reached and self.reached.isdisjoint(
            (asset.whole, asset.rows, *asset.columns.values())
        )

    def columns(self, asset: Asset) -> tuple[str, ...]:
        """Those that are reached, without the fields of a struct that is."""
        reached, holders = self.reached, asset.holders
        return tuple(
            node.column
            for node in asset.columns.values()
            if node in reached and reached.isdisjoint(holders.get(node, ()))
        )

    def arrivals(self, asset: Asset) -> list[tuple[Link, list[Step]]]:
        """The links by which the walk came to an asset, nearest first, with the steps it took."""
        reached, last, depths = self.reached, self._last, self.depths
        found = [
            (link, taken)
            for link in asset.links
            if link.near in depths
            and (taken := [s for s in link.steps if s[0] in reached and s[0] not in last])
        ]
        return sorted(found, key=lambda each: self._order(each[0]))

    def _order(self, link: Link) -> tuple[object, ...]:
        near = link.near
        return self.depths[near], near.name, near.catalog, -link.confidence, link.source, link.job


def _closure(nodes: set[Node], steps: Collection[Step]) -> set[Node]:
    """All that these steps lead to. They stay within one asset, so they add no depth."""
    found = {start for start, _ in steps if start in nodes}
    while more := {end for start, end in steps if start in found} - found:
        found |= more
    return found
