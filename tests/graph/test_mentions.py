"""Runbooks and tickets are linked to the tables that they name."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cognee_iceberg.graph.mentions import QUOTED, TableMatcher
from cognee_iceberg.model import dotted
from tests.support.forge import table

RUNBOOK = "When the pager rings, restart the zebra job. It feeds `sales.orders`."
TABLES = ["sales.orders", "sales.Items", "sales.items", "a.b.daily_sales", "x.fx_rate", "y.fx_rate"]


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("See sales.orders.", ["sales.orders"]),
        ('From "SALES"."ORDERS" and `sales`.`Items`', ["sales.orders", "sales.Items"]),
        ('He said "lake.sales.orders.amount is null".', ["sales.orders"]),
        ("daily_sales is late", ["a.b.daily_sales"]),
        ("The orders of sales.orders_old, presales.orders and sales.orders-v2", []),
        ("fx_rate is ambiguous, and other.daily_sales is another table", []),
    ],
)
def test_what_counts_as_naming_a_table(text, named):
    assert list(TableMatcher(TABLES).find(text)) == named


@given(st.lists(st.from_regex(r"\w[\w.]{0,8}", fullmatch=True), min_size=2, max_size=4))
def test_a_table_is_found_by_the_name_that_we_print(parts):
    name = dotted(parts)
    assert name in TableMatcher([name, *TABLES]).find(f"Check {name}, then retry.")


async def remember(memory, *texts):
    import cognee

    await cognee.add(list(texts), memory.dataset)
    await cognee.cognify([memory.dataset])


@pytest.mark.cognee
async def test_a_runbook_comes_back_with_its_table_until_either_goes(shop, memory, llm):
    import cognee

    async def linked():
        return {table for _, table in (await memory.look()).links("mentions")}

    await memory.sync(shop)
    await remember(memory, RUNBOOK, "Ticket 7: scratch.temp_payroll is wrong. So is ops.flights.")
    llm.take()
    await memory.sync(shop)
    assert llm.take() == []
    assert await linked() == {"sales.orders", "scratch.temp_payroll"}

    options = {"query_text": "One row per purchase", "datasets": [memory.dataset], "top_k": 2}
    await cognee.search(query_type=cognee.SearchType.GRAPH_COMPLETION, session_id="a", **options)
    assert "zebra job" in str(llm.calls) and "fax_line" in str(llm.take())
    await cognee.recall(session_id="b", **options)
    assert "zebra job" in str(llm.calls) and "fax_line" in str(llm.take())

    shop.drop("scratch.temp_payroll")
    shop.put("ops.flights", table([("gate", "string")]))
    await memory.sync(shop)
    assert await linked() == {"sales.orders", "ops.flights"}
    assert (await memory.look()).mentions("Ticket 7")

    [row] = [row for row in await cognee.datasets.list_datasets() if row.name == memory.dataset]
    for data in await cognee.datasets.list_data(row.id):
        await cognee.forget(data_id=data.id, dataset_id=row.id)
    assert not await linked() and not (await memory.look()).mentions("zebra")
    await memory.sync(shop)
    assert await memory.content() == await memory.fresh_content(shop)


@pytest.mark.cognee
async def test_many_tickets_are_all_linked_and_few_take_a_place_in_results(shop, memory, llm):
    await remember(memory, *(f"Ticket {n} is about sales.orders." for n in range(QUOTED + 2)))

    await memory.sync(shop)
    seen = await memory.look()

    assert sum(edge[2] == "cites" for edge in seen.edges) == QUOTED + 2
    assert sum(" names sales.orders" in text for text in seen.vectors) == QUOTED
