"""The names that are visible at one point of a query."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from cognee_iceberg.lineage.relation import Datum, Relation, blend


@dataclass(eq=False)
class Scope:
    outer: "Scope | None" = None
    ctes: dict[str, Relation] = field(default_factory=dict)
    sources: list[tuple[str, Relation]] = field(default_factory=list)
    """The relations in FROM, each with its alias in lower case."""
    shared: dict[str, Datum] = field(default_factory=dict)
    """The columns that USING has merged."""
    aliases: dict[str, Datum] = field(default_factory=dict)
    """The select list's aliases so far."""

    def outwards(self) -> Iterator["Scope"]:
        scope: Scope | None = self
        while scope:
            yield scope
            scope = scope.outer

    def cte(self, name: str) -> Relation | None:
        name = name.casefold()
        return next((scope.ctes[name] for scope in self.outwards() if name in scope.ctes), None)

    def source(self, alias: str) -> Relation | None:
        alias = alias.casefold()
        for scope in self.outwards():
            for name, relation in scope.sources:
                if name == alias:
                    return relation
        return None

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

    def rest(self) -> Datum | None:
        """The origins of a name that matches no known column, if some source has unknown ones."""
        unknown = [r.rest for scope in self.outwards() for _, r in scope.sources if r.rest]
        return blend(unknown) if unknown else None

    def everything(self) -> Relation:
        """The expansion of `*`."""
        relations = [relation for _, relation in self.sources]
        columns = [c for r in relations for c in r.columns if c.name.casefold() not in self.shared]
        unknown = [relation.rest for relation in relations if relation.rest]
        return Relation(
            (*self.shared.values(), *columns),
            blend(unknown) if unknown else None,
            tuple(dict.fromkeys(name for relation in relations for name in relation.tables)),
        )
