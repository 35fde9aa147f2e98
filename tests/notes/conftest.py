import pytest

from cognee_iceberg import Lakehouse
from tests.support.forge import table
from tests.support.stories import remember

ORDERS = [("order_id", "long"), ("customer_id", "long"), ("amt", "int"), ("buyer", "string")]


@pytest.fixture
def shop(forge):
    """Not yet synced."""
    customers = [("customer_id", "long"), ("email", "string"), ("code", "string")]
    forge.put("sales.customers", table(customers, keys=["customer_id"], seed=1))
    forge.put("sales.orders", table(ORDERS, keys=["order_id"], seed=2))
    forge.put("sales.ledger", table([("entry", "long")], seed=3))
    forge.put("hr.staff", table([("badge", "long")], seed=4))
    return forge


@pytest.fixture
def lake(shop, request):
    if "either_store" in request.fixturenames:
        request.getfixturevalue("either_store")
    remember(shop)
    return Lakehouse()
