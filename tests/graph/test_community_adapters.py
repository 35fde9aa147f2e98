"""The sync, alter, drop and search story on adapters that have no optional methods."""

import json
import random
import socket
from contextlib import contextmanager

import pytest

from tests.support import processes
from tests.support.cognee_env import cognee_env
from tests.support.llm import StandInLLM
from tests.support.servers import installed, running

pytestmark = pytest.mark.cognee

FALKOR_PORT = 6379
"""As a vector store, the adapter takes no other. So the server has a loopback address to itself."""

# One process, since the NetworkX adapter starts every process with an empty graph.
STORY = """
import asyncio, json, pathlib
from tests.support.forge import Forge, evolve, fields, table
from cognee_iceberg import forget, sync

async def main():
    lake, seen = Forge(pathlib.Path("lake").resolve()), {}
    columns = [("order_id", "long"), ("amt", "double")]
    orders = table(columns, properties={"owner": "sales_team"}, commits=1)
    lake.put("sales.orders", orders)
    lake.put("sales.leads", table(columns[:1], properties={"owner": "sales_team"}, seed=1))
    lake.put("scratch.temp_payroll", table([("salary", "double")], seed=2))

    async def step(name):
        report = await sync("lake", properties=lake.properties)
        assert report.complete, report
        import cognee
        from cognee_iceberg.graph.connection import within
        question = {"query_text": "orders and salary", "datasets": ["lakehouse"]}
        how = cognee.SearchType.GRAPH_COMPLETION
        nodes, edges = await within("lakehouse", lambda opened: opened.graph.get_graph_data())
        names = {id: properties.get("name") for id, properties in nodes}
        seen[name] = {
            "written": report.cognee.written,
            "search": str(await cognee.search(query_type=how, only_context=True, **question)),
            "recall": str(await cognee.recall(only_context=True, **question)),
            "nodes": str(nodes),
            "edges": [f"{names[a]} {relation} {names[b]}" for a, b, relation, _ in edges],
        }

    await step("first")
    await step("idle")
    renamed = fields([("order_id", "long"), ("gross", "double")])
    lake.put("sales.orders", {**evolve(orders, renamed), "properties": {}})
    lake.drop("scratch.temp_payroll")
    await step("altered")
    import cognee
    from cognee_iceberg.graph.retrieve import count
    await cognee.search("orders", cognee.SearchType.GRAPH_COMPLETION, datasets=["lakehouse"])
    assert (await forget("lake")).behind == []
    seen["left"] = (await count("lakehouse")).nodes
    print(json.dumps(seen))

asyncio.run(main())
"""


@contextmanager
def falkordb(folder):
    binaries, glibc = installed("falkordb/redislite/bin"), installed("glibc")
    libraries = glibc / "x86_64-conda-linux-gnu/sysroot/lib64"
    host = f"127.0.{random.randint(1, 254)}.{random.randint(1, 254)}"
    socket.create_server((host, FALKOR_PORT)).close()  # Fails if another server is there.
    command = [libraries / "ld-linux-x86-64.so.2", "--library-path", f"{libraries}:{glibc}/lib"]
    command += [binaries / "redis-server", "--bind", host, "--port", str(FALKOR_PORT)]
    command += ["--protected-mode", "no", "--save", "", "--loadmodule", binaries / "falkordb.so"]
    with running(command, folder, lambda: "Ready to accept" in (folder / "server.log").read_text()):
        yield host


@pytest.fixture(params=["networkx", "falkor with lancedb", "falkor"])
def back_end(request, tmp_path):
    if request.param == "networkx":
        yield {"GRAPH_DATABASE_PROVIDER": "networkx", "ENABLE_BACKEND_ACCESS_CONTROL": "false"}
        return
    with falkordb(tmp_path) as host:
        settings = {
            "GRAPH_DATABASE_PROVIDER": "falkor",
            "GRAPH_DATABASE_URL": host,
            "GRAPH_DATABASE_PORT": str(FALKOR_PORT),
            "GRAPH_DATASET_DATABASE_HANDLER": "falkor_graph_local",
        }
        if request.param == "falkor":
            settings |= {"VECTOR_DB_PROVIDER": "falkor", "VECTOR_DB_URL": host}
            settings["VECTOR_DATASET_DATABASE_HANDLER"] = "falkor_vector_local"
        yield settings


@pytest.mark.server
def test_sync_alter_drop_and_search(back_end, home, tmp_path, pytestconfig):
    paths = [pytestconfig.rootpath / "src", pytestconfig.rootpath, installed("adapters")]
    with StandInLLM() as llm:
        settings = {**back_end, **llm.environment, "PYTHONPATH": ":".join(map(str, paths))}
        done = processes.forked("-c", STORY, env=cognee_env(home, settings), cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    first, idle, altered, left = json.loads(done.stdout.splitlines()[-1]).values()

    assert first["written"] > idle["written"] == 0
    for how in ("search", "recall"):
        assert "amt (double)" in first[how] and "temp_payroll" in first[how]
        assert "gross (double)" in altered[how] and "amt (double)" not in altered[how]
    assert "temp_payroll" not in str(altered)
    assert "sales.orders owned_by sales_team" in first["edges"]
    assert [edge for edge in altered["edges"] if "owned_by" in edge] == [
        "sales.leads owned_by sales_team"
    ]
    assert "sales.orders has_column sales.orders.order_id" in altered["edges"]
    assert "sales has_table sales.orders" in altered["edges"]
    assert "gross (double)" in str(llm.calls)
    assert left == 0
