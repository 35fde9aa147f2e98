"""What Spark and others did, against what `changes` says. statements.sql is the ground truth."""

import pytest

from cognee_iceberg import Lakehouse
from cognee_iceberg.model.times import to_millis
from tests.support.shared import DATA, needs_shared_data
from tests.support.stories import names, remember, spark_warehouse, story

pytestmark = needs_shared_data


@pytest.fixture
def written_by_spark(tmp_path):
    remember(spark_warehouse(tmp_path))


def test_every_change_that_spark_made_is_found_with_its_exact_time(written_by_spark):
    assert all(change.exact for change in Lakehouse().changes())
    assert {story(name)[0][0] for name in names()} == {"table_created"}
    later = {name: story(name)[1:] for name in names() if not name.startswith("v3.")}
    [*columns, (kind, _, old, new)] = later.pop("analytics.customer_orders")
    assert [change[:2] for change in columns] == [
        ("column_added", "city"),
        ("column_added", "amount"),
    ]
    assert (kind, "city" in old, "city" in new) == ("view_sql_changed", False, True)
    assert {
        name: [c for c in changes if c[0] != "property_changed"]
        for name, changes in later.items()
        if changes
    } == {
        "analytics.daily_revenue_rtas": [
            ("column_added", "status", None, "string"),
            ("partitioning_changed", None, None, "year(day)"),
        ],
        "ops.all_types": [  # Types that Spark SQL lacks, added through the Java API.
            ("column_added", "c_uuid", None, "uuid"),
            ("column_added", "c_time", None, "time"),
            ("column_added", "c_fixed", None, "fixed[16]"),
        ],
        "ops.legacy_v1": [
            (
                "partitioning_changed",
                None,
                "identity(region), identity(dt)",
                "void(region), identity(dt)",
            )
        ],
        "sales.customers": [("identifier_changed", None, None, "customer_id")],
        "sales.orders": [
            (
                "sort_order_changed",
                None,
                None,
                "ordered_at desc nulls-last, order_id asc nulls-first",
            )
        ],
        "sales.products_evolved": [
            ("column_renamed", "name", "title", "name"),
            ("type_changed", "id", "int", "long"),
            ("type_changed", "weight", "decimal(6, 2)", "decimal(10, 2)"),
            ("column_dropped", "legacy_code", "string", None),
            ("column_added", "category", None, "string"),
            ("column_added", "dims.d", None, "int"),
            ("doc_changed", "price", None, "List price"),
            ("column_added", "legacy_code", None, "int"),
        ],
        "web.events_partition_evolved": [
            ("partitioning_changed", None, "month(ts)", "hour(ts)"),
            ("partitioning_changed", None, "hour(ts)", "hour(ts), truncate[4](url)"),
        ],
    }
    assert story("v3.column_defaults")[1] == ("format_version_changed", None, "2", "3")


def test_sparks_branches_tags_and_staged_commits(written_by_spark):
    lake = Lakehouse()
    orders = [
        (c.operation, c.state, [r.name for r in c.refs]) for c in lake.commits("sales.orders")
    ]
    assert orders == [
        ("append", "branch", ["audit"]),
        ("overwrite", "main", ["main"]),
        ("append", "main", ["eoy-2025"]),
    ]
    staged = lake.commits("ops.wap_staged")[0]
    assert (staged.state, staged.wap_id, staged.engine) == ("staged", "job-42", "spark 3.5.10")
    assert [(c.state, c.rebuild) for c in lake.commits("analytics.daily_revenue_rtas")] == [
        ("main", True),
        ("replaced", False),
    ]
    assert lake.show("sales.payments_mor").row_count is None


def test_the_impact_of_a_column_reaches_views_on_views(written_by_spark):
    found = Lakehouse().impact("sales.customers", column="address.city")
    assert [(view.view, view.depth) for view in found] == [
        ("analytics.customer_orders", 1),
        ("analytics.top_cities", 2),
    ]


def timeline(forge, folder, current):
    forge.register("a.t", next((DATA / "metadata/history" / folder).glob(current)))
    remember(forge)
    changes = [c for c in reversed(Lakehouse().changes()) if c.kind != "property_changed"]
    assert all(change.exact for change in changes)
    return [(change.kind, change.column, to_millis(change.at)) for change in changes]


def test_a_log_of_three_files_is_followed_back_to_the_creation(forge):
    assert timeline(forge, "duckdb-name-mapping", "v7.*") == [
        ("table_created", None, 1745842837396),
        ("column_dropped", "b", 1745842838019),
        ("column_added", "b", 1745842838037),
    ]


def test_columns_added_with_defaults(forge):
    created, *added = timeline(forge, "duckdb-add-columns-with-defaults", "00003-*")
    assert created == ("table_created", None, 1747132725992)
    columns = Lakehouse().show("a.t").columns[1:]
    assert added == [("column_added", column.name, 1747132726042) for column in columns]
    assert all(column.initial_default for column in columns)
