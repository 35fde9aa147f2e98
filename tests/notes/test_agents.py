"""Notes from agents over MCP, and to agents through MCP and Cognee."""

import asyncio
import subprocess
from uuid import uuid4

import pytest
from mcp import Client, StdioServerParameters
from mcp.types import Implementation

from cognee_iceberg import Lakehouse, attach, detach, sync
from cognee_iceberg.mcp_server.server import Server
from tests.support import stock_reader
from tests.support.cognee_env import cognee_env, dataset, plain_env  # noqa: F401
from tests.support.llm import llm  # noqa: F401
from tests.support.stories import COMMAND, sync_into_cognee

NOTE = "Refunds are negative rows, so never take absolute values"


def client(home, name, *options):
    arguments = [*COMMAND[1:], "--home", str(home), "mcp", *options]
    server = StdioServerParameters(command=COMMAND[0], args=arguments, env=plain_env())
    return Client(server, client_info=Implementation(name=name, version="1"))


async def call(agent, tool, *, fails=False, **arguments):
    result = await agent.call_tool(tool, arguments)
    assert result.is_error == fails, result.content
    return result.content[0].text


@pytest.mark.cognee
async def test_one_clients_note_is_read_by_the_next_and_by_a_stock_cognee(shop, lake, home):
    async with client(home, "reader") as reader:
        assert "sales.ledger" not in await call(reader, "find_tables", question="absolute")
        await call(reader, "add_note", fails=True, table="sales.ledger", note=NOTE)
        async with client(home, "A writer", "--allow-notes", "--agent-name", "ci") as writer:
            await call(writer, "add_note", table="sales.ledger", note=NOTE)
        for tool, arguments in (("describe_table", {"table": "sales.ledger"}), ("list_notes", {})):
            answer = await call(reader, tool, **arguments)
            assert NOTE in answer and "agent:A-writer@ci" in answer
        assert (await call(reader, "find_tables", question="absolute")).startswith("sales.ledger")

    await asyncio.to_thread(sync_into_cognee, home, "--uri", shop.uri)
    assert stock_reader.read(cognee_env(home), "lakehouse").mentions(NOTE)


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_notes_are_written_over_http_too(lake, home, mode):
    command = [*COMMAND, "--home", home, "mcp", "--port", "0", "--allow-notes", "--agent-name", "x"]
    with subprocess.Popen(command, env=plain_env(), stderr=subprocess.PIPE, text=True) as server:
        try:
            async with Client(server.stderr.readline().split()[-1], mode=mode) as agent:
                await call(agent, "add_note", table="hr.staff", column="badge", note=NOTE)
                [note] = lake.notes()
                await call(agent, "remove_note", id=note.id)
        finally:
            server.terminate()
    assert note.by_agent and note.author.endswith("@x") and lake.notes() == []


async def test_an_agent_adds_notes_and_removes_its_own_and_nothing_else(lake):
    def agent(name, server):
        return Client(Server(lake, server), client_info=Implementation(name=name, version="1"))

    persons = lake.annotate("hr.staff", note="By a person", author="ada")
    async with agent("ada", "ada") as first:
        tools = (await first.list_tools()).tools
        writing = {tool.name for tool in tools if not tool.annotations.read_only_hint}
        assert writing == {"add_note", "remove_note"}
        for extra in ("author", "owner", "personal_data", "context"):
            await call(first, "add_note", fails=True, table="hr.staff", note="x", **{extra: "ada"})
        await call(first, "add_note", table="hr.staff", note=persons.text)
        assert "only its own" in await call(first, "remove_note", fails=True, id=persons.id)
    own = lake.notes()[1]
    assert own.author == "agent:ada@ada"

    for name, server in (("other", "ada"), ("ada", "bob"), ("ada@ada", "bob")):
        async with agent(name, server) as other:
            await call(other, "remove_note", fails=True, id=own.id)
    async with agent("ada", "ada") as later:
        await call(later, "remove_note", id=own.id)
    assert lake.notes() == [persons]


@pytest.mark.cognee
async def test_cognee_gets_annotations_through_attach_and_at_each_sync(shop, dataset, llm):  # noqa: F811
    import cognee

    async def synced():
        assert (await sync("lake", properties=shop.properties, dataset=dataset)).complete
        return await stock_reader.look(dataset, ())

    assert (await synced()).links("joins")
    lake = Lakehouse()
    note = lake.annotate("sales.ledger", note=NOTE, owner="finance", description="The books")
    lake.annotate("sales.orders", column="customer_id", not_joins="sales.customers.customer_id")
    lake.annotate("sales.customers", column="email", personal_data="none")
    attach()
    try:
        await cognee.recall("How are refunds kept?", datasets=[dataset], session_id=uuid4().hex)
    finally:
        detach()
    assert any(NOTE in call.user and "finance (from a person)" in call.user for call in llm.take())

    lake.annotate(remove=note.id)
    shop.describe_namespace("hr", owner="people")
    seen = await synced()
    assert seen.links("joins") == seen.links("holds_personal_data") == set()
    assert {("sales.ledger", "finance"), ("hr.staff", "people")} <= seen.links("owned_by")
    assert seen.mentions("The books") and not seen.mentions(NOTE)
