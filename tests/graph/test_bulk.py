"""Large writes are loaded with COPY, and must leave what Cognee's adapter would have."""

import re

import pytest

from tests.graph.conftest import Memory
from tests.graph.test_recovery import stop_after
from tests.support.forge import table

pytestmark = pytest.mark.cognee

PROVENANCE = "{0}.source_ref_keys, {0}.source_dataset_ids, {0}.source_run_ids, {0}.source_run_refs"
ROWS = (
    "MATCH (n:Node) RETURN n.name, n.type, n.properties, n.created_at IS NULL,"
    f" n.updated_at IS NULL, {PROVENANCE.format('n')}",
    "MATCH (a:Node)-[e:EDGE]->(b:Node) RETURN a.name, b.name, e.relationship_name, e.properties,"
    f" e.created_at IS NULL, e.updated_at IS NULL, {PROVENANCE.format('e')}",
)


@pytest.fixture
def bulk(memory, monkeypatch):
    """Makes every later write a large one, and gives the tables that were then copied into."""
    from cognee_iceberg.graph import bulk

    copied, real = [], bulk.BulkWriter._copy

    def copy(self, table, columns):
        copied.append(table)
        return real(self, table, columns)

    def start():
        monkeypatch.setattr(bulk, "LEAST_ROWS", 1)
        monkeypatch.setattr(bulk.BulkWriter, "_copy", copy)
        return copied

    return start


async def rows(memory):
    from cognee_iceberg.graph.connection import within

    async def work(opened):
        return [row for query in ROWS for row in await opened.graph.query(query)]

    found = await within(memory.dataset, work)
    return sorted(re.sub(r"\w{8}(-\w{4}){3}-\w{12}", "ID", str(row)) for row in found)


async def test_every_column_is_as_the_adapter_writes_it(shop, memory, bulk):
    shop.put("hr.odd", table([("naïve", "string", 'A "quoted", \\ multi\nline comment')]))
    await memory.sync(shop)
    copied, other = bulk(), Memory(f"{memory.dataset}_bulk")

    await other.sync(shop)

    assert {"Node", "EDGE"} == set(copied)
    assert await rows(other) == await rows(memory)


@pytest.mark.parametrize("writes", [1, 2])
async def test_a_load_that_stops_is_resumed_with_nothing_twice(
    shop, memory, bulk, monkeypatch, writes
):
    await memory.sync(shop)
    expected, payroll = await rows(memory), shop.get("scratch.temp_payroll")
    shop.drop("scratch.temp_payroll")
    await memory.sync(shop)
    shop.put("scratch.temp_payroll", payroll)
    copied = bulk()

    with monkeypatch.context() as faulty:
        stop_after(faulty, writes + 2)  # The catalog's own node comes first.
        assert not (await memory.attempt(shop)).complete
    await memory.sync(shop)

    assert "Node" in copied
    assert [r for r in await rows(memory) if "'IcebergCatalog'" not in r] == [
        r for r in expected if "'IcebergCatalog'" not in r
    ]
