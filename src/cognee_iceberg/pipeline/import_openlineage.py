"""`import openlineage`: lineage and runs from events."""

from collections.abc import Iterable
from functools import partial
from itertools import chain

from cognee_iceberg.home import PathLike
from cognee_iceberg.jobs.files import find_files
from cognee_iceberg.jobs.openlineage import wire
from cognee_iceberg.jobs.openlineage.merge import merge
from cognee_iceberg.pipeline.imports import Catalogs, ImportReport, importing

DEFAULT_SOURCE = "events"


def import_openlineage(
    *paths: PathLike,
    source: str | None = None,
    catalog: Catalogs = None,
    home: PathLike | None = None,
    store: str | None = None,
) -> ImportReport:
    """Add events to those that a source has seen. They may repeat, and come in any order.

    Args:
        paths: Files of JSON or JSON Lines, or folders that hold them.
        source: A name for what is imported. By default, `events`.
        catalog: The synced catalog that the tables are in, or our name for each of the engine's.
        home: The folder that holds the store.
        store: A PostgreSQL URL, to hold the store in place of that folder.

    Raises:
        InputError: If a file is cut short or holds anything but events. Nothing has changed then.
    """
    events = chain.from_iterable(map(wire.read_file, find_files(paths, *wire.SUFFIXES)))
    return _import(events, source, catalog, home, store)


def import_events(
    payloads: Iterable[object],
    *,
    source: str | None = None,
    catalog: Catalogs = None,
    home: PathLike | None = None,
    store: str | None = None,
) -> ImportReport:
    """As `import_openlineage`, for events that are already decoded from JSON."""
    return _import(wire.read_payloads(payloads), source, catalog, home, store)


def _import(
    events: Iterable[wire.LineageEvent],
    name: str | None,
    catalog: Catalogs,
    home: PathLike | None,
    store: str | None,
) -> ImportReport:
    with importing("openlineage", name, catalog, home, store) as importer:
        source = importer.source(DEFAULT_SOURCE)
        return importer.update(source, merge(events, partial(importer.load_jobs, source)))
