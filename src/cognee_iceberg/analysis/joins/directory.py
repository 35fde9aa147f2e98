"""Finds a catalog's tables through the index, so that tables are not compared pair by pair."""

from collections.abc import Callable, Collection, Mapping, Sequence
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

_NAMED, _LIKE, _TOKEN = "named:", "like:", "token:"


class Directory:
    """Every term that is looked up is noted in `read`."""

    def __init__(
        self, index: JoinIndex, load: Callable[[Collection[int]], Mapping[int, Profile]]
    ) -> None:
        """`load` leaves out the tables that are gone."""
        self._index, self._load = index, load
        self.read: set[str] = set()
        self._profiles: dict[int, Profile] = {}
        self._answers: dict[TermQuery, Sequence[Profile] | None] = {}

    def profiles(self, ids: Collection[int]) -> dict[int, Profile]:
        held = self._profiles
        if missing := [id for id in ids if id not in held]:
            held |= self._load(missing)
        return {id: held[id] for id in ids if id in held}

    def is_small(self, scope: str) -> bool:
        return len(self._index.holders[scope]) <= SMALL_NAMESPACE

    def queries_finding(self, table: Profile) -> tuple[TermQuery, ...]:
        """Every look-up whose answer includes this table."""
        scope = scope_of(table.namespace)
        queries = [(_LIKE + " ".join(table.entity), scope)]
        for name in aliases(table.entity):
            term = _NAMED + name
            queries += [(term, other) for other in (term, *_token_scopes(table.namespace))]
        if not self.is_small(scope):
            queries += {(f"{lookup}:{name}", _local(scope)) for lookup, name in names_of(table)}
        return tuple(queries)

    def neighbourhood(self, namespace: Identifier) -> Neighbourhood:
        scope = scope_of(namespace)
        if self.is_small(scope):
            return Neighbourhood.of(self._in_order(self._index.holders[scope]))
        return Neighbourhood(*(_IndexedNames(self, lookup, _local(scope)) for lookup in LOOKUPS))

    def find(self, query: TermQuery) -> Sequence[Profile] | None:
        """None if there are too many."""
        self.read.update(query)
        if query not in self._answers:
            ids = self._index.find(query)
            self._answers[query] = self._in_order(ids) if len(ids) <= MAX_MATCHES else None
        return self._answers[query]

    def exists(self, query: TermQuery) -> bool:
        self.read.update(query)
        return self._index.has(query)

    def holds(self, namespace: Identifier, entity: Words) -> bool:
        return self.exists((_LIKE + " ".join(entity), scope_of(namespace)))

    def near(self, entity: str, namespace: Identifier) -> Sequence[Profile]:
        """The tables of this name. If there are too many, only those in a similar namespace."""
        term = _NAMED + entity
        if (tables := self.find((term, term))) is not None:
            return tables
        found = [self.find((term, scope)) for scope in _token_scopes(namespace)]
        return min(filter(None, found), key=len, default=())

    def _in_order(self, ids: Collection[int]) -> list[Profile]:
        return sorted(self.profiles(ids).values(), key=attrgetter("name")) if ids else []


class _IndexedNames:
    """One field of the `Neighbourhood` of a large namespace."""

    def __init__(self, directory: Directory, lookup: str, scope: str) -> None:
        self._directory, self._lookup, self._scope = directory, lookup, scope

    def __contains__(self, name: object) -> bool:
        return self._directory.exists((f"{self._lookup}:{name}", self._scope))

    def get(self, name: str, default: Sequence[Profile], /) -> Sequence[Profile]:
        return self._directory.find((f"{self._lookup}:{name}", self._scope)) or default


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
