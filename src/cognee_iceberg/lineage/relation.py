"""Rows as SQL sees them: named values, each knowing which columns it comes from."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from cognee_iceberg.model import Endpoint, Table, split
from cognee_iceberg.model.edges import REVEALS, Derivation, outside_column, weaker

ANY_COLUMN = "\0"
"""The origin of a gap in an outside dataset, which has whatever columns a query asks of it."""


class Datum(Struct, frozen=True, eq=False):
    name: str = ""
    origins: frozenset[Endpoint] = frozenset()
    verbatim: Endpoint | None = None
    """The column that it is, if nothing was computed on the way."""
    members: "Relation | None" = None
    """The fields of a struct, or the slots of a list or map, where they are known."""
    shape: str = ""
    gap: bool = False
    """True if it stands for any number of columns whose names are unknown."""
    derivations: Mapping[Endpoint, Derivation] = {}
    """Only those that are not an `expression`, so that most values have none to merge."""
    former_names: tuple[str, ...] = ()
    """Names that it also answers to, since the column was renamed."""

    def derivation(self, origin: Endpoint) -> Derivation:
        """How it comes from one of its origins, by the most revealing path."""
        return "copy" if origin == self.verbatim else self.derivations.get(origin, "expression")

    def named(self, name: str) -> "Datum":
        return self if name == self.name else replace(self, name=name, former_names=())

    def opaque(self) -> "Datum":
        return blend([self], self.name)

    def as_gap(self) -> "Datum":
        return Datum(origins=self.origins, gap=True, derivations=self.opaque().derivations)

    def holding(self, members: Iterable["Datum"], shape: str) -> "Datum":
        return replace(self, members=Relation(tuple(members)), shape=shape)

    def item(self) -> "Datum":
        """One element of a list, or one value of a map."""
        if self.members and self.shape in ("list", "map"):
            return self.members.columns[-1]
        return self.opaque()


GAP = Datum(gap=True)


class Relation(Struct, frozen=True, eq=False, dict=True):
    columns: tuple[Datum, ...] = ()
    tables: tuple[Endpoint, ...] = ()
    """The tables whose columns it hands on whole, to blame for one that is absent."""

    @cached_property
    def gaps(self) -> list[int]:
        return [position for position, column in enumerate(self.columns) if column.gap]

    @cached_property
    def rest(self) -> Datum | None:
        """What any other name means, when not all columns are known."""
        return blend(self.columns[position] for position in self.gaps) if self.gaps else None

    @cached_property
    def _by_name(self) -> dict[str, Datum]:
        backwards = [column for column in reversed(self.columns) if column.name]
        former = {name.casefold(): c for c in backwards for name in c.former_names}
        return former | {c.name.casefold(): c for c in backwards} | {c.name: c for c in backwards}

    def get(self, name: str) -> Datum | None:
        return self._by_name.get(name) or self._by_name.get(name.casefold())

    def among_unknown(self, name: str) -> Datum:
        """A column that it may have in a gap. With several gaps, nobody can say in which."""
        rest = self.rest or Datum()
        if len(self.gaps) != 1 or all(origin.column != ANY_COLUMN for origin in rest.origins):
            return blend([rest], name)
        ends = {o: outside_column(o, name) if o.column == ANY_COLUMN else o for o in rest.origins}
        parts = [Datum(name, frozenset((end,)), end) for end in ends.values()]
        return parts[0] if len(parts) == 1 else blend(parts, name)

    def fitted(self, width: int) -> list[Datum]:
        """Its columns by position, given how many there are. Gaps take up the difference."""
        if not self.gaps:
            return [*self.columns, *[Datum()] * width][:width]
        first, last = self.gaps[0], self.gaps[-1] + 1
        head, tail = self.columns[:first], self.columns[last:]
        between = [blend(self.columns[first:last])] * (width - len(head) - len(tail))
        return [*head, *between, *tail, *[Datum()] * width][:width]

    def renamed(self, names: Sequence[str]) -> "Relation":
        """After an alias with a column list: `t(a, b)`."""
        if not names:
            return self
        named = map(Datum.named, self.fitted(len(names)), names)
        return Relation((*named, *(() if self.gaps else self.columns[len(names) :])))

    def without(self, names: Iterable[str]) -> "Relation":
        dropped = {name.casefold() for name in names}
        kept = (column for column in self.columns if column.name.casefold() not in dropped)
        return Relation(tuple(kept), self.tables)

    def in_the_past(self) -> "Relation":
        """At another snapshot, which may have other columns and fields besides these."""

        def then(column: Datum) -> Datum:
            if not column.members:
                return column
            inside = column.members.in_the_past()
            slots = Relation(inside.columns[:-1])
            return replace(column, members=inside if column.shape == "struct" else slots)

        return Relation((*map(then, self.columns), GAP), self.tables)


UNKNOWN = Relation((GAP,))


def blend(parts: Iterable[Datum], name: str = "", how: Derivation = "expression") -> Datum:
    """A value computed from others, which reveals no more of them than `how` does."""
    parts = list(parts)
    origins = frozenset[Endpoint]().union(*(part.origins for part in parts))
    if not origins or (how == "expression" and not any(part.derivations for part in parts)):
        return Datum(name, origins)
    if how == "aggregate":
        return Datum(name, origins, derivations=dict.fromkeys(origins, how))
    best: dict[Endpoint, Derivation] = {}
    for part in parts:
        for origin in part.origins:
            found = weaker(part.derivation(origin), how)
            if REVEALS[found] >= REVEALS[best.get(origin, "aggregate")]:
                best[origin] = found
    return Datum(name, origins, derivations={o: d for o, d in best.items() if d != "expression"})


def side_by_side(relations: Sequence[Relation]) -> Relation:
    return Relation(
        tuple(column for relation in relations for column in relation.columns),
        tuple(dict.fromkeys(table for relation in relations for table in relation.tables)),
    )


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
    return Relation(tuple(reversed(children.get(None, []))), (Endpoint(table.catalog, name),))
