"""Read all of a selection or raise: Cognee forgets whatever a finished run has left out."""

from collections.abc import Iterator

from cognee_iceberg.catalogs.concurrent import concurrently
from cognee_iceberg.catalogs.reader import ListedTable, Listing, Reader, UnsupportedError
from cognee_iceberg.catalogs.selection import Selection
from cognee_iceberg.errors import CatalogError, UnknownNameError
from cognee_iceberg.metadata.parse import Metadata
from cognee_iceberg.model import Identifier, dotted
from cognee_iceberg.text import plain, suggest


def select(
    reader: Reader, namespaces: list[Identifier], selection: Selection, seen: list[str]
) -> list[ListedTable]:
    """The entries at or below `namespaces`, or everywhere if there are none, by namespace.

    `seen` holds the namespaces that earlier runs found, and gains those found now. It tells a
    dropped namespace, whose tables must go, from a mistyped one.
    """

    def enter(namespace: Identifier) -> bool:
        on_the_way = (namespace[: len(root)] == root[: len(namespace)] for root in roots)
        return any(on_the_way) and selection.enters(namespace)

    roots = namespaces or [()]
    listing = reader.list(enter)
    for namespace, error in listing.gaps.items():
        if enter(namespace):
            raise _naming(error, f"Namespace {dotted(namespace)} cannot be listed")
    for namespace, error in listing.view_gaps.items():
        if not isinstance(error, UnsupportedError):
            raise _naming(error, f"The views of {dotted(namespace)} cannot be listed")
    selection.unmatched(listing.names)  # A slip of letter case would forget what it missed.
    for namespace in namespaces:
        if dotted(namespace) not in seen:
            _require(reader, listing, namespace)
            seen.append(dotted(namespace))
    return [
        entry
        for entry in sorted(listing.entries, key=lambda e: (e.identifier[:-1], e.identifier))
        if any(entry.identifier[:-1][: len(root)] == root for root in roots)
        and selection.admits(entry.identifier)
    ]


def load(reader: Reader, entries: list[ListedTable]) -> Iterator[Metadata]:
    """Each entry's metadata, but for those that the catalog says are gone or are not Iceberg."""

    def read(entry: ListedTable) -> Metadata | None:
        try:
            found = reader.load(entry, None)
            return None if isinstance(found, str) else found.parse(reader.name, entry.identifier)
        except CatalogError as error:
            raise _naming(error, f"{dotted(entry.identifier)} cannot be read") from error

    return filter(None, concurrently(read, entries, reader.workers))


def _require(reader: Reader, listing: Listing, namespace: Identifier) -> None:
    if namespace in listing.namespaces:
        return
    known = reader.list(lambda _: True).namespaces
    advice = suggest(dotted(namespace), list(map(dotted, known))) or " Check `namespaces`."
    raise UnknownNameError(
        plain(f"Catalog {reader.name} has no namespace {dotted(namespace)}.{advice}")
    )


def _naming(error: CatalogError, what: str) -> CatalogError:
    cause = str(error).rstrip(".")
    return type(error)(plain(f"{what}: {cause}. Repair it, or leave it out with `exclude`."))
