"""Ties imported jobs to the tables as they are now, tracing only those that a change can reach."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from msgspec.structs import replace

from cognee_iceberg.errors import StoreError
from cognee_iceberg.jobs.matching import Matcher, TableDirectory
from cognee_iceberg.model import Endpoint, Job, fingerprint
from cognee_iceberg.model.edges import outside
from cognee_iceberg.model.jobs import Dataset, JobTrace, KnownTable
from cognee_iceberg.model.names import fold_case
from cognee_iceberg.store import Store, jobs, name_index, sources
from cognee_iceberg.store.database import batches
from cognee_iceberg.store.jobs import (
    LinkedSource,
    LinkOutcome,
    PendingWork,
    SourceSettings,
    StoredJob,
)
from cognee_iceberg.store.name_index import NameChanges
from cognee_iceberg.store.personal_data import follow_personal_data
from cognee_iceberg.version import __version__

if TYPE_CHECKING:
    from cognee_iceberg.jobs.linker import JobLinker
    from cognee_iceberg.lineage.relation import Relation


class _OvertakenError(StoreError):
    """A sync changed a table while a job that names it was being traced."""


def link_jobs(store: Store, only: Collection[str], changes: NameChanges | None = None) -> None:
    """Link these sources, and in the others the jobs that `changes` reach.

    Call it with the lock on jobs held.
    """
    db = store.db
    imported = jobs.pending(db)
    reached = name_index.jobs_seeking(db, changes.keys) if changes else {}
    # A table that comes to have a name, or loses it, can change what all other names are taken for.
    whole = {*only, *(name_index.jobs_seeking(db, changes.moved) if changes and reached else ())}
    for source, given in jobs.settings(db).items():
        while source in whole or changes:
            with suppress(_OvertakenError):
                directory = table_directory(store)
                some = None if source in whole else reached.get(source, ())
                if some is None or not _link_some(store, source, given, directory, some):
                    _link_all(store, source, given, directory)
                # If no import asked for this, a sync did, and that follows personal data itself.
                work = jobs.pending(db).get(source) if source in imported else None
                if work == PendingWork.PERSONAL_DATA:
                    follow_personal_data(store)
                jobs.clear_pending(db, source)
                break


def _link_all(store: Store, source: str, given: SourceSettings, directory: TableDirectory) -> None:
    stored = jobs.stored_jobs(store.db, source)
    matcher = matcher_for(stored, given, directory)
    _SourceLinker(store, source, stored, matcher).run()
    jobs.put_linked(store.db, source, LinkedSource(_setting(directory), matcher.census))


def _link_some(
    store: Store,
    source: str,
    given: SourceSettings,
    directory: TableDirectory,
    names: Iterable[str],
) -> bool:
    """False, with nothing done, if these jobs cannot be linked without the others."""
    state = jobs.linked(store.db, source)
    if state.setting != _setting(directory):
        return False
    stored = jobs.stored_jobs(store.db, source, names)
    datasets = [dataset for job in stored for dataset in named_by(job)]
    directory.load(datasets)
    matcher = Matcher(directory, given.catalogs, state.census)
    # Other jobs tell the columns of an outside dataset, and learn them from these.
    if not all(matcher.place(dataset).table for dataset in datasets):
        return False
    _SourceLinker(store, source, stored, matcher).run()
    return True


def table_directory(store: Store) -> TableDirectory:
    addresses = {c.name: {c.address, c.warehouse or c.address} for c in store.catalogs()}
    return TableDirectory(name_index.TableFinder(store.db), addresses)


def _setting(directory: TableDirectory) -> str:
    return fingerprint(__version__, directory.addresses)


def matcher_for(
    stored: Sequence[StoredJob], given: SourceSettings, directory: TableDirectory
) -> Matcher:
    read = {dataset for job in stored for dataset in (*job.outline.inputs, *job.outline.others)}
    written = {dataset for job in stored for dataset in job.outline.outputs}
    directory.load(dataset for job in stored for dataset in _sought_by(job))
    matcher = Matcher(directory, given.catalogs)
    matcher.take_census(read, written)
    return matcher


def _sought_by(job: StoredJob) -> tuple[Dataset, ...]:
    return *named_by(job), *job.outcome.suspects


def named_by(job: StoredJob) -> tuple[Dataset, ...]:
    return *job.outline.inputs, *job.outline.outputs, *job.outline.others, *job.outcome.mentions


class _SourceLinker:
    def __init__(
        self, store: Store, source: str, stored: Sequence[StoredJob], matcher: Matcher
    ) -> None:
        self._store, self._source, self._jobs, self._matcher = store, source, stored, matcher
        self._schemas: dict[Endpoint, tuple[str, ...]] = {
            outside(dataset.label): columns
            for job in self._jobs
            for dataset, columns in job.outline.schemas
        }
        self._relation = lru_cache(maxsize=1024)(self._load)

    def run(self) -> None:
        for batch in batches(list(_producers_first(self._jobs))):
            linked: dict[str, tuple[StoredJob, JobLinker]] = {}
            for job in batch:
                is_traced = job.outcome.stamp == self._stamp(job)
                if not is_traced or job.outcome.digest != job.digest:
                    [body] = jobs.load_jobs(self._store.db, self._source, [job.name]).values()
                    job, linker = self._link(job, body, is_traced=is_traced)
                    linked[job.name] = job, linker
                for label, columns in job.outcome.produced.items():
                    # A source's list of columns may be older than its SQL.
                    listed = self._schemas.get(outside(label), ())
                    known = set(fold_case(listed))
                    added = (name for name in columns if name.casefold() not in known)
                    self._schemas[outside(label)] = (*listed, *added)
            if linked:
                self._save(list(linked.values()), batch)

    def _stamp(self, job: StoredJob) -> str:
        return fingerprint(
            __version__,
            job.outline.lineage,
            [
                (placed, placed.table or self._schemas.get(outside(dataset.label)))
                for dataset in dict.fromkeys(_sought_by(job))
                for placed in [self._matcher.place(dataset)]
            ],
        )

    def _link(self, job: StoredJob, body: Job, *, is_traced: bool) -> tuple[StoredJob, "JobLinker"]:
        """A job that `is_traced` keeps its edges, and only its claims are placed again."""
        from cognee_iceberg.jobs.linker import JobLinker  # sqlglot is slow to import.

        body = replace(body, writes=(), keys=()) if is_traced else body
        linker = JobLinker(self._source, body, self._matcher, self._relation, self._schemas)
        linker.link()
        outcome = job.outcome
        if is_traced:
            linker.facts[:0] = outcome.traces
        else:
            traces = tuple((about, f) for about, f in linker.facts if isinstance(f, JobTrace))
            found = tuple(linker.mentions), linker.produced, tuple(linker.unparsed)
            outcome = LinkOutcome("", *found, traces=traces, suspects=tuple(linker.suspects))
            outcome = replace(outcome, stamp=self._stamp(replace(job, outcome=outcome)))
        return replace(job, outcome=replace(outcome, digest=job.digest)), linker

    def _load(self, known: KnownTable) -> "Relation":
        from cognee_iceberg.jobs.relations import of_our_table

        for table in self._store.tables(known.catalog, [known.name]):
            return of_our_table(table, self._store.changes(known.id))
        raise _OvertakenError

    def _save(
        self, linked: Sequence[tuple[StoredJob, "JobLinker"]], before: Sequence[StoredJob]
    ) -> None:
        store, outcomes = self._store, {job.name: job.outcome for job, _ in linked}
        named = (self._matcher.place(d).table for job, _ in linked for d in named_by(job))
        terms = cache(self._matcher.directory.sought_by)
        sought = {job.name: set[str]().union(*map(terms, _sought_by(job))) for job, _ in linked}
        with store.db.transaction():
            if not jobs.are_current(store.db, filter(None, named)):
                raise _OvertakenError
            facts = [pair for _, linker in linked for pair in linker.facts]
            edges = [edge for _, linker in linked for edge in linker.edges]
            same = {
                j.name for j in before if j.outcome.stamp == outcomes.get(j.name, j.outcome).stamp
            }
            sources.put_job_links(store, self._source, list(outcomes), facts, edges, same)
            if outcomes.keys() - same:
                jobs.add_pending(store.db, self._source, PendingWork.PERSONAL_DATA)
            name_index.put_sought_by_jobs(store.db, self._source, sought)
            jobs.put_outcomes(store.db, self._source, outcomes)


def _producers_first(stored: Sequence[StoredJob]) -> Iterator[StoredJob]:
    """Each job after those that write what it reads, unless they form a loop."""
    writers = defaultdict(list)
    for job in stored:
        for dataset in job.outline.outputs:
            writers[dataset.label].append(job)
    seen: set[str] = set()
    pending = [(job, False) for job in reversed(stored)]
    while pending:
        job, ready = pending.pop()
        if ready:
            yield job
        elif job.name not in seen:
            seen.add(job.name)
            pending.append((job, True))
            for dataset in job.outline.inputs:
                pending += ((writer, False) for writer in writers.pop(dataset.label, ()))
