import json
from contextlib import ExitStack

import pytest

from cognee_iceberg.lakehouse.walks import downstream, upstream
from cognee_iceberg.metadata.parse import parse
from cognee_iceberg.model import Endpoint, SqlTrace
from cognee_iceberg.store import sources
from tests.analysis.builders import CUSTOMERS, ORDERS, table, view
from tests.support.lineage import stored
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


@pytest.fixture
def lineages(tmp_path):
    with ExitStack() as stores:
        yield lambda *tables, **options: stores.enter_context(stored(tmp_path, tables, **options))


def dependents(store, name, column):
    return downstream(store, Endpoint(store.catalogs()[0].name, name, column or ""))


def reach(found, name, column=None):
    return [(d.name, d.depth, d.columns, d.filters) for d in dependents(found, name, column)]


def test_a_column_is_followed_through_renames_and_views_on_views(lineages):
    assert reach(lineages(CUSTOMERS, ORDERS, *VIEWS), "sales.orders", "amount") == [
        ("marts.paid", 1, ("total",), False),
        ("marts.revenue", 2, ("revenue",), False),
    ]


def test_a_filter_column_reaches_every_row_downstream_and_an_unread_one_nothing(lineages):
    found = lineages(CUSTOMERS, ORDERS, *VIEWS)
    assert reach(found, "sales.orders", "status") == [
        ("marts.paid", 1, (), True),
        ("marts.revenue", 2, (), True),
    ]
    assert reach(found, "sales.orders", "order_id") == []


def test_a_nested_field_reaches_only_the_views_that_hold_it(lineages):
    found = lineages(CUSTOMERS, ORDERS, *VIEWS)
    assert reach(found, "sales.customers", "address.street") == [
        ("marts.homes", 1, ("home.street",), False)
    ]
    assert reach(found, "sales.customers", "address") == [
        ("marts.homes", 1, ("home",), False),
        ("marts.cities", 2, ("city",), False),
    ]


def test_a_nested_field_is_fed_only_by_the_field_that_it_copies(lineages):
    store = lineages(CUSTOMERS, ORDERS, *VIEWS)

    def feeding(name, column):
        return [(row.name, row.columns) for row in upstream(store, Endpoint("lake", name, column))]

    assert feeding("marts.cities", "city") == [
        ("marts.homes", ("home.city",)),
        ("sales.customers", ("address.city",)),
    ]
    assert feeding("marts.homes", "home") == [("sales.customers", ("address",))]
    assert feeding("marts.revenue", "revenue") == [
        ("marts.paid", ("total",)),
        ("sales.orders", ("amount",)),
    ]


@pytest.mark.parametrize(
    ("left", "column", "fault"),
    [
        ([], None, "there is no table or view sales.orders"),
        ([table("sales.orders", "status")], "amount", "there is no column amount in sales.orders"),
    ],
)
def test_what_was_dropped_still_names_the_views_that_it_broke(lineages, left, column, fault):
    found = lineages(CUSTOMERS, *left, *VIEWS, dropped=[] if left else ["sales.orders"])
    assert [(d.name, d.faults) for d in dependents(found, "sales.orders", column)] == [
        ("marts.paid", (fault,)),
        ("marts.revenue", ("it reads the broken view marts.paid",)),
    ]


def test_a_table_of_a_dropped_namespace_still_names_its_views(lineages):
    assert [d[0] for d in reach(lineages(*VIEWS, dropped=["sales.orders"]), "sales.orders")] == [
        "marts.paid",
        "marts.revenue",
    ]


def test_a_cycle_of_views_ends(lineages):
    found = lineages(view("a.v", "x", "SELECT x FROM w"), view("a.w", "x", "SELECT x FROM v"))
    assert reach(found, "a.v", "x") == [("a.w", 1, ("x",), False)]


@needs_shared_data
@pytest.mark.parametrize("catalog", ["lab", "named_otherwise"])
def test_the_spark_warehouse_agrees_with_the_statements_that_made_it(lineages, catalog):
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
    traces = sources.table_facts(found, catalog, SqlTrace, found.names(catalog)).values()
    assert traces and not any(each.broken or each.unparsed or each.external for each in traces)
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
