"""Which table a job's name means, and what the report says when that is not certain."""

import pytest

from cognee_iceberg import import_sql
from cognee_iceberg.errors import UnknownNameError
from tests.support.forge import Forge, table
from tests.support.jobs import edges, script, stored_edges
from tests.support.stories import remember


@pytest.fixture(autouse=True)
def lake(forge):
    forge.put_all((name, table([("id", "long")])) for name in ("sales.orders", "gold.daily"))
    remember(forge)


def copy(tmp_path, source, target="gold.daily", **options):
    return import_sql(script(tmp_path, f"INSERT INTO {target} SELECT id FROM {source}"), **options)


@pytest.mark.parametrize("name", ["sales.orders", "LAKE.sales.orders", "my_iceberg.sales.orders"])
def test_a_name_beyond_doubt(tmp_path, name):
    report = copy(tmp_path, name)
    assert (report.matched, report.assumed, report.undecided) == (2, {}, {})
    assert [edge.confidence for edge in stored_edges("reads")] == [1]


@pytest.mark.parametrize("name", ["analytics.sales.orders", "orders"])
def test_a_guess_is_told_in_the_report_and_on_the_edge(tmp_path, name):
    assert list(copy(tmp_path, name).assumed.values()) == [[name]]
    [edge] = stored_edges("reads")
    assert (edge.end.table, edge.confidence) == ("sales.orders", 0.7)
    assert name in edge.reason


def test_another_system_is_outside(tmp_path):
    report = copy(tmp_path, "postgres_shop.sales.orders", "sales.orders")
    assert (report.matched, report.external, report.undecided) == (1, 1, {})


@pytest.mark.parametrize("ours", ["lake", "iceberg", "analytics"])
def test_a_copy_from_a_namesake_is_no_loop(tmp_path, ours):
    report = copy(tmp_path, "erp.sales.orders", f"{ours}.sales.orders")
    assert edges("reads") == ["sales.orders < erp.sales.orders"]
    assert list(report.undecided.values()) == [["erp.sales.orders"]]


def test_the_user_decides_once(tmp_path):
    assert copy(tmp_path, "erp.sales.orders", catalog={"ERP": ""}).external == 1
    assert copy(tmp_path, "erp.gold.daily").external == 1
    report = copy(tmp_path, "erp.sales.orders", catalog={"erp": "lake"})
    assert (report.external, report.assumed) == (0, {})
    with pytest.raises(UnknownNameError, match="Did you mean lake"):
        copy(tmp_path, "sales.orders", catalog="lakes")


def test_a_warehouse_holds_its_own_tables_unless_told(tmp_path):
    names = "db.sales.orders", "db.gold.daily"
    report = copy(tmp_path, *names, dialect="snowflake")
    assert (report.matched, len(report.undecided)) == (0, 1)
    report = copy(tmp_path, *names, dialect="snowflake", catalog="lake")
    assert (report.matched, report.assumed) == (2, {})


def test_two_catalogs_with_one_name(tmp_path):
    dev = Forge(tmp_path / "dev", "dev")
    dev.put("sales.orders", table([("id", "long")]))
    remember(dev)
    [why] = copy(tmp_path, "sales.orders").undecided
    assert why == "it could be dev:sales.orders or lake:sales.orders"
    copy(tmp_path, "dev.sales.orders")
    assert [(e.start.catalog, e.end.catalog) for e in stored_edges("reads")] == [("lake", "dev")]
    copy(tmp_path, "sales.orders", catalog="lake")
    assert [edge.end.catalog for edge in stored_edges("reads")] == ["lake"]
