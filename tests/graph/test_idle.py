"""A sync with nothing to do does not import Cognee, and still notices what happened there."""

import os

import pytest

from tests.graph.conftest import without_cognee
from tests.support.forge import append

pytestmark = pytest.mark.cognee

SYNC = """
import asyncio, sys, cognee_iceberg
sync = cognee_iceberg.sync("lake", properties={"uri": sys.argv[1]}, dataset=sys.argv[2])
print(asyncio.run(sync).cognee)
"""


@pytest.fixture
def idle(shop, memory):
    """Whether a script with this process's settings would sync without importing Cognee."""

    def run(**env):
        report = without_cognee(SYNC, shop.uri, memory.dataset, env={**os.environ, **env})
        assert report is None or "written=0" in report
        return report is not None

    return run


async def test_reading_a_dataset_or_writing_another_leaves_it_idle(shop, memory, idle):
    await memory.sync(shop)
    assert idle()
    await memory.look("orders")
    await memory.fresh_content(shop)
    assert idle()


async def test_a_commit_or_other_settings_are_noticed(shop, memory, idle, tmp_path):
    await memory.sync(shop)
    assert not idle(SYSTEM_ROOT_DIRECTORY=str(tmp_path))
    assert not idle(EMBEDDING_MODEL="another")
    shop.put("sales.orders", append(shop.get("sales.orders")))
    assert not idle()


async def test_whatever_cognee_loses_or_gains_is_noticed(shop, memory, idle, llm):
    import cognee

    async def add_a_runbook():
        await cognee.add("Backfill sales.orders on Mondays.", memory.dataset)
        await cognee.cognify([memory.dataset])

    async def prune_the_graph():
        from cognee_iceberg.graph.connection import within

        await within(memory.dataset, lambda opened: opened.graph.delete_graph())

    for event in (
        prune_the_graph,
        lambda: cognee.forget(dataset=memory.dataset, memory_only=True),
        add_a_runbook,
        lambda: cognee.forget(dataset=memory.dataset),
        cognee.prune.prune_system,
    ):
        await memory.sync(shop)
        assert idle()
        await event()
        assert not idle(), event
