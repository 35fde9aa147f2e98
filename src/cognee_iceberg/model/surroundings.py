"""What syncs have seen of a catalog besides the tables that they stored.

It tells a view whose table is gone from one whose table is merely not synced. Names are kept as
digests, so that an excluded or forgotten table's name is not kept at all.
"""

from collections import defaultdict
from collections.abc import Iterable

from cognee_iceberg.model.names import Identifier, dotted
from cognee_iceberg.model.value import Value, fingerprint


class Surroundings(Value, frozen=True):
    unsynced: dict[str, frozenset[str]] = {}
    """By namespace, the tables that are filtered out, unreadable, forgotten or not Iceberg."""
    unlisted: frozenset[str] = frozenset()
    """Stored namespaces whose tables no sync has listed."""
    dropped: frozenset[str] = frozenset()
    """Namespaces that were stored and are gone."""

    def lacks(self, table: Identifier) -> bool | None:
        """Whether the catalog lacks a table that is not stored, or None if nothing here tells."""
        namespace = _digest(table[:-1])
        if namespace in self.unlisted or _digest(table) in self.unsynced.get(namespace, ()):
            return False
        return True if namespace in self.dropped else None

    def updated(
        self,
        *,
        unsynced: Iterable[Identifier] = (),
        listed: Iterable[Identifier] = (),
        unlisted: Iterable[Identifier] = (),
        dropped: Iterable[Identifier] = (),
    ) -> "Surroundings":
        """What was known of the `listed` and `dropped` namespaces gives way to what is said now."""
        seen, unseen, gone = (frozenset(map(_digest, each)) for each in (listed, unlisted, dropped))
        tables = defaultdict(
            set, {n: set(t) for n, t in self.unsynced.items() if n not in seen and n not in gone}
        )
        for table in unsynced:
            tables[_digest(table[:-1])].add(_digest(table))
        return Surroundings(
            {namespace: frozenset(digests) for namespace, digests in tables.items()},
            (self.unlisted | unseen) - seen - gone,
            (self.dropped | gone) - seen - unseen,
        )


def _digest(identifier: Identifier) -> str:
    return fingerprint(dotted(identifier).casefold())
