"""Every name in the store, indexed so that reading a question costs the same at any size."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from typing import Generic, TypeVar

from cognee_iceberg.model import Value, dotted, split
from cognee_iceberg.model.edges import OUTSIDE
from cognee_iceberg.model.jobs import External
from cognee_iceberg.store import Store, listing, past, sources
from cognee_iceberg.text import folded

T = TypeVar("T")

_WORD = re.compile(r"\w+")


class Source(Value, frozen=True, order=True):
    """A table, a view or, with no catalog, a dashboard."""

    catalog: str
    name: str

    def __str__(self) -> str:
        return f"{self.catalog}:{self.name}" if self.catalog else self.name


class Mentions(Generic[T]):
    """Finds the things whose names stand in a text as whole words, in any letter case."""

    def __init__(self, things: Iterable[T], name: Callable[[T], str] = str) -> None:
        self._by_last_word: dict[str, list[tuple[int, str, list[str], T]]] = defaultdict(list)
        for place, thing in enumerate(things):
            key = folded(name(thing))
            words = _WORD.findall(key)
            self._by_last_word[words[-1] if words else ""].append((place, key, words, thing))

    def within(self, text: str) -> list[T]:
        text = folded(text)
        present = set(_WORD.findall(text))
        found = {
            place: thing
            for word in (*present, "")
            for place, name, words, thing in self._by_last_word.get(word, ())
            if present.issuperset(words) and _stands(name, text)
        }
        return [found[place] for place in sorted(found)]


class KnownNames:
    def __init__(self, store: Store) -> None:
        self.generation = store.generation()
        catalogs = [state.name for state in store.catalogs()]
        self.live = [Source(each, name) for each in catalogs for name in store.names(each)]
        self.counts = Counter(table.catalog for table in self.live)
        self.dropped = {
            Source(each, name): at
            for each in catalogs
            for name, at in past.drops(store, each).items()
        }
        paths = {table.name: split(table.name) for table in self.live}
        parents = {path[:-1] for path in paths.values()}
        self.tables = Mentions(self.live, lambda table: table.name)
        self.short_names = Mentions(self.live, lambda table: paths[table.name][-1])
        exposed = sources.table_facts(store, OUTSIDE, External, store.outside_names())
        self.dashboards = Mentions(
            [Source(OUTSIDE, name) for name in exposed], lambda each: spaced(each.name)
        )
        """With notebooks and the like. Look for them in `spaced` text."""
        self.namespaces = Mentions(
            sorted({dotted(path[: end + 1]) for path in parents for end in range(len(path))})
        )
        owners = (owner for each in catalogs for owner in listing.owners(store, each).values())
        self.owners = Mentions(sorted(set(map(folded, owners))))
        self.columns = {name for each in catalogs for name in listing.column_names(store, each)}
        """In lower case, and each without its path."""


def spaced(text: str) -> str:
    """In prose, `revenue_dashboard` is "the revenue dashboard"."""
    return text.replace("_", " ").replace("-", " ")


def _stands(name: str, text: str) -> bool:
    start = text.find(name)
    while start >= 0:
        end = start + len(name)
        if not _WORD.search(text[max(start - 1, 0) : start] + text[end : end + 1]):
            return True
        start = text.find(name, start + 1)
    return False
