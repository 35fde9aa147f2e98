"""What jobs say of tables reaches Cognee's cards and edges, and leaves with them."""

import pytest

from cognee_iceberg import forget, forget_source, import_sql
from tests.graph.conftest import Memory
from tests.support.forge import Forge, table

pytestmark = pytest.mark.cognee

FEEDS = "What feeds gold.revenue?"
COLUMNS = [("amount", "double")]


def run(tmp_path, sql):
    (tmp_path / "nightly.sql").write_text(sql)
    assert import_sql(tmp_path / "nightly.sql", dialect="spark", source="etl").complete


async def test_a_stock_search_tells_what_feeds_a_table_until_that_ends(forge, memory, tmp_path):
    for name in ("gold.revenue", "silver.orders", "silver.refunds"):
        forge.put(name, table(COLUMNS))
    await memory.sync(forge)
    run(
        tmp_path,
        """INSERT INTO gold.revenue
        SELECT o.amount FROM silver.orders o, silver.refunds, pg.fx.rates;
        INSERT INTO crm.exports.totals SELECT amount FROM gold.revenue""",
    )
    await memory.sync(forge)
    seen = await memory.look(FEEDS)
    for context in (seen.search[FEEDS], seen.recall[FEEDS]):
        [line] = {line for line in context.splitlines() if line.startswith("By job nightly")}
        assert all(n in line for n in ("sql:etl", "silver.orders", "pg.fx.rates (external)"))
        assert "crm.exports.totals (external): by job nightly" in context
    assert seen.links("reads") == {
        ("gold.revenue", "silver.orders"),
        ("gold.revenue", "silver.refunds"),
        ("gold.revenue", "pg.fx.rates"),
        ("crm.exports.totals", "gold.revenue"),
    }
    assert seen.links("derived_from") == {("gold.revenue.amount", "silver.orders.amount")}

    forge.drop("silver.refunds")
    await memory.sync(forge)
    assert not (await memory.look()).mentions("silver.refunds")

    run(tmp_path, "INSERT INTO gold.revenue SELECT amount FROM silver.orders")
    await memory.sync(forge)
    seen = await memory.look()
    assert seen.links("reads") == {("gold.revenue", "silver.orders")}
    assert not seen.mentions("pg.fx.rates") and not seen.mentions("crm.exports")

    await forget_source("sql:etl")
    seen = await memory.look()
    assert not seen.links("reads") and not seen.links("derived_from")
    assert not seen.mentions("nightly")


async def test_another_catalog_is_named_only_in_a_dataset_that_holds_it(forge, memory, tmp_path):
    other = Forge(tmp_path / "other", "raw")
    forge.put("gold.revenue", table(COLUMNS))
    for name in ("hr.salaries", "hr.bonuses"):
        other.put(name, table(COLUMNS))
    await Memory(f"{memory.dataset}_hr").sync(other)
    run(tmp_path, "INSERT INTO gold.revenue SELECT s.amount FROM hr.salaries s, hr.bonuses")
    await memory.sync(forge)
    assert not (await memory.look()).mentions("hr.")

    await memory.sync(other)
    seen = await memory.look()
    assert ("gold.revenue", "raw:hr.salaries") in seen.links("reads")
    assert seen.mentions("sql:etl: raw:hr.")

    other.drop("hr.bonuses")
    await memory.sync(other)
    assert not (await memory.look()).mentions("hr.bonuses")
    await forget("raw")
    assert not (await memory.look()).mentions("raw:")
