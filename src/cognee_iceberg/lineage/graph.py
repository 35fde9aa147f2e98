"""Lineage as a graph that is walked the same way upstream and downstream.

A node is a column of an asset, or one of a few things that a walk can learn of the whole asset.
Each link is turned into steps between nodes once, so a walk only unites sets of nodes. The steps
between columns far outnumber the others, and are made only when a walk needs them.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from cognee_iceberg.model import Endpoint, SqlTrace
from cognee_iceberg.model.edges import OUTSIDE, EdgeKind
from cognee_iceberg.model.facts import Fact
from cognee_iceberg.model.jobs import External, JobTrace

Direction = Literal["upstream", "downstream"]

ColumnEdge = tuple[EdgeKind, int, int]
"""An edge's kind, and the ids of the columns at its near and far ends."""


class Node:
    __slots__ = ("asset", "back", "column", "onward")

    def __init__(self, asset: "Asset", column: str = "") -> None:
        self.asset, self.column = asset, column
        self.onward: list[Node] = []
        """Where it leads, in other assets. For a column, `Asset.connect_onward` fills it."""
        self.back: list[Node] = []
        """What leads to it, if it is a column or an asset's rows. See `Asset.connect_back`."""


NodeStep = tuple[Node, Node]


@dataclass(eq=False, slots=True)
class Link:
    """All that one view or job makes a walk do, from the asset `near` to the next."""

    near: "Asset"
    far: "Asset"
    source: str
    job: str
    confidence: float
    reason: str
    unknown: str | None
    """Why its columns are not all known."""
    _edges: Collection[ColumnEdge]
    """Those that are not yet steps."""
    _steps: list[NodeStep]

    @property
    def steps(self) -> list[NodeStep]:
        self.connect_columns()
        return self._steps

    def connect_columns(self) -> None:
        if edges := self._edges:
            self._edges, near, far = (), self.near, self.far
            steps = [
                (near.column(a), far.column(b) if kind == "derived_from" else far.rows)
                for kind, a, b in edges
                if a in near.column_names and (kind == "filters_on" or b in far.column_names)
            ]
            self.add(list(_through_nesting(near, far, steps)) if near.holders else steps)

    def add(self, steps: list[NodeStep]) -> None:
        self._steps += steps
        rows, loops = self.far.rows, self.near is self.far
        for start, end in steps:
            if end.column or end is rows:
                end.back.append(start)
            if not loops:
                start.onward.append(end)


class Asset:
    """A table, a view, or something outside the catalogs."""

    def __init__(
        self,
        id: int,
        catalog: str,
        name: str,
        kind: str,
        unverified: str | None,
        columns: Mapping[int, str],
        facts: Collection[Fact],
    ) -> None:
        self.id, self.catalog, self.name, self.unverified = id, catalog, name, unverified
        self.address = Endpoint(catalog, name)
        self.sort_key = f"{name}\0{catalog}"
        self.kind = next((fact.kind for fact in facts if isinstance(fact, External)), kind)
        self.traces = [fact for fact in facts if isinstance(fact, SqlTrace | JobTrace)]
        self._by_origin = {(trace.source, trace.job): trace for trace in self.traces}
        self.incomplete = any(trace.missing or trace.unparsed for trace in self.traces)
        """Whether it may read more than its links say."""
        self.column_names = columns
        self._columns: dict[int, Node] = {}
        self.whole = Node(self)
        """It is reached whichever of its columns one looks at."""
        self.rows = Node(self)
        """The start of the walk decides which rows it has."""
        self.untraced = Node(self)
        """Any of its columns may be reached, through something that could not be traced."""
        self.entered = Node(self)
        """Any other of its nodes is reached."""
        self.absent: dict[str, Node] = {}
        """The columns that it lacks and that a reader names, in lower case."""
        self.links: list[Link] = []
        """Those that lead to it."""
        self.loops: list[NodeStep] = []
        """The steps from it to itself, as when a job merges into a table that it reads."""
        self.irregular = False
        """Whether it has loops, or a link from it is not fully traced."""
        self.unconnected_onward: list[Link] = []
        self.unconnected_back: list[Link] = []
        """The links from it and to it whose columns may have no steps yet."""

    def connect_onward(self) -> None:
        while self.unconnected_onward:
            self.unconnected_onward.pop().connect_columns()

    def connect_back(self) -> None:
        while self.unconnected_back:
            self.unconnected_back.pop().connect_columns()

    def column(self, id: int) -> Node:
        if id not in self._columns:
            self._columns[id] = Node(self, self.column_names[id])
        return self._columns[id]

    def linked_columns(self) -> list[Node]:
        """In order, those that a step or a walk has touched so far. No other can be reached."""
        return [self._columns[id] for id in self.column_names if id in self._columns]

    @cached_property
    def columns(self) -> dict[int, Node]:
        return {id: self.column(id) for id in self.column_names}

    @cached_property
    def holders(self) -> dict[Node, list[Node]]:
        """For each nested field, the columns that hold it, outermost first."""
        if "." not in "".join(self.column_names.values()):
            return {}
        return {
            node: [self.node(path) for path in _prefixes(node.column) if path in self._ids]
            for node in self.columns.values()
            if "." in node.column
        }

    @cached_property
    def fields(self) -> dict[Node, list[Node]]:
        """For each column that holds others, all that it holds."""
        found = defaultdict(list)
        for field, holders in self.holders.items():
            for holder in holders:
                found[holder].append(field)
        return found

    def node(self, column: str) -> Node:
        """The empty name stands for the whole asset."""
        return self.column(self._ids[column]) if column else self.whole

    @cached_property
    def _ids(self) -> dict[str, int]:
        return {name: id for id, name in self.column_names.items()}

    def nodes_named(self, column: str) -> set[Node]:
        """Where a walk from a column starts. A field that is gone starts at what held it."""
        paths = [*_prefixes(column), column]
        present = [self.node(path) for path in paths if path in self._ids]
        absent = (self.absent.get(path.casefold()) for path in paths)
        return {*present[-1:], *filter(None, absent)}

    def trace(self, source: str, job: str) -> SqlTrace | JobTrace | None:
        return self._by_origin.get((source, job))


def connect(
    near: Asset,
    far: Asset,
    direction: Direction,
    origin: tuple[str, str],
    edges: Collection[ColumnEdge],
    guess: tuple[float, str],
    source_has_columns: bool = False,
) -> None:
    """Add the edges that one source and job has between two assets.

    `source_has_columns` says that some job of the source links columns of the two.
    """
    downstream = direction == "downstream"
    read, reader = (near, far) if downstream else (far, near)
    trace = reader.trace(*origin)
    # A parent run, such as the outer of Spark's two, repeats its child's tables with no columns.
    repeats = isinstance(trace, JobTrace) and trace.tables_only and source_has_columns
    unknown = None if repeats else _why_unknown(read, trace, edges)
    steps: list[NodeStep] = []
    if any(kind != "may_read" for kind, _, _ in edges):
        steps += (near.whole, far.whole), (near.rows, far.rows)
    steps.append((near.untraced, far.untraced))
    if unknown:
        steps.append((near.entered, far.untraced))
    if downstream and trace:
        for column, effect in _absent_columns(read, reader, trace):
            steps.append((near.absent.setdefault(column.casefold(), Node(near)), effect))
    near.irregular |= near is far or bool(unknown)
    link = Link(near, far, *origin, *guess, unknown, edges, [])
    link.add(steps)
    if near is far:
        near.loops += link.steps
    else:
        far.links.append(link)
        far.unconnected_back.append(link)
        near.unconnected_onward.append(link)


def _through_nesting(near: Asset, far: Asset, steps: list[NodeStep]) -> Iterator[NodeStep]:
    """A struct leads where its fields do. A field leads where its struct does, as narrowly as
    is known: to the same field of a copied struct, and not to all of the copy."""
    direct, within = defaultdict[Node, set[Node]](set), defaultdict[Node, set[Node]](set)
    for start, end in steps:
        direct[start].add(end)
        for node in (start, *near.holders.get(start, ())):
            within[node].add(end)
    for field in {field for start in direct for field in near.fields.get(start, ())}:
        inherited = {end for holder in near.holders[field] for end in direct.get(holder, ())}
        wide = {holder for end in inherited | within[field] for holder in far.holders.get(end, ())}
        within[field] |= inherited - wide
    return ((start, end) for start, ends in within.items() for end in ends)


def _why_unknown(
    read: Asset, trace: SqlTrace | JobTrace | None, edges: Collection[ColumnEdge]
) -> str | None:
    if reason := trace and untraced(trace):
        return reason
    if read.catalog == OUTSIDE and not any(a or b for _, a, b in edges):
        return f"the columns read from {read.name} are not known"
    if all(kind == "may_read" for kind, _, _ in edges):
        return "its SQL could not be parsed"
    return None


def untraced(trace: SqlTrace | JobTrace) -> str | None:
    """Why the columns of a view, or of what a job writes, are not all known."""
    if isinstance(trace, JobTrace):
        return trace.unknown
    if trace.materialized:
        return "the columns that its materialized view reads are not recorded"
    return trace.unparsed


def _absent_columns(
    read: Asset, reader: Asset, trace: SqlTrace | JobTrace
) -> Iterable[tuple[str, Node]]:
    """The columns that a reader names in vain, each with what that means for the reader."""
    if isinstance(trace, JobTrace) and not (trace.missing or trace.renamed):
        return ()
    named = [(ref, ref.column, reader.whole) for ref in trace.missing]
    if isinstance(trace, JobTrace):
        named += [(ref, former, reader.whole) for former, ref in trace.renamed]
    else:
        named += [(ref, ref.column, reader.untraced) for ref in trace.unresolved]
    return [(name, node) for ref, name, node in named if ref.column and ref.whole == read.address]


def _prefixes(path: str) -> list[str]:
    return [path[:at] for at, character in enumerate(path) if character == "."]
