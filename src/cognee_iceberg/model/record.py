"""All that is known of one table."""

from collections.abc import Collection
from datetime import datetime

from msgspec.structs import replace

from cognee_iceberg.model.activity import Activity
from cognee_iceberg.model.annotations import Annotation
from cognee_iceberg.model.edges import Edge
from cognee_iceberg.model.facts import Described, F, Fact, Owned, PersonalData, prevailing
from cognee_iceberg.model.history import Change
from cognee_iceberg.model.provenance import CATALOG
from cognee_iceberg.model.statistics import Statistics
from cognee_iceberg.model.table import Table
from cognee_iceberg.model.value import Value


class TableRecord(Value, frozen=True):
    """Everything known about one table."""

    table: Table
    activity: Activity = Activity()
    facts: tuple[tuple[str, Fact], ...] = ()
    """Each with the name of its column, which is empty for the table itself."""
    changes: tuple[Change, ...] = ()
    """Oldest first."""
    edges: tuple[Edge, ...] = ()
    """The joins, reads and possible reads with this table at either end."""
    unverified: str | None = None
    """Why the last sync could not confirm it. The rest is then its last good state."""
    synced_at: datetime | None = None
    """When a sync last confirmed it."""
    statistics: Statistics | None = None
    outside_kinds: dict[str, str] = {}
    """By name, what outside assets are, if more than datasets. It has those at its edges."""
    annotations: tuple[Annotation, ...] = ()
    """What people said of it and then what agents did, each by kind and newest first."""

    def known(self, kind: type[F]) -> dict[str, F]:
        """By column, the fact that prevails. A flag that was cleared is left out."""
        return prevailing(self.every(kind))

    def every(self, kind: type[F]) -> list[tuple[str, F]]:
        """Each with its column, whatever its source."""
        return [(column, fact) for column, fact in self.facts if isinstance(fact, kind)]

    def within(self, catalogs: Collection[str]) -> "TableRecord":
        """With no flag that names an origin in any other catalog."""
        facts = (
            (c, f.within(catalogs) if isinstance(f, PersonalData) else f) for c, f in self.facts
        )
        return replace(self, facts=tuple(facts))

    @property
    def owner(self) -> Owned | None:
        """The table's owner, from whichever source prevails."""
        own = [("", Owned(self.table.owner, source=CATALOG))] if self.table.owner else []
        return prevailing([*self.every(Owned), *own]).get("")

    def descriptions(self) -> dict[str, Described]:
        """The same for descriptions, by column. The table's is under the empty name."""
        texts = [("", self.table.description), *((c.name, c.doc) for c in self.table.columns)]
        own = ((name, Described(text, source=CATALOG)) for name, text in texts if text)
        return prevailing([*self.every(Described), *own])

    def effective_table(self) -> Table:
        """The table with the owner and descriptions that prevail. `table` has the catalog's."""
        table, owner = self.table, self.owner
        if self.every(Described):
            texts = {name: described.text for name, described in self.descriptions().items()}
            columns = tuple(replace(c, doc=texts.get(c.name)) for c in table.columns)
            table = replace(table, description=texts.get(""), columns=columns)
        return replace(table, owner=owner.owner) if owner else table

    @property
    def properties(self) -> dict[str, str]:
        return self.table.properties | self.activity.properties
