"""Inverted indexes from names to tables, so that tables are not compared pair by pair."""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache

from cognee_iceberg.analysis.joins.naming import Similarity, aliases
from cognee_iceberg.analysis.joins.profile import Profile
from cognee_iceberg.model import Identifier
from cognee_iceberg.words import Words, singular_words

MAX_MATCHES = 24
"""A name that matches more tables than this is ignored. The cap keeps the work linear."""


class NameIndex(defaultdict[str, list[Profile]]):
    def __init__(self) -> None:
        super().__init__(list)

    def find(self, name: str) -> Sequence[Profile]:
        found = self.get(name, ())
        return found if len(found) <= MAX_MATCHES else ()


class Neighbourhood:
    """The tables of one namespace, indexed by full, partial and abbreviated names."""

    def __init__(self, tables: Sequence[Profile]) -> None:
        self.by_name = {table.name: table for table in tables}
        self.by_entity = NameIndex()
        self.by_ending = NameIndex()
        self.by_key = NameIndex()
        self.by_initials = NameIndex()
        self.by_key_part = NameIndex()
        for table in tables:
            for name in aliases(table.entity):
                self.by_entity[name].append(table)
            if len(table.declared) > 1:
                for column in table.declared:
                    self.by_key_part[column.normalized].append(table)
            if not table.key or not table.entity:
                continue
            if table.key.stem:
                self.by_key[table.key.normalized].append(table)
            if table.ownership < Similarity.ENDING:
                continue
            for cut in range(1, len(table.entity)):
                self.by_ending["".join(table.entity[cut:])].append(table)
            for start in _abbreviation_starts(table.entity):
                self.by_initials[start].append(table)
        self.bare_names = {
            *self.by_entity,
            *self.by_key,
            *(k.removesuffix("id") for k in self.by_key),
        }

    def is_copy(self, table: Profile) -> bool:
        """Whether it is another table's name and columns with one word added: `orders_backup`."""
        return len(table.entity) > 1 and any(
            other.fields == table.fields and other is not table
            for rest in (table.entity[1:], table.entity[:-1])
            for other in self.by_entity.find("".join(rest))
        )


def _abbreviation_starts(entity: Words) -> set[str]:
    """The first two letters that an abbreviation could have."""
    first = entity[0]
    seconds = [first[1:2], *(letter for letter in first[2:6] if letter not in "aeiou")]
    return {first[0] + second for second in (*seconds, *(word[0] for word in entity[1:2]))}


class Directory:
    """The tables of a whole catalog, indexed by full names only."""

    def __init__(self, tables: Sequence[Profile]) -> None:
        self.by_entity = NameIndex()
        self._by_token: dict[str, NameIndex] = {}
        self._entities = {(table.namespace, table.entity) for table in tables}
        for table in tables:
            for name in aliases(table.entity):
                self.by_entity[name].append(table)

    def holds(self, namespace: Identifier, entity: Words) -> bool:
        return (namespace, entity) in self._entities

    def near(self, entity: str, namespace: Identifier) -> Sequence[Profile]:
        """The tables of this name. If there are too many, only those in a similar namespace."""
        tables = self.by_entity.get(entity, ())
        if len(tables) <= MAX_MATCHES:
            return tables
        if entity not in self._by_token:
            index = self._by_token[entity] = NameIndex()
            for table in tables:
                for token in namespace_tokens(table.namespace):
                    index[token].append(table)
        found = (
            self._by_token[entity].find(token) for token in sorted(namespace_tokens(namespace))
        )
        return min(filter(None, found), key=len, default=())


@lru_cache(maxsize=1 << 14)
def namespace_tokens(namespace: Identifier) -> frozenset[str]:
    """A namespace's levels and words. `dev_sales` shares one with `dev_finance`."""
    return frozenset((*namespace, *singular_words(" ".join(namespace))))
