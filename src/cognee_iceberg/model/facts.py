"""What is known of tables besides their own metadata. Each fact and edge names its source."""

from collections.abc import Collection, Iterable, Mapping
from datetime import datetime
from functools import cache
from typing import Literal, TypeVar, cast

from msgspec.structs import replace

from cognee_iceberg.model.activity import Activity
from cognee_iceberg.model.annotations import Annotation
from cognee_iceberg.model.history import Change
from cognee_iceberg.model.names import quote
from cognee_iceberg.model.statistics import Statistics
from cognee_iceberg.model.table import Table
from cognee_iceberg.model.value import Value
from cognee_iceberg.text import clipped, plain

CATALOG, VIEW_SQL, INFERENCE = "catalog", "view", "inference"
"""The sources that a sync writes. Others are named `KIND:NAME`, such as `dbt:shop`."""

COMMITS = "commits"
"""The source of the signals that a sync works out from a table's commits."""

PERSON = "person"
"""The source of what `annotate` was told."""
NAMESPACE = "namespace"
"""`namespace:NAME` is the source of an owner that a table inherits."""
LINEAGE = "lineage"
"""The source of a personal-data flag that a column has from those that feed it."""

_PRECEDENCE = {PERSON: 0, CATALOG: 1, VIEW_SQL: 1, LINEAGE: 3, INFERENCE: 4, NAMESPACE: 5}
_IMPORTED = 2

NOT_PERSONAL = "none"
"""The category of a `PersonalData` fact that clears the flags of the sources it outranks."""
UNSPECIFIED = "unspecified"
"""The category of what is declared personal, without saying in what way."""
_HIDDEN_ORIGIN = "derived from a column in another catalog"

OUTSIDE = ""
"""The catalog of anything that no synced catalog holds."""


def precedence(source: str) -> int:
    """Lower wins: a person, the catalog, imports, inference, and last a table's namespace."""
    return _PRECEDENCE.get(source.partition(":")[0], _IMPORTED)


class Endpoint(Value, frozen=True, order=True):
    """A table, or one column of it."""

    catalog: str
    table: str
    column: str = ""

    @property
    def whole(self) -> "Endpoint":
        return Endpoint(self.catalog, self.table)

    def name_from(self, catalog: str) -> str:
        """Its table's name, after its catalog's where that is another than this."""
        return self.table if self.catalog in (catalog, OUTSIDE) else f"{self.catalog}:{self.table}"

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


class Fact(Value, frozen=True, kw_only=True):
    """Something said of a table or column. The store keeps any subclass, under its name."""

    source: str = INFERENCE
    job: str = ""
    """The job of an imported source that says it."""


@cache
def fact_type(name: str) -> type[Fact]:
    return next(kind for kind in Fact.__subclasses__() if kind.__name__ == name)


class Described(Fact, frozen=True):
    """A description from somewhere other than the table's own metadata."""

    text: str


class Owned(Fact, frozen=True):
    """An owner from somewhere other than the table's own metadata."""

    owner: str


class UniqueKey(Fact, frozen=True):
    """Columns that together tell a table's rows apart."""

    columns: tuple[str, ...]


class PersonalData(Fact, frozen=True):
    category: str
    confidence: float
    reason: str
    pseudonymised: bool = False
    """True if it holds only a hash or an encryption of the data."""
    origin: Endpoint | None = None
    """The furthest column upstream that the data comes from."""

    @property
    def declared(self) -> bool:
        return self.source not in (LINEAGE, INFERENCE)

    @property
    def origin_hidden(self) -> bool:
        return self.reason == _HIDDEN_ORIGIN

    def within(self, catalogs: Collection[str]) -> "PersonalData":
        """For a reader who may see only these catalogs."""
        if not self.origin or self.origin.catalog == OUTSIDE or self.origin.catalog in catalogs:
            return self
        reason = self.reason if self.declared else _HIDDEN_ORIGIN
        return replace(self, reason=reason, origin=None)


class SqlTrace(Fact, frozen=True):
    """What tracing a view's SQL found, besides its edges."""

    tables: tuple[str, ...] = ()
    """The tables and views it reads that the catalog holds."""
    mentions: tuple[str, ...] = ()
    """Every relation that its SQL names, bare names completed, whether or not it exists."""
    external: tuple[str, ...] = ()
    """Relations outside what is synced, about which nothing is known."""
    missing: tuple[Endpoint, ...] = ()
    """Tables and columns that its SQL needs and that are gone."""
    equalities: tuple[tuple[Endpoint, Endpoint], ...] = ()
    """Pairs of columns that it joins on."""
    faults: tuple[str, ...] = ()
    """Why its own SQL cannot run."""
    broken_upstream: tuple[str, ...] = ()
    """The broken views that it reads directly."""
    unparsed: str | None = None
    """Why its SQL could not be analysed, in whole or in part."""
    may_read: tuple[Endpoint, ...] = ()
    """If `unparsed`, the tables that its text names."""
    unresolved: tuple[Endpoint, ...] = ()
    """Absent columns that its SQL may mean, as in an old snapshot. They prove no fault."""
    provisional: bool = False
    """True if it seems broken only by tables that no sync has confirmed since it changed."""
    materialized: bool = False
    """True for the storage table of a materialized view, which records tables but no SQL."""

    @property
    def broken(self) -> tuple[str, ...]:
        """Why the view cannot run. Empty if it can."""
        return (*self.faults, *(f"it reads the broken view {v}" for v in self.broken_upstream))

    def edges(
        self,
        view: Endpoint,
        origins: Mapping[str, Mapping[Endpoint, Derivation]],
        filters: Iterable[Endpoint],
    ) -> list[Edge]:
        """The view's lineage, given the origins of its columns and what picks its rows."""
        unknown = (*self.external, *(gone.table for gone in self.missing if not gone.column))
        read = [Endpoint(view.catalog, name) for name in self.tables]
        read += sorted(set(map(outside, unknown)))
        return [
            *(Edge(view, "reads", table, self.source) for table in read),
            *(Edge(view, "may_read", t, self.source) for t in self.may_read if t not in read),
            *(
                Edge(
                    Endpoint(view.catalog, view.table, name),
                    "derived_from",
                    origin,
                    self.source,
                    derivation=derivation,
                )
                for name, found in origins.items()
                for origin, derivation in found.items()
            ),
            *(Edge(view, "filters_on", column, self.source) for column in filters),
        ]


FindingKind = Literal[
    "no_owner",
    "no_description",
    "personal_data",
    "bad_declaration",
    "secret_in_properties",
    "small_files",
    "delete_files",
    "snapshot_buildup",
    "overdue",
    "broken_view",
    "unparsed_sql",
    "volume_anomaly",
    "null_spike",
    "duplicate_load",
    "rollback",
    "failed_test",
    "failed_run",
]


class Finding(Value, frozen=True):
    kind: FindingKind
    evidence: str
    column: str | None = None
    at: datetime | None = None
    """When it happened, for a finding that is an event."""


class Signal(Fact, frozen=True):
    """Something that went wrong at a known time. It is a finding until it is cleared."""

    kind: FindingKind
    at: datetime
    evidence: str
    commit: str | None = None
    cleared_at: datetime | None = None
    until: datetime | None = None
    """If it judges several commits as one, the time of the last."""
    tentative: bool = False
    """True if it is worth a look, but the table is noisy enough for it to be chance."""


F = TypeVar("F", bound=Fact)


def prevailing(facts: Iterable[tuple[str, F]]) -> dict[str, F]:
    """For each key, the fact whose source outranks the others. Of equals, the last."""
    ranked = sorted(facts, key=lambda pair: -precedence(pair[1].source))
    if ranked and isinstance(ranked[0][1], PersonalData):
        return cast(dict[str, F], _prevailing_flags(cast(list[tuple[str, PersonalData]], ranked)))
    return dict(ranked)


def _prevailing_flags(ranked: list[tuple[str, PersonalData]]) -> dict[str, PersonalData]:
    """To clear a table or a struct clears what lesser sources say of all within it."""
    cleared = {name: precedence(f.source) for name, f in ranked if f.category == NOT_PERSONAL}

    def is_cleared(name: str, flag: PersonalData) -> bool:
        around = ("", *(name[:at] for at, letter in enumerate(name) if letter == "."), name)
        return any(cleared[each] < precedence(flag.source) for each in around if each in cleared)

    found: dict[str, PersonalData] = {}
    traced: dict[str, PersonalData] = {}
    for name, flag in ranked:
        if flag.category == NOT_PERSONAL or (cleared and is_cleared(name, flag)):
            continue
        if flag.source == LINEAGE:
            traced[name] = flag
        elif known := traced.get(name):  # A declaration does not say where the data is from.
            vague = flag.category == UNSPECIFIED
            flag = replace(
                flag,
                category=known.category if vague else flag.category,
                confidence=max(flag.confidence, known.confidence),
                pseudonymised=known.pseudonymised,
                origin=known.origin,
            )
        found[name] = flag
    return found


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
