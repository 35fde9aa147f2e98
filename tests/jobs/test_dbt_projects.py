"""`import dbt` on what real dbt wrote: public projects, and one that it builds here on Spark."""

import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

from cognee_iceberg import Lakehouse, import_dbt
from tests.support.forge import table
from tests.support.jobs import edges, stored_edges
from tests.support.shared import DATA, needs_shared_data
from tests.support.stories import everything, remember, run_command

PROJECTS = sorted(DATA.glob("dbt/*"))


def label(node):
    parts = node.get("database"), node.get("schema"), node.get("identifier") or node.get("alias")
    return ".".join(filter(None, parts)).lower() or node["name"]


def is_ephemeral(node):
    return node.get("config", {}).get("materialized") == "ephemeral"


def parents(id, nodes, parent_map):
    for parent in parent_map[id]:
        if is_ephemeral(nodes[parent]):
            yield from parents(parent, nodes, parent_map)
        else:
            yield label(nodes[parent])


def load(project):
    manifest = json.loads((project / "manifest.json").read_text())
    catalog = project / "catalog.json"
    catalog = json.loads(catalog.read_text()) if catalog.exists() else {"nodes": {}, "sources": {}}
    nodes = manifest["nodes"] | manifest["sources"] | manifest["exposures"]
    columns = {
        id: entry["columns"] for id, entry in (catalog["nodes"] | catalog["sources"]).items()
    }
    return nodes, manifest["parent_map"], {id: columns[id] for id in columns.keys() & nodes}


@needs_shared_data
def test_parents_are_dbts_own_and_nine_in_ten_columns_are_traced(tmp_path):
    listed, traced = set(), set()
    for project in PROJECTS:
        nodes, parent_map, catalogued = load(project)
        home = tmp_path / project.name
        assert import_dbt(project, home=home).unparsed == []

        built = [id for id in nodes if id.startswith(("model.", "snapshot.", "exposure."))]
        built = [id for id in built if not is_ephemeral(nodes[id])]
        expected = {(id, parent) for id in built for parent in parents(id, nodes, parent_map)}
        reads = {(e.job, e.end.table) for e in stored_edges("reads", home=home) if e.start != e.end}
        assert reads >= expected
        # dbt does not know of a table that a model names without `ref` or `source`.
        for id, name in reads - expected:
            assert name.partition(".")[2] in nodes[id]["raw_code"].lower()

        columns = {
            (project, id, name.lower())
            for id in built
            if id.startswith("model.")
            for name in catalogued.get(id, ())
        }
        found = {(project, e.job, e.start.column) for e in stored_edges("derived_from", home=home)}
        # The rest are constants, `count(*)`, and the columns of a model that is written in Python.
        assert len(found & columns) >= 0.85 * len(columns), project.name
        listed |= columns
        traced |= found & columns
    assert len(PROJECTS) >= 10 and len(traced) >= 0.9 * len(listed)


@needs_shared_data
@pytest.mark.parametrize("name", ["v12-trino-iceberg", "v12-duckdb-ephemeral"])
def test_an_import_gives_the_same_before_and_after_the_sync(name, forge, tmp_path):
    project, (before, after) = DATA / "dbt" / name, (tmp_path / "before", tmp_path / "after")
    nodes, _, catalogued = load(project)
    tables = {label(nodes[id]).partition(".")[2]: names for id, names in catalogued.items()}
    forge.put_all((n, table([(c, "string") for c in names])) for n, names in tables.items())

    import_dbt(project, home=before)
    as_outside = edges("derived_from", home=before)
    remember(forge, home=before)
    remember(forge, home=after)
    assert import_dbt(project, home=after).matched == len(tables)

    database = label(next(nodes[id] for id in catalogued)).partition(".")[0]
    as_ours = sorted(edge.replace(f"{database}.", "") for edge in as_outside)
    assert as_ours and edges("derived_from", home=after) == as_ours
    kinds = "reads", "derived_from", "filters_on", "joins"
    assert stored_edges(*kinds, home=before) == stored_edges(*kinds, home=after)
    assert everything(Lakehouse(before)) == everything(Lakehouse(after))


@pytest.mark.server
def test_dbt_on_spark_writes_iceberg_and_a_marts_column_leads_to_its_source(
    dbt_on_spark, tmp_path, home
):
    project = shutil.copytree(Path(__file__).with_name("spark_project"), tmp_path / "shop")
    dbt_on_spark(project)
    remember(SimpleNamespace(properties={"uri": str(tmp_path / "warehouse")}))
    report = json.loads(run_command(home, "import", "dbt", project, "--json").stdout)
    assert report.items() >= {"source": "dbt:shop", "matched": 4, "unparsed": []}.items()

    lake = Lakehouse()
    upstream = lake.lineage("marts.revenue", column="revenue")
    assert [(found.name, found.depth, found.columns) for found in upstream] == [
        ("marts.orders", 1, ("amount",)),
        ("raw.orders", 2, ("cents",)),
    ]
    assert [(found.name, found.kind) for found in lake.impact("raw.orders", column="cents")] == [
        ("marts.orders", "table"),
        ("marts.revenue", "table"),
        ("board", "dashboard"),
    ]
    revenue, orders = lake.show("marts.revenue"), lake.show("marts.orders")
    assert (revenue.description, revenue.owner) == ("What each customer has paid.", "Finance")
    assert [key.columns for key in revenue.unique_keys] == [("customer_id",)]
    assert lake.show("raw.customers").columns[1].personal_data.category == "email"
    assert ("raw.customers.id", "dbt:shop") in [(j.target, j.origin) for j in orders.joins]
    [failed] = [finding for finding in orders.findings if finding.kind == "failed_test"]
    assert (failed.column, failed.evidence[-15:]) == ("customer_id", "warned on 1 row")
