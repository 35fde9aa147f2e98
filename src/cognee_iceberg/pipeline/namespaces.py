"""Keeps the stored namespaces in line with a listing. An error never removes one."""

from collections.abc import Iterable

from cognee_iceberg.catalogs.reader import ForbiddenError, Listing, Reader, UnsupportedError
from cognee_iceberg.catalogs.selection import Selection
from cognee_iceberg.errors import CatalogError
from cognee_iceberg.model import Identifier, Namespace, dotted, split
from cognee_iceberg.pipeline.plan import gap_over
from cognee_iceberg.pipeline.report import Failure
from cognee_iceberg.store import Store
from cognee_iceberg.store.writer import Writer


class Namespaces:
    def __init__(
        self, store: Store, reader: Reader, listing: Listing, selection: Selection
    ) -> None:
        self._store, self._reader = store, reader
        self._listing, self._selection = listing, selection
        self._writer = Writer(store, reader.name)
        self._held = {
            namespace.identifier: namespace for namespace in store.namespaces(reader.name)
        }

    def add(self, needed: Iterable[Identifier]) -> None:
        """Store what is new or changed, ahead of the tables that need it."""
        held, seen = self._held, self._listing.namespaces
        selected = (id for id in seen if id in held or self._selection.admits(id))
        wanted = _with_ancestors({*selected, *needed})
        current = (seen.get(id) or held.get(id) or Namespace(id) for id in wanted)
        unlisted = (id for id in wanted - held.keys() if not self._was_listed(id))
        self._writer.put_namespaces(
            [namespace for namespace in current if namespace != held.get(namespace.identifier)],
            [],
            self._store.surroundings(self._reader.name).updated(unlisted=unlisted),
        )

    def remove_dropped(self) -> list[Failure]:
        """Once the tables are stored, remove what is gone, and note what is there but not ours."""
        listing, failures, gone = self._listing, [], set()
        tables = set(map(split, self._store.names(self._reader.name)))
        occupied = _with_ancestors({table[:-1] for table in tables})
        for id in self._held.keys() - listing.namespaces.keys() - occupied:
            try:
                if (
                    self._selection.admits(id)
                    and not gap_over(listing, id)
                    and not is_visible(self._reader, id)
                ):
                    gone.add(id)
            except CatalogError as error:
                failures.append(Failure(dotted(id), str(error), error.cause))
        gone -= _with_ancestors(self._held.keys() - gone)
        surroundings = self._store.surroundings(self._reader.name).updated(
            unsynced={*(entry.identifier for entry in listing.entries), *listing.not_iceberg}
            - tables,
            listed=filter(self._was_listed, listing.namespaces),
            dropped=gone,
        )
        self._writer.put_namespaces([], sorted(map(dotted, gone)), surroundings)
        return failures

    def _was_listed(self, namespace: Identifier) -> bool:
        view_gap = self._listing.view_gaps.get(namespace)
        return (
            self._selection.enters(namespace)
            and not gap_over(self._listing, namespace)
            and (view_gap is None or isinstance(view_gap, UnsupportedError))
        )


def is_visible(reader: Reader, namespace: Identifier) -> bool:
    """Look up a namespace that the listing lacks. Some catalogs deny what does not exist."""
    try:
        return reader.namespace_exists(namespace)
    except ForbiddenError:
        return False


def _with_ancestors(namespaces: Iterable[Identifier]) -> set[Identifier]:
    return {namespace[:depth] for namespace in namespaces for depth in range(1, len(namespace) + 1)}
