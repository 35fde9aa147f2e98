"""Each table has its own links in the ledger, so that one change redraws few."""

import pytest

from cognee_iceberg import import_sql
from cognee_iceberg.graph import mentions, overviews, relationships
from cognee_iceberg.store import sources
from cognee_iceberg.store.ledger import Ledger
from tests.graph.test_incremental import without
from tests.graph.test_mentions import remember
from tests.support.forge import evolve, table, view

pytestmark = pytest.mark.cognee

KEY = ("customer_id", "long")


def add_namespaces(forge, numbers):
    for number in numbers:
        owned = {"owner": f"team_{number}"}
        forge.put(f"n{number}.customers", table([KEY], keys=[KEY[0]], properties=owned))
        forge.put(f"n{number}.orders", table([("order_id", "long"), KEY], properties=owned))
        forge.put(f"n{number}.buyers", view(f"SELECT customer_id FROM n{number}.orders", [KEY]))


def with_column(metadata, name):
    fields = metadata["schemas"][-1]["fields"]
    return evolve(metadata, [*fields, {"id": 99, "name": name, "type": "long", "required": False}])


def record_sizes(monkeypatch, owner, name, size=len):
    sizes, real = [], getattr(owner, name)

    def recording(*arguments, **options):
        sizes.append(size(found := real(*arguments, **options)))
        return found

    monkeypatch.setattr(owner, name, recording)
    return sizes


async def test_one_change_reads_and_draws_no_more_in_a_larger_catalog(forge, memory, monkeypatch):
    async def cost_of_changes(namespace):
        await memory.sync(forge)
        forge.put(f"{namespace}.orders", with_column(forge.get(f"{namespace}.orders"), "total"))
        forge.put(f"{namespace}.visits", table([KEY]))
        forge.drop(f"{namespace}.buyers")
        await memory.sync(forge, cognee=False)
        with monkeypatch.context() as patch:
            sizes = {
                "manifests": record_sizes(patch, Ledger, "manifests"),
                "edges": record_sizes(patch, sources, "edges_of"),
                "links": record_sizes(patch, relationships, "links"),
                "names": record_sizes(patch, mentions, "fold_case", lambda parts: 1),
            }
            await memory.sync(forge)
        return {kind: sum(each) for kind, each in sizes.items()}

    add_namespaces(forge, range(3))
    small = await cost_of_changes("n0")
    add_namespaces(forge, range(3, 20))

    assert await cost_of_changes("n1") == small
    assert small["links"] == 3 and all(small.values())
    assert await memory.content() == await memory.fresh_content(forge)


async def test_a_link_returns_with_a_column_though_only_that_table_changed(forge, memory, tmp_path):
    columns = [("amount", "double"), ("tax", "double")]
    forge.put("gold.revenue", table(columns, seed=1))
    forge.put("silver.orders", table(columns, seed=2))
    await memory.sync(forge)
    (script := tmp_path / "job.sql").write_text(
        "INSERT INTO gold.revenue SELECT amount, tax FROM silver.orders"
    )
    import_sql(script, dialect="spark")
    link = ("gold.revenue.tax", "silver.orders.tax")

    for seed, kept in enumerate((columns, columns[:1], columns), 3):
        forge.put("silver.orders", table(kept, seed=seed))
        await memory.sync(forge)
        assert (link in (await memory.look()).links("derived_from")) == (kept == columns)
    assert await memory.content() == await memory.fresh_content(forge)


@pytest.mark.usefixtures("either_store")
async def test_what_two_tables_share_stays_until_both_let_go(forge, memory, tmp_path):
    for name in ("a.first", "a.second"):
        forge.put(name, table([KEY], properties={"owner": "payments"}))
    await memory.sync(forge)
    (script := tmp_path / "job.sql").write_text(
        "INSERT INTO a.first SELECT id FROM pg.crm.people;"
        "INSERT INTO a.second SELECT id FROM pg.crm.people"
    )
    import_sql(script, dialect="spark")
    await memory.sync(forge)

    forge.drop("a.first")
    await memory.sync(forge)
    seen = await memory.look()
    assert seen.links("reads") == {("a.second", "pg.crm.people")}
    assert seen.links("owned_by") == {("a.second", "payments")}

    forge.drop("a.second")
    await memory.sync(forge)
    seen = await memory.look()
    assert not seen.mentions("pg.crm.people") and not seen.mentions("payments")


async def test_the_newest_migrations_are_found_behind_many_creations(shop, memory, monkeypatch):
    monkeypatch.setattr(overviews, "_NEWEST_EVENTS", 1)
    await memory.sync(shop)
    shop.put("sales.orders", without(shop.get("sales.orders"), "fax_line"))
    await memory.sync(shop)
    shop.drop("sales.buyers")
    await memory.sync(shop)

    texts = (node.get("text", "") for node in (await memory.look()).nodes)
    assert any("newest schema migrations" in text and "fax_line" in text for text in texts)


async def test_documents_are_read_without_the_cards(shop, memory, llm):
    from cognee_iceberg.graph.connection import within

    await memory.sync(shop)
    await remember(memory, *(f"Ticket {number} is about sales.orders." for number in range(12)))

    found = await within(memory.dataset, lambda opened: opened._passages_of_others())

    assert len(found) == 12
    assert all(payload["text"].startswith("Ticket") for payload in found.values())
