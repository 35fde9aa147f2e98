"""A sync, top to bottom: read the catalog into the store, then update the store's projections."""

import logging
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING

from cognee_iceberg.catalogs.connect import open_catalog, respell
from cognee_iceberg.catalogs.reader import Reader
from cognee_iceberg.catalogs.selection import Selection
from cognee_iceberg.errors import CatalogMovedError, CogneeError, EmbedderError
from cognee_iceberg.home import PathLike, find_store
from cognee_iceberg.metadata.remasking import differ_only_in_masks
from cognee_iceberg.model.times import now
from cognee_iceberg.pipeline.background import in_background
from cognee_iceberg.pipeline.linking import relink
from cognee_iceberg.pipeline.refresh import Refresh
from cognee_iceberg.pipeline.report import Progress, SyncReport
from cognee_iceberg.search.update import update_index
from cognee_iceberg.store import Store, statistics
from cognee_iceberg.store.locks import lock_for_sync
from cognee_iceberg.store.signals import all_signals
from cognee_iceberg.store.writer import Writer
from cognee_iceberg.version import __version__

if TYPE_CHECKING:
    from pyiceberg.catalog import Catalog

log = logging.getLogger("cognee_iceberg")


async def sync(
    catalog: "str | Path | Catalog | None" = None,
    *,
    properties: Mapping[str, str] | None = None,
    include: Iterable[str] = (),
    exclude: Iterable[str] = (),
    dataset: str = "lakehouse",
    cognee: bool | Callable[[], None] = True,
    stats: bool | None = None,
    dry_run: bool = False,
    allow_mass_removal: bool = False,
    allow_move: bool = False,
    home: PathLike | None = None,
    store: str | None = None,
    progress: Progress = lambda stage, done, total: None,
) -> SyncReport:
    """Make the store, the search index and a Cognee dataset match a catalog.

    Args:
        catalog: A pyiceberg catalog, the name of one in pyiceberg's configuration, or a folder.
        properties: Settings for the catalog, such as `uri`, over the configured ones.
        include: Patterns for the tables to read. All others are left as they are.
        exclude: Patterns for tables to leave as they are.
        dataset: The Cognee dataset to write to.
        cognee: False leaves Cognee for a later sync. A function is called to configure Cognee,
            after the catalog has answered and before Cognee is imported.
        stats: True also reads manifests, and False erases what was read from them. The choice is
            remembered for the catalog, and None keeps it.
        dry_run: Read and compare everything, and write nothing.
        allow_mass_removal: Forget dropped tables even if they are most of the catalog.
        allow_move: Accept that the catalog's URI or warehouse has changed.
        home: The folder that holds the store.
        store: A PostgreSQL URL, to hold the store in place of that folder.
        progress: Told how far each stage is.

    Raises:
        LakehouseError: If nothing could be done. What fails in part is in the report.
    """
    start = perf_counter()
    location = find_store(home, store)
    selection = Selection(include, exclude)
    connect = partial(open_catalog, catalog, properties or {})
    # A pyiceberg object is connected already, and may belong to this thread.
    by_name = catalog is None or isinstance(catalog, str | Path)
    reader = await in_background(lambda _: connect(), progress) if by_name else connect()
    with closing(reader), Store.open(location, write=not dry_run) as opened, ExitStack() as held:
        respell(reader, [state.name for state in opened.catalogs()])
        if not dry_run:
            held.enter_context(await lock_for_sync(opened, reader.name))
        report = SyncReport(
            catalog=reader.name, address=reader.address, store=opened.label, dry_run=dry_run
        )
        if not allow_move:
            _refuse_a_move(opened, reader)
        await in_background(
            lambda tell: _read(
                reader, location, selection, allow_mass_removal, stats, report, tell
            ),
            progress,
        )
        if not dry_run:
            await _project(opened, dataset, cognee, report, progress)
    report.seconds = round(perf_counter() - start, 3)
    if not report.complete:
        log.warning("Catalog %r was synced only in part. The report says why.", reader.name)
    return report


def _read(
    reader: Reader,
    location: Path | str,
    selection: Selection,
    allow_mass_removal: bool,
    stats: bool | None,
    report: SyncReport,
    progress: Progress,
) -> None:
    began = now()
    progress("Listing", 0, 0)
    listing = reader.list(selection.enters)
    report.unmatched = selection.unmatched(listing.names)
    with Store.open(location) as store:
        writer = None if report.dry_run else Writer(store, reader.name, began)
        if writer:
            writer.begin(reader.address, reader.warehouse, __version__)
            if stats is not None:
                (statistics.turn_on if stats else statistics.turn_off)(store.db, reader.name)
        signals = all_signals(store, reader.name)
        refresh = Refresh(reader, store, writer, report, progress)
        skipped = refresh.run(listing, selection, allow_mass_removal)
        if writer:
            progress("Linking", 0, 0)
            relink(store, reader.name, skipped)
            writer.finish(skipped)
            # Linking comes first, since it can flag a column as personal data.
            if statistics.pending(store.db, reader.name):
                from cognee_iceberg.pipeline.statistics import read_statistics

                read_statistics(reader, store, listing, skipped, report, progress)
            report.note_signals(signals, all_signals(store, reader.name))


async def _project(
    store: Store,
    dataset: str,
    cognee: bool | Callable[[], None],
    report: SyncReport,
    progress: Progress,
) -> None:
    def index(tell: Progress) -> None:
        with Store.open(store.location) as own:
            try:
                report.embedded = update_index(own, report.catalog, partial(tell, "Indexing"))
            except EmbedderError as error:
                report.behind.append(str(error))

    indexing = in_background(index, progress)
    try:
        if cognee:
            from cognee_iceberg.graph.receipt import unchanged
            from cognee_iceberg.graph.settings import load_cognee

            if callable(cognee):
                cognee()
            report.cognee = unchanged(store, report.catalog, dataset)
        if cognee and not report.cognee:  # The index embeds while this thread imports Cognee.
            load_cognee()
            from cognee_iceberg.graph.publisher import publish

            await indexing
            report.cognee = await publish(
                store, report.catalog, dataset, partial(progress, "Publishing")
            )
    except (CogneeError, EmbedderError) as error:
        report.behind.append(str(error))
    except BaseException:
        indexing.cancel()
        raise
    await indexing


def _refuse_a_move(store: Store, reader: Reader) -> None:
    known = store.catalog(reader.name)
    if not known:
        return
    for was, given in ((known.address, reader.address), (known.warehouse, reader.warehouse)):
        if was and given and not differ_only_in_masks(was, given):
            raise CatalogMovedError(
                f"Catalog {reader.name!r} was synced from {was}, and now points at {given}. "
                "If it has moved, sync with --allow-move. "
                "If this is another catalog, give it another name."
            )
