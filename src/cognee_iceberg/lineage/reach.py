"""What lies downstream of many columns at once.

A walk from each would cross a shared hub once for each of them. Here every node is visited once,
and what it leads to is a set of assets, held as the bits of a number.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from cognee_iceberg.lineage.components import strong_components
from cognee_iceberg.lineage.graph import Asset, Node


class Recipients(NamedTuple):
    total: int
    first: list[tuple[Asset, bool]]
    """Each with whether only something that could not be traced leads to it."""


def reach(starts: Collection[Node], assets: Sequence[Asset], most: int) -> dict[Node, Recipients]:
    """`assets` has all that the starts can lead to, in the order in which to list them."""
    places = {asset: 2 * place for place, asset in enumerate(assets)}
    loops = defaultdict(list)
    for start, end in (step for asset in assets for step in asset.loops):
        loops[start].append(end)

    def onward(node: Node) -> list[Node]:
        if node.column:
            node.asset.connect_onward()
        return [*node.onward, *loops.get(node, ()), node.asset.entered]

    def bits(node: Node) -> int:
        """An asset's low bit says that it is reached, and its high bit that this is certain."""
        unsure = node is node.asset.untraced or node is node.asset.entered
        return (0b01 if unsure else 0b11) << places[node.asset]

    components = strong_components(starts, onward)
    wanted = Counter(other for nodes in components for node in nodes for other in onward(node))
    low_bits = int("01" * len(assets) or "0", 2)
    sets: dict[Node, int] = {}
    found = {}
    for nodes in reversed(components):
        following = [other for node in nodes for other in onward(node)]
        held = _union([*map(bits, nodes), *(sets.get(other, 0) for other in following)])
        sets |= dict.fromkeys(nodes, held)
        wanted.subtract(following)
        for node in (*nodes, *following):
            if not wanted[node]:  # Or memory would grow with nodes times assets.
                sets.pop(node, None)
        for node in filter(starts.__contains__, nodes):
            others = held & low_bits & ~(1 << places[node.asset])
            first = [(assets[at // 2], not held >> at & 0b10) for at in _lowest(others, most)]
            found[node] = Recipients(others.bit_count(), first)
    return found


def _union(sets: Iterable[int]) -> int:
    union = 0
    for each in sets:
        union |= each
    return union


def _lowest(bits: int, most: int) -> Iterator[int]:
    for _ in range(min(most, bits.bit_count())):
        rest = bits & bits - 1
        yield (bits ^ rest).bit_length() - 1
        bits = rest
