"""A pipeline's jobs as SQL files, a dbt project's artifacts, or OpenLineage events."""

import json
from pathlib import Path
from uuid import UUID

from tests.support.incidents.shapes import Node
from tests.support.incidents.world import World

_DBT = "https://schemas.getdbt.com/dbt"


def sql(world: World, folder: Path) -> None:
    for node in _jobs(world):
        verb = "INTO" if node.mode == "append" else "OVERWRITE"
        (folder / f"{node.name}.sql").write_text(f"INSERT {verb} {node.name}\n{node.sql()};\n")


def dbt(world: World, folder: Path) -> None:
    """The last `dbt build`, which also tests that no model has a negative amount."""

    def id_of(node: Node) -> str:
        return f"{'model' if node.inputs else 'source'}.shop.{node.name.replace('.', '_')}"

    def result(id: str, status: str, message: str | None, failures: int | None = None) -> dict:
        at = ended.isoformat()
        timing = [{"name": "execute", "started_at": at, "completed_at": at}]
        outcome = {"status": status, "message": message, "failures": failures}
        return {"unique_id": id, "timing": timing, "adapter_response": {}, **outcome}

    nodes, sources, results = {}, {}, []
    last = {run.node: run for run in world.runs}
    former = {node.inputs[k]: name for node in _jobs(world) for k, name in node.read_as.items()}
    for node in world.shape.nodes:
        id, name = id_of(node), former.get(node, node.name)
        schema, _, alias = name.partition(".")
        entry = {"unique_id": id, "package_name": "shop", "name": id.rpartition(".")[2]}
        entry |= {"database": None, "schema": schema, "relation_name": name, "columns": {}}
        if not node.inputs:
            sources[id] = entry | {"resource_type": "source", "source_name": schema}
            sources[id]["identifier"] = alias
            continue
        materialized = {"append": "incremental", "overwrite": "table"}.get(node.mode, "view")
        nodes[id] = entry | {
            "resource_type": "model",
            "alias": alias,
            "language": "sql",
            "config": {"materialized": materialized},
            "compiled_code": node.sql(world.pace.loads - 1),
            "depends_on": {"nodes": list(map(id_of, node.inputs.values()))},
        }
        if node not in last:
            continue
        _, ended, error = last[node]
        results.append(result(id, "error" if error else "success", error))
        if "amount" in node.columns and not error:
            test = f"test.shop.positive_{entry['name']}_amount"
            nodes[test] = {
                "unique_id": test,
                "resource_type": "test",
                "package_name": "shop",
                "name": test.rpartition(".")[2],
                "attached_node": id,
                "column_name": "amount",
                "test_metadata": {"name": "positive", "kwargs": {"column_name": "amount"}},
                "depends_on": {"nodes": [id]},
            }
            [(bad,)] = world.db.sql(f"SELECT count(*) FROM {node.name} WHERE amount < 0").fetchall()
            message = f"Got {bad} results, configured to fail if != 0" if bad else None
            results.append(result(test, "fail" if bad else "pass", message, bad))
    about = {"generated_at": world.now.isoformat(), "dbt_version": "1.9.0", "invocation_id": "1"}
    project = {"adapter_type": "spark", "project_name": "shop"}
    manifest = about | project | {"dbt_schema_version": f"{_DBT}/manifest/v12.json"}
    ran = about | {"dbt_schema_version": f"{_DBT}/run-results/v6.json"}
    (folder / "manifest.json").write_text(
        json.dumps({"metadata": manifest, "nodes": nodes, "sources": sources, "exposures": {}})
    )
    (folder / "run_results.json").write_text(json.dumps({"metadata": ran, "results": results}))


def run_event(node: Node, number: int, at: str, error: str | None) -> dict:
    """The end of one run, with the job as it is at that moment."""
    names = {read: node.read_as.get(key, read.name) for key, read in node.inputs.items()}

    def dataset(name: str) -> dict:
        return {"namespace": "trino://warehouse:8080", "name": f"lake.{name}"}

    def fields(text: str, kind: str, subtype: str) -> list[dict]:
        how = [{"type": kind, "subtype": subtype}]
        return [
            dataset(names[read]) | {"field": column, "transformations": how}
            for read, column in node.reads(text)
        ]

    lineage = {
        "fields": {
            name: {"inputFields": fields(value, "DIRECT", "TRANSFORMATION")}
            for name, value in node.columns.items()
        },
        "dataset": [
            *fields(node.join, "INDIRECT", "JOIN"),
            *fields(" ".join(node.where), "INDIRECT", "FILTER"),
            *fields(" ".join(node.group_by), "INDIRECT", "GROUP_BY"),
        ],
    }
    failure = {"errorMessage": {"message": error, "programmingLanguage": "SQL"}} if error else {}
    return {
        "eventType": "FAIL" if error else "COMPLETE",
        "eventTime": at,
        "producer": "https://example.com/scheduler",
        "schemaURL": "https://openlineage.io/spec/2-0-2/OpenLineage.json#/$defs/RunEvent",
        "run": {"runId": str(UUID(int=number, version=4)), "facets": failure},
        "job": {"namespace": "shop", "name": f"load_{node.name.replace('.', '_')}"},
        "inputs": list(map(dataset, names.values())),
        "outputs": [dataset(node.name) | {"facets": {"columnLineage": lineage}}],
    }


def openlineage(world: World, folder: Path) -> None:
    """The runs of the last five loads."""
    runs = list(enumerate(world.runs))[-5 * len(_jobs(world)) :]
    events = (run_event(run.node, number, run.at.isoformat(), run.error) for number, run in runs)
    (folder / "events.jsonl").write_text("".join(json.dumps(event) + "\n" for event in events))


def _jobs(world: World) -> list[Node]:
    return [node for node in world.shape.nodes if node.inputs and node.mode != "view"]


EXPORTS = {"sql": sql, "dbt": dbt, "openlineage": openlineage}
