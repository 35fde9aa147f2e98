"""Every likely join of a catalog, weighed against the catalog as a whole and its views."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from sys import intern

from cognee_iceberg.analysis.joins.choice import Choice, choose
from cognee_iceberg.analysis.joins.clues import JoinClue
from cognee_iceberg.analysis.joins.directory import Directory, Neighbourhood
from cognee_iceberg.analysis.joins.profile import Profile, profile
from cognee_iceberg.model import ColumnRef, Identifier, Join, Lineage, Table

DEFAULT_CONFIDENCE = 0.5
"""Joins below this are guesses, shown only on request."""
LOWEST_CONFIDENCE = 0.3

_MANY_NAMESPACES = 10
_ISLAND_SHARE = 0.25


def infer_joins(tables: Iterable[Table], lineages: Iterable[Lineage]) -> list[Join]:
    """The likely joins within one catalog, whatever order its tables come in."""
    profiles = sorted(map(profile, tables), key=lambda table: table.name)
    catalog = Directory(profiles)
    namespaces: defaultdict[Identifier, list[Profile]] = defaultdict(list)
    for table in profiles:
        namespaces[table.namespace].append(table)

    joins: list[Join] = []
    abroad: list[tuple[Profile, Choice]] = []
    for members in namespaces.values():
        nearby = Neighbourhood(members)
        for table in members:
            for choice in choose(table, nearby, catalog):
                target = choice.target.table
                if (
                    target.namespace != table.namespace
                    and choice.target.clue is not JoinClue.COMMENT
                ):
                    abroad.append((table, choice))
                elif nearby.is_copy(target) and nearby.is_copy(table):
                    joins.append(_join(table, choice, "both tables copy others' columns"))
                else:
                    joins.append(_join(table, choice))

    joins += _across(abroad, len(namespaces), len({join.target.table for join in joins}))
    likely = (join for join in joins if join.confidence >= LOWEST_CONFIDENCE)
    return _with_views(likely, lineages, profiles)


def _across(
    choices: list[tuple[Profile, Choice]], namespaces: int, local_targets: int
) -> Iterator[Join]:
    """Where many namespaces keep to themselves, one shared name is likelier chance than design."""
    links = {
        (source.namespace, choice.target.table.namespace, choice.target.table.name)
        for source, choice in choices
        if choice.score >= DEFAULT_CONFIDENCE
    }
    bridges = Counter((here, there) for here, there, _ in links)
    visitors = Counter(name for _, _, name in links)
    islands = namespaces >= _MANY_NAMESPACES and len(links) < _ISLAND_SHARE * local_targets
    for source, choice in choices:
        target = choice.target.table
        lone = bridges[source.namespace, target.namespace] < 3 and visitors[target.name] < 3
        doubt = "little else links their namespaces" if islands and lone else None
        yield _join(source, choice, doubt)


def _join(source: Profile, choice: Choice, doubt: str | None = None) -> Join:
    table, column = choice.target.table, choice.target.column
    reasons: list[str | None] = [choice.target.clue.value]
    if column in table.declared:
        reasons.append("the target is a declared key")
    elif column is table.key:
        reasons.append("the target looks like its table's key")
    if choice.column.family != column.family:
        reasons.append("the types differ")
    if choice.contested:
        reasons.append("other tables fit as well")
    return Join(
        ColumnRef(source.name, choice.column.name),
        ColumnRef(table.name, column.name),
        round(min(choice.score, 0.45 if doubt else 0.98), 2),
        intern("; ".join(filter(None, [*reasons, doubt]))),
    )


def _with_views(
    joins: Iterable[Join], lineages: Iterable[Lineage], profiles: list[Profile]
) -> list[Join]:
    """Adds the joins that views make, which confirm or outrank what names suggest."""
    evidence: dict[tuple[ColumnRef, ColumnRef], str] = {}
    for lineage in sorted(lineages, key=lambda lineage: lineage.view):
        for a, b in lineage.equalities:
            evidence.setdefault((min(a, b), max(a, b)), lineage.view)
    if not evidence:
        return list(joins)
    tables = {table.name: table for table in profiles}

    def claim(end: ColumnRef) -> float:
        table = tables[end.table]
        return 1 + table.ownership if table.key and table.key.name == end.column else 0

    merged = []
    for join in joins:
        ends = join.source, join.target
        if view := evidence.pop((min(ends), max(ends)), None):
            merged.append(Join(*ends, 0.99, f"the view {view} joins on them; {join.reason}"))
        else:
            merged.append(join)
    for ends, view in evidence.items():
        if all(end.table in tables for end in ends):
            source, target = sorted(ends, key=claim)
            merged.append(Join(source, target, 0.95, f"the view {view} joins on them"))
    return merged
