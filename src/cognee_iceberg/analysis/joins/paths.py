"""The chain of joins that leads from one table to another."""

from collections import defaultdict
from collections.abc import Iterable
from heapq import heappop, heappush
from math import log

from cognee_iceberg.model import Edge

_HOP = 0.5
"""What a hop costs beside its doubt, so that a sure detour does not beat a likely direct join."""
_CHASM = 1.0
"""The cost of a chasm trap: meeting at a table that both sides refer to multiplies their rows."""

_Stop = tuple[str, bool]
"""A table, and whether it was reached by following a reference to it."""


def join_path(joins: Iterable[Edge], a: str, b: str) -> list[Edge]:
    """The shortest and surest chain from `a` to `b`, in order; empty if there is none.

    Where two tables on the way are joined on several columns, all of those joins are given.
    """
    links: defaultdict[str, dict[_Stop, list[Edge]]] = defaultdict(dict)
    for join in joins:
        source, target = join.start.table, join.end.table
        links[source].setdefault((target, True), []).append(join)
        links[target].setdefault((source, False), []).append(join)

    start = (a, False)
    came_from: dict[_Stop, _Stop] = {}
    queue = [(0.0, start, start)]
    while queue:
        cost, stop, previous = heappop(queue)
        if stop in came_from:
            continue
        came_from[stop] = previous
        table, referred_to = stop
        if table == b:
            break
        for onward, between in links[table].items():
            if onward[0] != table and onward not in came_from:
                doubt = -log(max(join.confidence for join in between))
                chasm = _CHASM if referred_to and not onward[1] else 0.0
                heappush(queue, (cost + _HOP + doubt + chasm, onward, stop))
    else:
        return []

    path: list[Edge] = []
    while stop != start:
        previous = came_from[stop]
        path[:0] = sorted(links[previous[0]][stop], key=lambda j: (-j.confidence, j.start, j.end))
        stop = previous
    return path
