"""A sync pays only for what changed, and leaves no ghost."""

import random

import pytest

from cognee_iceberg import Lakehouse, forget
from cognee_iceberg.store import Store
from cognee_iceberg.store.ledger import targets
from tests.support.forge import Forge, append, evolve, table, view
from tests.support.writers import TableWriter

pytestmark = pytest.mark.cognee


def without(metadata, name):
    fields = metadata["schemas"][-1]["fields"]
    return evolve(metadata, [field for field in fields if field["name"] != name])


async def test_a_second_sync_writes_and_embeds_nothing(shop, memory, monkeypatch):
    from cognee.infrastructure.databases.graph.ladybug.adapter import LadybugAdapter
    from cognee.infrastructure.databases.vector.lancedb.LanceDBAdapter import LanceDBAdapter

    assert (await memory.sync(shop)).written > 0
    monkeypatch.delattr(LadybugAdapter, "checkpoint")  # Every write to the graph ends in one.
    monkeypatch.delattr(LanceDBAdapter, "_mark_written")
    monkeypatch.delattr("cognee_iceberg.embedding.embed")

    again = await memory.sync(shop)

    assert (again.written, again.removed, again.embedded) == (0, 0, 0)


async def test_a_tables_card_takes_its_vector_from_the_search_index(shop, memory):
    await memory.sync(shop)
    shop.put("sales.refunds", table([("refund_id", "long")]))

    assert (await memory.sync(shop)).embedded == 0


async def test_a_data_commit_embeds_nothing_and_rewrites_only_commits(shop, memory):
    await memory.sync(shop)
    before = await memory.look()
    orders = append(shop.get("sales.orders"), records=977)
    shop.put("sales.orders", orders)

    report = await memory.attempt(shop)
    after = await memory.look("orders")

    assert (report.embedded, report.cognee.embedded, report.cognee.removed) == (0, 0, 0)
    changed = sorted(node["type"] for node in after.nodes if node not in before.nodes)
    assert changed == ["DocumentChunk", "IcebergCatalog", *["IcebergCommit"] * 3]
    assert report.cognee.written == len(changed)
    assert f"Latest commit {orders['current-snapshot-id']}" in after.search["orders"]


async def test_bad_loads_reach_the_card_and_embed_nothing(shop, memory):
    writer = TableWriter()
    for rows in (2000, 2100, 1900, 2050, 40, 30):
        writer.wait(days=1).append(rows)
        if rows in (2050, 30):
            shop.put("sales.visits", writer.metadata)
            report = await memory.attempt(shop)
    seen = await memory.look("visits")

    assert (len(report.signals), report.embedded, report.cognee.embedded) == (2, 0, 0)
    assert "volume anomaly: 2026-01-11 03:00:00 UTC: the load added 30" in seen.search["visits"]
    assert sum(node.get("kind") == "volume_anomaly" for node in seen.nodes) == 2


async def test_a_drop_takes_its_namespace_and_owner_along(shop, memory):
    await memory.sync(shop)
    assert (await memory.look()).mentions("interns")
    shop.drop("scratch.temp_payroll")

    await memory.sync(shop)
    seen = await memory.look()

    assert not any(map(seen.mentions, ["temp_payroll", "salary", "scratch", "interns"]))


async def test_a_dropped_column_lives_on_only_as_history(shop, memory):
    await memory.sync(shop)
    shop.put("sales.orders", without(shop.get("sales.orders"), "fax_line"))

    await memory.sync(shop)
    seen = await memory.look()

    texts = [*seen.vectors, *(node.get("description", node.get("text")) for node in seen.nodes)]
    lines = [line for text in texts for line in text.splitlines() if "fax_line" in line]
    assert lines
    assert all("column fax_line dropped" in line for line in lines)


async def test_inferred_edges_follow_a_rename_and_a_drop(shop, memory):
    await memory.sync(shop)
    shop.rename("sales.customers", "crm.customers")
    await memory.sync(shop)
    ends = {target for _, target in (await memory.look()).links("joins")}
    assert "crm.customers.customer_id" in ends
    assert "sales.customers.customer_id" not in ends

    shop.drop("crm.customers")
    await memory.sync(shop)
    assert not (await memory.look()).mentions("customers")


async def test_cached_answers_about_a_dropped_table_go_and_others_stay(shop, memory, llm):
    import cognee

    async def questions():
        return [turn.question for turn in await cognee.session.get_session(memory.dataset)]

    await memory.sync(shop)
    for question in ("temp payroll salary", "sales orders"):
        await cognee.search(
            question,
            query_type=cognee.SearchType.GRAPH_COMPLETION,
            datasets=[memory.dataset],
            session_id=memory.dataset,
            top_k=1,
        )
    shop.put("sales.orders", append(shop.get("sales.orders")))
    await memory.sync(shop)
    assert await questions() == ["temp payroll salary", "sales orders"]

    shop.drop("scratch.temp_payroll")
    await memory.sync(shop)
    assert await questions() == ["sales orders"]


async def test_catalogs_and_documents_share_a_dataset_untouched(shop, memory, llm, tmp_path):
    import cognee

    await cognee.add("The handbook cites hr.people.badge and hr.people.desk.", memory.dataset)
    await cognee.cognify([memory.dataset])
    other = Forge(tmp_path / "other", "other")
    other.put("sales.orders", table([("sku", "string")], properties={"owner": "interns"}))
    await memory.sync(other)
    theirs = await memory.content()

    await memory.sync(shop)
    context = (await memory.look("sales orders")).search["sales orders"]
    assert "sales.orders in catalog lake" in context
    assert "sales.orders in catalog other" in context

    assert (await forget("lake")).behind == []
    assert await memory.content() == theirs


async def test_forgetting_a_table_reaches_every_dataset(shop, memory):
    second = type(memory)(f"{memory.dataset}_b")
    await memory.sync(shop)
    await second.sync(shop)

    await forget("lake", "sales.customers")

    for each in (memory, second):
        seen = await each.look()
        assert seen.mentions("sales.orders")
        assert not seen.mentions("sales.customers")


async def test_the_store_knows_when_cognee_is_behind(shop, memory, home):
    def behind():
        with Store.open(home / "store.db") as store:
            return [target.behind for target in targets(store, "lake")]

    await memory.sync(shop)
    assert behind() == [False]
    shop.drop("sales.buyers")
    await memory.sync(shop, cognee=False)
    assert behind() == [True]
    await memory.sync(shop)
    assert behind() == [False]


async def test_any_run_of_changes_ends_as_a_fresh_sync_would(shop, memory):
    chance = random.Random(5)
    keys = ["customer_id", "order_id", "item_id"]

    def change(name, metadata):
        match chance.choice(["append", "column", "owner", "rename", "drop", "replace", "view"]):
            case "append" if "snapshots" in metadata:
                shop.put(name, append(metadata))
            case "column" if "snapshots" in metadata and metadata["schemas"][-1]["fields"][2:]:
                shop.put(name, without(metadata, metadata["schemas"][-1]["fields"][1]["name"]))
            case "owner":
                shop.put(name, {**metadata, "properties": {"owner": chance.choice("abc")}})
            case "rename":
                shop.rename(name, f"{chance.choice('xy')}.t{chance.getrandbits(16)}")
            case "drop":
                shop.drop(name)
            case "view":
                shop.put(name, view("SELECT order_id FROM sales.orders", [("order_id", "long")]))
            case _:
                shop.put(name, new_table())

    def new_table():
        columns = [(key, "long") for key in chance.sample(keys, 3)]
        return table(columns, keys=[columns[0][0]], commits=2, seed=chance.random())

    await memory.sync(shop)
    for _ in range(6):
        for entry in chance.sample(Lakehouse().tables(), 3):
            change(entry.name, shop.get(entry.name))
        for noun in chance.sample(["customers", "orders", "items"], 2):
            shop.put(f"sales.{noun}", new_table())
        await memory.sync(shop)
        assert await memory.content() == await memory.fresh_content(shop)
