"""An import, top to bottom: store a source's jobs, tie them to our tables, and report."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from cognee_iceberg.errors import InputError, SyncRunningError, UnknownNameError
from cognee_iceberg.home import PathLike, find_store
from cognee_iceberg.model import Job, Value, fingerprint
from cognee_iceberg.model.jobs import LIFECYCLE, Unparsed
from cognee_iceberg.pipeline.job_linking import link_jobs, matcher_for, named_by, table_directory
from cognee_iceberg.pipeline.linking import relink
from cognee_iceberg.store import Store, jobs
from cognee_iceberg.store.jobs import PendingWork, SourceSettings
from cognee_iceberg.store.locks import lock_for_agent, lock_for_jobs
from cognee_iceberg.store.personal_data import follow_personal_data
from cognee_iceberg.text import abridged, counted, listed, plain, suggest
from cognee_iceberg.version import __version__

Catalogs = str | Mapping[str, str] | None
"""The catalog that a source's tables are in, or our name for each that its engine names."""

_SOURCE_NAME = re.compile(r"[^\x00-\x1f\x7f]{1,200}")


class ImportReport(Value, frozen=True):
    source: str
    jobs: int
    matched: int
    """How many of our tables and views it names."""
    external: int
    """How many other datasets it names."""
    unparsed: list[Unparsed]
    assumed: dict[str, list[str]]
    """By reason for doubt, the datasets that were taken for our tables all the same."""
    undecided: dict[str, list[str]]
    """By reason for doubt, the datasets that were left outside."""

    @property
    def complete(self) -> bool:
        return not self.unparsed

    def lines(self) -> Iterator[str]:
        named = counted(self.matched, "synced table"), counted(self.external, "outside dataset")
        yield f"Imported {self.source}: {counted(self.jobs, 'job')}, naming {' and '.join(named)}."
        for verdict, doubts in (("Taken as ours", self.assumed), ("Left outside", self.undecided)):
            lines = [f"{verdict} ({why}): {listed(names, 5)}" for why, names in doubts.items()]
            yield from map(plain, abridged(lines, 10))
        if self.assumed or self.undecided:
            yield "To decide, give --catalog THEIRS=OURS, or --catalog THEIRS= for another system."
        lines = [f"Not parsed: {each.name}: {each.error}" for each in self.unparsed]
        yield from map(plain, abridged(lines, 20))


class Importer:
    """Reads no catalog. Use it through `importing`, which keeps other imports out."""

    def __init__(self, store: Store, kind: str, name: str | None, catalogs: Catalogs) -> None:
        self._store, self._kind, self._name = store, kind, name
        self._catalogs = {"": catalogs} if isinstance(catalogs, str) else dict(catalogs or {})
        self._settings = jobs.settings(store.db)

    def source(self, default: str) -> str:
        """`KIND:NAME`, with the name that the user gave if there is one."""
        from cognee_iceberg.jobs.secret_names import mask_tokens  # An unchanged import skips it.

        name = (default if self._name is None else self._name).strip()
        if not _SOURCE_NAME.fullmatch(name := name.removeprefix(f"{self._kind}:")):
            raise InputError("A source's name needs 1 to 200 printable characters.")
        return f"{self._kind}:{plain(mask_tokens(name))}"

    def load_jobs(self, source: str, names: Iterable[str] | None = None) -> dict[str, Job]:
        """The jobs of these names, or else all, as the last import left them."""
        if names is None:
            names = [job.name for job in jobs.stored_jobs(self._store.db, source)]
        return jobs.load_jobs(self._store.db, source, names)

    def replace(
        self,
        paths: Sequence[PathLike],
        digest: str,
        read: Callable[[], tuple[str, Sequence[Job], Sequence[Unparsed]]],
    ) -> ImportReport:
        """Replace all the jobs of a source. `read` gives its default name, jobs and errors.

        `digest` must cover all that `read` reads. If it is the last import's, `read` is skipped.
        """
        digest = fingerprint(__version__, self._kind, self._name, self._catalogs, digest)
        for source, known in self._settings.items():
            if known.digest == digest:
                return self._finish(source, known, PendingWork.NOTHING)
        default, found, unparsed = read()
        source, origin = self.source(default), fingerprint([str(Path(p).resolve()) for p in paths])
        old = jobs.stored_jobs(self._store.db, source)
        if old and self._name is None and self._settings[source].origin != origin:
            written = {write.output.label for job in found for write in job.writes}
            before = {dataset.label for job in old for dataset in job.outline.outputs}
            if before and written.isdisjoint(before):
                raise InputError(
                    f"The source {source} came from another place and writes other tables. To keep "
                    f"both, give another name with --source. To replace it, give --source {source}."
                )
        kept = {job.name for job in found}
        given = SourceSettings(digest, origin, self._catalogs_of(source), tuple(unparsed))
        gone = [job for job in old if job.name not in kept]
        return self._finish(source, given, PendingWork.PERSONAL_DATA, found, gone)

    def update(
        self, source: str, found: Sequence[Job], unparsed: Sequence[Unparsed] = ()
    ) -> ImportReport:
        """Add or replace some jobs of a source, and leave its others."""
        given = SourceSettings(catalogs=self._catalogs_of(source), unparsed=tuple(unparsed))
        return self._finish(source, given, PendingWork.LINKING, found)

    def _catalogs_of(self, source: str) -> dict[str, str]:
        """They are remembered until others are given."""
        known = [state.name for state in self._store.catalogs()]
        for name in filter(None, self._catalogs.values()) if known else ():
            if name.casefold() not in map(str.casefold, known):
                raise UnknownNameError(f"There is no catalog {name!r}.{suggest(name, known)}")
        return self._catalogs or self._settings.get(source, SourceSettings()).catalogs

    def _finish(
        self,
        source: str,
        given: SourceSettings,
        work: PendingWork,
        found: Sequence[Job] = (),
        gone: Sequence[jobs.StoredJob] = (),
    ) -> ImportReport:
        store = self._store
        with store.db.transaction(quiet=not gone):
            jobs.put_source(store.db, source, given)
            jobs.add_pending(store.db, source, work)
            jobs.put_jobs(store.db, source, found)
            jobs.remove_jobs(store, source, gone)
        link_jobs(store, jobs.pending(store.db))
        return _report(store, source, given)


@contextmanager
def importing(
    kind: str, source: str | None, catalog: Catalogs, home: PathLike | None, store: str | None
) -> Iterator[Importer]:
    with Store.open(find_store(home, store), write=True) as opened:
        with lock_for_jobs(opened):
            yield Importer(opened, kind, source, catalog)
        _relink_all(opened)


def remove_source(store: Store, source: str) -> str:
    """Undo an import, and return the source's full name."""
    known = jobs.settings(store.db)
    named = [name for name in known if source in (name, name.partition(":")[2])]
    if len(named) != 1:
        problem = "Several sources are named" if named else "There is no source"
        raise UnknownNameError(f"{problem} {source!r}.{suggest(source, named or known)}")
    with lock_for_jobs(store), store.db.transaction():
        jobs.remove_jobs(store, named[0], jobs.stored_jobs(store.db, named[0]))
        store.db.execute("DELETE FROM sources WHERE name = ?", named)
        follow_personal_data(store)
    _relink_all(store)
    return named[0]


def _relink_all(store: Store) -> None:
    """A catalog that is being synced is left to that sync, or to the next."""
    for (catalog,) in store.db.rows("SELECT DISTINCT catalog FROM unlinked"):
        with suppress(SyncRunningError), lock_for_agent(store, catalog):
            relink(store, catalog)


def _report(store: Store, source: str, given: SourceSettings) -> ImportReport:
    stored = jobs.stored_jobs(store.db, source)
    matcher = matcher_for(stored, given, table_directory(store))
    matched, external = set[int](), set[str]()
    doubts: dict[bool, dict[str, set[str]]] = {True: defaultdict(set), False: defaultdict(set)}
    for dataset in {dataset for job in stored for dataset in named_by(job)}:
        table, _, _, doubt = matcher.place(dataset)
        if not table:
            external.add(dataset.label)
        elif not table.dropped:
            matched.add(table.id)
        if doubt:
            doubts[bool(table)][doubt].add(dataset.label)
    assumed, undecided = (
        {why: sorted(names) for why, names in sorted(doubts[taken].items())}
        for taken in (True, False)
    )
    unparsed = [*given.unparsed, *(each for job in stored for each in job.outcome.unparsed)]
    count = sum(job.name != LIFECYCLE for job in stored)
    return ImportReport(source, count, len(matched), len(external), unparsed, assumed, undecided)
