"""The official client, against the server as a process of its own."""

import inspect
import re
import subprocess
from contextlib import asynccontextmanager, contextmanager

import httpx2
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from cognee_iceberg import Lakehouse, sync
from cognee_iceberg.cli.main import main
from cognee_iceberg.lakehouse.api import QUERIES
from cognee_iceberg.mcp_server.pages import MAX_CHARACTERS
from cognee_iceberg.mcp_server.server import Server
from tests.support.cognee_env import plain_env
from tests.support.forge import Forge, evolve, fields, table, view
from tests.support.stories import COMMAND, remember, run_command

TOKEN = "a-long-secret"
ORDERS = [("order_id", "long"), ("customer_id", "long"), ("amount", "double")]
WIDE = [
    (f"sensor_{number}", "double", f"Reading of sensor number {number}") for number in range(2000)
]


@pytest.fixture
def lake(tmp_path):
    forge = Forge(tmp_path / "lake")
    forge.put(
        "sales.customers",
        table([("customer_id", "long"), ("email", "string")], keys=["customer_id"]),
    )
    forge.put("sales.orders", table(ORDERS, commits=1))
    forge.put("sales.orders", evolve(forge.get("sales.orders"), fields(ORDERS[:2])))
    forge.put(
        "marts.revenue",
        view("SELECT sum(amount) AS total FROM sales.orders", [("total", "double")]),
    )
    forge.put("plant.readings", table(WIDE))
    remember(forge)
    return forge


@contextmanager
def http_server(home, **env):
    command = [*COMMAND, "--home", home, "mcp", "--http", "--port", "0"]
    with subprocess.Popen(command, env=plain_env(env), stderr=subprocess.PIPE, text=True) as server:
        try:
            yield server.stderr.readline().split()[-1]
        finally:
            server.terminate()


@asynccontextmanager
async def connected(transport, home):
    if transport == "stdio":
        arguments = [*COMMAND[1:], "--home", str(home), "mcp"]
        async with Client(
            StdioServerParameters(command=COMMAND[0], args=arguments, env=plain_env())
        ) as client:
            yield client
        return
    with http_server(home, COGNEE_ICEBERG_MCP_TOKEN=TOKEN) as url:
        async with (
            httpx2.AsyncClient(headers={"Authorization": f"Bearer {TOKEN}"}, timeout=120) as http,
            Client(streamable_http_client(url, http_client=http)) as client,
        ):
            yield client


async def call(client, tool, *, fails=False, **arguments):
    result = await client.call_tool(tool, arguments)
    [content] = result.content
    assert result.is_error == fails, content.text
    assert len(content.text) < MAX_CHARACTERS + 1000
    assert fails or "Catalog lake synced" in content.text
    return content.text


transports = pytest.mark.parametrize("transport", ["stdio", "http"])


@transports
async def test_every_tool_answers_and_sees_the_next_sync(lake, home, transport):
    stories = {
        "catalog_status": ({}, "3 tables, 1 view"),
        "find_tables": ({"question": "orders of each customer"}, "sales.orders"),
        "describe_table": ({"table": "marts.revenue"}, "BROKEN: "),
        "list_tables": ({"column": "email", "owner": ""}, "sales.customers | table"),
        "list_changes": ({"breaking": True, "since": "2026-01-01"}, "column amount dropped"),
        "list_commits": ({"table": "sales.orders"}, "1,000 records added"),
        "find_joins": ({"table": "sales.orders"}, "-> sales.customers.customer_id"),
        "trace_impact": ({"table": "sales.orders", "column": "amount"}, "marts.revenue"),
        "trace_lineage": ({"table": "marts.revenue", "depth": 1}, "sales.orders"),
        "diagnose": ({"table": "marts.revenue"}, "column dropped in sales.orders.amount"),
        "audit_tables": ({"kind": "personal_data"}, "email"),
        "list_notes": ({}, "No notes."),
        "governance_report": ({"namespace": "sales"}, "sales.customers.email (email 0.90"),
    }
    async with connected(transport, home) as client:
        tools = (await client.list_tools()).tools
        assert {tool.name for tool in tools} == stories.keys()
        assert all(tool.annotations.read_only_hint and tool.description for tool in tools)
        for tool, (arguments, expected) in stories.items():
            assert expected in await call(client, tool, **arguments)

        lake.put("billing.invoices", table(ORDERS))
        await sync("lake", properties=lake.properties, cognee=False)
        assert (await call(client, "find_tables", question="invoices")).startswith(
            "billing.invoices"
        )


@transports
async def test_an_error_says_what_to_try_next(lake, home, transport):
    async with connected(transport, home) as client:
        for tool, arguments, advice in [
            ("describe_table", {"table": "sales.order"}, "Did you mean sales.orders"),
            ("describe_table", {}, "table"),
            ("list_tables", {"columns": "email"}, "It takes: namespace, column"),
            ("list_tables", {"limit": -1}, "greater than or equal to 1"),
            ("list_changes", {"since": "lately"}, "a duration (7d)"),
            ("audit_tables", {"kind": "pii"}, "personal_data"),
            ("find_tables", {"question": " "}, "question"),
        ]:
            assert advice in await call(client, tool, fails=True, **arguments)


@transports
async def test_a_wide_table_comes_in_pages_that_add_up(lake, home, transport):
    async with connected(transport, home) as client:
        seen, offset = [], 0
        while offset is not None:
            page = await call(client, "describe_table", table="plant.readings", offset=offset)
            seen += re.findall(r"^sensor_\d+", page, re.MULTILINE)
            offset = (more := re.search(r"offset=(\d+)", page)) and int(more[1])
        assert seen == [name for name, *_ in WIDE]
        narrowed = await call(client, "describe_table", table="plant.readings", columns="_1999")
        assert "sensor_1999" in narrowed and "offset=" not in narrowed
        assert "Next: offset=3" in await call(client, "list_tables", limit=2, offset=1)


async def test_python_the_command_line_and_mcp_take_the_same_parameters(home):
    of_a_terminal = {"as_json", "mermaid", "fail_on", "out"}
    tools = {tool.name: tool for tool in await Server(Lakehouse(home)).list_tools()}
    for query in QUERIES:
        name = query.method.__name__
        python = set(inspect.signature(getattr(Lakehouse(home), name)).parameters)
        assert {each.name for each in main.commands[name].params} - of_a_terminal == python
        paging = {"offset"} if name in ("show", "diagnose", "report") else set()
        assert tools[query.tool].input_schema["properties"].keys() == python | paging


def test_http_refuses_a_missing_or_wrong_token(home):
    with http_server(home, COGNEE_ICEBERG_MCP_TOKEN=TOKEN) as url:
        for headers in ({}, {"Authorization": "Bearer wrong"}):
            refusal = httpx2.post(url, json={}, headers=headers)
            assert (refusal.status_code, refusal.headers["WWW-Authenticate"][:6]) == (401, "Bearer")


async def test_loopback_needs_no_token_and_refuses_other_sites(home):
    with http_server(home) as url:
        assert url.startswith("http://127.0.0.1:")
        async with Client(url) as client:
            [content] = (await client.call_tool("list_tables", {})).content
        assert "No catalog has been synced" in content.text
        assert (
            httpx2.post(url, json={}, headers={"Origin": "https://example.com"}).status_code == 403
        )


def test_any_other_address_needs_a_token(home):
    refused = run_command(home, "mcp", "--host", "127.0.0.2", timeout=120)
    assert (refused.returncode, "COGNEE_ICEBERG_MCP_TOKEN" in refused.stderr) == (1, True)
