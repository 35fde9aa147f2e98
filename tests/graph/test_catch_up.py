"""One search of several datasets brings each of them level with the store."""

import asyncio

import pytest

from tests.graph.conftest import Memory
from tests.graph.test_attach import behind, cognee  # noqa: F401

pytestmark = pytest.mark.cognee


async def test_two_datasets_of_one_catalog_catch_up_in_one_burst(shop, memory, cognee):  # noqa: F811
    other = Memory(f"{memory.dataset}_too")
    for each in (memory, other):
        await each.sync(shop)
    shop.drop("scratch.temp_payroll")
    await memory.sync(shop, cognee=False)

    await asyncio.gather(
        *(cognee.recall("salary", datasets=[m.dataset], only_context=True) for m in (memory, other))
    )
    await asyncio.gather(*(t for t in asyncio.all_tasks() if "_publish" in repr(t)))

    assert not behind()
    assert not (await other.look()).mentions("temp_payroll")
