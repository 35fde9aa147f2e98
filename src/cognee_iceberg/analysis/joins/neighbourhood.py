"""The tables of one namespace, by full, partial and abbreviated names."""

from collections import defaultdict
from collections.abc import Container, Iterable, Sequence
from functools import lru_cache
from typing import Protocol

from cognee_iceberg.analysis.joins.naming import Similarity, aliases
from cognee_iceberg.analysis.joins.profile import Profile
from cognee_iceberg.model import Value
from cognee_iceberg.words import Words

MAX_MATCHES = 24
"""A name that matches more tables than this is ignored. The cap keeps the work linear."""


class TablesByName(Container[str], Protocol):
    """As much of a dict as the rules use. The tables are in order of their names."""

    def get(self, name: str, default: Sequence[Profile], /) -> Sequence[Profile]: ...


class Neighbourhood(Value, frozen=True):
    by_entity: TablesByName
    by_ending: TablesByName
    by_initials: TablesByName
    by_key: TablesByName
    by_key_part: TablesByName
    by_name: TablesByName
    bare_names: TablesByName
    """What a column with no key suffix must be named to refer to any table."""

    @classmethod
    def of(cls, tables: Iterable[Profile]) -> "Neighbourhood":
        """`tables` are all of the namespace, in order of their names."""
        found = {lookup: defaultdict[str, list[Profile]](list) for lookup in LOOKUPS}
        for table in tables:
            for lookup, name in names_of(table):
                found[lookup][name].append(table)
        for named in found.values():
            named.update({name: [] for name, some in named.items() if len(some) > MAX_MATCHES})
        return cls(**found)

    def is_copy(self, table: Profile) -> bool:
        """Whether it is another table's name and columns with one word added: `orders_backup`."""
        return len(table.entity) > 1 and any(
            other.fields == table.fields and other is not table
            for rest in (table.entity[1:], table.entity[:-1])
            for other in self.by_entity.get("".join(rest), ())
        )


LOOKUPS = Neighbourhood.__struct_fields__


def names_of(table: Profile) -> list[tuple[str, str]]:
    """Each field of `Neighbourhood` that has the table, with the name that it is under."""
    found = [("by_name", table.name)]
    for name in aliases(table.entity):
        found += ("by_entity", name), ("bare_names", name)
    if len(table.declared) > 1:
        found += {("by_key_part", column.normalized) for column in table.declared}
    if table.key and table.entity:
        if table.key.stem:
            key = table.key.normalized
            found += ("by_key", key), ("bare_names", key), ("bare_names", key.removesuffix("id"))
        if table.ownership >= Similarity.ENDING:
            found += _short_names(table.entity)
    return found


@lru_cache(maxsize=1 << 14)
def _short_names(entity: Words) -> list[tuple[str, str]]:
    """Its last words, and the first two letters that an abbreviation of it could have."""
    first = entity[0]
    seconds = [first[1:2], *(letter for letter in first[2:6] if letter not in "aeiou")]
    starts = {first[0] + second for second in (*seconds, *(word[0] for word in entity[1:2]))}
    endings = [("by_ending", "".join(entity[cut:])) for cut in range(1, len(entity))]
    return endings + [("by_initials", start) for start in starts]
