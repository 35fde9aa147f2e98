"""Brings the store in line with a catalog. This is where an error is kept from becoming a drop."""

from time import monotonic

from cognee_iceberg.catalogs.reader import Listing, Reader
from cognee_iceberg.catalogs.selection import Selection
from cognee_iceberg.errors import CatalogError, UnreadableError
from cognee_iceberg.model import dotted
from cognee_iceberg.model.times import now
from cognee_iceberg.pipeline.namespaces import Namespaces
from cognee_iceberg.pipeline.plan import Plan, is_mass_removal, match_renames, plan
from cognee_iceberg.pipeline.reading import Arrival, Read, TableReader
from cognee_iceberg.pipeline.report import Failure, Progress, SyncReport
from cognee_iceberg.store import Store
from cognee_iceberg.store.writer import Update, Writer

_BATCH_COLUMNS = 20_000
_BATCH_SECONDS = 2.0

_MISSING = (
    "missing from the catalog, along with most others; sync --allow-mass-removal forgets them"
)


class Refresh:
    """One pass over a catalog. With no writer it only fills in the report."""

    def __init__(
        self,
        reader: Reader,
        store: Store,
        writer: Writer | None,
        report: SyncReport,
        progress: Progress,
    ) -> None:
        self._reader, self._store, self._writer = reader, store, writer
        self._report, self._progress = report, progress
        self._held = store.held(reader.name)
        self._tables = TableReader(reader, store, self._held)
        self._unverified: dict[str, str | None] = {}

    def run(self, listing: Listing, selection: Selection, allow_mass_removal: bool) -> None:
        report = self._report
        work = plan(listing, self._held, selection)
        report.outside_filters = work.outside_filters
        report.not_iceberg = len(listing.not_iceberg)
        for namespace, error in listing.gaps.items():
            report.failed.append(Failure(dotted(namespace), str(error), error.cause))
        for name, error in work.hidden.items():
            self._unverified[name] = f"{error.cause}: {error}"
        for name in work.unchanged:
            self._confirm(name)

        namespaces = self._writer and Namespaces(self._store, self._reader, listing, selection)
        if namespaces:
            namespaces.add(entry.identifier[:-1] for entry in work.listed.values())
        gone, arrivals = self._read(work)
        self._reshuffle(gone, arrivals, allow_mass_removal)
        if self._writer:
            self._writer.mark_unverified(
                {n: why for n, why in self._unverified.items() if why != self._held[n].unverified}
            )
        if namespaces:
            report.failed += namespaces.settle()
        report.failed.sort(key=lambda failure: (failure.cause, failure.name))

    def _read(self, work: Plan) -> tuple[list[str], dict[str, Arrival]]:
        """Store what is plainly new or changed, and return what needs the whole picture."""
        gone: list[str] = []
        arrivals: dict[str, Arrival] = {}
        batch: list[Update] = []
        columns, written_at = 0, monotonic()
        entries = work.listed | work.unlisted
        for done, (name, result, seconds) in enumerate(self._tables.read(entries), 1):
            self._progress("Reading", done, len(entries))
            self._report.time(name, seconds)
            match result:
                case Read():
                    batch.append(self._count(name, result))
                    columns += len(result.update.table.columns) * (1 + len(result.update.revisions))
                case Arrival():
                    arrivals[name] = result
                case CatalogError():
                    self._fail(name, result)
                case "unchanged":
                    self._confirm(name)
                case _ if name in work.unlisted:
                    gone.append(name)
                case "not_iceberg" if name not in self._held:
                    self._report.not_iceberg += 1
                case _:
                    self._fail(name, UnreadableError("the catalog lists it but cannot load it"))
            if (
                columns > _BATCH_COLUMNS
                or monotonic() - written_at > _BATCH_SECONDS
                or done == len(entries)
            ):
                if self._writer:
                    self._writer.put(batch)
                batch, columns, written_at = [], 0, monotonic()
        return gone, arrivals

    def _reshuffle(
        self, gone: list[str], arrivals: dict[str, Arrival], allow_mass_removal: bool
    ) -> None:
        """Tell renames from drops, and drops from an accident."""
        held, report = self._held, self._report
        displaced = [name for name in arrivals if name in held]
        report.renamed = renamed = match_renames(
            {name: held[name].uuid for name in (*gone, *displaced)},
            {name: arrival.uuid for name, arrival in arrivals.items()},
        )
        removed = [name for name in gone if name not in renamed]
        if not allow_mass_removal and is_mass_removal(len(removed), len(held)):
            self._unverified |= dict.fromkeys(removed, _MISSING)
            report.missing, removed = len(removed), []
        for name in removed:
            report.count("removed", name)

        at, updates = now(), []
        old_names = {new: old for old, new in renamed.items()}
        supplanted = {name for name in displaced if name not in renamed}
        for name, arrival in arrivals.items():
            read = self._tables.settle(arrival, old_names.get(name), name in supplanted, at)
            updates.append(self._count(name, read))
        if self._writer:
            self._writer.reshuffle([*removed, *sorted(supplanted)], renamed, updates, at)

    def _count(self, name: str, read: Read) -> Update:
        self._report.count(read.outcome, name)
        undatable = ("table_created", "table_renamed", "table_replaced")
        if any(not c.exact and c.kind not in undatable for c in read.update.changes):
            self._report.dated_loosely += 1
        return read.update

    def _confirm(self, name: str) -> None:
        self._report.unchanged += 1
        if self._held[name].unverified:
            self._unverified[name] = None

    def _fail(self, name: str, error: CatalogError) -> None:
        self._report.failed.append(Failure(name, str(error), error.cause))
        if name in self._held:
            self._unverified[name] = f"{error.cause}: {error}"
