"""What listings return, and how each result reads as rows of text.

In each, `unverified` says why the last sync could not confirm the table.
"""

from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from typing import Protocol, TypeVar

from msgspec import field

from cognee_iceberg.model import Change, Commit, Edge, Finding, Kind, PartitionField, Ref, Value
from cognee_iceberg.model.findings import FindingKind
from cognee_iceberg.model.jobs import JobRun
from cognee_iceberg.model.provenance import INFERENCE
from cognee_iceberg.model.times import now
from cognee_iceberg.render import phrases
from cognee_iceberg.store.jobs import ImportedSource
from cognee_iceberg.store.ledger import PublishedDataset
from cognee_iceberg.text import clipped, counted, duration, listed, plain

T = TypeVar("T")
Cells = tuple[str, ...]


class Page(list[T]):
    """A list that knows how long it would be without `limit` and `offset`."""

    def __init__(self, rows: Iterable[T], total: int, notes: Iterable[str] = ()) -> None:
        super().__init__(rows)
        self.total = total
        self.notes = list(notes)
        """How the arguments were understood, such as the time that a tag stands for."""


class TableSummary(Value, frozen=True):
    catalog: str
    name: str
    kind: Kind
    owner: str | None
    description: str | None
    unverified: str | None
    columns: tuple[str, ...] = ()
    """Those that the `column` or `personal_data` filter matched."""

    def rows(self, prefix: str) -> Iterator[Cells]:
        matched = (listed(self.columns, 30),) if self.columns else ()
        about = clipped(self.description or "", 100)
        yield prefix + self.name, self.kind, self.owner or "-", *matched, about


class Match(Value, frozen=True):
    catalog: str
    name: str
    score: float
    """From 0 to 1. It orders the hits of one question and says nothing across questions."""
    why: str
    columns: tuple[str, ...]
    """Those that match the question, best first."""
    kind: Kind
    description: str | None
    partitioning: tuple[PartitionField, ...]
    unverified: str | None
    deprecated: str | None = None
    """For a deprecated table, what replaces it and why."""

    def rows(self, prefix: str) -> Iterator[Cells]:
        name = prefix + self.name + (" (view)" if self.kind == "view" else "")
        facts = [clipped(self.description, 100)] if self.description else []
        facts += [phrases.partitioning(self.partitioning)] if self.partitioning else []
        yield name, f"{self.score:.2f}", "; ".join(facts) or "-", self.why


class DatedChange(Change, frozen=True, kw_only=True):
    unverified: str | None

    def rows(self, prefix: str) -> Iterator[Cells]:
        yield (
            phrases.time(self.at, exact=self.exact),
            prefix + self.table,
            phrases.what_changed(self),
        )


class TableCommit(Commit, frozen=True, kw_only=True):
    row_count: int | None
    """Known only when no delete file hides a row."""
    current: bool
    refs: tuple[Ref, ...]
    """The branches and tags that point at it."""
    restored_at: tuple[datetime, ...]
    """When the table was rolled back to it."""
    flags: list[FindingKind]
    """The kinds of the signals about it, cleared or not."""
    run: JobRun | None
    """The run of an imported job that wrote it."""
    unverified: str | None

    def rows(self, prefix: str) -> Iterator[Cells]:
        marks = [*self.flags, *(f"{ref.kind} {ref.name}" for ref in self.refs)]
        marks += [f"rolled back to at {phrases.time(at)}" for at in self.restored_at]
        keys = "".join(f"; {key}={value}" for key, value in self.summary.items())
        run = f"; run {self.run.id} of {self.run.job}" if self.run else ""
        yield self.id, phrases.commit(self) + run + keys, listed(marks)


class JoinKey(Value, frozen=True):
    """In JSON the ends are `from` and `to`, each as `table.column`."""

    source: str = field(name="from")
    target: str = field(name="to")
    confidence: float
    reason: str
    catalog: str
    source_table: str
    target_table: str
    unverified: str | None
    origin: str = field(name="source", default=INFERENCE)
    """Who says so: `inference`, `person`, or an import such as `dbt:shop`. In JSON, `source`."""

    @classmethod
    def of(cls, join: Edge, unverified: Mapping[str, str]) -> "JoinKey":
        start, end = join.start, join.end
        doubt = unverified.get(start.table) or unverified.get(end.table)
        evidence = join.confidence, join.reason
        tables = start.catalog, start.table, end.table
        return cls(str(start), str(end), *evidence, *tables, doubt, join.source)

    @property
    def why(self) -> str:
        return phrases.sourced(self.reason, self.origin)

    def rows(self, prefix: str) -> Iterator[Cells]:
        yield f"{prefix}{self.source} -> {self.target}", f"{self.confidence:.2f}", self.why


class Audit(Value, frozen=True):
    catalog: str
    name: str
    findings: list[Finding]
    unverified: str | None

    def rows(self, prefix: str) -> Iterator[Cells]:
        return ((prefix + self.name, found.kind, phrases.finding(found)) for found in self.findings)


class CatalogStatus(Value, frozen=True):
    catalog: str
    address: str
    last_sync: datetime | None
    """When the last sync that ran to its end began."""
    oldest_sync: datetime | None
    """If that sync skipped or could not confirm some tables, the oldest of their own times."""
    namespaces: int
    tables: int
    views: int
    unverified: dict[str, str]
    cognee: list[PublishedDataset]
    cognee_behind: bool
    sources: list[ImportedSource]
    """The imports that name its tables, and those that name none of any catalog."""

    def rows(self, prefix: str) -> Iterator[Cells]:
        counts = (self.tables, "table"), (self.views, "view"), (self.namespaces, "namespace")
        yield "catalog", f"{self.catalog} at {self.address}"
        yield "last sync", phrases.synced(self.last_sync, self.oldest_sync)
        yield "holds", ", ".join(counted(*count) for count in counts)
        for each in self.cognee:
            state = "behind" if each.behind else "current"
            yield "Cognee", f"{state}: dataset {each.dataset} in {each.location}"
        if not self.cognee:
            yield "Cognee", "behind: not synced to any dataset"
        yield from (("source", imported(source)) for source in self.sources)
        yield from (("unverified", f"{name}: {why}") for name, why in self.unverified.items())


def imported(source: ImportedSource) -> str:
    when = f"{phrases.time(source.imported_at)} ({duration(now() - source.imported_at)} ago)"
    return f"{source.source}: {counted(source.jobs, 'job')}, as of {when}"


class Result(Protocol):
    def rows(self, prefix: str) -> Iterator[Cells]: ...


def cells(result: Result, *, qualified: bool) -> list[Cells]:
    """A result's rows, safe to print. `qualified` puts the catalog before each name."""
    catalog, why = getattr(result, "catalog", None), getattr(result, "unverified", None)
    doubt = (f"UNVERIFIED ({clipped(why, 120)})",) if isinstance(why, str) else ()
    rows = result.rows(f"{catalog}:" if qualified else "")
    return [tuple(map(plain, (*row, *doubt))) for row in rows]
