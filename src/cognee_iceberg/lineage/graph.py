"""Lineage as a graph that is walked the same way upstream and downstream.

A node is a column of an asset, or one of a few things that a walk can learn of the whole asset.
Whatever takes thought is done once, as links are added. A walk then only unites sets of nodes.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cached_property
from typing import Literal, NamedTuple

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
        """Where it leads, in other assets."""
        self.back: list[Node] = []
        """What leads to it, if it is a column or an asset's rows."""


NodeStep = tuple[Node, Node]


class Link(NamedTuple):
    """All that one view or job makes a walk do, from the asset `near` to the next."""

    near: "Asset"
    source: str
    job: str
    confidence: float
    reason: str
    steps: list[NodeStep]
    unknown: str | None
    """Why its columns are not all known."""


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
        self.incomplete = any(trace.missing or trace.unparsed for trace in self.traces)
        """Whether it may read more than its links say."""
        self.columns = {id: Node(self, name) for id, name in columns.items()}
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

    @cached_property
    def holders(self) -> dict[Node, list[Node]]:
        """For each nested field, the columns that hold it, outermost first."""
        nodes = self.columns.values()
        named = {node.column: node for node in nodes}
        return {
            node: [named[path] for path in _prefixes(node.column) if path in named]
            for node in nodes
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

    def nodes_named(self, column: str) -> set[Node]:
        """Where a walk from a column starts. A field that is gone starts at what held it."""
        paths = [*_prefixes(column), column]
        present = [node for node in self.columns.values() if node.column in paths]
        absent = (self.absent.get(path.casefold()) for path in paths)
        return {*sorted(present, key=lambda node: len(node.column))[-1:], *filter(None, absent)}

    def trace(self, source: str, job: str) -> SqlTrace | JobTrace | None:
        return next((t for t in self.traces if (t.source, t.job) == (source, job)), None)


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
    steps = [
        (near.columns[a], far.columns[b] if kind == "derived_from" else far.rows)
        for kind, a, b in edges
        if a in near.columns and (b in far.columns or (kind == "filters_on" and downstream))
    ]
    if near.holders:
        steps = list(_through_nesting(near, far, steps))
    trace = reader.trace(*origin)
    # A parent run, such as the outer of Spark's two, repeats its child's tables with no columns.
    repeats = isinstance(trace, JobTrace) and trace.tables_only and source_has_columns
    unknown = None if repeats else _why_unknown(read, trace, edges)
    if any(kind != "may_read" for kind, _, _ in edges):
        steps += (near.whole, far.whole), (near.rows, far.rows)
    steps.append((near.untraced, far.untraced))
    if unknown:
        steps.append((near.entered, far.untraced))
    if downstream and trace:
        for column, effect in _absent_columns(read, reader, trace):
            steps.append((near.absent.setdefault(column.casefold(), Node(near)), effect))
    near.irregular |= near is far or bool(unknown)
    for start, end in steps:
        if end.column or end is far.rows:
            end.back.append(start)
    if near is far:
        near.loops += steps
        return
    for start, end in steps:
        start.onward.append(end)
    far.links.append(Link(near, *origin, *guess, steps, unknown))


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
    named = [(ref, ref.column, reader.whole) for ref in trace.missing]
    if isinstance(trace, JobTrace):
        named += [(ref, former, reader.whole) for former, ref in trace.renamed]
    else:
        named += [(ref, ref.column, reader.untraced) for ref in trace.unresolved]
    return [(name, node) for ref, name, node in named if ref.column and ref.whole == read.address]


def _prefixes(path: str) -> list[str]:
    return [path[:at] for at, character in enumerate(path) if character == "."]
