"""A breadth-first walk of the lineage graph, and how it came to each asset."""

from collections import defaultdict
from collections.abc import Callable, Collection, Container, Iterable, Iterator
from functools import cached_property
from itertools import chain, filterfalse, islice
from operator import attrgetter

from cognee_iceberg.lineage.graph import Asset, Link, Node, NodeStep
from cognee_iceberg.model import Endpoint

_ASSET, _ONWARD = attrgetter("asset"), attrgetter("onward")


class Traversal:
    """A walk from a whole table follows no columns, since they far outnumber the assets. It works
    back to the start from those of an asset only when asked for its `columns` or `arrivals`."""

    def __init__(
        self, start: Asset, column: str, depth: int, expand: Callable[[set[Asset]], None]
    ) -> None:
        """Walk `depth` links, or with 0 all. `expand` loads the links that lead on from assets."""
        self.start = start
        self.levels: list[set[Asset]] = []
        """The assets at each depth. The first is the start."""
        self.depths: dict[Asset, int] = {}
        self.reached: set[Node] = set()
        """From a whole table, it has an asset's columns and rows once `columns` has been asked."""
        self.cut = False
        """Whether the walk would have gone on but for `depth`."""
        self._last: set[Node] = set()
        """If it was cut, the nodes from which it did not go on."""
        self.whole = not column
        """Whether it starts from a whole table."""
        # A loop can add nothing to a start that is reached as a whole.
        self._decided = {start.rows, start.untraced} if self.whole else set()
        """The nodes that are known to be reached or not, besides those in `reached`."""

        expand({start})
        nodes = {start.whole} if self.whole else start.nodes_named(column)
        self._spread(nodes | {start.entered}, depth, expand)
        if self.whole:
            self.reached.update(start.columns.values())
        self._passed: Container[Asset] = (
            self.depths.keys() - self.levels[-1] if self.cut else self.depths
        )
        """The assets from which it went on."""

    def _spread(self, nodes: set[Node], depth: int, expand: Callable[[set[Asset]], None]) -> None:
        looping = set[Asset]()
        while nodes:
            assets = set(map(_ASSET, nodes))
            new = assets.difference(self.depths)
            expand(new)
            self.depths |= dict.fromkeys(new, len(self.levels))
            self.levels.append(new)
            for asset in filter(attrgetter("irregular"), new):
                nodes.add(asset.entered)
                if asset.loops:
                    looping.add(asset)
            for asset in assets & looping:
                nodes |= _closure(nodes, asset.loops) - self.reached - self._decided
            self.reached |= nodes
            for asset in () if self.whole else {node.asset for node in nodes if node.column}:
                asset.connect_onward()
            onward = set(chain.from_iterable(map(_ONWARD, nodes))) - self.reached
            onward -= self._decided
            if onward and len(self.levels) > depth > 0:
                self.cut, self._last = True, nodes
                return
            nodes = onward

    def _work_back(self, nodes: Iterable[Node]) -> None:
        """Decide whether these are reached, by searching no further back than it takes."""
        reached, decided, passed = self.reached, self._decided, self._passed
        pending = list(set(nodes) - reached - decided) if self.whole else []
        decided.update(pending)
        found, waiting = [], defaultdict(list)
        for node in pending:
            node.asset.connect_back()
            origins = [origin for origin in node.back if origin.asset in passed]
            if not reached.isdisjoint(origins):
                reached.add(node)
                found.append(node)
                continue
            for origin in origins:
                waiting[origin].append(node)
                if origin not in decided:
                    decided.add(origin)
                    pending.append(origin)
        for node in found:
            following = waiting.pop(node, ())
            reached.update(following)
            found += following

    def __len__(self) -> int:
        return len(self.depths) - 1

    def addresses(self) -> list[Endpoint]:
        return list(map(attrgetter("address"), self.depths))

    @cached_property
    def assets(self) -> dict[Endpoint, Asset]:
        """The start and all that was reached, by address."""
        return dict(zip(map(attrgetter("address"), self.depths), self.depths, strict=True))

    def nearest_first(self, span: slice) -> Iterator[Asset]:
        """Some of the assets, without the start. Only the depths that they lie at are sorted."""
        first, stop, _ = span.indices(len(self))
        for level in self.levels[1:]:
            if first < len(level) and stop > 0:
                by_name = sorted(level, key=attrgetter("sort_key"))
                sure, possible = (only(self.is_possible, by_name) for only in (filterfalse, filter))
                yield from islice(chain(sure, possible), max(first, 0), stop)
            first, stop = first - len(level), stop - len(level)

    def is_possible(self, asset: Asset) -> bool:
        """Whether only something that could not be traced leads to it."""
        if self.whole:
            return asset.whole not in self.reached
        return asset.untraced in self.reached and self.reached.isdisjoint(
            (asset.whole, asset.rows, *asset.linked_columns())
        )

    def columns(self, asset: Asset) -> tuple[str, ...]:
        """Those that are reached, without the fields of a struct that is."""
        asset.connect_back()
        nodes = asset.linked_columns()
        self._work_back((asset.rows, *nodes))
        reached, holders = self.reached, asset.holders
        return tuple(
            node.column
            for node in nodes
            if node in reached and reached.isdisjoint(holders.get(node, ()))
        )

    def arrivals(self, asset: Asset) -> list[tuple[Link, list[NodeStep]]]:
        """The links by which the walk came to an asset, nearest first, with the steps it took."""
        links = [link for link in asset.links if link.near in self._passed]
        self._work_back(start for link in links for start, _ in link.steps)
        reached, last = self.reached, self._last
        found = [
            (link, taken)
            for link in links
            if (taken := [s for s in link.steps if s[0] in reached and s[0] not in last])
        ]
        return sorted(found, key=lambda each: self._order(each[0]))

    def _order(self, link: Link) -> tuple[object, ...]:
        near = link.near
        return self.depths[near], near.name, near.catalog, -link.confidence, link.source, link.job


def _closure(nodes: set[Node], steps: Collection[NodeStep]) -> set[Node]:
    """All that these steps lead to. They stay within one asset, so they add no depth."""
    found = {start for start, _ in steps if start in nodes}
    while more := {end for start, end in steps if start in found} - found:
        found |= more
    return found
