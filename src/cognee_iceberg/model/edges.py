"""Tables and columns by name, and the joins and lineage between them."""

from typing import Literal

from cognee_iceberg.model.names import quote
from cognee_iceberg.model.provenance import VIEW_SQL
from cognee_iceberg.model.value import Value
from cognee_iceberg.text import clipped, plain

OUTSIDE = ""
"""The catalog of anything that no synced catalog holds."""


class Endpoint(Value, frozen=True, order=True):
    """A table, or one column of it."""

    catalog: str
    table: str
    column: str = ""

    @property
    def whole(self) -> "Endpoint":
        return Endpoint(self.catalog, self.table)

    def __str__(self) -> str:
        return f"{self.table}.{self.column}" if self.column else self.table

    def seen_from(self, catalog: str) -> str:
        """Its name, after its catalog's if that is another."""
        return str(self) if self.catalog in (catalog, OUTSIDE) else f"{self.catalog}:{self}"


def outside(name: str) -> Endpoint:
    """Where edges end that name a table which no catalog holds, or holds any longer."""
    # PostgreSQL refuses a NUL in text, and a long key in an index.
    return Endpoint(OUTSIDE, clipped(plain(name.casefold()), 500))


def outside_column(dataset: Endpoint, name: str) -> Endpoint:
    return Endpoint(OUTSIDE, dataset.table, quote(outside(name).table))


EdgeKind = Literal["joins", "reads", "may_read", "derived_from", "filters_on"]

Derivation = Literal["copy", "expression", "aggregate", "hash"]
"""How a column's values come from another's. Only an `aggregate` holds none of them."""

REVEALS: dict[Derivation, int] = {"aggregate": 0, "hash": 1, "expression": 2, "copy": 3}
"""A chain of steps reveals as much as its least, and several paths as much as their most."""


def weaker(a: Derivation, b: Derivation) -> Derivation:
    """One step after another."""
    return a if REVEALS[a] <= REVEALS[b] else b


class Edge(Value, frozen=True):
    """`start` depends on `end`.

    A column `joins` the key that it refers to, and is `derived_from` those that give its value.
    A table `reads` another, and `filters_on` the columns that choose or order its rows.
    A view whose SQL could not be traced `may_read` each table that its text names.
    A join of confidence 0 is one that its source rejects.
    """

    start: Endpoint
    kind: EdgeKind
    end: Endpoint
    source: str
    confidence: float = 1.0
    reason: str = ""
    job: str = ""
    """The job of an imported source that makes it so."""
    derivation: Derivation = "expression"
    """It means something only for `derived_from`."""

    @property
    def may_end_at_a_drop(self) -> bool:
        """A view that has lost a table reads an outside asset of that name, which is not shown."""
        return self.source == VIEW_SQL and self.end.catalog == OUTSIDE
