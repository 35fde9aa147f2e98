"""One event as the masked part of a run."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from cognee_iceberg.jobs.openlineage import wire
from cognee_iceberg.jobs.openlineage.lifecycle import ANY_TRINO
from cognee_iceberg.jobs.openlineage.naming import (
    QUERY_ID,
    address,
    clean,
    dataset_of,
    key_of,
    lasting_name,
    system_of,
)
from cognee_iceberg.jobs.openlineage.runs import Output, Run, RunStatus, StatedLink
from cognee_iceberg.jobs.openlineage.statements import dropped_or_renamed, target_of
from cognee_iceberg.jobs.openlineage.wire import text_at
from cognee_iceberg.jobs.secret_names import mask_tokens
from cognee_iceberg.metadata.masking import mask_sql, mask_text
from cognee_iceberg.model import Identifier, dotted, fingerprint
from cognee_iceberg.model.edges import Derivation
from cognee_iceberg.model.jobs import dialect_of
from cognee_iceberg.text import clipped, plain

MAX_SQL = 1_000_000
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_STACK_FRAME = re.compile(r"\n[ \t]++at ")
_QUOTED = re.compile(
    r"""(?P<name>\b(?:catalog|column|field|function|module|named|relation|resolve|schema|table|view)
                  :?\ )?
        (?:(?<!\w)'[^']*+'? | "[^"]*+"? | (?<=\)=)\([^)]*+\)?)""",
    re.VERBOSE | re.IGNORECASE,
)
_STATUSES = {"COMPLETE": RunStatus.COMPLETE, "ABORT": RunStatus.ABORT, "FAIL": RunStatus.FAIL}


def read_event(event: wire.LineageEvent) -> tuple[str, Run]:
    """With the name of its job. A dataset event has none, and is a run that has one output."""
    at, job = wire.time_of(event), event.job or wire.EventJob("", "")
    facets = (event.run and event.run.facets) or wire.RunFacets()
    job_facets = job.facets or wire.JobFacets()
    kind = job_facets.job_type or wire.JobType()
    producer = (kind.integration or (event.producer or "").rpartition("/")[2]).lower()
    if event.run:
        status = _STATUSES.get((event.event_type or "").upper(), RunStatus.UNFINISHED)
        run = Run(_id(event.run.run_id), at, at, at if status else None, status)
        unbounded = "STREAMING" if producer == "flink" else ""
        run.streaming = (kind.processing_type or unbounded).upper() in ("STREAMING", "SERVICE")
    else:
        run = Run(at.isoformat(), at, at, at, RunStatus.COMPLETE, declared=True)
    outputs = event.outputs or ([event.dataset] if event.dataset else [])
    _add_datasets(run, event.inputs or (), outputs)
    query = QUERY_ID.search(job.name)
    run.name = run.id if query else _digest(job.name)
    run.writer = _id(query[0] if query else _writer(facets, outputs))
    # The runs under one Spark application, or of one mapped Airflow task, are all the job's work.
    task = facets.airflow and facets.airflow.task_instance
    if producer == "spark" or text_at(task, "map_index").isdigit():
        run.batch = _id(text_at(facets.parent, "run", "runId"))
    # Each dbt command may select other models, so its failure says nothing of those left out.
    if producer != "dbt" and (parent := text_at(facets.parent, "job", "name")):
        run.parent = _qualified(text_at(facets.parent, "job", "namespace"), lasting_name(parent))
        run.parent_run = _id(text_at(facets.parent, "run", "runId"))
    if run.status == RunStatus.FAIL:
        run.error = _error(facets)
    if (sql := job_facets.sql) and sql.query and len(sql.query) <= MAX_SQL:
        namespace = outputs[0].namespace if outputs else job.namespace
        dialect = clean(sql.dialect or _dialect(producer, namespace)).lower()
        run.sql = at, _masked_sql(sql.query, dialect), dialect
    name = _job_name(job, run) if event.job else ""
    if query and not run.outputs:  # Its last event repeats the SQL, if it writes anything.
        run.sql = None
    # Trino names no dataset when it drops or renames one.
    if (query or producer == "trino") and run.status == RunStatus.COMPLETE and sql and sql.query:
        _add_drop_or_rename(run, sql.query)
    return name, run


def _add_drop_or_rename(run: Run, sql: str) -> None:
    def note(name: Identifier) -> str:
        key = key_of(ANY_TRINO, dotted(name))
        run.datasets[key] = run.last_at, dataset_of(wire.EventDataset(ANY_TRINO, dotted(name)))
        return key

    old, new = dropped_or_renamed(sql)
    # The event does not say which schema a bare name is in.
    if len(old) > 1:
        change = Output(change="RENAME", previous=note(old)) if new else Output(change="DROP")
        run.outputs[note(new or old)] = change


def _job_name(job: wire.EventJob, run: Run) -> str:
    """A query has only an id, so the queries that write one table count as one job."""
    name = lasting_name(job.name)
    if QUERY_ID.search(job.name) or not re.search(r"[^\W\d_]", name):
        written = run.dataset(min(run.outputs)) if run.outputs else None
        # Trino names no output when a query starts or fails.
        table = written.name if written else target_of(*run.sql[1:]) if run.sql else ()
        target = dotted(table[-2:]).casefold() or (written.label if written else "")
        name = f"{name} -> {target}" if target else name
    return _qualified(job.namespace, name)


def _qualified(namespace: str, name: str) -> str:
    return clipped(f"{address(namespace)}/{name}", 500)


def _add_datasets(
    run: Run, inputs: Sequence[wire.EventDataset], outputs: Sequence[wire.EventDataset]
) -> None:
    def note(named: wire.EventDataset) -> str:
        key = key_of(named.namespace, named.name)
        run.datasets.setdefault(key, (run.last_at, dataset_of(named)))
        return key

    # An ephemeral dbt model is no dataset. Its SQL is inlined in the model that reads it.
    ephemeral = {key_of(each.namespace, each.name) for each in inputs if _is_ephemeral(each)}
    keys = [note(named) for named in outputs]
    run.inputs = frozenset(map(note, inputs)) - ephemeral
    for key, named in zip(keys, outputs, strict=True):
        facets, output, links = named.facets or wire.DatasetFacets(), Output(), set[StatedLink]()
        for column, origin, derivation in _links(facets.column_lineage or wire.ColumnLineage()):
            read = key_of(origin.namespace, origin.name)
            if read not in run.datasets:
                note(wire.EventDataset(origin.namespace, origin.name))
            links.add((clean(column), read, clean(origin.field), derivation))
        if not ephemeral:
            output.links = frozenset(links)
        # Until the run is complete, the version is the snapshot before it.
        if run.status == RunStatus.COMPLETE and facets.version:
            version = str(facets.version.dataset_version)
            output.commit = version if re.fullmatch(r"-?[0-9]{1,19}", version) else ""
        if lifecycle := facets.lifecycle_state_change:
            change = (lifecycle.lifecycle_state_change or "").upper()
            output.change = change if change in ("DROP", "OVERWRITE", "RENAME") else ""
            if change == "RENAME" and (old := lifecycle.previous_identifier):
                output.previous = note(wire.EventDataset(old.namespace, old.name))
        run.outputs.setdefault(key, output).join(output)
    run.has_inputs = bool(run.inputs - run.outputs.keys()) or any(
        link[1] != key for key, output in run.outputs.items() for link in output.links
    )


def _links(lineage: wire.ColumnLineage) -> Iterator[tuple[str, wire.InputField, Derivation]]:
    """The column is empty for an input that decides rows."""
    for column, origins in (lineage.fields or {}).items():
        for origin in origins.input_fields or ():
            older = origins.transformation_type
            steps = origin.transformations or [wire.Transformation(None, older, older == "MASKED")]
            for step in steps:
                # A CASE's condition and a window's order shape one column, and choose no rows.
                if step.type == "INDIRECT" and step.subtype not in ("CONDITIONAL", "WINDOW"):
                    yield "", origin, "expression"
                else:
                    yield column, origin, _derivation(step)
    yield from (("", origin, "expression") for origin in lineage.dataset or ())


def _derivation(step: wire.Transformation) -> Derivation:
    if step.subtype == "AGGREGATION":
        return "aggregate"
    if step.masking:
        return "hash"
    return "copy" if step.subtype == "IDENTITY" else "expression"


def _is_ephemeral(named: wire.EventDataset) -> bool:
    return text_at(named.facets and named.facets.dbt_model, "config", "materialized") == "ephemeral"


def _writer(facets: wire.RunFacets, outputs: Sequence[wire.EventDataset]) -> str:
    """The id that the run's engine puts in the summary of each snapshot."""
    reports = (each.output_facets.iceberg_commit_report for each in outputs if each.output_facets)
    return (
        text_at(facets.external_query, "externalQueryId")
        or text_at(facets.flink_job, "jobId").replace("-", "")
        or text_at(facets.spark_application, "applicationId")
        or max((text_at(report, "metadata", "app-id") for report in reports), default="")
    )


def _error(facets: wire.RunFacets) -> str:
    message = text_at(facets.error_message, "message") or text_at(facets.spark_exception, "message")
    message = plain(mask_tokens(mask_text(_STACK_FRAME.split(message[:20_000])[0])))
    # Engines quote the row value that they could not cast or insert.
    return clipped(_QUOTED.sub(lambda found: found[0] if found["name"] else "?", message), 300)


def _dialect(producer: str, namespace: str) -> str:
    system = producer if producer in ("spark", "flink", "hive") else system_of(namespace)
    return dialect_of(system)


def _id(text: str) -> str:
    return text if not text or _UUID.fullmatch(text) else clipped(clean(text), 200)


_digest = lru_cache(maxsize=4096)(fingerprint)


@lru_cache(maxsize=256)
def _masked_sql(sql: str, dialect: str) -> str:
    return mask_tokens(mask_sql(sql, dialect))
