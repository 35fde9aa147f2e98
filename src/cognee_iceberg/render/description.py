"""A table described once. The terminal, MCP, cards and Markdown each format these sections."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime

from msgspec.structs import asdict

from cognee_iceberg.analysis.audit import ABOUT_ACTIVITY, audit
from cognee_iceberg.analysis.freshness import cadence
from cognee_iceberg.analysis.joins import DEFAULT_CONFIDENCE
from cognee_iceberg.model import (
    Change,
    Column,
    Commit,
    Finding,
    Kind,
    PartitionField,
    PersonalData,
    Ref,
    SortField,
    TableRecord,
    View,
)
from cognee_iceberg.model.annotations import Annotation
from cognee_iceberg.model.facts import UniqueKey
from cognee_iceberg.model.provenance import LINEAGE
from cognee_iceberg.model.statistics import ColumnStats, Statistics
from cognee_iceberg.model.table import is_repeated
from cognee_iceberg.render import neighbours, notes, phrases
from cognee_iceberg.render.neighbours import Neighbour
from cognee_iceberg.render.pruning import pruning_filters
from cognee_iceberg.render.results import JoinKey
from cognee_iceberg.render.sections import OVERVIEW, Item, Section, SectionedAnswer
from cognee_iceberg.render.statistics import STATISTICS, statistics_items
from cognee_iceberg.text import plain

COLUMNS, MIGRATIONS = "Columns", "Schema migrations, newest first"
SQL, COMMITS, JOINS = "SQL", "Recent commits", "Likely joins"

_MOST_RELATED = 20


class DescribedColumn(Column, frozen=True):
    personal_data: PersonalData | None = None
    doc_source: str | None = None
    stats: ColumnStats | None = None

    def item(self) -> Item:
        flag = self.personal_data
        traits = (
            self.type,
            self.required and "required",
            self.identifier and "identifier",
            self.default and f"default {self.default}",
            flag and f"personal data: {flag.category} {flag.confidence:.2f}",
            flag and flag.source == LINEAGE and flag.reason,
            flag and flag.declared and flag.pseudonymised and "pseudonymised",
        )
        doc = phrases.sourced(self.doc, self.doc_source)
        return Item(self.name, doc, tuple(trait for trait in traits if trait), (self,))


class Description(SectionedAnswer, frozen=True, kw_only=True):
    """With `as_of`, the structure of that time, and nothing that holds only for the present."""

    name: str
    kind: Kind
    description: str | None
    description_source: str | None = None
    """`person`, `catalog`, or an import such as `dbt:shop`."""
    owner: str | None
    owner_source: str | None = None
    """The same, or `namespace:NAME` for an owner that it inherits."""
    columns: list[DescribedColumn]
    unique_keys: tuple[UniqueKey, ...] = ()
    """Those that imports declare, besides the identifier fields."""
    partitioning: tuple[PartitionField, ...]
    pruning_filters: list[str]
    """For each partition field, the filters that let a query skip files."""
    sort_order: tuple[SortField, ...]
    properties: dict[str, str]
    moving_properties: tuple[str, ...]
    """The keys of those that move with the commits."""
    location: str | None
    uuid: str | None
    format_version: int
    view: View | None
    latest_commit: Commit | None
    row_count: int | None
    file_count: int | None
    size_bytes: int | None
    last_write: Commit | None
    """The newest commit that changed rows, as a compaction or an empty commit does not."""
    recent_commits: list[Commit]
    """The latest, however old, and then the newest others."""
    next_write_by: datetime | None
    refs: tuple[Ref, ...]
    recent_changes: list[Change]
    """Newest first, without the table's creation."""
    findings: list[Finding]
    notes: tuple[Annotation, ...] = ()
    """All that people and agents have said of it."""
    joins: list[JoinKey]
    reads: tuple[str, ...]
    """What it is built from, by its own SQL or by jobs."""
    read_by: tuple[str, ...]
    may_read: tuple[str, ...] = ()
    """What SQL names that could not be traced, its own or a job's."""
    may_be_read_by: tuple[str, ...] = ()
    upstream: tuple[Neighbour, ...] = ()
    """The same as `reads` and `may_read`, each with its kind and job."""
    downstream: tuple[Neighbour, ...] = ()
    broken: tuple[str, ...] = ()
    """For a view, why it cannot run, down to the change that caused it."""
    statistics: Statistics | None = None
    """From `sync --stats`."""
    as_of: datetime | None = None
    exact: bool = True
    """False if the next change is dated "no later than", and so may have come before `as_of`."""

    def title(self) -> str:
        return title(self)

    def sections(self) -> list[Section]:
        return sections(self)


def describe(
    record: TableRecord, unverified: Mapping[str, str] = {}, *, changes: int = 10, commits: int = 3
) -> Description:
    """`unverified` is by table, for the other ends of its joins."""
    table, activity, flags = record.effective_table(), record.activity, record.known(PersonalData)
    owner, sources = record.owner, {name: d.source for name, d in record.descriptions().items()}
    latest, pace = activity.latest, cadence(activity)
    joins = [e for e in record.edges if e.kind == "joins" and e.confidence >= DEFAULT_CONFIDENCE]
    upstream, downstream = (neighbours.of(record, upstream=way) for way in (True, False))
    migrations = [change for change in record.changes if change.kind != "table_created"]
    stats = record.statistics.columns if record.statistics else {}
    return Description(
        catalog=table.catalog,
        name=table.name,
        kind=table.kind,
        description=table.description,
        description_source=sources.get(""),
        owner=table.owner,
        owner_source=owner.source if owner else None,
        columns=[
            DescribedColumn(
                **asdict(c),
                personal_data=flags.get(c.name),
                doc_source=sources.get(c.name),
                stats=stats.get(c.name),
            )
            for c in table.columns
        ],
        unique_keys=tuple({key.columns: key for _, key in record.every(UniqueKey)}.values()),
        partitioning=table.partitioning,
        pruning_filters=pruning_filters(table.partitioning),
        sort_order=table.sort_order,
        properties=record.properties,
        moving_properties=tuple(activity.properties),
        location=table.location,
        uuid=table.uuid,
        format_version=table.format_version,
        view=table.view,
        latest_commit=latest,
        row_count=latest.exact_rows if latest else None,
        file_count=latest.total_files if latest else None,
        size_bytes=latest.total_bytes if latest else None,
        last_write=next((c for c in activity.commits if c.is_write and c.state == "main"), None),
        recent_commits=sorted(activity.commits, key=lambda each: each is not latest)[:commits],
        next_write_by=pace.due if pace else None,
        refs=activity.refs,
        recent_changes=migrations[::-1][:changes],
        findings=audit(record),
        notes=record.annotations,
        joins=[JoinKey.of(join, unverified) for join in sorted(joins, key=lambda j: -j.confidence)],
        statistics=record.statistics,
        reads=neighbours.names(upstream),
        read_by=neighbours.names(downstream),
        may_read=neighbours.names(upstream, possible=True),
        may_be_read_by=neighbours.names(downstream, possible=True),
        upstream=upstream,
        downstream=downstream,
        unverified=record.unverified,
        synced_at=record.synced_at,
    )


def title(table: Description) -> str:
    return plain(f"Iceberg {table.kind} {table.name} in catalog {table.catalog}")


def sections(table: Description) -> list[Section]:
    """Those that have something to say, the most useful first."""
    queries = table.view.queries if table.view else ()
    # A list's plain element adds nothing to the list's own type.
    columns = [c for c in table.columns if not c.slot or c.personal_data]
    lasting, moving = (
        [
            Item(key, value)
            for key, value in table.properties.items()
            if (key in table.moving_properties) == moves
            and not is_repeated(key, value, table.description, table.owner)
        ]
        for moves in (False, True)
    )
    joins = [
        Item(f"{j.source} = {j.target}", j.why, (f"confidence {j.confidence:.2f}",))
        for j in table.joins
    ]
    every = [
        Section(OVERVIEW, [item for item in _overview(table) if item.text]),
        notes.section(table.notes),
        *(
            Section(
                f"{SQL} ({plain(q.dialect)})",
                [Item("", line) for line in q.sql.splitlines() if line.strip()],
            )
            for q in queries
        ),
        Section(COLUMNS, [column.item() for column in columns]),
        Section(
            MIGRATIONS,
            [
                Item(phrases.time(c.at, exact=c.exact), phrases.what_changed(c))
                for c in table.recent_changes
            ],
        ),
        Section(JOINS, joins[:_MOST_RELATED], len(joins)),
        *neighbours.sections(table.upstream, table.downstream),
        Section("Audit findings", _findings(table, activity=False)),
        Section("Properties", lasting, separator=" = "),
        Section(STATISTICS, list(statistics_items(table)), activity=True),
        Section(COMMITS, list(_commits(table)), activity=True),
        Section(
            "Branches and tags",
            [Item(ref.kind, ref.name) for ref in table.refs if ref.name != "main"],
            separator=" ",
            activity=True,
        ),
        Section("Health findings", _findings(table, activity=True), activity=True),
        Section("Properties that move with commits", moving, separator=" = ", activity=True),
    ]
    return [section for section in every if section.items]


def _overview(table: Description) -> Iterator[Item]:
    def sources(fields: Iterable[PartitionField | SortField]) -> tuple[Column, ...]:
        ids = {id for field in fields for id in field.source_ids}
        return tuple(column for column in table.columns if column.id in ids)

    if table.unverified:
        yield Item("UNVERIFIED", f"this is its last good state ({table.unverified})")
    if table.as_of:
        doubt = "" if table.exact else " (the next change has no exact date, and may be older)"
        yield Item("As of", phrases.time(table.as_of) + doubt)
    yield from (Item("BROKEN", reason) for reason in table.broken)
    yield Item("DEPRECATED", notes.deprecation(table.notes) or "")
    yield Item("Description", phrases.sourced(table.description, table.description_source))
    yield Item("Owner", phrases.sourced(table.owner, table.owner_source))
    for key in table.unique_keys:
        yield Item("Unique key", phrases.sourced(", ".join(key.columns), key.source))
    if not table.view:
        yield Item(
            "Layout", phrases.partitioning(table.partitioning), (), sources(table.partitioning)
        )
        yield Item("Filters that prune", "; ".join(table.pruning_filters))
        yield Item(
            "Sort order", ", ".join(map(str, table.sort_order)), (), sources(table.sort_order)
        )
    yield Item("Location", table.location or "")
    yield Item("Format version", str(table.format_version))


def _findings(table: Description, *, activity: bool) -> list[Item]:
    """Personal data is left out, because each column already says so."""
    return [
        Item(found.kind.replace("_", " "), phrases.finding(found))
        for found in table.findings
        if (found.kind in ABOUT_ACTIVITY) == activity and found.kind != "personal_data"
    ]


def _commits(table: Description) -> Iterator[Item]:
    if table.latest_commit and (said := phrases.table_size(table.latest_commit)):
        yield Item("Size", said)
    for commit in table.recent_commits:
        label = "Latest commit" if commit is table.latest_commit else "Commit"
        yield Item(f"{label} {commit.id}", phrases.commit(commit))
    if write := table.last_write:
        told = write is table.latest_commit
        yield Item("Last write of data", phrases.time(write.at) if told else phrases.commit(write))
    if table.next_write_by:
        yield Item("Next write expected by", phrases.time(table.next_write_by))
