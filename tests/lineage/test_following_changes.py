"""Inferred edges follow their tables through real syncs."""

from cognee_iceberg import Lakehouse, sync
from tests.support.forge import table, view


def edges(lakehouse):
    return [(join.source, join.target, join.reason) for join in lakehouse.joins(limit=0)]


async def test_a_rename_and_a_drop_leave_what_a_fresh_sync_would(forge, home, tmp_path):
    async def synced(into):
        await sync("lake", properties=forge.properties, home=into, cognee=False)
        return Lakehouse(into)

    sql = "SELECT o.id FROM sales.orders o JOIN crm.customers c ON c.id = o.customer_id"
    forge.describe_namespace("crm")
    forge.put("crm.customers", table([("id", "long")]))
    forge.put("sales.orders", table([("id", "long"), ("customer_id", "long")]))
    forge.put("sales.placed", view(sql, [("id", "long")]))
    [(_, target, reason)] = edges(await synced(home))
    assert target == "crm.customers.id"
    assert "sales.placed" in reason

    forge.rename("crm.customers", "crm.dim_customer")
    lakehouse = await synced(home)
    assert [target for _, target, _ in edges(lakehouse)] == ["crm.dim_customer.id"]
    assert edges(lakehouse) == edges(await synced(tmp_path / "fresh"))
    [placed] = lakehouse.impact("sales.orders")
    assert placed.faults == ("there is no table or view crm.customers",)

    forge.drop("sales.orders")
    lakehouse = await synced(home)
    assert edges(lakehouse) == []
    assert [dependent.view for dependent in lakehouse.impact("sales.orders")] == ["sales.placed"]
