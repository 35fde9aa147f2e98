"""One story, told to every kind of catalog. pyiceberg writes, and we read."""

import pyarrow as pa
import pytest
from pyiceberg.catalog import load_catalog
from pyiceberg.transforms import BucketTransform
from pyiceberg.types import StringType

from cognee_iceberg.catalogs.reader import ListedTable
from tests.support.catalogs import counts, everywhere, failures

SCHEMA = pa.schema(
    [("id", pa.int64()), pa.field("total", pa.float64(), metadata={"doc": "In EUR"})]
)
SERVERS = [
    pytest.param(k, marks=pytest.mark.server) for k in ("seaweed", "postgres", "glue", "hive")
]


@pytest.fixture
def sqlite(tmp_path):
    return {"uri": f"sqlite:///{tmp_path}/catalog.db", "warehouse": f"file://{tmp_path}/files"}


@pytest.fixture
def postgres(postgres_url, tmp_path):
    return {"uri": postgres_url, "warehouse": f"file://{tmp_path}/files"}


@pytest.fixture(params=["sqlite", *SERVERS])
def kind(request):
    return request.param


@pytest.fixture
def properties(kind, request):
    return request.getfixturevalue(kind)


@pytest.fixture
def catalog(properties):
    with load_catalog("lake", **properties) as catalog:
        catalog.create_namespace("sales", {"comment": "What we sold"})
        catalog.create_table("sales.orders", SCHEMA, properties={"owner": "billing"})
        catalog.create_table("sales.refunds", SCHEMA)
        yield catalog


def test_a_table_is_known_as_it_was_written(catalog, properties, memory):
    orders = catalog.load_table("sales.orders")
    with orders.update_schema() as schema:
        schema.add_column("channel", StringType(), doc="Web or shop")
    orders.append(pa.table({"id": [1, 2], "total": [9.5, 3.0], "channel": ["web", "shop"]}))
    with orders.update_spec() as spec:
        spec.add_field("id", BucketTransform(8))

    report = memory.sync(**properties)

    assert (counts(report), report.failed) == ((2, 0, 0, 0), [])
    known = memory["sales.orders"]
    assert [(column.name, column.type, column.doc) for column in known.table.columns] == [
        ("id", "long", None),
        ("total", "double", "In EUR"),
        ("channel", "string", "Web or shop"),
    ]
    assert list(map(str, known.table.partitioning)) == ["bucket[8](id)"]
    assert known.table.owner == "billing"
    assert [commit.operation for commit in known.activity.commits] == ["append"]
    # An exact date shows that older metadata files were read from the catalog's storage.
    assert [(c.column, c.exact) for c in known.changes if c.kind == "column_added"] == [
        ("channel", True)
    ]


def test_memory_follows_creates_alters_and_drops(catalog, properties, memory):
    memory.sync(**properties)
    assert counts(memory.sync(**properties)) == (0, 0, 2, 0)

    with catalog.load_table("sales.orders").update_schema() as schema:
        schema.rename_column("total", "amount")
    catalog.drop_table("sales.refunds")
    catalog.create_namespace("stock")
    catalog.create_table("stock.items", SCHEMA)

    assert counts(memory.sync(**properties)) == (1, 1, 0, 1)
    assert memory.names() == ["sales.orders", "stock.items"]
    assert [column.name for column in memory["sales.orders"].table.columns] == ["id", "amount"]

    catalog.drop_table("stock.items")
    catalog.drop_namespace("stock")
    report = memory.sync(**properties)
    assert (counts(report), report.failed) == ((0, 0, 1, 1), [])


def test_the_pyiceberg_object_and_its_properties_are_the_same_catalog(catalog, properties, memory):
    assert counts(memory.sync(catalog)) == (2, 0, 0, 0)
    assert counts(memory.sync(**properties)) == (0, 0, 2, 0)
    assert len(catalog.list_tables("sales")) == 2, "the caller's object still works"


def test_a_subclass_is_read_through_its_public_api(catalog, properties, memory):
    asked = []

    class Audited(type(catalog)):
        def load_table(self, identifier):
            asked.append(identifier)
            return super().load_table(identifier)

    with Audited("lake", **properties) as audited:
        assert counts(memory.sync(audited)) == (2, 0, 0, 0)
        assert asked == [("sales", "orders"), ("sales", "refunds")]
        catalog.drop_table("sales.refunds")
        report = memory.sync(audited)
    assert (counts(report), report.failed) == ((0, 0, 1, 1), [])


def test_filters_leave_other_tables_alone(catalog, properties, memory):
    memory.sync(**properties)
    catalog.drop_table("sales.refunds")

    report = memory.sync(exclude=["sales.ref*"], **properties)

    assert (counts(report), report.outside_filters) == ((0, 0, 1, 0), 1)
    assert memory.names() == ["sales.orders", "sales.refunds"]


def test_only_the_catalog_says_what_is_gone(catalog, properties, reader):
    lake = reader(**properties)
    assert lake.list(everywhere).namespaces["sales",].description == "What we sold"

    assert lake.load(ListedTable(("sales", "nothing")), None) == "gone"
    assert lake.load(ListedTable(("nowhere", "orders")), None) == "gone"
    document = lake.load(ListedTable(("sales", "orders")), None)
    assert lake.load(ListedTable(("sales", "orders")), document.version) == "unchanged"
    assert lake.namespace_exists(("sales",))
    assert not lake.namespace_exists(("sale",))


def test_nested_namespaces_are_walked(catalog, properties, memory, kind):
    parts = ("sales", "eu") if kind in ("sqlite", "postgres", "seaweed") else ("sales_eu",)
    catalog.create_namespace(parts)
    catalog.create_table((*parts, "orders"), SCHEMA)

    assert counts(memory.sync(**properties)) == (3, 0, 0, 0)
    assert ".".join((*parts, "orders")) in memory.names()


def test_a_lost_metadata_file_is_not_a_drop(catalog, properties, memory, kind):
    memory.sync(**properties)
    orders = catalog.load_table("sales.orders")
    orders.transaction().set_properties(tier="gold").commit_transaction()
    orders.io.delete(orders.metadata_location)

    report = memory.sync(**properties)

    # SeaweedFS answers from a copy of its own.
    assert failures(report) == ([] if kind == "seaweed" else [("sales.orders", "unreadable")])
    assert memory.names() == ["sales.orders", "sales.refunds"]
