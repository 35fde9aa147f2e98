"""While another process holds the graph, searches follow syncs through the vectors."""

import random
import sys
from contextlib import contextmanager

import pytest

from cognee_iceberg import Lakehouse, forget
from tests.graph.conftest import without_cognee
from tests.graph.test_recovery import stop_after
from tests.support.agent import running_agent
from tests.support.cognee_env import plain_env
from tests.support.forge import append, table
from tests.support.llm import StandInLLM

pytestmark = pytest.mark.cognee

MAIN = "from cognee_iceberg.cli.main import main; main()"
SEARCHES = ("GRAPH_COMPLETION", "recall", "CHUNKS")


def described(metadata, comment):
    return {**metadata, "properties": {**metadata["properties"], "comment": comment}}


def passages(seen):
    return sorted(text for text in seen.vectors if "\n" in text)


@pytest.fixture
def locked(monkeypatch):
    """The graph does not open for a sync. The test itself can still search it, as its holder."""

    async def refuse():
        raise RuntimeError("IO exception: Could not set lock on file")

    @contextmanager
    def locking():
        with monkeypatch.context() as patch:
            patch.setattr("cognee_iceberg.cognee_internals.get_graph_engine", refuse)
            yield

    return locking


def test_an_agent_with_cognees_defaults_follows_syncs(shop, home, command):
    sync = ("sync", "lake", "--uri", shop.uri)
    shop.put("hr.badges", table([("badge", "string")], properties={"comment": "PIN is hunter2"}))
    command(*sync)
    settings, _ = command("env")
    assert "SUBPROCESS_IDLE_TTL_SECONDS" not in settings

    with StandInLLM() as llm, running_agent(plain_env(settings | llm.environment)) as ask:

        def told(question):
            """By search: all that reached the model, history included, and all that came back."""
            return {how: ask(question, how) + str(llm.take()) for how in SEARCHES}

        for text in told("salary, badge").values():
            assert "temp_payroll" in text and "hunter2" in text
        shop.drop("scratch.temp_payroll")
        shop.put("hr.badges", described(shop.get("hr.badges"), "Door access"))
        shop.put("ops.flights", table([("gate", "string")]))
        shop.put("sales.orders", orders := append(shop.get("sales.orders")))

        report, errors = command(*sync)
        after = told("salary, badge, gate, orders")

        assert (report["cognee"]["deferred"], report["behind"], errors) == (True, [], "")
        for text in after.values():
            assert "temp_payroll" not in text and "hunter2" not in text
            assert "sales.orders" in text
        for fact in ("ops.flights", "Door access", str(orders["current-snapshot-id"])):
            assert fact in after["recall"] and fact in after["CHUNKS"]
        env = plain_env({"COGNEE_ICEBERG_HOME": str(home)})
        assert "held by another process" in without_cognee(MAIN, *sync, env=env)

    report, _ = command(*sync)
    assert not report["cognee"]["deferred"] and report["cognee"]["written"]
    assert "0 written" in without_cognee(MAIN, *sync, env=env)


async def test_a_sync_in_the_agents_own_process_leaves_its_graph_open(shop, memory):
    await memory.sync(shop)
    await memory.look("orders")
    engines = sys.modules["cognee.infrastructure.databases.graph.get_graph_engine"]
    cached = engines._create_graph_engine.cache_info().currsize
    shop.drop("scratch.temp_payroll")

    assert not (await memory.sync(shop)).deferred
    assert engines._create_graph_engine.cache_info().currsize == cached
    assert not (await memory.look()).mentions("temp_payroll")


async def test_a_table_that_only_gains_a_join_stays_in_graph_completion(shop, memory, locked):
    await memory.sync(shop)
    shop.put("sales.refunds", table([("refund_id", "long"), ("order_id", "long")]))

    with locked():
        await memory.sync(shop)
    seen = await memory.look("orders")

    assert "Iceberg table sales.orders in catalog lake\n" in seen.search["orders"]
    assert "sales.refunds" in seen.recall["orders"]


async def test_any_run_of_changes_under_a_lock_ends_as_a_fresh_sync_would(
    shop, memory, locked, monkeypatch
):
    chance, secrets = random.Random(3), {}
    await memory.sync(shop)
    for step in range(6):
        tables = [entry.name for entry in Lakehouse().tables() if entry.kind == "table"]
        scrubbed, written, dropped = chance.sample(tables, 3)
        gone = [secrets.pop(name) for name in (scrubbed, dropped) if name in secrets]
        secrets[scrubbed] = f"secret{step}"
        shop.put(scrubbed, described(shop.get(scrubbed), secrets[scrubbed]))
        shop.put(written, append(shop.get(written)))
        shop.drop(dropped)
        shop.put(f"new.t{step}", table([("customer_id", "long")], commits=1, seed=10 + step))
        if step % 3 == 2:
            await memory.sync(shop)
            assert await memory.content() == await memory.fresh_content(shop)
            continue
        with locked():
            with monkeypatch.context() as faulty:
                stop_after(faulty, chance.randint(1, 3))
                await memory.attempt(shop)
            assert (await memory.sync(shop)).deferred
        seen, fresh = await memory.look("tables"), type(memory)(f"{memory.dataset}_at_{step}")
        await fresh.sync(shop)
        assert passages(seen) == passages(await fresh.look())
        for text in (f"table {dropped} in", *gone):
            assert text not in seen.search["tables"] + seen.recall["tables"]


async def test_a_change_that_is_undone_under_a_lock_is_undone_in_the_vectors(shop, memory, locked):
    await memory.sync(shop)
    before = await memory.content()

    with locked():
        shop.put("ops.flights", table([("gate", "string")]))
        await memory.sync(shop)
        shop.drop("ops.flights")
        await memory.sync(shop)
    assert not (await memory.look()).mentions("flights")

    await memory.sync(shop)
    assert await memory.content() == before


async def test_a_first_sync_under_a_lock_is_written_once_and_completed_later(shop, memory, locked):
    with locked():
        first, second = await memory.sync(shop), await memory.sync(shop)

    assert first.written > second.written == 0
    await memory.sync(shop)
    assert await memory.content() == await memory.fresh_content(shop)


async def test_forget_under_a_lock_hides_the_catalog_and_says_what_is_left(shop, memory, locked):
    await memory.sync(shop)

    with locked():
        [reason] = (await forget("lake")).behind
    seen = await memory.look("orders")

    assert "forget the catalog again" in reason
    assert "sales" not in seen.search["orders"] + seen.recall["orders"]
    assert (await forget("lake")).behind == []
    assert await memory.content() == ([], [], [])
