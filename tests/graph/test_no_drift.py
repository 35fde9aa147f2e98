"""Past answers, a home that was copied, and the size of the graph's file."""

import shutil
from pathlib import Path

import pytest

from cognee_iceberg import forget
from cognee_iceberg.graph import graph_file
from tests.support import stock_reader
from tests.support.cognee_env import cognee_env
from tests.support.forge import table

pytestmark = pytest.mark.cognee


async def answer(memory, question, monkeypatch, reply):
    import cognee

    monkeypatch.setattr("tests.support.llm.ANSWER", reply)
    options = {"datasets": [memory.dataset], "session_id": memory.dataset, "top_k": 1}
    await cognee.search(question, cognee.SearchType.GRAPH_COMPLETION, **options)


async def test_a_turn_that_only_repeats_a_dropped_table_goes_too(shop, memory, llm, monkeypatch):
    import cognee

    await memory.sync(shop)
    await answer(memory, "sales orders", monkeypatch, "As I said, see scratch.temp_payroll.")
    await answer(memory, "purchases", monkeypatch, "They are in sales.orders.")
    shop.drop("scratch.temp_payroll")

    await memory.sync(shop)

    turns = await cognee.session.get_session(memory.dataset)
    assert [turn.question for turn in turns] == ["purchases"]


async def test_forget_clears_the_logged_searches_that_name_a_table(shop, memory, llm, monkeypatch):
    from cognee.modules.search.operations import get_history
    from cognee.modules.users.methods import get_default_user

    async def log():
        return str(await get_history((await get_default_user()).id, limit=0))

    await memory.sync(shop)
    await answer(memory, "Who earns most?", monkeypatch, "Look here:\nscratch.temp_payroll")
    await answer(memory, "Who bought most?", monkeypatch, "Look at sales.orders.")
    shop.drop("scratch.temp_payroll")
    await memory.sync(shop)
    assert "Who earns most?" in await log()

    await forget("lake", "scratch.temp_payroll")
    assert "Who earns most?" not in await log() and "Who bought most?" in await log()
    await forget("lake")
    assert "Look at sales.orders." not in await log()


def test_a_copied_home_touches_only_its_own_files(shop, home, command):
    def files():
        return {path: path.read_bytes() for path in home.rglob("*") if path.is_file()}

    first, _ = command("sync", "lake", "--uri", shop.uri)
    shutil.copytree(home, copy := home.with_name("copy"))
    before, there = files(), {"COGNEE_ICEBERG_HOME": str(copy)}
    shop.drop("scratch.temp_payroll")

    report, _ = command("sync", "lake", "--uri", shop.uri, env=there)
    status, _ = command("status", env=there)

    assert files() == before
    assert report["cognee"]["written"] < first["cognee"]["written"] / 4
    assert str(home) not in str(status)
    shutil.rmtree(home)
    seen = stock_reader.read(cognee_env(copy), "lakehouse")
    assert seen.mentions("sales.orders") and not seen.mentions("temp_payroll")


async def test_a_graph_file_that_has_doubled_is_rewritten_with_all_it_holds(
    shop, memory, monkeypatch
):
    from cognee_iceberg.graph.connection import within

    async def find(opened):
        return Path(opened.files.graph)

    await memory.sync(shop)
    file = await within(memory.dataset, find)
    size = file.stat().st_size
    monkeypatch.setattr(graph_file, "_LEAST_WASTE", 0)
    file.with_name(f"{file.name}.size").write_text(str(size // 4))

    await memory.sync(shop)

    assert file.stat().st_size < size
    shop.put("ops.flights", table([("gate", "string")]))
    assert (await memory.sync(shop)).written < 30
    assert await memory.content() == await memory.fresh_content(shop)


async def test_superseded_versions_of_the_vectors_are_removed(shop, memory, monkeypatch):
    from cognee_iceberg.graph.connection import within

    async def versions(opened):
        return len(list(Path(opened.files.vectors).glob("DocumentChunk*/_versions/*.manifest")))

    await memory.sync(shop)
    assert await within(memory.dataset, versions) > 1
    monkeypatch.setattr("cognee_iceberg.graph.dataset.VERSION_SECONDS", 0)
    shop.drop("scratch.temp_payroll")

    await memory.sync(shop)

    assert await within(memory.dataset, versions) == 1
