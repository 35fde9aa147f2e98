"""What a diagnosis could not see, and what to run to see it."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from datetime import datetime

from cognee_iceberg.analysis.baseline import LEAST_HISTORY
from cognee_iceberg.analysis.diagnosis.ranking import Verdict
from cognee_iceberg.lakehouse.evidence import StoredEvidence
from cognee_iceberg.lineage.graph import Asset, untraced
from cognee_iceberg.model import Endpoint
from cognee_iceberg.model.edges import OUTSIDE
from cognee_iceberg.render import phrases
from cognee_iceberg.store import jobs, listing
from cognee_iceberg.text import listed

_IMPORT = "run import sql, import dbt or import openlineage"
_NAMED = 5


def of_table(evidence: StoredEvidence, table: Endpoint, verdict: Verdict) -> Iterator[str]:
    walk = evidence.upstream(table)
    assets = [walk.start, *walk.nearest_first(slice(None))]
    yield from _unmeasured(
        (asset.name, why)
        for asset in assets
        if asset.catalog != OUTSIDE
        and (why := evidence.without_statistics(asset.catalog).get(asset.name))
    )
    if unverified := [asset.name for asset in assets if asset.unverified]:
        yield _unverified(unverified)
    if not len(walk) and walk.start.kind != "view":
        yield f"Nothing is known to feed {table.table}. If a job writes it, {_IMPORT}."
    if vague := [asset.name for asset in assets if _is_untraced(asset)]:
        yield (
            f"The columns behind {listed(vague, _NAMED)} are not all traced, so a fault in a "
            "column may reach it unseen. Run lineage to see why."
        )
    if outside := [asset.name for asset in assets[1:] if asset.catalog == OUTSIDE]:
        yield f"No catalog holds {listed(outside, _NAMED)}, so no write to them can be seen."
    if walk.start.kind == "table" and len(evidence.loads(table)) <= LEAST_HISTORY:
        yield f"{table.table} has too few loads to tell what volume is usual."
    if verdict.set_aside:
        # The change that broke a job says more than the job does.
        told = (first for each in verdict.set_aside for first in each.because or [each])
        others = [*{f"{s.kind} in {s.where} ({phrases.time(s.at)})": None for s in told}]
        yield (
            "These may bear on it, but are over, have not reached it yet, or did no visible harm: "
            f"{listed(others, _NAMED)}. To weigh them, give --since the time of the trouble."
        )
    if not verdict.incidents:
        yield (
            "Metadata does not show wrong values or a change to a job's code. Run commits to see "
            "who wrote each load, and import dbt for the results of its tests."
        )


def of_lakehouse(evidence: StoredEvidence) -> Iterator[str]:
    if not (catalogs := evidence.catalogs):
        yield "No catalog has been synced yet. Run sync."
        return
    yield from _unmeasured(
        pair for c in catalogs for pair in evidence.without_statistics(c).items()
    )
    if unverified := [name for c in catalogs for name in listing.unverified(evidence.store, c)]:
        yield _unverified(unverified)
    if not jobs.settings(evidence.store.db):
        yield f"No job is known, so each table's trouble is an incident of its own: {_IMPORT}."


def of_period(evidence: StoredEvidence, since: datetime | None) -> Iterator[str]:
    if since and since > evidence.now:
        yield f"The last sync, at {phrases.time(evidence.now)}, was before that time. Run sync."


def _unmeasured(reasons: Iterable[tuple[str, str]]) -> Iterator[str]:
    tables = defaultdict(list)
    for name, why in reasons:
        tables[why].append(name)
    for why, names in list(tables.items())[:_NAMED]:
        yield f"Nulls and repeated loads cannot be seen in {listed(names, _NAMED)} ({why})."


def _unverified(names: Collection[str]) -> str:
    return f"The last sync could not confirm {listed(list(names), _NAMED)}. Run status to see why."


def _is_untraced(asset: Asset) -> bool:
    return any(map(untraced, asset.traces))
