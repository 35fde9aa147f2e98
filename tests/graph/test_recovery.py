"""Whatever happened to the last sync, to Cognee or to the store, the next sync converges."""

import shutil
from itertools import count

import pytest

from cognee_iceberg import forget
from cognee_iceberg.graph import plan
from tests.support.forge import table

pytestmark = pytest.mark.cognee

WRITES = ("add_nodes", "add_edges", "add_vectors", "delete", "forget_turns")


def stop_after(monkeypatch, writes):
    """Let so many writes reach Cognee, and fail before the ledger hears of the last."""
    from cognee_iceberg.graph.dataset import CogneeDataset

    calls = count(1)

    def stopping(write):
        async def stopped(self, items, *rest):
            await write(self, items, *rest)
            if items and next(calls) >= writes:
                raise OSError("No space left on device")

        return stopped

    for name in WRITES:
        monkeypatch.setattr(CogneeDataset, name, stopping(getattr(CogneeDataset, name)))


async def test_a_sync_that_stops_anywhere_is_undone_by_the_next(shop, memory, monkeypatch):
    """The catalog then changes back, so that the ledger alone knows what was half written."""
    monkeypatch.setattr(plan, "NODES_PER_BATCH", 30)
    await memory.sync(shop)
    customers = shop.path("sales.customers")
    expected = await memory.content()

    for writes in count(1):
        shop.drop("sales.customers")
        shop.put("new.visitors", table([("customer_id", "long")], commits=1))
        with monkeypatch.context() as faulty:
            stop_after(faulty, writes)
            report = await memory.attempt(shop)
        shop.drop("new.visitors")
        shop.register("sales.customers", f"file://{customers}")
        await memory.sync(shop)
        assert await memory.content() == expected, writes
        if report.complete:
            break
        assert "No space left on device" in report.behind[0]
    assert writes > 8


async def test_a_first_sync_resumes_where_it_stopped(shop, memory, monkeypatch):
    monkeypatch.setattr(plan, "NODES_PER_BATCH", 1)
    with monkeypatch.context() as faulty:
        stop_after(faulty, 10)
        assert (await memory.attempt(shop)).behind

    resumed = await memory.sync(shop)
    nodes, edges, _ = content = await memory.content()

    assert resumed.written < len(nodes) + len(edges)
    assert content == await memory.fresh_content(shop)


async def forget_dataset(cognee, dataset):
    await cognee.forget(dataset=dataset)


async def forget_memory(cognee, dataset):
    await cognee.forget(dataset=dataset, memory_only=True)


async def prune_vectors(cognee, dataset):
    from cognee_iceberg.graph.connection import within

    await within(dataset, lambda opened: opened.vectors.prune())


async def prune_everything(cognee, dataset):
    await cognee.prune.prune_system(metadata=True)


@pytest.mark.parametrize("lose", [forget_dataset, forget_memory, prune_vectors, prune_everything])
async def test_the_next_sync_restores_what_cognee_lost(lose, shop, memory):
    import cognee

    await memory.sync(shop)
    expected = await memory.content()
    await lose(cognee, memory.dataset)

    assert (await memory.sync(shop)).written > 0
    assert await memory.content() == expected


async def test_cognee_forgets_all_that_we_wrote(shop, memory):
    import cognee

    await memory.sync(shop)
    await forget_memory(cognee, memory.dataset)

    assert await memory.content() == ([], [], [])


async def test_forgetting_a_table_does_not_bring_a_forgotten_dataset_back(shop, memory):
    import cognee

    await memory.sync(shop)
    await forget_dataset(cognee, memory.dataset)

    assert (await forget("lake", "sales.orders")).behind == []
    assert memory.dataset not in [row.name for row in await cognee.datasets.list_datasets()]


async def test_a_store_from_a_backup_leaves_no_ghost_of_what_came_later(shop, memory, home):
    await memory.sync(shop)
    shutil.copytree(home, backup := home.with_name("backup"))
    shop.put("later.arrivals", table([("gate", "string")]))
    await memory.sync(shop)
    shop.drop("later.arrivals")

    await memory.sync(shop, home=backup)

    assert not (await memory.look()).mentions("arrivals")


async def test_a_new_store_leaves_no_ghost_of_the_old(shop, memory, tmp_path):
    await memory.sync(shop)
    shop.drop("scratch.temp_payroll")

    await memory.sync(shop, home=tmp_path / "new")
    seen = await memory.look()

    assert not seen.mentions("temp_payroll")
    assert len(seen.named("IcebergTable")) == 3
