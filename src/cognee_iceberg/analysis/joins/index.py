"""The inverted index that lets a change to one table reach only the joins that it can alter.

A table holds terms, such as its name and that of its key. Choosing a table's joins looks terms up,
and makes the table a reader of each. When a term's holders change, its readers choose again.
"""

from collections import Counter
from collections.abc import Callable, Iterable
from itertools import chain
from typing import NamedTuple, TypeVar

from msgspec import Struct

K = TypeVar("K")
V = TypeVar("V")

TermQuery = tuple[str, str]
"""A term and a scope, such as a namespace. It finds the tables that hold both."""
GroupValue = tuple[str, str]
"""A group, and a value that counts once in it however many tables bring it."""


class Lazy(dict[K, V]):
    """Loads a value when it is first asked for."""

    def __init__(self, load: Callable[[K], V]) -> None:
        self._load = load

    def __missing__(self, key: K) -> V:
        value = self[key] = self._load(key)
        return value


class Footprint(Struct, array_like=True):
    """All that one table has put into the index, so that it can be taken out again."""

    scope: str = ""
    """The term of its namespace."""
    found_by: tuple[TermQuery, ...] = ()
    read: tuple[str, ...] = ()
    tallies: tuple[GroupValue, ...] = ()


class JoinIndex(NamedTuple):
    """Tables are given by id. Only what has been asked for is in memory."""

    holders: Lazy[str, set[int]]
    readers: Lazy[str, set[int]]
    tallies: Lazy[str, Counter[str]]
    footprints: Lazy[int, Footprint]

    @classmethod
    def empty(cls) -> "JoinIndex":
        return cls(
            Lazy(lambda _: set()),
            Lazy(lambda _: set()),
            Lazy(lambda _: Counter()),
            Lazy(lambda _: Footprint()),
        )

    def find(self, query: TermQuery) -> set[int]:
        """Do not change the result."""
        term, scope = query
        found = self.holders[term]
        return found & self.holders[scope] if found and scope != term else found

    def readers_of(self, query: TermQuery) -> set[int]:
        return self.readers[query[0]] & self.readers[query[1]]

    def distinct(self, group: str) -> int:
        return len(self.tallies[group])

    def set_scope(self, table: int, scope: str) -> None:
        """A table that is gone has the empty scope."""
        footprint = self.footprints[table]
        if footprint.scope:
            self.holders[footprint.scope].discard(table)
        if scope:
            self.holders[scope].add(table)
        footprint.scope = scope

    def set_found_by(self, table: int, queries: tuple[TermQuery, ...]) -> None:
        footprint = self.footprints[table]
        _move(self.holders, table, chain(*footprint.found_by), set(chain(*queries)))
        footprint.found_by = queries

    def set_read(self, table: int, terms: set[str]) -> None:
        footprint = self.footprints[table]
        _move(self.readers, table, footprint.read, terms)
        footprint.read = tuple(terms)

    def set_tallies(self, table: int, tallies: tuple[GroupValue, ...]) -> None:
        footprint = self.footprints[table]
        for group, value in tallies:
            self.tallies[group][value] += 1
        for group, value in footprint.tallies:
            counts = self.tallies[group]
            counts[value] -= 1
            if not counts[value]:
                del counts[value]
        footprint.tallies = tallies


def _move(postings: Lazy[str, set[int]], table: int, old: Iterable[str], new: set[str]) -> None:
    if before := set(old):  # What is in both need not be loaded.
        for term in before - new:
            postings[term].discard(table)
        new = new - before
    for term in new:
        postings[term].add(table)
