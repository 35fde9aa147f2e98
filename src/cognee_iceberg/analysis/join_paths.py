"""The chain of joins that leads from one table to another.

Dijkstra's search runs from both ends, so it asks for the joins of only the tables near them.
"""

from collections.abc import Callable, Iterable
from heapq import heappop, heappush
from math import inf, log
from typing import NamedTuple

_HOP = 0.5
"""What a hop costs beside its doubt, so that a sure detour does not beat a likely direct join."""
_CHASM = 1.0
"""The cost of a chasm trap: meeting at a table that both sides refer to multiplies their rows."""


class JoinHop(NamedTuple):
    """The table `start` refers to the table `end`."""

    start: str
    end: str
    confidence: float


HopsOf = Callable[[str], Iterable[JoinHop]]
"""Gives the joins that start or end at a table."""

_Arrival = tuple[str, bool]
"""A table, and whether it was reached by following a reference to it."""


def shortest_path(hops_of: HopsOf, a: str, b: str) -> list[JoinHop]:
    """The shortest and surest chain from `a` to `b`, in order; empty if there is none."""
    forward, backward = _Search(a, hops_of), _Search(b, hops_of)
    best, ends = (0.0 if a == b else inf), {forward: (a, False), backward: (b, False)}
    # A chain that has not been found yet has at least one hop that neither search has taken.
    while forward.radius + _HOP + backward.radius < best:
        near, far = sorted((forward, backward), key=lambda search: search.radius)
        for stop in near.advance():
            for other in filter(far.costs.__contains__, ((stop[0], False), (stop[0], True))):
                cost = near.costs[stop] + far.costs[other] + _CHASM * (stop[1] and other[1])
                if cost < best:
                    best, ends = cost, {near: stop, far: other}
    return [*forward.way_back(ends[forward])[::-1], *backward.way_back(ends[backward])]


class _Search:
    def __init__(self, start: str, hops_of: HopsOf) -> None:
        self._hops_of = hops_of
        self._queue = [(0.0, (start, False))]
        self._came_from: dict[_Arrival, tuple[_Arrival, JoinHop]] = {}
        self.costs = {(start, False): 0.0}

    @property
    def radius(self) -> float:
        """Every stop that costs less has been gone on from."""
        return self._queue[0][0] if self._queue else inf

    def advance(self) -> list[_Arrival]:
        """Go on from the nearest stop, and return those that it makes cheaper."""
        cost, stop = heappop(self._queue)
        (table, referred_to), improved = stop, []
        for hop in self._hops_of(table) if cost == self.costs[stop] else ():
            onward = (hop.end, True) if hop.start == table else (hop.start, False)
            total = cost + _HOP - log(hop.confidence) + _CHASM * (referred_to and not onward[1])
            if onward[0] != table and total < self.costs.get(onward, inf):
                self.costs[onward], self._came_from[onward] = total, (stop, hop)
                heappush(self._queue, (total, onward))
                improved.append(onward)
        return improved

    def way_back(self, stop: _Arrival) -> list[JoinHop]:
        hops = []
        while stop in self._came_from:
            stop, hop = self._came_from[stop]
            hops.append(hop)
        return hops
