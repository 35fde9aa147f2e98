import pytest

from cognee_iceberg import Lakehouse, embedding, sync
from tests.support.forge import table, view


def columns(names):
    return [(name, "long" if name.endswith("id") else "string") for name in names.split()]


SHOP = {
    "sales.customers": table(columns("customer_id full_name email city"), keys=["customer_id"]),
    "sales.orders": table(columns("order_id customer_id placed_at status"), keys=["order_id"]),
    "sales.lines": table(columns("order_id product_id quantity")),
    "sales.products": table(columns("product_id title brand price"), keys=["product_id"]),
    "sales.v1": view("SELECT city AS c FROM sales.customers", columns("c")),
    "hr.employees": table(columns("employee_id surname hiredOn salary"), keys=["employee_id"]),
    "hr.absences": table(columns("employee_id first_day last_day reason")),
    "ops.t_0017": table(
        [("k1", "string", "Warehouse temperature, in Celsius")],
        properties={"comment": "Readings from refrigerated trucks"},
    ),
    "web.pageviews": table([*columns("url referrer"), ("device", columns("browser locale"))]),
}


@pytest.fixture
def shop(forge):
    """A small catalog, not yet synced."""
    forge.put_all(SHOP.items())
    return forge


@pytest.fixture
def synced(forge):
    """Syncs the test's catalog, or another, without Cognee."""

    def run(lake=forge, **options):
        return sync(lake.name, properties=lake.properties, cognee=False, **options)

    return run


@pytest.fixture
def names():
    """The names that a question finds, best first."""
    return lambda question, **options: [hit.name for hit in Lakehouse().find(question, **options)]


@pytest.fixture
def embedded(monkeypatch):
    """Every text that indexing gives the model."""
    texts, embed = [], embedding.embed
    monkeypatch.setattr(embedding, "embed", lambda batch: texts.extend(batch) or embed(batch))
    return texts
