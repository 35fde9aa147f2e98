"""Chooses, for each column, the likeliest key that it refers to."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain

from cognee_iceberg.insight.joins import clues
from cognee_iceberg.insight.joins.clues import Candidate
from cognee_iceberg.insight.joins.directory import Directory, Neighbourhood, traits
from cognee_iceberg.insight.joins.naming import Field
from cognee_iceberg.insight.joins.profile import Profile, profile
from cognee_iceberg.insight.words import vocabulary
from cognee_iceberg.model import ColumnRef, Identifier, Join, Lineage, Table

DEFAULT_CONFIDENCE = 0.5
"""Joins below this are guesses, shown only on request."""
LOWEST_CONFIDENCE = 0.3

_SCRATCH = vocabulary(
    "raw staging stg landing bronze dev test tmp temp scratch sandbox backup archive old"
)


def infer_joins(tables: Iterable[Table], lineages: Iterable[Lineage]) -> list[Join]:
    """The likely joins within one catalog, whatever order its tables come in."""
    profiles = sorted(map(profile, tables), key=lambda table: table.name)
    catalog = Directory(profiles)
    namespaces: defaultdict[Identifier, list[Profile]] = defaultdict(list)
    for table in profiles:
        namespaces[table.namespace].append(table)
    joins: list[Join] = []
    for members in namespaces.values():
        nearby = Neighbourhood(members)
        for table in members:
            joins += _references(table, nearby, catalog)
    return _with_views(joins, lineages, profiles)


def _references(source: Profile, nearby: Neighbourhood, catalog: Directory) -> Iterator[Join]:
    for column in source.fields:
        mention = source.mentions.get(column.name) if source.mentions else None
        found = chain(
            clues.by_comment(source, column, mention, nearby, catalog) if mention else (),
            clues.by_name(source, column, nearby),
            clues.by_role(source, column, nearby),
        )
        scored = [(_score(source, column, c), c) for c in found]
        if max((score for score, _ in scored), default=0) < 0.6:
            far = clues.across_namespaces(source, column, catalog)
            scored += [(_score(source, column, c), c) for c in far]
        if not scored:
            continue
        score, best = max(scored, key=lambda pair: pair[0])
        rivals = {c.table.name for s, c in scored if s > score - 0.005}
        if len(rivals) > 1:
            score *= 0.6 if best.table.namespace != source.namespace else 0.75
        if score >= LOWEST_CONFIDENCE:
            yield Join(
                ColumnRef(source.name, column.name),
                ColumnRef(best.table.name, best.column.name),
                round(score, 2),
                _reason(column, best, len(rivals)),
            )


def _score(source: Profile, column: Field, candidate: Candidate) -> float:
    table, score = candidate.table, candidate.trust
    if table is source and candidate.column is column:
        return 0.0
    if column is source.key and "comment" not in candidate.reason:
        # A table's own key refers to another only if that one has the better claim to its name.
        if source.ownership and (
            candidate.column.spelling != column.spelling or table.ownership <= source.ownership
        ):
            if source.ownership > 0.5 or table.noun != column.stem:
                return 0.0
        elif not table.ownership and table.noun != column.stem:
            score *= 0.6
    if column.family != candidate.column.family:
        score *= 0.8 if column.marker else 0.9
    if table.is_view:
        score *= 0.85
    if not table.declared:
        score *= 0.98
    if table.namespace != source.namespace and _SCRATCH & (
        traits(table.namespace) - traits(source.namespace)
    ):
        score *= 0.75
    return score


def _reason(column: Field, best: Candidate, rivals: int) -> str:
    target = best.column
    role = (
        "the declared key"
        if target in best.table.declared
        else "the apparent key"
        if target is best.table.key
        else "the column"
    )
    reason = f"{column.name} {best.reason} {role} {target.name}"
    if column.family != target.family:
        reason += "; the types differ"
    if rivals > 1:
        reason += "; other tables fit as well"
    return reason


def _with_views(
    joins: list[Join], lineages: Iterable[Lineage], profiles: list[Profile]
) -> list[Join]:
    """Adds the joins that views make, which confirm or outrank what names suggest."""
    evidence: dict[tuple[ColumnRef, ColumnRef], str] = {}
    for lineage in sorted(lineages, key=lambda lineage: lineage.view):
        for a, b in lineage.equalities:
            evidence.setdefault((min(a, b), max(a, b)), lineage.view)
    if not evidence:
        return joins
    tables = {table.name: table for table in profiles}

    def claim(end: ColumnRef) -> float:
        table = tables[end.table]
        return 1 + table.ownership if table.key and table.key.name == end.column else 0

    merged = []
    for join in joins:
        ends = join.source, join.target
        if view := evidence.pop(ends, None) or evidence.pop((join.target, join.source), None):
            merged.append(Join(*ends, 0.99, f"the view {view} joins on them, and {join.reason}"))
        else:
            merged.append(join)
    for ends, view in evidence.items():
        if all(end.table in tables for end in ends):
            source, target = sorted(ends, key=claim)
            merged.append(Join(source, target, 0.95, f"the view {view} joins on them"))
    return merged
