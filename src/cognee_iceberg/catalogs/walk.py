"""Breadth-first listing of a catalog that needs one request for each namespace."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Protocol

from cognee_iceberg.catalogs.concurrent import concurrently
from cognee_iceberg.catalogs.reader import ListedTable, Listing
from cognee_iceberg.catalogs.settings import MAX_NAMESPACES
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
        self.view_gaps: dict[Identifier, CatalogError] = {}
        self.chosen_by_number: list[Identifier] = []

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

    def abandon(self, top: str, limit: int) -> None:
        """Give up on what is nested in a top-level namespace, keeping the tables found so far."""
        self.gaps[top,] = UnreadableError(
            f"The catalog has more than {limit:,} nested namespaces, so those in this one were "
            "not all read. Leave some out with --exclude, or raise the property max-namespaces."
        )
        needed = {(top,), *(name[:end] for name in self.entries for end in range(len(name)))}
        for namespace in [n for n in self.namespaces if n[0] == top and n not in needed]:
            del self.namespaces[namespace]
            self.gaps.pop(namespace, None)
            self.view_gaps.pop(namespace, None)

    def listing(self, enter: Callable[[Identifier], bool]) -> Listing:
        """Fill in the namespaces that exist only as part of a longer name."""
        implied = {*self.namespaces, *(identifier[:-1] for identifier in self.entries)}
        for namespace in {name[: end + 1] for name in implied for end in range(len(name))}:
            if namespace not in self.namespaces:
                self.namespaces[namespace] = Namespace(namespace) if enter(namespace) else None
        entries = [self.entries[identifier] for identifier in sorted(self.entries)]
        namespaces = dict(sorted(self.namespaces.items()))
        view_gaps = {name: why for name, why in self.view_gaps.items() if name not in self.gaps}
        return Listing(
            namespaces, entries, self.gaps, self.not_iceberg, view_gaps, self.chosen_by_number
        )


def walk(
    tree: NamespaceTree,
    enter: Callable[[Identifier], bool],
    *,
    tables: Lister,
    views: Lister | None = None,
    workers: int,
    limit: int = MAX_NAMESPACES,
) -> Listing:
    """List one level at a time, sending that level's requests concurrently.

    Past `limit` nested namespaces, the top-level namespace that holds the most is abandoned.
    """
    nested: Counter[str] = Counter()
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
            if request is views:
                found.view_gaps[namespace] = error
            elif request is not describe:
                found.gaps.setdefault(namespace, error)
            return ()

    requests: list[Lister] = [tables, *filter(None, [views]), descend, describe]
    # Some servers answer with every namespace whatever the parent, so each is visited once.
    while unvisited := [each for each in sorted(set(level) - seen) if found.within_limit(each)]:
        level.clear()
        seen.update(unvisited)
        found.namespaces.update(dict.fromkeys(unvisited))
        entered = list(filter(enter, unvisited))
        nested.update(each[0] for each in entered if len(each) > 1)
        while nested.total() > limit:
            [(largest, _)] = nested.most_common(1)
            found.abandon(largest, limit)
            del nested[largest]
        tasks = [(ask, each) for each in entered if each in found.namespaces for ask in requests]
        for entries in concurrently(run, tasks, workers):
            for entry in entries:
                found.add(entry)
    return found.listing(enter)
