"""Walks along lineage, for any query that needs one. Only the rows asked for are described."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from operator import attrgetter
from typing import Any

from cognee_iceberg.errors import InputError
from cognee_iceberg.lakehouse.cache import StoreCache
from cognee_iceberg.lineage.graph import Asset, Direction, Link, NodeStep
from cognee_iceberg.lineage.walk import Traversal
from cognee_iceberg.model import Endpoint, SqlTrace
from cognee_iceberg.model.edges import OUTSIDE
from cognee_iceberg.model.jobs import JobTrace
from cognee_iceberg.render.lineage import Affected, Hop, Upstream, Walk
from cognee_iceberg.store import Store
from cognee_iceberg.store.lineage import LineageGraph
from cognee_iceberg.text import listed

ALL = slice(None)


class LineageCache(StoreCache):
    """It also keeps what walks have loaded, for as long as that part of the lineage stays."""

    def __init__(self) -> None:
        super().__init__()
        self._graphs: dict[Direction, tuple[str, LineageGraph]] = {}

    @contextmanager
    def graph(self, store: Store, direction: Direction) -> Iterator[LineageGraph]:
        with self._lock:
            generation = store.generation()
            checked, graph = self._graphs.pop(direction, ("", None))
            if not graph or (checked != generation and not graph.holds_for(store)):
                graph = LineageGraph(direction)
            yield graph
            self._graphs[direction] = generation, graph


def upstream(
    store: Store,
    start: Endpoint,
    *,
    depth: int = 0,
    rows: slice = ALL,
    cache: LineageCache | None = None,
) -> Walk[Upstream]:
    """What feeds a table, or the values of one column. A `depth` of 0 sets no bound."""
    with walking(store, "upstream", start, depth, cache) as walk:
        found = (Upstream(**_described(walk, asset)) for asset in walk.nearest_first(rows))
        return Walk(found, start, walk.addresses(), walk.cut, _gaps(walk, _visible(store)))


def downstream(
    store: Store,
    start: Endpoint,
    *,
    depth: int = 0,
    rows: slice = ALL,
    cache: LineageCache | None = None,
) -> Walk[Affected]:
    """What depends on a table or column. Either may have been dropped."""
    with walking(store, "downstream", start, depth, cache) as walk:
        return Walk(affected_in(walk, rows, _visible(store)), start, walk.addresses(), walk.cut)


def affected_in(walk: Traversal, rows: slice, catalogs: Collection[str]) -> Iterator[Affected]:
    """Some rows of a walk downstream, for one who may see these catalogs."""
    for asset in walk.nearest_first(rows):
        reasons = tuple(faults(asset.traces, catalogs))
        yield Affected(
            **_described(walk, asset),
            view=asset.name if asset.kind == "view" else None,
            filters=asset.rows in walk.reached,
            broken=bool(reasons),
            faults=reasons,
        )


@contextmanager
def walking(
    store: Store, direction: Direction, start: Endpoint, depth: int, cache: LineageCache | None
) -> Iterator[Traversal]:
    if depth < 0:
        raise InputError("depth cannot be negative. A depth of 0 means all.")
    with (cache or LineageCache()).graph(store, direction) as graph:
        yield graph.walk(store, start, depth)


def _visible(store: Store) -> set[str]:
    return {OUTSIDE, *(state.name for state in store.catalogs())}


def _gaps(walk: Traversal, visible: Collection[str]) -> Iterator[str]:
    """Where more may lie upstream than the rows say. What is gone is not named."""
    lacking, unparsed = set[str](), set[str]()
    for asset in filter(attrgetter("incomplete"), walk.depths):
        name = asset.address.seen_from(walk.start.catalog)
        if any(ref.catalog in visible for trace in asset.traces for ref in trace.missing):
            lacking.add(name)
        if any(trace.unparsed for trace in asset.traces):
            unparsed.add(name)
    if lacking:
        yield f"A table or column that is gone was read by {listed(sorted(lacking))}."
    if unparsed:
        yield f"SQL that could not be traced may read more for {listed(sorted(unparsed))}."


def _described(walk: Traversal, asset: Asset) -> dict[str, Any]:
    arrivals = walk.arrivals(asset)
    hops = tuple(_hop(asset, link, steps) for link, steps in arrivals)
    return {
        "name": asset.name,
        "kind": asset.kind,
        "catalog": asset.catalog,
        "depth": walk.depths[asset],
        "via": tuple(near.name for near in dict.fromkeys(link.near for link, _ in arrivals)),
        "columns": walk.columns(asset),
        "source": hops[0].source,
        "job": hops[0].job,
        "hops": hops,
        "possible": walk.is_possible(asset),
        "unknown": _unknown(walk, asset, arrivals) if asset.untraced in walk.reached else None,
        "unverified": asset.unverified,
    }


def _hop(asset: Asset, link: Link, steps: list[NodeStep]) -> Hop:
    return Hop(
        link.near.catalog,
        link.near.name,
        link.source,
        link.job or None,
        tuple(sorted({(start.column, end.column) for start, end in steps if end.column})),
        all(end is asset.untraced for _, end in steps),
        link.confidence,
        link.reason or None,
    )


def _unknown(
    walk: Traversal, asset: Asset, arrivals: list[tuple[Link, list[NodeStep]]]
) -> str | None:
    for link, _ in arrivals:
        if link.unknown:
            return link.unknown
    if walk.whole and not walk.is_possible(asset):
        return None  # The question was about tables, and the step that lacks columns says so.
    for link, steps in arrivals:
        for start, end in steps:
            if start is link.near.untraced:
                return f"it lies beyond {link.near.name}, and the way there is not fully traced"
            if end is asset.untraced:
                name = next(name for name, node in link.near.absent.items() if node is start)
                return f"its SQL names {name}, which may be this column"
    return "a job that is not fully traced reads and writes it"


def faults(traces: Iterable[SqlTrace | JobTrace], catalogs: Collection[str]) -> Iterator[str]:
    """Why a view or a job cannot run, without naming any table of another catalog than these."""
    visible = {OUTSIDE, *catalogs}
    for trace in traces:
        if isinstance(trace, SqlTrace):
            yield from trace.broken
            continue
        job = f"job {trace.job}"
        yield from (
            f"{job} reads {r}, which is gone" for r in trace.missing if r.catalog in visible
        )
        yield from (
            f"{job} reads {ref} by its former name {former}"
            for former, ref in trace.renamed
            if ref.catalog in visible
        )
