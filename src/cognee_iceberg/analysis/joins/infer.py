"""Every likely join of a catalog, weighed against the catalog as a whole and its SQL."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from sys import intern

from msgspec.structs import replace

from cognee_iceberg.analysis.joins.choice import Choice, choose
from cognee_iceberg.analysis.joins.clues import JoinClue
from cognee_iceberg.analysis.joins.directory import Directory, Neighbourhood
from cognee_iceberg.analysis.joins.profile import Profile, profile
from cognee_iceberg.model import Edge, Endpoint, Identifier, SqlTrace, Table
from cognee_iceberg.model.facts import UniqueKey
from cognee_iceberg.model.jobs import JobTrace
from cognee_iceberg.model.provenance import INFERENCE

DEFAULT_CONFIDENCE = 0.5
"""Joins below this are guesses, shown only on request."""
LOWEST_CONFIDENCE = 0.3

_DOUBTED, _BY_NAME_AT_MOST, _IN_SQL, _IN_SQL_AND_BY_NAME = 0.45, 0.98, 0.95, 0.99
_MANY_NAMESPACES = 10
_ISOLATED_SHARE = 0.25
"""Namespaces are isolated if joins between them are under this share of those within."""
_CORROBORATED = 3


def infer_joins(
    catalog: str,
    tables: Iterable[Table],
    traces: Mapping[str, SqlTrace],
    jobs: Iterable[JobTrace] = (),
    keys: Iterable[tuple[Endpoint, UniqueKey]] = (),
) -> list[Edge]:
    """The likely joins within one catalog, whatever order its tables come in.

    `keys` are those that imports declare, each with its table.
    """
    unique = defaultdict(list)
    for about, key in keys:
        unique[about.catalog, about.table].append(key.columns)
    profiles = [profile(table, unique.get((catalog, table.name), ())) for table in tables]
    profiles.sort(key=lambda table: table.name)
    directory = Directory(profiles)
    namespaces: defaultdict[Identifier, list[Profile]] = defaultdict(list)
    for table in profiles:
        namespaces[table.namespace].append(table)

    joins: list[Edge] = []
    distant: list[tuple[Profile, Choice]] = []
    for members in namespaces.values():
        nearby = Neighbourhood(members)
        for table in members:
            for choice in choose(table, nearby, directory):
                target = choice.target.table
                if (
                    target.namespace != table.namespace
                    and choice.target.clue is not JoinClue.COMMENT
                ):
                    distant.append((table, choice))
                elif nearby.is_copy(target) and nearby.is_copy(table):
                    joins.append(_join(catalog, table, choice, "both tables copy others' columns"))
                else:
                    joins.append(_join(catalog, table, choice))

    joins += _across(catalog, distant, len(namespaces), len({join.end.table for join in joins}))
    likely = (join for join in joins if join.confidence >= LOWEST_CONFIDENCE)
    seen = [(f"the view {view}", trace.equalities) for view, trace in sorted(traces.items())]
    seen += sorted((f"the job {job.job} of {job.source}", job.equalities) for job in jobs)
    every = _with_sql(catalog, likely, seen, profiles)
    return sorted(every, key=lambda join: (join.start, join.end))


def _across(
    catalog: str, choices: list[tuple[Profile, Choice]], namespaces: int, local_targets: int
) -> Iterator[Edge]:
    """Where many namespaces keep to themselves, one shared name is likelier chance than design."""
    links = {
        (source.namespace, choice.target.table.namespace, choice.target.table.name)
        for source, choice in choices
        if choice.score >= DEFAULT_CONFIDENCE
    }
    by_namespaces = Counter((here, there) for here, there, _ in links)
    by_target = Counter(name for _, _, name in links)
    isolated = namespaces >= _MANY_NAMESPACES and len(links) < _ISOLATED_SHARE * local_targets
    for source, choice in choices:
        target = choice.target.table
        support = max(by_namespaces[source.namespace, target.namespace], by_target[target.name])
        doubtful = isolated and support < _CORROBORATED
        yield _join(
            catalog, source, choice, "little else links their namespaces" if doubtful else None
        )


def _join(catalog: str, source: Profile, choice: Choice, doubt: str | None = None) -> Edge:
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
    return Edge(
        Endpoint(catalog, source.name, choice.column.name),
        "joins",
        Endpoint(catalog, table.name, column.name),
        INFERENCE,
        round(min(choice.score, _DOUBTED if doubt else _BY_NAME_AT_MOST), 2),
        intern("; ".join(filter(None, [*reasons, doubt]))),
    )


def _with_sql(
    catalog: str,
    joins: Iterable[Edge],
    equalities: Iterable[tuple[str, Iterable[tuple[Endpoint, Endpoint]]]],
    profiles: list[Profile],
) -> Iterator[Edge]:
    """Adds the joins that views and jobs make, which confirm or outrank what names suggest."""
    tables = {table.name: table for table in profiles}
    evidence: dict[tuple[Endpoint, Endpoint], str] = {}
    for who, pairs in equalities:
        for a, b in pairs:
            # A job may also read other catalogs, and tables in none.
            if a.catalog == b.catalog == catalog and a.table in tables and b.table in tables:
                evidence.setdefault((min(a, b), max(a, b)), f"{who} joins on them")

    def claim(end: Endpoint) -> float:
        table = tables[end.table]
        return 1 + table.ownership if table.key and table.key.name == end.column else 0

    for join in joins:
        ends = join.start, join.end
        if evidence and (seen := evidence.pop((min(ends), max(ends)), None)):
            join = replace(join, confidence=_IN_SQL_AND_BY_NAME, reason=f"{seen}; {join.reason}")
        yield join
    for ends, seen in evidence.items():
        start, end = sorted(ends, key=claim)
        yield Edge(start, "joins", end, INFERENCE, _IN_SQL, seen)
