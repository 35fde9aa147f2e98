"""Restates column lineage in terms of the columns that flags are put on.

An edge may name a whole struct, or a list's `element`. A flag sits on a struct's field, and on
the list itself.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from cognee_iceberg.model import Edge, Endpoint, Table


class Feed(NamedTuple):
    """`source` gives values to `target`, because of `edge`."""

    source: Endpoint
    target: Endpoint
    edge: Edge
    of_holder: bool = False
    """True if `source` is only the struct around the field that is read."""


class _Nesting:
    def __init__(self, tables: Iterable[Table]) -> None:
        self.holders: dict[Endpoint, list[Endpoint]] = {}
        """For each nested column, those around it, nearest first."""
        self.fields = defaultdict[Endpoint, list[Endpoint]](list)
        self._named: dict[Endpoint, Endpoint] = {}
        for table in tables:
            names = {column.id: column.name for column in table.columns}
            for column in (column for column in table.columns if column.parent in names):
                own = Endpoint(table.catalog, table.name, column.name)
                parent = Endpoint(table.catalog, table.name, names[column.parent or 0])
                self.holders[own] = [parent, *self.holders.get(parent, ())]
                for holder in self.holders[own]:
                    self.fields[holder].append(own)
                if column.slot:
                    self._named[own] = self.named(parent)

    def named(self, column: Endpoint) -> Endpoint:
        """For a slot, its list or map."""
        return self._named.get(column, column)

    def within(self, column: Endpoint) -> list[Endpoint]:
        return [column, *self.fields.get(column, ())]


def feeds(edges: Collection[Edge], tables: Iterable[Table]) -> Iterator[Feed]:
    nesting = _Nesting(tables)
    if not nesting.holders:
        yield from (Feed(edge.end, edge.start, edge) for edge in edges)
        return
    # Where it is known which field of a struct takes a value, the struct itself takes none.
    narrower = {
        (holder, part, edge.source, edge.job)
        for edge in edges
        for holder in nesting.holders.get(edge.start, ())
        for part in nesting.within(edge.end)
    }
    whole = {(edge.start, edge.end) for edge in edges}
    for edge in edges:
        start, end = edge.start, edge.end
        for part in nesting.within(end):
            if (start, part, edge.source, edge.job) not in narrower:
                twin = Endpoint(
                    start.catalog, start.table, start.column + part.column[len(end.column) :]
                )
                target = twin if twin in nesting.holders else start
                yield Feed(nesting.named(part), nesting.named(target), edge)
        around = nesting.holders.get(start, ())
        for holder in nesting.holders.get(end, ()):
            if not any((other, holder) in whole for other in around):
                yield Feed(nesting.named(holder), nesting.named(start), edge, of_holder=True)
