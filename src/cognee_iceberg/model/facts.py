"""What is known of tables besides their own metadata. Each fact names its source."""

from collections.abc import Collection, Iterable, Mapping
from functools import cache
from typing import TypeVar, cast

from msgspec.structs import replace

from cognee_iceberg.model.edges import OUTSIDE, Derivation, Edge, Endpoint, outside
from cognee_iceberg.model.provenance import INFERENCE, LINEAGE, precedence
from cognee_iceberg.model.value import Value

NOT_PERSONAL = "none"
"""The category of a `PersonalData` fact that clears the flags of the sources it outranks."""
UNSPECIFIED = "unspecified"
"""The category of what is declared personal, without saying in what way."""
_HIDDEN_ORIGIN = "derived from a column in another catalog"
_LOST_ORIGIN = "derived from a column that is no longer there"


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
        return self.reason in (_HIDDEN_ORIGIN, _LOST_ORIGIN)

    def orphaned(self) -> "PersonalData":
        """For a copy whose lineage a drop has cut."""
        return replace(self, reason=_LOST_ORIGIN, origin=None)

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
    elsewhere: tuple[Endpoint, ...] = ()
    """The tables and views it reads that another synced catalog holds."""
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
        read += [*self.elsewhere, *sorted(set(map(outside, unknown)))]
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
