"""Breadth-first listing of a catalog that needs one request for each namespace."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Protocol

from cognee_iceberg.catalogs.concurrent import concurrently
from cognee_iceberg.catalogs.reader import ListedTable, Listing
from cognee_iceberg.errors import CatalogError, UnreadableError
from cognee_iceberg.metadata.properties import parse_namespace
from cognee_iceberg.model import Identifier, Namespace

MAX_DEPTH = 64


class NamespaceTree(Protocol):
    """Each method returns None if the namespace does not exist."""

    def children(self, namespace: Identifier) -> Sequence[Identifier] | None: ...

    def properties(self, namespace: Identifier) -> Mapping[str, str] | None: ...


Lister = Callable[[Identifier], Sequence[ListedTable | Identifier] | None]
"""Lists a namespace's tables, or its views. A non-Iceberg table is a bare identifier."""


class ListingBuilder:
    def __init__(self) -> None:
        self.namespaces: dict[Identifier, Namespace | None] = {}
        self.entries: dict[Identifier, ListedTable] = {}
        self.gaps: dict[Identifier, CatalogError] = {}
        self.not_iceberg: list[Identifier] = []

    def add(self, entry: ListedTable | Identifier) -> None:
        if isinstance(entry, ListedTable):
            self.entries[entry.identifier] = entry
        else:
            self.not_iceberg.append(entry)

    def within_limit(self, namespace: Identifier) -> bool:
        if len(namespace) > MAX_DEPTH:
            self.gaps[namespace[: MAX_DEPTH + 1]] = UnreadableError(
                f"Namespaces are nested more than {MAX_DEPTH} deep; this branch was not read."
            )
        return len(namespace) <= MAX_DEPTH

    def listing(self, enter: Callable[[Identifier], bool]) -> Listing:
        """Fill in the namespaces that exist only as part of a longer name."""
        implied = {*self.namespaces, *(identifier[:-1] for identifier in self.entries)}
        for namespace in {name[: end + 1] for name in implied for end in range(len(name))}:
            if namespace not in self.namespaces:
                self.namespaces[namespace] = Namespace(namespace) if enter(namespace) else None
        entries = [self.entries[identifier] for identifier in sorted(self.entries)]
        return Listing(dict(sorted(self.namespaces.items())), entries, self.gaps, self.not_iceberg)


def walk(
    tree: NamespaceTree,
    listers: Iterable[Lister],
    enter: Callable[[Identifier], bool],
    workers: int,
) -> Listing:
    """List one level at a time, sending that level's requests concurrently."""
    found = ListingBuilder()
    seen: set[Identifier] = {()}
    level = list(tree.children(()) or ())

    def describe(namespace: Identifier) -> None:
        properties = tree.properties(namespace)
        if properties is None:
            del found.namespaces[namespace]
        else:
            found.namespaces[namespace] = parse_namespace(namespace, properties)

    def descend(namespace: Identifier) -> None:
        level.extend(tree.children(namespace) or ())

    def run(task: tuple[Lister, Identifier]) -> Sequence[ListedTable | Identifier]:
        request, namespace = task
        try:
            return request(namespace) or ()
        except CatalogError as error:
            if request is not describe:
                found.gaps.setdefault(namespace, error)
            return ()

    requests: list[Lister] = [*listers, descend, describe]
    # Some servers answer with every namespace whatever the parent, so each is visited once.
    while unvisited := [each for each in sorted(set(level) - seen) if found.within_limit(each)]:
        level.clear()
        seen.update(unvisited)
        found.namespaces.update(dict.fromkeys(unvisited))
        tasks = [(request, each) for each in unvisited if enter(each) for request in requests]
        for entries in concurrently(run, tasks, workers):
            for entry in entries:
                found.add(entry)
    return found.listing(enter)
