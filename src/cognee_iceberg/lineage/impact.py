"""What depends on a table or on one of its columns, through views on views."""

from collections import defaultdict, deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from cognee_iceberg.model import Edge, Endpoint, Kind, SqlTrace, Value
from cognee_iceberg.model.facts import outside
from cognee_iceberg.model.names import ancestors

_Readers = Mapping[Endpoint, Mapping[Endpoint, list[Edge]]]
_NO_TRACE = SqlTrace()


class Dependent(Value, frozen=True):
    """A view, or the storage table of a materialized one, that a change would reach."""

    name: str
    depth: int
    """1 if it reads the table itself, 2 if through one other view, and so on."""
    via: tuple[str, ...]
    """The table, or the other dependents, through which the change reaches it, nearest first."""
    columns: tuple[str, ...] = ()
    """Its own columns whose values come from what changes."""
    filters: bool = False
    """Whether what changes also decides its rows, in a filter, join, grouping or order."""
    broken: bool = False
    faults: tuple[str, ...] = ()
    """Why it is broken."""
    catalog: str = ""
    kind: Kind = "view"
    possible: bool = False
    """True if it may depend on what changes, and that could not be traced."""
    unknown: str | None = None
    """What could not be traced. Its `columns` and `filters` may then say too little."""


@dataclass
class _Reach:
    """How far a change has spread into one table or view."""

    depth: int
    whole: bool = False
    """Whether all of its readers depend on the change, whichever columns they read."""
    filters: bool = False
    columns: set[str] = field(default_factory=set)
    via: set[Endpoint] = field(default_factory=set)
    possible: bool = False
    unknown: str | None = None

    def extent(self) -> tuple[bool, bool, int]:
        return self.whole, self.filters, len(self.columns)


def impact(
    edges: Iterable[Edge], traces: Mapping[Endpoint, SqlTrace], start: Endpoint
) -> list[Dependent]:
    """What depends on a table or column, nearest first. Either may have been dropped."""
    table, gone = start.whole, outside(start.table)
    readers: dict[Endpoint, dict[Endpoint, list[Edge]]] = defaultdict(lambda: defaultdict(list))
    order: dict[Endpoint, dict[str, None]] = defaultdict(dict)
    for edge in edges:
        view, read = edge.start.whole, edge.end.whole
        readers[table if read == gone and view.catalog == table.catalog else read][view].append(
            edge
        )
        order[view][edge.start.column] = None

    reached = _spread(readers, traces, start)
    _add_possible(reached, readers, traces, start)
    dependents = [
        Dependent(
            view.table,
            reach.depth,
            tuple(read.table for read in sorted(reach.via, key=lambda r: (reached[r].depth, r))),
            tuple(name for name in order[view] if name in reach.columns),
            reach.filters,
            bool(trace.broken),
            trace.broken,
            view.catalog,
            "table" if trace.materialized else "view",
            reach.possible,
            reach.unknown,
        )
        for view, reach in reached.items()
        for trace in [traces.get(view, _NO_TRACE)]
        if view != table
    ]
    return sorted(dependents, key=lambda each: (each.depth, each.possible, each.name))


def _spread(
    readers: _Readers, traces: Mapping[Endpoint, SqlTrace], start: Endpoint
) -> dict[Endpoint, _Reach]:
    """What the change is known to reach."""
    table, column = start.whole, start.column
    reached = {table: _Reach(0, whole=not column, columns={column} if column else set())}
    queue = deque([table])
    while queue:
        read = queue.popleft()
        change = reached[read]
        # With no column given, every column of the table counts.
        changed = _Changed(None if read == table and not column else change.columns)
        for view, between in readers[read].items():
            reads = [edge.end for edge in between if edge.kind == "reads"]
            if view == table or not reads:
                continue
            trace, fed = traces.get(view, _NO_TRACE), _fed(between, changed)
            used = (edge.end.column for edge in between if edge.kind == "filters_on")
            filters = change.filters or any(map(changed.overlaps, used))
            lost = read == table and (table not in reads or _names(trace.missing, start))
            if not (fed or filters or change.whole or lost):
                continue
            reach = reached.setdefault(view, _Reach(change.depth + 1))
            before = reach.extent()
            reach.via.add(read)
            reach.columns |= fed
            reach.filters |= filters
            reach.whole |= change.whole or lost
            if reach.extent() != before:
                queue.append(view)
    return reached


def _add_possible(
    reached: dict[Endpoint, _Reach],
    readers: _Readers,
    traces: Mapping[Endpoint, SqlTrace],
    start: Endpoint,
) -> None:
    """Follows the change into what could not be traced, and from there into every reader."""
    queue = deque(sorted(reached, key=lambda read: reached[read].depth))
    while queue:
        read = queue.popleft()
        change = reached[read]
        for view in readers[read]:
            trace = traces.get(view, _NO_TRACE)
            if trace.unparsed:
                unknown = trace.unparsed
            elif trace.materialized:
                unknown = "the columns that its materialized view reads are not recorded"
            elif read == start.whole and _names(trace.unresolved, start):
                unknown = f"its SQL names {start.column}, which may be this column"
            elif change.unknown:
                unknown = f"it reads {read.table}, which is not fully traced"
            else:
                continue
            if view == start.whole:
                continue
            reach = reached.setdefault(view, _Reach(change.depth + 1, possible=True))
            reach.via.add(read)
            reach.depth = min(reach.depth, change.depth + 1)
            if not reach.unknown:
                reach.unknown = unknown
                queue.append(view)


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


def _names(absent: Iterable[Endpoint], start: Endpoint) -> bool:
    """Whether these absent columns include the one that changes, or a struct that held it."""
    if not start.column:
        return False
    gone = {ref.column.casefold() for ref in absent if ref.table == start.table}
    return not gone.isdisjoint(map(str.casefold, (start.column, *ancestors(start.column))))
