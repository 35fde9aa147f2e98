"""The names that are visible at one point of a query."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from sqlglot import exp

from cognee_iceberg.lineage.relation import Datum, Relation, side_by_side

ANY_NAME = ()
"""The name of a source that answers to every qualifier, as rows do to pattern variables."""


class FromItem(NamedTuple):
    """One relation in FROM."""

    name: tuple[str, ...]
    """Its alias, or else the parts of its name, in lower case."""
    relation: Relation


@dataclass(eq=False)
class Scope:
    outer: "Scope | None" = None
    ctes: dict[str, Relation] = field(default_factory=dict)
    sources: list[FromItem] = field(default_factory=list)
    shared: dict[str, Datum] = field(default_factory=dict)
    """The columns that USING has merged."""
    aliases: dict[str, Datum] = field(default_factory=dict)
    """The select list's aliases so far."""
    windows: dict[str, exp.Expr] = field(default_factory=dict)

    def over(self, relation: Relation, name: tuple[str, ...] = ("",)) -> "Scope":
        """A scope within this one that has a single source."""
        return Scope(self, sources=[FromItem(name, relation)])

    def outwards(self) -> Iterator["Scope"]:
        scope: Scope | None = self
        while scope:
            yield scope
            scope = scope.outer

    def cte(self, name: str) -> Relation | None:
        name = name.casefold()
        return next((scope.ctes[name] for scope in self.outwards() if name in scope.ctes), None)

    def source(self, qualifier: Sequence[str]) -> Relation | None:
        """The nearest that `orders` or `sales.orders` names."""
        backwards = [part.casefold() for part in reversed(qualifier)]
        for scope in self.outwards():
            found = [
                relation
                for name, relation in scope.sources
                if all(map(str.__eq__, reversed(name), backwards))
            ]
            if found:
                return side_by_side(found) if found[1:] else found[0]
        return None

    def row(self, alias: str) -> Relation | None:
        """The source that a bare name stands for as a whole."""
        sources = (source for scope in self.outwards() for source in scope.sources)
        return next((r for name, r in sources if name[-1:] == (alias.casefold(),)), None)

    def column(self, name: str) -> Datum | None:
        """A known column of this name, from the nearest scope that has one."""
        folded = name.casefold()
        for scope in self.outwards():
            if folded in scope.shared:
                return scope.shared[folded]
            for _, relation in scope.sources:
                if found := relation.get(name):
                    return found
            if folded in scope.aliases:
                return scope.aliases[folded]
        return None

    def visible(self) -> Relation:
        """Every source here and further out."""
        return side_by_side([relation for s in self.outwards() for _, relation in s.sources])

    def everything(self) -> Relation:
        """The expansion of `*`."""
        joined = side_by_side([relation for _, relation in self.sources])
        if not self.shared:
            return joined
        return side_by_side([Relation(tuple(self.shared.values())), joined.without(self.shared)])
