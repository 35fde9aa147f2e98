"""Rows as SQL sees them: named values, each knowing which columns it comes from."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property

from cognee_iceberg.model import Endpoint, Table, split


@dataclass(frozen=True, eq=False)
class Datum:
    name: str = ""
    origins: frozenset[Endpoint] = frozenset()
    verbatim: Endpoint | None = None
    """The column that it is, if nothing was computed on the way."""
    members: "Relation | None" = None
    """The fields of a struct, or the slots of a list or map, where they are known."""
    shape: str = ""

    def named(self, name: str) -> "Datum":
        return self if name == self.name else replace(self, name=name)

    def opaque(self) -> "Datum":
        return Datum(self.name, self.origins)

    def item(self) -> "Datum":
        """One element of a list, or one value of a map."""
        if self.members and self.shape in ("list", "map"):
            return self.members.columns[-1]
        return self.opaque()


@dataclass(frozen=True, eq=False)
class Relation:
    columns: tuple[Datum, ...] = field(default=())
    rest: Datum | None = None
    """What any other name means, when not all columns are known."""
    tables: tuple[Endpoint, ...] = ()
    """The tables whose columns it hands on whole, to blame for one that is absent."""

    @cached_property
    def _by_name(self) -> dict[str, Datum]:
        backwards = self.columns[::-1]
        return {c.name.casefold(): c for c in backwards} | {c.name: c for c in backwards}

    def get(self, name: str) -> Datum | None:
        return self._by_name.get(name) or self._by_name.get(name.casefold())

    def renamed(self, names: list[str]) -> "Relation":
        """After an alias with a column list: `t(a, b)`."""
        if not names:
            return self
        if self.rest:
            unknown = blend([self.rest, *self.columns])
            return Relation(tuple(map(unknown.named, names)))
        named = [column.named(name) for column, name in zip(self.columns, names, strict=False)]
        spare = map(Datum, names[len(named) :])
        return Relation((*named, *spare, *self.columns[len(names) :]))


UNKNOWN = Relation(rest=Datum())


def blend(parts: Iterable[Datum], name: str = "") -> Datum:
    """A value computed from others."""
    return Datum(name, frozenset().union(*(part.origins for part in parts)))


def of_table(table: Table) -> Relation:
    name = table.name
    children: dict[int | None, list[Datum]] = {}
    # Children follow their parent, so backwards they are ready before it.
    for column in reversed(table.columns):
        ref = Endpoint(table.catalog, name, column.name)
        inside = children.pop(column.id, None)
        members = Relation(tuple(reversed(inside))) if inside else None
        datum = Datum(split(column.name)[-1], frozenset((ref,)), ref, members, column.shape)
        children.setdefault(column.parent, []).append(datum)
    return Relation(
        tuple(reversed(children.get(None, []))), tables=(Endpoint(table.catalog, name),)
    )
