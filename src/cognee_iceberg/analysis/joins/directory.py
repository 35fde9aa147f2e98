"""Finds a catalog's tables through the index, so that tables are not compared pair by pair."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import lru_cache
from operator import attrgetter

from cognee_iceberg.analysis.joins.index import JoinIndex, TermQuery
from cognee_iceberg.analysis.joins.naming import aliases
from cognee_iceberg.analysis.joins.neighbourhood import (
    LOOKUPS,
    MAX_MATCHES,
    Neighbourhood,
    names_of,
)
from cognee_iceberg.analysis.joins.profile import Profile
from cognee_iceberg.model import Identifier, dotted
from cognee_iceberg.words import Words, singular_words

SMALL_NAMESPACE = 250
"""Up to this many tables, reading a whole namespace on a change is cheaper than indexing it."""

_NAMED, _TOKEN = "named:", "token:"
_NAME = attrgetter("name")


class Directory:
    """The tables of a whole catalog. Every term that is looked up is noted in `read`."""

    def __init__(
        self, index: JoinIndex, load: Callable[[Collection[int]], Mapping[int, Profile]]
    ) -> None:
        """`load` leaves out the tables that are gone."""
        self.index, self._load = index, load
        self.read: set[str] = set()
        self._profiles: dict[int, Profile] = {}
        self._nearest: dict[tuple[str, Identifier], Sequence[Profile]] = {}
        self._answers: dict[TermQuery, Sequence[Profile] | None] = {}

    def profiles(self, ids: Collection[int]) -> dict[int, Profile]:
        self._fetch(ids)
        return {id: self._profiles[id] for id in ids if id in self._profiles}

    def is_small(self, scope: str) -> bool:
        return len(self.index.holders[scope]) <= SMALL_NAMESPACE

    def queries_finding(self, table: Profile) -> tuple[TermQuery, ...]:
        """Every look-up whose answer includes this table."""
        scope = scope_of(table.namespace)
        queries: list[TermQuery] = []
        for name in aliases(table.entity):
            term = _NAMED + name
            queries += [(term, other) for other in (term, scope, *_token_scopes(table.namespace))]
        if not self.is_small(scope):
            queries += {(f"{lookup}:{name}", _local(scope)) for lookup, name in names_of(table)}
        return tuple(queries)

    def neighbourhood(self, namespace: Identifier) -> Neighbourhood:
        scope = scope_of(namespace)
        if self.is_small(scope):
            return Neighbourhood.of(self._in_order(self.index.holders[scope]))
        return Neighbourhood(*(_IndexedNames(self, lookup, _local(scope)) for lookup in LOOKUPS))

    def find(self, query: TermQuery) -> Sequence[Profile] | None:
        """None if there are too many."""
        self.read.update(query)
        if query not in self._answers:
            ids = self.index.find(query)
            self._answers[query] = self._in_order(ids) if len(ids) <= MAX_MATCHES else None
        return self._answers[query]

    def holds(self, namespace: Identifier, entity: Words) -> bool:
        found = self.find((_NAMED + "".join(entity), scope_of(namespace)))
        return found is None or entity in [table.entity for table in found]

    def near(self, entity: str, namespace: Identifier) -> Sequence[Profile]:
        """The tables of this name. If there are too many, only those in a similar namespace."""
        term = _NAMED + entity
        self.read.add(term)
        if not (count := len(self.index.holders[term])):
            return ()
        if count <= MAX_MATCHES:
            return self.find((term, term)) or ()
        scopes = _token_scopes(namespace)
        self.read.update(scopes)
        if (term, namespace) not in self._nearest:
            found = [self.find((term, scope)) for scope in scopes]
            self._nearest[term, namespace] = min(filter(None, found), key=len, default=())
        return self._nearest[term, namespace]

    def _in_order(self, ids: Collection[int]) -> list[Profile]:
        self._fetch(ids)
        return sorted(map(self._profiles.__getitem__, ids), key=_NAME)

    def _fetch(self, ids: Iterable[int]) -> None:
        if missing := set(ids).difference(self._profiles):
            self._profiles |= self._load(missing)


class _IndexedNames:
    """One field of the `Neighbourhood` of a large namespace."""

    def __init__(self, directory: Directory, lookup: str, scope: str) -> None:
        self._directory, self._prefix, self._scope = directory, f"{lookup}:", scope
        self._holders, self._read = directory.index.holders, directory.read

    def __contains__(self, name: object) -> bool:
        term = f"{self._prefix}{name}"
        self._read.update((term, self._scope))
        return bool(self._holders[term])  # A namesake elsewhere only costs a look-up.

    def get(self, name: str, default: Sequence[Profile], /) -> Sequence[Profile]:
        term = self._prefix + name
        self._read.update((term, self._scope))
        return (self._holders[term] and self._directory.find((term, self._scope))) or default


@lru_cache(maxsize=1 << 14)
def scope_of(namespace: Identifier) -> str:
    """The term that all tables of a namespace hold."""
    return f"in:{dotted(namespace)}"


def _local(scope: str) -> str:
    """A second term for a namespace, which unlike the first is not read from outside it."""
    return f"local {scope}"


@lru_cache(maxsize=1 << 14)
def _token_scopes(namespace: Identifier) -> list[str]:
    return [_TOKEN + token for token in sorted(namespace_tokens(namespace))]


@lru_cache(maxsize=1 << 14)
def namespace_tokens(namespace: Identifier) -> frozenset[str]:
    """A namespace's levels and words. `dev_sales` shares one with `dev_finance`."""
    return frozenset((*namespace, *singular_words(" ".join(namespace))))
