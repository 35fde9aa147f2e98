"""The source in a dlt pipeline of the user's own, with no Cognee."""

import subprocess
import sys

import dlt
import pytest
from dlt.pipeline.exceptions import PipelineStepFailed
from pyiceberg.catalog.sql import SqlCatalog

from cognee_iceberg.documents.source import iceberg_source
from cognee_iceberg.errors import InputError
from cognee_iceberg.render import phrases
from tests.support.forge import table, view
from tests.support.rest_server import RestServer

COLUMNS = [("id", "long")]


@pytest.fixture
def lake(forge):
    forge.put("sales.orders", table(COLUMNS, commits=1))
    forge.put("sales.eu.returns", table(COLUMNS))
    forge.put("hr.people", view("SELECT 1 AS id", COLUMNS))
    return forge


@pytest.fixture
def stage(lake, tmp_path, request):
    """Runs a source, and returns the ids that are staged afterwards."""
    destinations = {
        "duckdb": dlt.destinations.duckdb(str(tmp_path / "out.duckdb")),
        "sqlite": dlt.destinations.sqlalchemy(f"sqlite:///{tmp_path / 'out.db'}"),
    }
    pipeline = dlt.pipeline("mine", destination=destinations[getattr(request, "param", "sqlite")])

    def run(source=None):
        if source is not None:
            pipeline.run(source)
        return sorted(id for (id,) in pipeline.dataset().iceberg_lake.select("id").fetchall())

    return run


def source(lake, *args, **options):
    return iceberg_source("lake", *args, properties=lake.properties, **options)


def names(source):
    return sorted({row["name"] for row in source})


@pytest.mark.parametrize("stage", ["duckdb", "sqlite"], indirect=True)
def test_each_run_stages_exactly_what_the_catalog_holds(lake, stage):
    reused = source(lake)
    assert stage(reused) == [
        "commits:lake.sales.orders",
        "table:lake.hr.people",
        "table:lake.sales.eu.returns",
        "table:lake.sales.orders",
    ]

    lake.drop("sales.orders")
    assert stage(reused) == ["table:lake.hr.people", "table:lake.sales.eu.returns"]

    assert stage(source(lake, exclude="*")) == []


@pytest.mark.parametrize(
    ("options", "selected"),
    [
        ({"namespaces": ["sales"]}, ["sales.eu.returns", "sales.orders"]),
        ({"namespaces": "sales.eu"}, ["sales.eu.returns"]),
        ({"namespaces": [("sales", "eu"), "hr"]}, ["hr.people", "sales.eu.returns"]),
        ({"namespaces": ["sales"], "exclude": ["*.returns"]}, ["sales.orders"]),
        ({"include": ["*.p*"]}, ["hr.people"]),
    ],
)
def test_a_selection(lake, options, selected):
    assert names(source(lake, **options)) == selected


def test_a_pyiceberg_catalog_gives_the_same_documents(lake):
    with SqlCatalog("lake", **lake.properties) as catalog:
        assert list(iceberg_source(catalog)) == list(source(lake))


def test_commits_can_be_left_out(lake):
    assert [row["id"] for row in source(lake, include="*.orders", commits=False)] == [
        "table:lake.sales.orders"
    ]


@pytest.mark.parametrize("damage", [lambda f: f.unlink(), lambda f: f.write_text('{"form')])
def test_an_unreadable_table_aborts_the_run_by_name(lake, stage, damage):
    before = stage(source(lake))
    lake.drop("hr.people")
    damage(lake.path("sales.orders"))

    with pytest.raises(PipelineStepFailed, match=r"sales\.orders cannot be read"):
        stage(source(lake))

    assert stage() == before
    assert stage(source(lake, exclude="sales.orders")) == ["table:lake.sales.eu.returns"]


def test_a_table_that_cannot_be_rendered_is_named(lake, stage, monkeypatch):
    monkeypatch.setattr(phrases, "commit", lambda _: 1 / 0)

    with pytest.raises(PipelineStepFailed, match=r"sales\.orders cannot be rendered"):
        stage(source(lake))


def test_only_the_catalogs_word_drops_a_table_that_it_listed(stage):
    with RestServer() as server:
        for name in ("sales.orders", "sales.returns", "hr.people"):
            server.put(name, table(COLUMNS))
        server.fail("/tables/orders", 503, times=1)
        before = stage(iceberg_source("lake", properties=server.properties))
        assert len(before) == 3

        for path, named in (("/tables/orders", r"sales\.orders"), ("/hr/tables", "Namespace hr")):
            server.fail(path, 403)
            with pytest.raises(PipelineStepFailed, match=f"{named} cannot be"):
                stage(iceberg_source("lake", properties=server.properties))
            assert stage() == before
            server.heal()

        server.fail("/hr/tables", 403)
        server.intercept = lambda asked: "/orders" in asked.target and server.drop("sales.orders")
        selection = iceberg_source("lake", ["sales"], properties=server.properties)
        assert stage(selection) == ["table:lake.sales.returns"]


def test_a_mistyped_namespace_is_an_error_and_a_dropped_one_is_not(lake, stage):
    before = stage(source(lake, ["hr"]))
    with pytest.raises(PipelineStepFailed, match=r"no namespace salse\. Did you mean sales"):
        stage(source(lake, ["salse"]))
    assert stage() == before

    lake.drop("hr.people")
    assert stage(source(lake, ["hr"])) == []


def test_an_empty_list_of_namespaces_is_refused(lake):
    with pytest.raises(InputError, match="forget every table"):
        source(lake, [])


def test_names_that_dlt_would_fold_together_stay_apart(lake):
    spellings = ["eu_prod", "EU-prod", "eu prod", "eu__prod", "주문", "고객", "x" * 80, "x" * 81]
    sources = [source(lake, name=name) for name in spellings]

    tables = {each.schema.naming.normalize_table_identifier(each.name) for each in sources}

    assert tables == {each.name for each in sources}
    assert len(tables) == len(spellings)


def test_cognee_is_not_imported(lake):
    script = (
        "import sys; from cognee_iceberg.documents.source import iceberg_source;"
        f"assert list(iceberg_source('lake', properties={lake.properties}));"
        "assert 'cognee' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
