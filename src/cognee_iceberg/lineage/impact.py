"""Which views depend on a table or on one of its columns, through views on views."""

from collections import defaultdict, deque
from collections.abc import Iterable
from dataclasses import dataclass, field

from cognee_iceberg.lineage.locate import WHOLE_TABLE
from cognee_iceberg.model import ColumnRef, Lineage, Value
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


def impact(lineages: Iterable[Lineage], table: str, column: str | None = None) -> list[Dependent]:
    """The views that depend on a table or column, nearest first. Either may have been dropped."""
    views = {lineage.view: lineage for lineage in lineages}
    readers = defaultdict(list)
    for lineage in views.values():
        for name in {*lineage.tables, *([table] if _lost(lineage, table) else [])}:
            readers[name].append(lineage)

    reached = {table: _Reach(0, whole=not column, columns={column} if column else set())}
    queue = deque([table])
    while queue:
        name = queue.popleft()
        change = reached[name]
        # With no column given, every column of the table counts.
        changed = _Changed(name, None if name == table and not column else change.columns)
        for lineage in readers[name]:
            fed = _fed(lineage, changed)
            filters = change.filters or any(map(changed.overlaps, lineage.uses))
            whole = change.whole or (name == table and _lost(lineage, table, column))
            if lineage.view == table or not (fed or filters or whole):
                continue
            reach = reached.setdefault(lineage.view, _Reach(change.depth + 1))
            before = reach.extent()
            reach.via.add(name)
            reach.columns |= fed
            reach.filters |= filters
            reach.whole |= whole
            if reach.extent() != before:
                queue.append(lineage.view)
    del reached[table]
    dependents = (_dependent(views[name], reach) for name, reach in reached.items())
    return sorted(dependents, key=lambda dependent: (dependent.depth, dependent.view))


class _Changed:
    """Some columns of one table, or all."""

    def __init__(self, table: str, columns: set[str] | None) -> None:
        self._table = table
        self._columns = columns
        self._holders = {path for column in columns or () for path in ancestors(column)}

    def covers(self, ref: ColumnRef) -> bool:
        return ref.table == self._table and (
            self._columns is None
            or ref.column in self._columns
            or not self._columns.isdisjoint(ancestors(ref.column))
        )

    def overlaps(self, ref: ColumnRef) -> bool:
        return self.covers(ref) or (ref.table == self._table and ref.column in self._holders)


def _fed(lineage: Lineage, changed: _Changed) -> set[str]:
    """The narrowest of a view's columns that hold the change: one field, not its whole struct."""
    touched = {name for name, refs in lineage.columns.items() if any(map(changed.overlaps, refs))}
    covered = {name for name in touched if any(map(changed.covers, lineage.columns[name]))}
    holders = {path for name in touched for path in ancestors(name)}
    return {name for name in covered | (touched - holders) if covered.isdisjoint(ancestors(name))}


def _lost(lineage: Lineage, table: str, column: str | None = None) -> bool:
    """Whether the view's SQL names this table or column, though it is gone."""
    table = table.casefold()
    gone = {ref.column.casefold() for ref in lineage.missing if ref.table.casefold() == table}
    if WHOLE_TABLE in gone or table in map(str.casefold, lineage.external):
        return True
    return bool(column and not gone.isdisjoint(map(str.casefold, (column, *ancestors(column)))))


def _dependent(lineage: Lineage, reach: _Reach) -> Dependent:
    return Dependent(
        view=lineage.view,
        depth=reach.depth,
        via=tuple(sorted(reach.via)),
        columns=tuple(name for name in lineage.columns if name in reach.columns),
        filters=reach.filters,
        broken=lineage.broken,
        faults=why_broken(lineage),
    )


def why_broken(lineage: Lineage) -> tuple[str, ...]:
    upstream = (f"it reads the broken view {name}" for name in lineage.broken_upstream)
    return (*lineage.faults, *upstream)
