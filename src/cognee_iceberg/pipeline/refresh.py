"""Brings the store in line with a catalog. This is where an error is kept from becoming a drop."""

from functools import cache, partial
from time import monotonic

from cognee_iceberg.catalogs.reader import ForbiddenError, Listing, Reader, UnsupportedError
from cognee_iceberg.catalogs.selection import Selection
from cognee_iceberg.errors import CatalogError, UnreadableError
from cognee_iceberg.model import dotted, split
from cognee_iceberg.model.times import now
from cognee_iceberg.pipeline.namespaces import Namespaces, is_visible
from cognee_iceberg.pipeline.plan import Plan, is_mass_removal, match_renames, match_twins, plan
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
        self._stored = store.stored(reader.name)
        self._live = {name: t for name, t in self._stored.items() if not t.dropped_at}
        self._tables = TableReader(reader, store, self._stored)
        self._is_visible = cache(partial(is_visible, reader))
        self._unverified: dict[str, str | None] = {}
        self._uuids: dict[str, str | None] = {}
        """Of the stored tables that this pass has read, by name."""

    def run(self, listing: Listing, selection: Selection, allow_mass_removal: bool) -> set[int]:
        """Returns the ids of the tables that it skipped or could not confirm."""
        report, live = self._report, self._live
        work = plan(listing, live, selection)
        report.outside_filters = len(work.outside_filters)
        report.not_iceberg = len(listing.not_iceberg)
        chosen = filter(selection.admits, listing.chosen_by_number)
        report.chosen_by_number = sorted(map(dotted, chosen))
        self._report_gaps(listing, work)
        for name, error in work.hidden.items():
            self._unverified[name] = f"{error.cause}: {error}"
        for name in work.unchanged:
            self._confirm(name)

        namespaces = self._writer and Namespaces(self._store, self._reader, listing, selection)
        if namespaces:
            namespaces.add(entry.identifier[:-1] for entry in work.listed.values())
        gone, arrivals = self._read(work, listing)
        self._apply_renames_and_drops(gone, arrivals, allow_mass_removal)
        if self._writer:
            self._writer.mark_unverified(
                {n: why for n, why in self._unverified.items() if why != live[n].unverified}
            )
        if namespaces:
            report.failed += namespaces.remove_dropped()
        report.failed = sorted(set(report.failed), key=lambda f: (f.cause, f.name, f.error))
        skipped = [*work.outside_filters, *(name for name, why in self._unverified.items() if why)]
        return {live[name].id for name in skipped if name in live}

    def _report_gaps(self, listing: Listing, work: Plan) -> None:
        gaps = dict(listing.gaps)
        with_stored_views = {split(name)[:-1] for name in work.hidden}
        for namespace, error in listing.view_gaps.items():
            stale = namespace in with_stored_views
            if isinstance(error, UnsupportedError) and not stale:
                continue
            # Many readers are granted tables alone, and their syncs must be able to complete.
            if isinstance(error, UnsupportedError) or (error.cause == "denied" and not stale):
                self._report.views_not_listed[dotted(namespace)] = str(error)
            else:
                gaps[namespace] = type(error)(f"Its views cannot be listed: {error}")
        for namespace, error in gaps.items():
            self._report.failed.append(Failure(dotted(namespace), str(error), error.cause))

    def _read(self, work: Plan, listing: Listing) -> tuple[list[str], dict[str, Arrival]]:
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
                    table, history = result.update.state.table, result.update.history
                    columns += len(table.columns) * (1 + len(history.revisions))
                    if name in self._stored:
                        self._uuids[name] = table.uuid
                case Arrival():
                    arrivals[name] = result
                case ForbiddenError() if name in work.unlisted and self._lacks(listing, name):
                    gone.append(name)
                case CatalogError():
                    self._fail(name, result)
                case "unchanged":
                    self._confirm(name)
                case _ if name in work.unlisted:
                    gone.append(name)
                case "not_iceberg":
                    self._report.not_iceberg += 1
                    if name in self._live:  # A table of another format has taken its name.
                        gone.append(name)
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

    def _lacks(self, listing: Listing, name: str) -> bool:
        """Whether the listing is sure to be complete. It is not if it missed a whole namespace."""
        namespace = split(name)[:-1]
        try:
            return namespace in listing.namespaces or not self._is_visible(namespace)
        except CatalogError:
            return False

    def _apply_renames_and_drops(
        self, gone: list[str], arrivals: dict[str, Arrival], allow_mass_removal: bool
    ) -> None:
        if not (gone or arrivals):
            return
        report, leaving = self._report, {name: self._live[name] for name in gone}
        tombstones = (
            t for name, t in self._stored.items() if t.dropped_at and name not in self._uuids
        )
        continued = match_renames(
            [*leaving.values(), *tombstones], {name: new.uuid for name, new in arrivals.items()}
        )
        taken = {table.name for table in continued.values()}
        twins = match_twins(
            (table for name, table in leaving.items() if name not in taken),
            [
                table
                for name, table in self._live.items()
                if name not in leaving and self._uuids.get(name, table.uuid) == table.uuid
            ],
        )
        report.renamed = {old.name: name for name, old in (continued | twins).items()}
        removed = [table for name, table in leaving.items() if name not in report.renamed]
        if not allow_mass_removal and is_mass_removal(len(removed), len(self._live)):
            self._unverified |= {table.name: _MISSING for table in removed}
            report.missing, removed = len(removed), []
        for table in removed:
            report.count("removed", table.name)

        updates = [
            self._count(name, self._tables.read_arrival(arrival, continued.get(name)))
            for name, arrival in arrivals.items()
        ]
        if writer := self._writer:
            with self._store.db.transaction():
                writer.drop(removed, now())
                writer.put(updates)
                for name, original in twins.items():
                    writer.merge(self._live[name], self._tables.merge(original, self._live[name]))

    def _count(self, name: str, read: Read) -> Update:
        self._report.count(read.outcome, name)
        if any(not (c.exact or c.kind.startswith("table_")) for c in read.update.history.changes):
            self._report.dated_loosely += 1
        return read.update

    def _confirm(self, name: str) -> None:
        self._report.unchanged += 1
        if self._live[name].unverified:
            self._unverified[name] = None

    def _fail(self, name: str, error: CatalogError) -> None:
        self._report.failed.append(Failure(name, str(error), error.cause))
        if name in self._live:
            self._unverified[name] = f"{error.cause}: {error}"
