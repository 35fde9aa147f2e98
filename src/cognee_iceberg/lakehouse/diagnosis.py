"""The query that says what went wrong, and why."""

from collections.abc import Iterator
from datetime import datetime
from functools import partial
from typing import Annotated, Any

from cognee_iceberg.analysis.diagnosis.ranking import Incident
from cognee_iceberg.analysis.diagnosis.suspects import Suspect
from cognee_iceberg.errors import InputError
from cognee_iceberg.lakehouse import blind_spots, names
from cognee_iceberg.lakehouse.base import WHEN, BaseQueries, span
from cognee_iceberg.lakehouse.evidence import StoredEvidence
from cognee_iceberg.lakehouse.periods import When, bound
from cognee_iceberg.lakehouse.queries import query
from cognee_iceberg.lakehouse.walks import affected_in
from cognee_iceberg.lineage.walk import Traversal
from cognee_iceberg.model import Change, Endpoint
from cognee_iceberg.model.times import from_millis
from cognee_iceberg.render import phrases
from cognee_iceberg.render.diagnosis import MOST_EFFECTS, Diagnosis, RootCause, Symptom
from cognee_iceberg.render.lineage import Affected
from cognee_iceberg.text import listed

_NAMED = 5


class DiagnosisQueries(BaseQueries):
    @query("diagnose", "gold.revenue --column total --since tuesday", "--since 7d")
    def diagnose(
        self,
        table: Annotated[
            str | None, "namespace.table or a dashboard; leave out for all incidents"
        ] = None,
        *,
        column: Annotated[str | None, "The column that is wrong."] = None,
        since: Annotated[When | None, f"When the trouble began: {WHEN}."] = None,
        limit: Annotated[int, "The most causes, symptoms and affected tables to give."] = 20,
    ) -> Diagnosis:
        """Find why a table, column or dashboard is wrong, stale or broken.

        It gives the symptoms, the causes along lineage with the likeliest first, what else they
        affect, and what could not be seen. A healthy table has no cause. With no table, it gives
        the lakehouse's incidents, one for each cause.
        """
        rows = span(limit)
        if column is not None and table is None:
            raise InputError("A column needs its table.")
        with self._store() as store:
            target = None if table is None else names.find_asset(store, table, column)
            start = None
            if since is not None:
                period = bound(store, since, "since")
                ms = period.on(target.catalog, target.table) if target else period.default_ms
                start = from_millis(ms)
            gather = partial(StoredEvidence, store, self._lineage)
            with self._lineage.using(store, "evidence", gather) as evidence:
                evidence.store = store
                return _diagnosis(evidence, target, start, rows)


def _diagnosis(
    evidence: StoredEvidence, target: Endpoint | None, since: datetime | None, rows: slice
) -> Diagnosis:
    table = target.whole if target else None
    if target:
        verdict = evidence.causes.of_table(target, since)
        unknown = blind_spots.of_table(evidence, target.whole, verdict)
    else:
        verdict = evidence.causes.of_lakehouse(since)
        unknown = blind_spots.of_lakehouse(evidence)
    shown = verdict.incidents[rows]
    walks = [walk for incident in shown for walk in _walks(evidence, incident)]
    others = set[Endpoint]().union(*(_reached(list(_walks(evidence, i))) for i in shown)) - {table}
    state = evidence.catalogs.get(table.catalog) if table else None
    return Diagnosis(
        catalog=table.catalog if table else "",
        table=table.table if table else None,
        column=(target.column or None) if target else None,
        since=since,
        symptoms=[Symptom(**_told(evidence, symptom)) for symptom in verdict.symptoms[rows]],
        causes=[_cause(evidence, incident, table) for incident in shown],
        affected=_affected(evidence, walks, table, rows),
        unknown=[*blind_spots.of_period(evidence, since), *unknown],
        total_symptoms=len(verdict.symptoms),
        total_causes=len(verdict.incidents),
        total_affected=len(others),
        synced_at=state.synced_at if state else None,
        unverified=evidence.upstream(table).start.unverified if table else None,
    )


def _cause(evidence: StoredEvidence, incident: Incident, table: Endpoint | None) -> RootCause:
    cause, effects = incident
    record = evidence.record(cause.where.whole)
    end = table or (cause, *effects)[-1].where.whole
    route = tuple(evidence.causes.path(incident, end))
    return RootCause(
        **_told(evidence, cause),
        path=tuple(each.table for each in route),
        route=route,
        effects=tuple(Symptom(**_told(evidence, effect)) for effect in effects[:MOST_EFFECTS]),
        total_effects=len(effects),
        reaches=len(_reached(list(_walks(evidence, incident)))),
        owner=record.owner.owner if record and record.owner else None,
        notes=tuple(
            said
            for said in (record.annotations if record else ())
            if said.kind in ("deprecated", "note")
            and (not said.column or cause.where.column in ("", said.column))
        ),
    )


def _told(evidence: StoredEvidence, suspect: Suspect) -> dict[str, Any]:
    where, change = suspect.where, suspect.change
    return {
        "catalog": where.catalog,
        "table": where.table,
        "column": where.column or None,
        "kind": suspect.kind,
        "at": suspect.at,
        "evidence": _what_changed(evidence, change) if change else suspect.evidence,
        "exact": suspect.exact,
        "commit": suspect.commit,
        "job": suspect.job,
        "ended_at": suspect.ended if not suspect.because else None,
    }


def _what_changed(evidence: StoredEvidence, change: Change) -> str:
    said = phrases.what_changed(change)
    if change.kind != "view_sql_changed":
        return said
    columns = listed([name for name in evidence.alterations(change) if name], _NAMED)
    effect = f"it computes {columns} differently" if columns else "it may return other rows"
    return f"{said}, so {effect}; changes --json has the SQL before and after"


def _walks(evidence: StoredEvidence, incident: Incident) -> Iterator[Traversal]:
    """Lineage does not lead from a name that is gone to all that it broke, so those start anew."""
    broken = (effect for effect in incident.effects if effect.because)
    return (evidence.downstream(each.where) for each in (incident.cause, *broken))


def _reached(walks: list[Traversal]) -> set[Endpoint]:
    reached = set[Endpoint]().union(*(walk.assets for walk in walks))
    return reached - {walk.start.address for walk in walks[:1]}


def _affected(
    evidence: StoredEvidence, walks: list[Traversal], table: Endpoint | None, rows: slice
) -> list[Affected]:
    found: dict[Endpoint, Affected] = {}
    for walk in walks:
        for each in affected_in(walk, slice(rows.stop and rows.stop + 1), evidence.catalogs):
            if each.address != table:
                found.setdefault(each.address, each)
        if rows.stop and len(found) >= rows.stop:
            break
    return list(found.values())[rows]
