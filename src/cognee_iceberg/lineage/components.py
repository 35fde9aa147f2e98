"""Puts a graph that may loop in an order in which it can be worked through once."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

N = TypeVar("N", bound=Hashable)


def strong_components(starts: Iterable[N], onward: Callable[[N], Iterable[N]]) -> list[list[N]]:
    """All that the starts lead to, grouped by loop, each group before those that it leads to.

    This is Kosaraju's algorithm, without recursion, since lineage can be thousands deep.
    """
    finished: list[N] = []
    before = defaultdict[N, list[N]](list)
    unplaced: set[N] = set()
    for start in starts:
        path = [] if start in unplaced else [(start, iter(onward(start)))]
        unplaced.add(start)
        while path:
            node, following = path[-1]
            for other in following:
                before[other].append(node)
                if other not in unplaced:
                    unplaced.add(other)
                    path.append((other, iter(onward(other))))
                    break
            else:
                finished.append(path.pop()[0])
    components = []
    for first in reversed(finished):
        if first in unplaced:
            unplaced.remove(first)
            components.append(members := [first])
            for node in members:
                for other in before.get(node, ()):
                    if other in unplaced:
                        unplaced.remove(other)
                        members.append(other)
    return components
