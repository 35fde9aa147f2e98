"""What `lineage` and `impact` return, and how each result reads as a row of text."""

from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from typing import TypeVar

from cognee_iceberg.model import Endpoint, Value
from cognee_iceberg.model.provenance import VIEW_SQL
from cognee_iceberg.render.results import Cells, Page
from cognee_iceberg.text import listed


class Hop(Value, frozen=True):
    """How a walk came to an asset from one before it, by one view or job."""

    catalog: str
    name: str
    """Of the asset before it."""
    source: str = VIEW_SQL
    job: str | None = None
    columns: tuple[tuple[str, str], ...] = ()
    """Each is a column of the asset before it, and the column that this leads to."""
    possible: bool = False
    confidence: float = 1.0
    """Below 1 if it is a guess that the job means this table. `reason` then says why."""
    reason: str | None = None

    @property
    def address(self) -> Endpoint:
        return Endpoint(self.catalog, self.name)


class Reached(Value, frozen=True, kw_only=True):
    """A table, a view or an outside asset that a walk along lineage came to."""

    name: str
    kind: str
    """`table` or `view`. Outside the catalogs, `external` or a kind such as `dashboard`."""
    catalog: str
    """Empty outside the catalogs."""
    depth: int
    """1 if nothing lies between it and the start, 2 if one table or view does, and so on."""
    via: tuple[str, ...]
    """The names of the assets just before it, nearest to the start first."""
    columns: tuple[str, ...] = ()
    """Its own columns whose values go to the start, or come from it."""
    source: str = VIEW_SQL
    job: str | None = None
    """With `source`, that of the first of its `hops`."""
    hops: tuple[Hop, ...] = ()
    """One for each of `via`, or more where several jobs link the two."""
    possible: bool = False
    """True if only something that could not be traced leads to it."""
    unknown: str | None = None
    """What could not be traced. Its `columns` may then say too little."""
    unverified: str | None = None

    @property
    def address(self) -> Endpoint:
        return Endpoint(self.catalog, self.name)

    def _row(self, prefix: str, usual_kind: str, *effects: object) -> Cells:
        jobs = [f"{hop.job or 'job'} ({hop.source})" for hop in self.hops if hop.source != VIEW_SQL]
        guesses = [
            f"{hop.reason or 'a name may mean another table'} (confidence {hop.confidence:.2f})"
            for hop in self.hops
            if hop.confidence < 1
        ]
        remarks = (
            self.possible and f"POSSIBLE: {self.unknown}",
            *effects,
            not self.possible and self.unknown and f"perhaps more: {self.unknown}",
            jobs and f"by {listed(list(dict.fromkeys(jobs)), 3)}",
            guesses and f"GUESS: {listed(list(dict.fromkeys(guesses)), 3)}",
        )
        kind = "" if self.kind == usual_kind else f" ({self.kind})"
        name = (prefix if self.catalog else "") + self.name + kind
        return name, f"via {listed(self.via)}", "; ".join(str(r) for r in remarks if r)


class Upstream(Reached, frozen=True, kw_only=True):
    """Something that feeds the start."""

    def rows(self, prefix: str) -> Iterator[Cells]:
        yield self._row(prefix, "table", self.columns and f"gives {listed(self.columns)}")


class Affected(Reached, frozen=True, kw_only=True):
    """Something that a change to the start would reach."""

    view: str | None = None
    """Its `name`, if it is a view."""
    filters: bool = False
    """Whether what changes also decides its rows, in a filter, join, grouping or order."""
    broken: bool = False
    faults: tuple[str, ...] = ()
    """Why the view, or a job that writes it, is broken."""

    def rows(self, prefix: str) -> Iterator[Cells]:
        yield self._row(
            prefix,
            "view",
            self.columns and f"feeds {listed(self.columns)}",
            self.filters and "decides its rows",
            self.broken and f"BROKEN: {listed(self.faults)}",
        )


R = TypeVar("R", bound=Reached)


class Walk(Page[R]):
    """What a walk reached, nearest first."""

    def __init__(
        self,
        rows: Iterable[R],
        start: Endpoint,
        reached: Collection[Endpoint],
        cut: bool = False,
        notes: Iterable[str] = (),
    ) -> None:
        super().__init__(rows, len(reached) - 1, notes)
        self.start = start
        self._reached = reached
        self.cut = cut
        """Whether lineage goes on beyond the `depth` that was asked for."""
        self._by_address = {row.address: row for row in self}

    @cached_property
    def reached(self) -> frozenset[Endpoint]:
        """The start and every asset reached, whether or not it is among these rows."""
        return frozenset(self._reached)

    def path(self, row: R) -> list[R]:
        """A shortest way from the start to a row, without the start. It needs an `offset` of 0."""
        path = [row]
        while before := self._by_address.get(path[-1].hops[0].address):
            path.append(before)
        return path[::-1]
