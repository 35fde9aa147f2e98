"""Joins that the SQL of views and jobs makes. They confirm or outrank what names suggest."""

from collections.abc import Iterable, Iterator, Mapping

from msgspec.structs import replace

from cognee_iceberg.analysis.joins.profile import Profile
from cognee_iceberg.model import Edge, Endpoint, SqlTrace
from cognee_iceberg.model.jobs import JobTrace
from cognee_iceberg.model.provenance import INFERENCE

SqlEvidence = dict[tuple[Endpoint, Endpoint], str]
"""For two columns, the lesser first, who joins on them."""

_IN_SQL, _IN_SQL_AND_BY_NAME = 0.95, 0.99


def evidence_of(
    catalog: str, views: Mapping[str, SqlTrace], jobs: Iterable[JobTrace]
) -> SqlEvidence:
    seen = [(f"the view {view}", trace.equalities) for view, trace in sorted(views.items())]
    seen += sorted((f"the job {job.job} of {job.source}", job.equalities) for job in jobs)
    evidence: SqlEvidence = {}
    for who, pairs in seen:
        for a, b in pairs:
            if a.catalog == b.catalog == catalog:  # A job may read other catalogs too.
                evidence.setdefault((min(a, b), max(a, b)), f"{who} joins on them")
    return evidence


def with_evidence(
    joins: Iterable[Edge], evidence: SqlEvidence, profiles: Iterable[Profile]
) -> Iterator[Edge]:
    """The `joins` of these tables, and those that only SQL makes between two of them."""
    tables = {table.name: table for table in profiles}
    unused = {
        (a, b): who for (a, b), who in evidence.items() if tables.keys() >= {a.table, b.table}
    }

    def claim(end: Endpoint) -> float:
        table = tables[end.table]
        return 1 + table.ownership if table.key and table.key.name == end.column else 0

    # If two columns refer to each other, the evidence goes to the first.
    for join in sorted(joins, key=lambda join: join.start) if unused else joins:
        ends = join.start, join.end
        if unused and (who := unused.pop((min(ends), max(ends)), None)):
            join = replace(join, confidence=_IN_SQL_AND_BY_NAME, reason=f"{who}; {join.reason}")
        yield join
    for ends, who in unused.items():
        start, end = sorted(ends, key=claim)
        yield Edge(start, "joins", end, INFERENCE, _IN_SQL, who)
