"""The likely joins of a catalog, kept current as its tables change."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import cache, lru_cache

from cognee_iceberg.analysis.joins.choice import Choice, choose
from cognee_iceberg.analysis.joins.clues import JoinClue
from cognee_iceberg.analysis.joins.directory import Directory, scope_of
from cognee_iceberg.analysis.joins.index import GroupValue, JoinIndex, TermQuery
from cognee_iceberg.analysis.joins.neighbourhood import MAX_MATCHES
from cognee_iceberg.analysis.joins.profile import Profile
from cognee_iceberg.model import Edge, Endpoint, Value
from cognee_iceberg.model.provenance import INFERENCE

DEFAULT_CONFIDENCE = 0.5
"""Joins below this are guesses, shown only on request."""
LOWEST_CONFIDENCE = 0.3

_DOUBTED, _BY_NAME_AT_MOST = 0.45, 0.98
_MANY_NAMESPACES = 10
_ISOLATED_SHARE = 0.25
"""Namespaces are isolated if joins between them are under this share of those within."""
_CORROBORATED = 3

# Groups of tallies. A link is a namespace with a table elsewhere that it refers to.
_NAMESPACES, _LOCAL_TARGETS, _LINKS = "count:namespaces", "count:targets", "count:links"


class _Reference(Value, frozen=True):
    choice: Choice
    between_copies: bool = False
    support: tuple[str, ...] = ()
    """If it leaves its namespace on a name alone, the groups of links that may corroborate it."""


class JoinInference:
    """Call `update` once, and then `joins`. Their work is proportional to what the change reaches.

    The result does not depend on the order in which tables came or changed.
    """

    def __init__(
        self,
        catalog: str,
        index: JoinIndex,
        load: Callable[[Collection[int]], Mapping[int, Profile]],
    ) -> None:
        """`load` leaves out the tables that are gone."""
        self._catalog, self._index = catalog, index
        self._directory = directory = Directory(index, load)
        self._nearby = lru_cache(maxsize=64)(directory.neighbourhood)
        self._references: dict[int, list[_Reference]] = {}
        self.profiles = directory.profiles

    def update(self, changed: Collection[int], *, first: bool = False) -> set[int]:
        """Index the tables that were added, altered or removed. Returns those it may affect.

        `first` says that the index is empty, so that there are no others to look for.
        """
        index, profiles = self._index, self.profiles(changed)
        queries: set[TermQuery] = set()
        if not first:
            queries.update(*(index.footprints[id].found_by for id in changed))
            queries.update(*map(self._directory.queries_finding, profiles.values()))
        # What found too many tables before, and still does, has the same answer.
        crowded = {query for query in queries if len(index.find(query)) > MAX_MATCHES}
        affected = self._reindex(changed, profiles)
        for query in queries:
            if query not in crowded or len(index.find(query)) <= MAX_MATCHES:
                affected |= index.readers_of(query)
        return affected | self._choose_again(affected)

    def joins(self, tables: Iterable[Profile]) -> Iterator[Edge]:
        """What their names, types and comments suggest."""
        isolated = self._is_isolated()
        for table in tables:
            known = self._references.get(table.id)
            for reference in self._choose(table) if known is None else known:
                choice, support = reference.choice, reference.support
                doubt = "both tables copy others' columns" if reference.between_copies else None
                if support and isolated and not any(map(self._corroborates, support)):
                    doubt = "little else links their namespaces"
                join = _join(self._catalog, table, choice, doubt)
                if join.confidence >= LOWEST_CONFIDENCE:
                    yield join

    def _reindex(self, changed: Collection[int], profiles: Mapping[int, Profile]) -> set[int]:
        """Returns these tables, and their neighbours where the index does not cover a namespace."""
        index, directory = self._index, self._directory
        scopes = {id: scope_of(table.namespace) for id, table in profiles.items()}
        touched = {*scopes.values(), *(index.footprints[id].scope for id in changed)} - {""}
        were_small = set(filter(directory.is_small, touched))
        for id in changed:
            index.set_scope(id, scopes.get(id, ""))
        are_small = set(filter(directory.is_small, touched))
        # A namespace that becomes large enters the index whole, and one that shrinks leaves it.
        ids = set(changed).union(*(index.holders[scope] for scope in were_small ^ are_small))
        found_by = {id: directory.queries_finding(each) for id, each in self.profiles(ids).items()}
        for id in ids:
            index.set_found_by(id, found_by.get(id, ()))
        return ids.union(*(index.holders[scope] for scope in are_small))

    def _choose_again(self, ids: set[int]) -> set[int]:
        """Returns the tables whose joins across namespaces the new choices weigh differently."""
        index, read, profiles = self._index, self._directory.read, self.profiles(ids)
        tallies: dict[int, tuple[GroupValue, ...]] = dict.fromkeys(ids, ())
        for id in ids - profiles.keys():
            index.set_read(id, set())
        for id, table in sorted(profiles.items(), key=lambda pair: pair[1].namespace):
            read.clear()
            references = self._references[id] = self._choose(table)
            index.set_read(id, read)
            tallies[id] = tuple(_tallies(table, references))

        tallies = {id: new for id, new in tallies.items() if new != index.footprints[id].tallies}
        if not tallies:
            return set()
        groups = {
            g for id, new in tallies.items() for g, _ in (*index.footprints[id].tallies, *new)
        }
        was_isolated, before = self._is_isolated(), set(filter(self._corroborates, groups))
        for id, new in tallies.items():
            index.set_tallies(id, new)
        if self._is_isolated() != was_isolated:
            return index.readers[_LINKS]
        flipped = before.symmetric_difference(filter(self._corroborates, groups))
        return {id for group in flipped - {_LINKS} if was_isolated for id in index.readers[group]}

    def _choose(self, table: Profile) -> list[_Reference]:
        nearby, found = self._nearby(table.namespace), []
        for choice in choose(table, nearby, self._directory):
            target = choice.target.table
            if target.namespace == table.namespace or choice.target.clue is JoinClue.COMMENT:
                found.append(_Reference(choice, nearby.is_copy(target) and nearby.is_copy(table)))
            else:
                support = f"count:{(table.namespace, target.namespace)}", f"count:{target.id}"
                self._directory.read.update(support, [_LINKS])
                found.append(_Reference(choice, support=support))
        return found

    def _is_isolated(self) -> bool:
        """Where many namespaces keep to themselves, one shared name is likely to be chance."""
        distinct = self._index.distinct
        is_sparse = distinct(_LINKS) < _ISOLATED_SHARE * distinct(_LOCAL_TARGETS)
        return is_sparse and distinct(_NAMESPACES) >= _MANY_NAMESPACES

    def _corroborates(self, group: str) -> bool:
        return self._index.distinct(group) >= _CORROBORATED


def _tallies(table: Profile, references: list[_Reference]) -> Iterator[GroupValue]:
    namespace = scope_of(table.namespace)
    yield _NAMESPACES, namespace
    for reference in references:
        choice, support = reference.choice, reference.support
        target = choice.target.table.id
        if not support:
            yield _LOCAL_TARGETS, str(target)
        elif choice.score >= DEFAULT_CONFIDENCE:
            yield from ((group, f"{target} {namespace}") for group in (_LINKS, *support))


def _join(catalog: str, source: Profile, choice: Choice, doubt: str | None) -> Edge:
    table, column = choice.target.table, choice.target.column
    key = "is a declared key" if column in table.declared else ""
    key = key or ("looks like its table's key" if column is table.key else "")
    types_differ = choice.column.family != column.family
    return Edge(
        Endpoint(catalog, source.name, choice.column.name),
        "joins",
        Endpoint(catalog, table.name, column.name),
        INFERENCE,
        round(min(choice.score, _DOUBTED if doubt else _BY_NAME_AT_MOST), 2),
        _reason(choice.target.clue, key, types_differ, choice.contested, doubt),
    )


@cache
def _reason(
    clue: JoinClue, key: str, types_differ: bool, contested: bool, doubt: str | None
) -> str:
    reasons = (
        clue.value,
        key and f"the target {key}",
        types_differ and "the types differ",
        contested and "other tables fit as well",
        doubt,
    )
    return "; ".join(reason for reason in reasons if isinstance(reason, str) and reason)
