import json

import pytest

from cognee_iceberg.lineage.impact import impact
from cognee_iceberg.metadata.parse import parse
from cognee_iceberg.model import Endpoint
from tests.analysis.builders import CUSTOMERS, ORDERS, table, traced, view
from tests.support.shared import DATA, needs_shared_data

VIEWS = (
    view("marts.paid", "total", "SELECT amount FROM sales.orders WHERE status = 'paid'"),
    view("marts.revenue", "revenue n", "SELECT sum(total), count(*) FROM paid"),
    view(
        "marts.homes",
        {"home": {"street": "string", "city": "string"}},
        "SELECT address FROM sales.customers",
    ),
    view("marts.cities", "city", "SELECT home.city FROM homes"),
)


def lineages(*tables):
    return traced(tables)


def dependents(found, name, column):
    traces, edges = found
    every = [edge for each in edges.values() for edge in each]
    catalog = every[0].start.catalog
    by_view = {Endpoint(catalog, view): trace for view, trace in traces.items()}
    return impact(every, by_view, Endpoint(catalog, name, column or ""))


def reach(found, name, column=None):
    return [(d.name, d.depth, d.columns, d.filters) for d in dependents(found, name, column)]


def test_a_column_is_followed_through_renames_and_views_on_views():
    assert reach(lineages(CUSTOMERS, ORDERS, *VIEWS), "sales.orders", "amount") == [
        ("marts.paid", 1, ("total",), False),
        ("marts.revenue", 2, ("revenue",), False),
    ]


def test_a_filter_column_reaches_every_row_downstream_and_an_unread_one_nothing():
    found = lineages(CUSTOMERS, ORDERS, *VIEWS)
    assert reach(found, "sales.orders", "status") == [
        ("marts.paid", 1, (), True),
        ("marts.revenue", 2, (), True),
    ]
    assert reach(found, "sales.orders", "order_id") == []


def test_a_nested_field_reaches_only_the_views_that_hold_it():
    found = lineages(CUSTOMERS, ORDERS, *VIEWS)
    assert reach(found, "sales.customers", "address.street") == [
        ("marts.homes", 1, ("home.street",), False)
    ]
    assert reach(found, "sales.customers", "address") == [
        ("marts.homes", 1, ("home",), False),
        ("marts.cities", 2, ("city",), False),
    ]


@pytest.mark.parametrize(
    ("left", "column", "fault"),
    [
        ([], None, "there is no table or view sales.orders"),
        ([table("sales.orders", "status")], "amount", "there is no column amount in sales.orders"),
    ],
)
def test_what_was_dropped_still_names_the_views_that_it_broke(left, column, fault):
    found = lineages(CUSTOMERS, *left, *VIEWS)
    assert [(d.name, d.faults) for d in dependents(found, "sales.orders", column)] == [
        ("marts.paid", (fault,)),
        ("marts.revenue", ("it reads the broken view marts.paid",)),
    ]


def test_a_table_of_a_dropped_namespace_still_names_its_views():
    assert [d[0] for d in reach(lineages(*VIEWS), "sales.orders")] == [
        "marts.paid",
        "marts.revenue",
    ]


def test_a_cycle_of_views_ends():
    found = lineages(view("a.v", "x", "SELECT x FROM w"), view("a.w", "x", "SELECT x FROM v"))
    assert reach(found, "a.v", "x") == [("a.w", 1, ("x",), False)]


@needs_shared_data
@pytest.mark.parametrize("catalog", ["lab", "named_otherwise"])
def test_the_spark_warehouse_agrees_with_the_statements_that_made_it(catalog):
    root = DATA / "spark-warehouse"
    found = lineages(
        *(
            parse(
                (root / entry["metadata_location"].removeprefix("s3://lake/")).read_bytes(),
                catalog,
                (*entry["namespace"], entry["name"]),
            ).table
            for entry in json.loads((root / "catalog.json").read_bytes())["entries"]
        )
    )
    assert not any(each.broken or each.unparsed or each.external for each in found[0].values())
    assert reach(found, "sales.orders", "amount") == [
        ("analytics.customer_orders", 1, ("amount",), False),
        ("analytics.paid_orders", 1, ("amount",), False),
        ("analytics.top_cities", 2, ("total",), True),
    ]
    assert reach(found, "sales.customers", "address.city") == [
        ("analytics.customer_orders", 1, ("city",), False),
        ("analytics.top_cities", 2, ("city",), True),
    ]
    assert reach(found, "sales.orders", "status") == [("analytics.paid_orders", 1, (), True)]
    assert reach(found, "sales.customers", "email") == []
    assert reach(found, "sales.customers", "address.street") == []
