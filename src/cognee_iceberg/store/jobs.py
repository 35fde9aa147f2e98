"""Imported sources, and their jobs as they were read."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from enum import IntEnum

from cognee_iceberg.jobs.matching import Census
from cognee_iceberg.model import Endpoint, Job, Value, fingerprint
from cognee_iceberg.model.edges import OUTSIDE
from cognee_iceberg.model.jobs import LIFECYCLE, Dataset, JobTrace, KnownTable, Unparsed
from cognee_iceberg.model.times import from_millis, now, to_millis
from cognee_iceberg.store import sources
from cognee_iceberg.store.database import Database, pack, unpack
from cognee_iceberg.store.store import Store


class SourceSettings(Value, frozen=True):
    digest: str = ""
    """Of the files and options of its last import."""
    origin: str = ""
    """A digest of where those files lay."""
    catalogs: dict[str, str] = {}
    """Our name for each catalog that its engine names. The key "" stands for all others."""
    unparsed: tuple[Unparsed, ...] = ()
    """What could not even be made a job."""


class PendingWork(IntEnum):
    """Each includes the one before."""

    NOTHING = 0
    LINKING = 1
    PERSONAL_DATA = 2
    """An event that only adds a run is spared this."""


class ImportedSource(Value, frozen=True):
    source: str
    imported_at: datetime
    jobs: int


class JobOutline(Value, frozen=True):
    """What a job names. It tells whether the job must be linked again, and after which others."""

    inputs: tuple[Dataset, ...]
    outputs: tuple[Dataset, ...]
    others: tuple[Dataset, ...]
    schemas: tuple[tuple[Dataset, tuple[str, ...]], ...]
    lineage: str = ""
    """A digest of all that gives it edges. A new run changes only its claims."""

    @classmethod
    def of(cls, job: Job) -> "JobOutline":
        inputs = [dataset for write in job.writes for dataset in write.inputs]
        inputs += (link.input for write in job.writes for link in write.links)
        others = [claim.about for claim in job.claims]
        others += (dataset for key in job.keys for dataset in (key.dataset, key.target))
        outputs = [write.output for write in job.writes]
        read, written, rest = (tuple(dict.fromkeys(each)) for each in (inputs, outputs, others))
        return cls(read, written, rest, job.schemas, fingerprint(job.writes, job.keys, job.schemas))


class LinkOutcome(Value, frozen=True):
    """What linking a job found, besides its edges and facts."""

    stamp: str = ""
    """Covers the job's lineage and all the tables that it named, as they were then."""
    mentions: tuple[Dataset, ...] = ()
    produced: dict[str, tuple[str, ...]] = {}
    unparsed: tuple[Unparsed, ...] = ()
    digest: str = ""
    """Of the whole job, as it was then."""
    traces: tuple[tuple[Endpoint, JobTrace], ...] = ()
    suspects: tuple[Dataset, ...] = ()


class LinkedSource(Value, frozen=True):
    """What all the jobs of a source were last linked by."""

    setting: str = ""
    """A digest of this package's version, and of which catalogs there are and where."""
    census: Census = Census()


class StoredJob(Value, frozen=True):
    name: str
    digest: str
    outline: JobOutline
    outcome: LinkOutcome


def settings(db: Database) -> dict[str, SourceSettings]:
    """By source."""
    rows = sorted(db.rows("SELECT name, settings FROM sources"))
    return {name: unpack(body, SourceSettings) for name, body in rows}


def imported(db: Database, catalog: str | None) -> list[ImportedSource]:
    """Those that say something of this catalog's tables or, with None, of no catalog's."""
    rows = db.rows(
        "SELECT name, imported_at,"
        " (SELECT COUNT(*) FROM jobs j WHERE source = s.name AND j.name <> ?) FROM sources s"
        f" WHERE {'' if catalog else 'NOT'} EXISTS (SELECT 1 FROM facts JOIN assets ON id = asset"
        f" WHERE source = s.name AND job <> '' AND catalog {'=' if catalog else '<>'} ?)",
        LIFECYCLE,
        catalog or OUTSIDE,
    )
    return [ImportedSource(name, from_millis(at), jobs) for name, at, jobs in sorted(rows)]


def import_times(db: Database) -> dict[str, int]:
    return dict(db.rows("SELECT name, imported_at FROM sources"))


def put_source(db: Database, name: str, given: SourceSettings) -> None:
    db.execute(
        "INSERT INTO sources VALUES (?, ?, 0, ?, NULL) ON CONFLICT (name) DO UPDATE"
        " SET imported_at = excluded.imported_at, settings = excluded.settings",
        (name, to_millis(now()), pack(given)),
    )


def pending(db: Database) -> dict[str, PendingWork]:
    """By source, what an import has yet to do, or had when it was stopped."""
    rows = db.rows("SELECT name, pending FROM sources WHERE pending > 0")
    return {name: PendingWork(work) for name, work in rows}


def add_pending(db: Database, source: str, work: PendingWork) -> None:
    sql = "UPDATE sources SET pending = ? WHERE name = ? AND pending < ?"
    db.execute(sql, (int(work), source, int(work)))


def clear_pending(db: Database, source: str) -> None:
    db.execute("UPDATE sources SET pending = 0 WHERE name = ? AND pending > 0", (source,))


def put_jobs(db: Database, source: str, jobs: Sequence[Job]) -> None:
    sql = "SELECT name, digest FROM jobs WHERE source = ? AND name IN"
    held = dict[str, str](db.rows_in(sql, [job.name for job in jobs], source))
    db.executemany(
        "INSERT INTO jobs VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (source, name) DO UPDATE"
        " SET digest = excluded.digest, outline = excluded.outline, body = excluded.body",
        [
            (source, job.name, digest, pack(LinkOutcome()), pack(JobOutline.of(job)), pack(job))
            for job in jobs
            if (digest := fingerprint(job)) != held.get(job.name)
        ],
    )


def remove_jobs(store: Store, source: str, gone: Sequence[StoredJob]) -> None:
    if gone:
        sources.put_job_links(store, source, [job.name for job in gone], (), ())
        rows = [(source, job.name) for job in gone]
        store.db.executemany("DELETE FROM jobs WHERE source = ? AND name = ?", rows)


def linked(db: Database, source: str) -> LinkedSource:
    [(body,)] = db.rows("SELECT linked FROM sources WHERE name = ?", source)
    return unpack(body, LinkedSource) if body else LinkedSource()


def put_linked(db: Database, source: str, state: LinkedSource) -> None:
    if state != linked(db, source):
        db.execute("UPDATE sources SET linked = ? WHERE name = ?", (pack(state), source))


def put_outcomes(db: Database, source: str, outcomes: Mapping[str, LinkOutcome]) -> None:
    db.executemany(
        "UPDATE jobs SET outcome = ? WHERE source = ? AND name = ?",
        [(pack(outcome), source, name) for name, outcome in outcomes.items()],
    )


def stored_jobs(db: Database, source: str, names: Iterable[str] | None = None) -> list[StoredJob]:
    """Those named, or all."""
    sql = "SELECT name, digest, outline, outcome FROM jobs WHERE source = ?"
    rows = (
        db.rows(sql, source) if names is None else db.rows_in(f"{sql} AND name IN", names, source)
    )
    return [
        StoredJob(name, digest, unpack(outline, JobOutline), unpack(outcome, LinkOutcome))
        for name, digest, outline, outcome in sorted(rows)
    ]


def load_jobs(db: Database, source: str, names: Iterable[str]) -> dict[str, Job]:
    rows = db.rows_in("SELECT name, body FROM jobs WHERE source = ? AND name IN", names, source)
    return {name: unpack(body, Job) for name, body in rows}


def are_current(db: Database, tables: Iterable[KnownTable]) -> bool:
    """Whether no sync has altered, dropped or forgotten any of them since they were read."""
    wanted = {(table.id, table.structure, table.dropped) for table in tables}
    sql = "SELECT id, structure, dropped_at FROM assets WHERE id IN"
    rows = db.rows_in(sql, [id for id, _, _ in wanted])
    return wanted == {(id, structure, bool(dropped_at)) for id, structure, dropped_at in rows}
