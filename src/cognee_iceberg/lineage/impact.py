"""Which views depend on a table or on one of its columns, through views on views."""

from collections import defaultdict, deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from cognee_iceberg.model import Edge, Endpoint, SqlTrace, Value
from cognee_iceberg.model.facts import OUTSIDE
from cognee_iceberg.model.names import ancestors


class Dependent(Value, frozen=True):
    """A view that a change would reach."""

    view: str
    depth: int
    """1 if it reads the table itself, 2 if through one other view, and so on."""
    via: tuple[str, ...]
    """The table, or the other dependents, through which the change reaches it."""
    columns: tuple[str, ...] = ()
    """Its own columns whose values come from what changes."""
    filters: bool = False
    """Whether what changes also decides its rows, in a filter, join, grouping or order."""
    broken: bool = False
    faults: tuple[str, ...] = ()
    """Why it is broken."""
    catalog: str = ""


@dataclass
class _Reach:
    """How far a change has spread into one table or view."""

    depth: int
    whole: bool = False
    """Whether all of its readers depend on the change, whichever columns they read."""
    filters: bool = False
    columns: set[str] = field(default_factory=set)
    via: set[str] = field(default_factory=set)

    def extent(self) -> tuple[bool, bool, int]:
        return self.whole, self.filters, len(self.columns)


def once_gone(table: Endpoint) -> Endpoint:
    """Where the edges of views that still name a table end, once the catalog has lost it."""
    return Endpoint(OUTSIDE, table.table.casefold())


def impact(
    edges: Iterable[Edge], traces: Mapping[Endpoint, SqlTrace], start: Endpoint
) -> list[Dependent]:
    """The views that depend on a table or column, nearest first. Either may have been dropped."""
    table, column = start.whole, start.column
    readers: dict[Endpoint, dict[Endpoint, list[Edge]]] = defaultdict(lambda: defaultdict(list))
    order: dict[Endpoint, dict[str, None]] = defaultdict(dict)
    orphans = set()
    for edge in edges:
        view, read = edge.start.whole, edge.end.whole
        if read == once_gone(table) and view.catalog == table.catalog:
            read = table
            orphans.add(view)
        readers[read][view].append(edge)
        order[view][edge.start.column] = None

    reached = {table: _Reach(0, whole=not column, columns={column} if column else set())}
    queue = deque([table])
    while queue:
        read = queue.popleft()
        change = reached[read]
        # With no column given, every column of the table counts.
        changed = _Changed(None if read == table and not column else change.columns)
        for view, between in readers[read].items():
            fed = _fed(between, changed)
            used = (edge.end.column for edge in between if edge.kind == "filters_on")
            filters = change.filters or any(map(changed.overlaps, used))
            lost = read == table and (view in orphans or _misses(traces.get(view), start))
            if view == table or not (fed or filters or change.whole or lost):
                continue
            reach = reached.setdefault(view, _Reach(change.depth + 1))
            before = reach.extent()
            reach.via.add(read.table)
            reach.columns |= fed
            reach.filters |= filters
            reach.whole |= change.whole or lost
            if reach.extent() != before:
                queue.append(view)
    del reached[table]
    dependents = []
    for view, reach in reached.items():
        faults = traces[view].broken if view in traces else ()
        columns = tuple(name for name in order[view] if name in reach.columns)
        spread = reach.depth, tuple(sorted(reach.via)), columns, reach.filters
        dependents.append(Dependent(view.table, *spread, bool(faults), faults, view.catalog))
    return sorted(dependents, key=lambda dependent: (dependent.depth, dependent.view))


class _Changed:
    """Some columns of one table, or all."""

    def __init__(self, columns: set[str] | None) -> None:
        self._columns = columns
        self._holders = {path for column in columns or () for path in ancestors(column)}

    def covers(self, column: str) -> bool:
        return self._columns is None or not self._columns.isdisjoint((column, *ancestors(column)))

    def overlaps(self, column: str) -> bool:
        return self.covers(column) or column in self._holders


def _fed(edges: Iterable[Edge], changed: _Changed) -> set[str]:
    """The narrowest of a view's columns that hold the change: one field, not its whole struct."""
    pairs = [(e.start.column, e.end.column) for e in edges if e.kind == "derived_from"]
    touched = {name for name, origin in pairs if changed.overlaps(origin)}
    covered = {name for name, origin in pairs if changed.covers(origin)}
    holders = {path for name in touched for path in ancestors(name)}
    return {name for name in covered | (touched - holders) if covered.isdisjoint(ancestors(name))}


def _misses(trace: SqlTrace | None, start: Endpoint) -> bool:
    """Whether a view's SQL names this column, or a struct that held it, though it is gone."""
    if not (trace and start.column):
        return False
    gone = {ref.column.casefold() for ref in trace.missing if ref.table == start.table}
    return not gone.isdisjoint(map(str.casefold, (start.column, *ancestors(start.column))))
