"""Pipelines that pyiceberg and Spark really wrote."""

import re

import pytest
from mcp import Client, StdioServerParameters
from pyiceberg.catalog.sql import SqlCatalog

from cognee_iceberg import Lakehouse, attach, detach, import_sql, sync
from cognee_iceberg.demo import incident
from tests.support.cognee_env import dataset, plain_env  # noqa: F401
from tests.support.stories import COMMAND, run_command

JOBS = (
    "INSERT INTO silver.orders SELECT id, shop, {amount} AS amount, day FROM bronze.orders"
    " WHERE day = {day}",
    "INSERT INTO gold.revenue SELECT shop, day, sum(amount) AS revenue FROM silver.orders"
    " WHERE day = {day} GROUP BY shop, day",
)


@pytest.mark.cognee
async def test_an_agent_in_cognee_is_told_why(dataset, tmp_path, home, request):  # noqa: F811
    import cognee

    catalog = SqlCatalog("lake", uri=f"sqlite:///{tmp_path}/c.db", warehouse=f"file://{tmp_path}")
    import_sql(incident.run(catalog, tmp_path))
    await sync(catalog, dataset=dataset, stats=True)
    request.addfinalizer(detach)
    attach()

    question = "Why has gold.revenue been wrong since Tuesday?"
    context = str(await cognee.recall(question, datasets=[dataset], only_context=True))

    assert "Diagnosis of gold.revenue since" in context
    assert "Cause 1: column renamed in bronze.orders.amount_usd" in context


@pytest.mark.server
async def test_a_rename_on_spark_is_diagnosed_in_one_call_over_mcp(spark, tmp_path, home):
    """After the rename the loader sends no amounts. It loses the unread coupons too."""

    def load(day, amount, values):
        spark(
            f"INSERT INTO bronze.orders SELECT {values} FROM range({300 + day})",
            *(job.format(day=day, amount=amount) for job in JOBS),
        )

    orders = "(id bigint, shop bigint, amount bigint, day int"
    spark(
        f"CREATE TABLE bronze.orders {orders}, coupon string) USING iceberg",
        f"CREATE TABLE silver.orders {orders}) USING iceberg",
        "CREATE TABLE gold.revenue (shop bigint, day int, revenue bigint) USING iceberg",
    )
    for day in range(4):
        load(day, "amount", f"id, id % 30, id % 7, {day}, 'a'")
    spark("ALTER TABLE bronze.orders RENAME COLUMN amount TO amount_usd")
    load(4, "amount_usd", "id, id % 30, NULL, 4, NULL")
    (script := tmp_path / "jobs.sql").write_text(
        ";\n".join(job.format(day="${day}", amount="amount_usd") for job in JOBS)
    )
    await sync("lake", properties={"uri": str(tmp_path / "warehouse")}, cognee=False, stats=True)
    assert run_command(home, "import", "sql", script, "--dialect", "spark").returncode == 0

    arguments = [*COMMAND[1:], "--home", str(home), "mcp"]
    server = StdioServerParameters(command=COMMAND[0], args=arguments, env=plain_env({}))
    async with Client(server) as client:
        assert "diagnose" in client.instructions
        [answer] = (await client.call_tool("diagnose", {"table": "gold.revenue"})).content

    assert re.findall(r"Cause \d: (.*):", answer.text) == [
        "column renamed in bronze.orders.amount_usd"
    ]
    assert "Path: bronze.orders -> silver.orders -> gold.revenue" in answer.text
    assert "null spike in gold.revenue.revenue" in answer.text
    assert "coupon" not in answer.text
    assert [cause.column for cause in Lakehouse().diagnose().causes] == ["amount_usd", "coupon"]
