"""What the graph says of a catalog."""

from datetime import timedelta
from importlib import import_module

import pytest

from cognee_iceberg.model.times import now, to_millis
from tests.support.forge import HOUR_MS, append, evolve, table, view
from tests.support.llm import ANSWER

pytestmark = pytest.mark.cognee


def read():
    """Imported late, because it imports Cognee."""
    return import_module("cognee_iceberg.graph.retrieve")


async def test_a_catalog_becomes_typed_nodes_and_edges(shop, memory):
    orders = shop.get("sales.orders")
    columns = orders["schemas"][0]["fields"]
    note = {"id": 50, "name": "note", "type": "string", "required": False}
    shop.put("sales.orders", evolve(orders, [*columns, note]))
    shop.put(("sales", "eu", "returns"), table([("reason", "string")]))
    await memory.sync(shop)
    seen = await memory.look()

    assert seen.links("has_namespace") == {
        ("lake", "sales"),
        ("lake", "scratch"),
        ("sales", "sales.eu"),
    }
    assert ("sales.eu", "sales.eu.returns") in seen.links("has_table")
    assert ("sales.orders", "sales.orders.placed_at") in seen.links("has_column")
    assert ("sales.orders.ship_to", "sales.orders.ship_to.city") in seen.links("has_field")
    assert seen.links("transforms") == {("sales.orders: day(placed_at)", "sales.orders.placed_at")}
    assert ("scratch.temp_payroll", "interns") in seen.links("owned_by")
    assert ("sales.orders.customer_id", "sales.customers.customer_id") in seen.links("joins")
    assert seen.links("reads") == {("sales.buyers", "sales.orders")}
    assert seen.links("derived_from") == {("sales.buyers.customer_id", "sales.orders.customer_id")}
    assert seen.links("changed") == {("sales.orders: column added", "sales.orders.note")}
    assert "sales.customers.email" in {column for column, _ in seen.links("holds_personal_data")}
    assert "sales.eu.returns: no owner" in seen.named("IcebergFinding")
    latest = {name for name, commit in seen.named("IcebergCommit").items() if commit["latest"]}
    assert f"sales.orders: commit {orders['current-snapshot-id']}" in latest
    assert len(latest) == 2

    import cognee

    assert (await cognee.validate(memory.dataset)).issues == []


async def test_names_that_differ_only_in_case_or_hold_cypher_stay_apart(forge, memory):
    names = ["Orders", "orders", "x'}) DETACH DELETE n //", '주문 "내역"']
    for name in names:
        forge.put(("sales", name), table([("Amount", "long"), ("amount", "int")]))
    await memory.sync(forge)
    seen = await memory.look()

    assert set(seen.named("IcebergTable")) == {f"sales.{name}" for name in names}
    assert len(seen.named("IcebergColumn")) == 8


async def test_a_column_deep_in_a_wide_table_is_found_by_its_own_words(shop, memory):
    columns = [(f"metric_{n}", "double") for n in range(300)]
    columns[250] = ("volcano_eruptions", "int", "Lava flows and ash clouds of volcanoes")
    shop.put("science.readings", table(columns))
    await memory.sync(shop)

    context = await read().retrieve("volcano eruptions, lava and ash", memory.dataset, limit=1)

    assert "Iceberg table science.readings in catalog lake, further columns" in context
    assert "volcano_eruptions (int)" in context


async def test_one_slot_is_one_table_with_all_that_is_known_of_it(shop, memory, llm):
    import cognee

    orders = shop.get("sales.orders")
    shop.put("sales.orders", append(evolve(orders, orders["schemas"][0]["fields"][1:])))
    await memory.sync(shop)

    found = await cognee.search(
        "orders placed", cognee.SearchType.GRAPH_COMPLETION, datasets=[memory.dataset], top_k=1
    )

    assert ANSWER in str(found)
    [prompt] = [call.user for call in llm.take() if "Iceberg table" in call.user]
    for fact in (
        "customer_id (long): Who ordered",
        "day(placed_at)",
        "column order_id dropped",
        f"Latest commit {orders['current-snapshot-id']}",
    ):
        assert fact in prompt


async def test_stale_and_broken_tables_are_found_by_asking_for_them(shop, memory, monkeypatch):
    import cognee

    async def listed(question):
        found = await cognee.recall(question, datasets=[memory.dataset], top_k=1, only_context=True)
        return str(found)

    hourly = table([("degrees", "double")])
    hourly["last-updated-ms"] = to_millis(now()) - 9 * HOUR_MS
    for _ in range(8):
        append(hourly)
    shop.put("weather.readings", hourly)
    shop.put("bi.margins", view("SELECT cost FROM sales.orders", [("cost", "long")]))
    await memory.sync(shop)
    for question in ("Is anything broken?", "Which views fail?"):
        assert "bi.margins" in await listed(question)
    assert "weather.readings" not in await listed("Which tables are stale?")

    monkeypatch.setattr("cognee_iceberg.pipeline.sync.now", lambda: now() + timedelta(days=1))
    assert (await memory.sync(shop)).embedded == 0

    for question in ("Which tables are stale?", "What has stopped updating?"):
        assert "weather.readings: no data written since" in await listed(question)
    assert "overdue: no data written since" in await listed("weather readings in degrees")


async def test_a_table_that_could_not_be_read_is_marked_until_it_can(shop, memory):
    await memory.sync(shop)
    metadata = shop.get("sales.orders")
    shop.put("sales.orders", metadata)
    path = shop.path("sales.orders")
    good = path.read_bytes()
    path.write_text("{")

    assert (await memory.attempt(shop)).failed
    assert "UNVERIFIED: this is its last good state" in await read().retrieve(
        "orders", memory.dataset
    )

    path.write_bytes(good)
    await memory.sync(shop)
    assert (await read().count(memory.dataset, "UNVERIFIED")).nodes == 0


async def test_a_census_counts_what_is_there(shop, memory):
    await memory.sync(shop)
    seen, counted = await memory.look(), await read().count(memory.dataset)

    assert (counted.nodes, counted.edges) == (len(seen.nodes), len(seen.edges))
    assert counted.vectors == len(seen.vectors)
    assert counted.types["IcebergTable"] == 4
    assert 0 < (await read().count(memory.dataset, "temp_payroll")).vectors < counted.vectors


async def test_a_view_that_cannot_be_traced_is_a_possible_reader(shop, memory):
    await memory.sync(shop)
    shop.put("sales.odd", view("SELECT ((( FROM sales.orders", [("id", "long")]))
    await memory.sync(shop)
    seen = await memory.look()
    assert seen.links("may_read") == {("sales.odd", "sales.orders")}
    assert "sales.odd: unparsed sql" in seen.named("IcebergFinding")
    assert seen.mentions("Possibly read by")
    assert seen.mentions("may be sound, but its SQL cannot be parsed")
