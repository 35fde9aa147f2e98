"""Tables by the names that could refer to them, so that no two are compared without cause."""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache

from cognee_iceberg.analysis.joins.naming import aliases
from cognee_iceberg.analysis.joins.profile import Profile
from cognee_iceberg.model import Identifier
from cognee_iceberg.words import Words, singular_words

CROWD = 24
"""A name that fits more tables than this says nothing of any. The cap keeps the work linear."""


class NameIndex(defaultdict[str, list[Profile]]):
    def __init__(self) -> None:
        super().__init__(list)

    def find(self, name: str) -> Sequence[Profile]:
        found = self.get(name, ())
        return found if len(found) <= CROWD else ()


class Neighbourhood:
    """The tables of one namespace, which may refer to each other by loose names."""

    def __init__(self, tables: Sequence[Profile]) -> None:
        self.by_noun = NameIndex()
        self.by_ending = NameIndex()
        self.by_key = NameIndex()
        self.by_initials = NameIndex()
        self.by_key_part = NameIndex()
        for table in tables:
            for name in aliases(table.noun):
                self.by_noun[name].append(table)
            if len(table.declared) > 1:
                for column in table.declared:
                    self.by_key_part[column.spelling].append(table)
            if not table.key or not table.noun:
                continue
            if table.key.stem:
                self.by_key[table.key.spelling].append(table)
            if table.ownership < 0.7:
                continue
            for cut in range(1, len(table.noun)):
                self.by_ending["".join(table.noun[cut:])].append(table)
            for start in _starts(table.noun):
                self.by_initials[start].append(table)
        self.bare_names = {
            *self.by_noun,
            *self.by_key,
            *(k.removesuffix("id") for k in self.by_key),
        }

    def is_copy(self, table: Profile) -> bool:
        """Whether it is another table's name and columns with one word added: `orders_backup`."""
        return len(table.noun) > 1 and any(
            other.fields == table.fields and other is not table
            for rest in (table.noun[1:], table.noun[:-1])
            for other in self.by_noun.find("".join(rest))
        )


def _starts(noun: Words) -> set[str]:
    """The first two letters that an abbreviation could have."""
    first = noun[0]
    seconds = [first[1:2], *(letter for letter in first[2:6] if letter not in "aeiou")]
    return {first[0] + second for second in (*seconds, *(word[0] for word in noun[1:2]))}


class Directory:
    """The tables of a whole catalog, which refer to each other by full names only."""

    def __init__(self, tables: Sequence[Profile]) -> None:
        self.by_noun = NameIndex()
        self._by_trait: dict[str, NameIndex] = {}
        self._held = {(table.namespace, table.noun) for table in tables}
        for table in tables:
            for name in aliases(table.noun):
                self.by_noun[name].append(table)

    def holds(self, namespace: Identifier, noun: Words) -> bool:
        return (namespace, noun) in self._held

    def near(self, noun: str, namespace: Identifier) -> Sequence[Profile]:
        """The tables of this name, or among a crowd of copies those of a kindred namespace."""
        tables = self.by_noun.get(noun, ())
        if len(tables) <= CROWD:
            return tables
        if noun not in self._by_trait:
            shelf = self._by_trait[noun] = NameIndex()
            for table in tables:
                for trait in traits(table.namespace):
                    shelf[trait].append(table)
        found = (self._by_trait[noun].find(trait) for trait in sorted(traits(namespace)))
        return min(filter(None, found), key=len, default=())


@lru_cache(maxsize=1 << 14)
def traits(namespace: Identifier) -> frozenset[str]:
    """What `acme.sales` shares with `acme.finance`, and `dev_sales` with `dev_finance`."""
    return frozenset((*namespace, *singular_words(" ".join(namespace))))
