"""Turns a project's artifacts into jobs, keeping what earlier imports knew and these leave out."""

from collections.abc import Iterator, Mapping

from msgspec import msgpack

from cognee_iceberg.jobs.dbt.artifacts import Artifacts, CataloguedTable, DbtManifest, DbtNode
from cognee_iceberg.jobs.dbt.documentation import documented_facts
from cognee_iceberg.jobs.dbt.keys import foreign_keys, unique_keys
from cognee_iceberg.jobs.dbt.outcomes import Invocation, LastResult
from cognee_iceberg.jobs.dbt.project import DbtProject, tested_column
from cognee_iceberg.jobs.secret_names import mask_tokens
from cognee_iceberg.metadata.masking import mask_sql, mask_text
from cognee_iceberg.model import Value
from cognee_iceberg.model.facts import Fact, UniqueKey
from cognee_iceberg.model.jobs import Claim, Dataset, External, Job, JobRun, Sql, Write
from cognee_iceberg.model.value import fingerprint

_EXPOSURES = ("dashboard", "notebook", "analysis", "ml", "application")
_NOT_COMPILED = "its SQL was not compiled (run `dbt compile`, and import again)"
_NOT_SQL = "its model is not written in SQL"
_EXPOSED = "an exposure does not say which columns it reads"


class _NodeState(Value, frozen=True):
    table: str = ""
    code: str = ""
    """A digest of what the node's SQL is compiled from."""
    runs: tuple[JobRun, ...] = ()
    outcomes: dict[str, LastResult] = {}
    """Of the node and its tests, by a digest of the id, since that spells a test's arguments."""


def job_names(manifest: DbtManifest) -> list[str]:
    return [mask_tokens(id) for id in (*manifest.nodes, *manifest.sources)]


def jobs_of(artifacts: Artifacts, earlier: Mapping[str, Job]) -> Iterator[Job]:
    """`earlier` has the project's jobs as they were last imported, by name."""
    manifest, catalog, results = artifacts
    project, invocation = DbtProject(manifest), Invocation(results)
    catalogued = catalog.nodes | (catalog.sources or {}) if catalog else {}
    for id in sorted(project.tables):
        old = earlier.get(mask_tokens(id), Job(id))
        yield _table_job(project, id, invocation, catalogued.get(id), old)
    for id in sorted(project.exposures):
        yield _exposure_job(project, id)


def _table_job(
    project: DbtProject, id: str, invocation: Invocation, entry: CataloguedTable | None, old: Job
) -> Job:
    node, table = project.nodes[id], project.tables[id]
    parents, inlined = project.upstream(id)
    inputs = tuple(dict.fromkeys(project.tables[parent] for parent in parents))
    before = msgpack.decode(old.state, type=_NodeState) if old.state else _NodeState()
    if before.table != table.label:  # Runs against another target say nothing of this table.
        before = _NodeState()
    code = fingerprint(inputs, [project.nodes[each].checksum for each in (id, *inlined)])
    # A command compiles only the nodes that it selects, and only `docs generate` lists columns.
    kept = old if code == before.code else Job(id)
    columns = _columns(entry) if entry else next((names for _, names in kept.schemas), ())
    sql = _sql(project, node, table, kept.writes[0].sql if kept.writes else None)
    why = _NOT_COMPILED if node.language in (None, "sql") else _NOT_SQL
    write = Write(table, inputs, sql=sql, untraceable="" if sql else why)

    facts: list[tuple[str, Fact]] = [*documented_facts(node, project.groups, columns)]
    facts += (("", UniqueKey(key)) for key in unique_keys(project, id))
    runs = invocation.runs(id, before.runs)
    facts += (("", run) for run in runs)
    outcomes = {}
    for checked, subject, column in _checks(project, id, inlined):
        key = fingerprint(checked)
        last = before.outcomes.get(key)
        if outcome := invocation.outcome(
            checked, project.nodes[checked], mask_tokens(subject), last
        ):
            outcomes[key] = outcome
            facts += [(column, outcome.signal)] if outcome.signal else []
    return Job(
        mask_tokens(id),
        () if node.resource_type == "source" else (write,),
        ((table, columns),) if columns else (),
        tuple(Claim.of(table, fact, column) for column, fact in facts),
        tuple(foreign_keys(project, id)),
        msgpack.encode(_NodeState(table.label, code, runs, outcomes)),
    )


def _columns(entry: CataloguedTable) -> tuple[str, ...]:
    """BigQuery also lists each field of a struct, as `address.city`."""
    found = entry.columns
    names = (name for name in found if "." not in name or name.partition(".")[0] not in found)
    return tuple(sorted(names, key=lambda name: found[name].index))


def _sql(project: DbtProject, node: DbtNode, table: Dataset, kept: Sql | None) -> Sql | None:
    text = (node.compiled_code or node.compiled_sql or "").strip()
    if node.language not in (None, "sql"):
        return None
    # Masked text masks to itself, so unchanged SQL is spared the work.
    if not text or (kept and kept.text == text and kept.dialect == project.dialect):
        return kept
    return Sql(mask_tokens(mask_sql(text, project.dialect)), project.dialect, table.name[:-1])


def _checks(project: DbtProject, id: str, inlined: list[str]) -> Iterator[tuple[str, str, str]]:
    """Each node whose failure concerns the table: its id, its name in a sentence, and a column."""
    node = project.nodes[id]
    yield id, f"the dbt {node.resource_type} {node.name}", ""
    seen = set()
    for tested in (id, *inlined):
        for test_id, test in project.tests(tested):
            if test_id in seen:
                continue
            seen.add(test_id)
            name = test.test_metadata.name if test.test_metadata else test.name
            column = tested_column(test)
            place = ".".join(filter(None, [project.nodes[tested].name, column]))
            yield test_id, f"the dbt test {name} of {place}", column if tested == id else ""


def _exposure_job(project: DbtProject, id: str) -> Job:
    node = project.exposures[id]
    exposure = Dataset(mask_tokens(node.name), holder="other")
    inputs = tuple(dict.fromkeys(project.tables[parent] for parent in project.upstream(id)[0]))
    kind = next((known for known in _EXPOSURES if known == node.type), "application")
    external = External(kind, mask_text(node.url) if node.url else None)  # type: ignore[arg-type]
    facts = [("", external), *documented_facts(node, project.groups)]
    claims = tuple(Claim.of(exposure, fact, column) for column, fact in facts)
    return Job(mask_tokens(id), (Write(exposure, inputs, untraceable=_EXPOSED),), claims=claims)
