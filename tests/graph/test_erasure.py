"""Text that is erased leaves no bytes in Cognee's files."""

import subprocess
from datetime import timedelta
from pathlib import Path
from uuid import uuid4

import pytest

from cognee_iceberg import Lakehouse, forget
from cognee_iceberg.graph import leftovers
from tests.graph.test_running_agent import described, locked  # noqa: F401
from tests.support.forge import append, evolve, table

pytestmark = pytest.mark.cognee


@pytest.fixture
def secret():
    """A word that no masking knows."""
    return "zq" + uuid4().hex[:10]


async def files_of(memory):
    from cognee_iceberg.graph.connection import within

    async def work(opened):
        return opened.files

    return await within(memory.dataset, work)


def holding(files, text):
    """Which kinds of file hold it. LanceDB compresses text, so all its versions are read too."""
    import lance

    graph, database = Path(files.graph), Path(files.database)
    places = {
        "graph": graph.parent.glob(f"{graph.name}*"),
        "vectors": Path(files.vectors).rglob("*"),
        "log": database.parent.glob(f"{database.name}*"),
        "sessions": database.parent.glob("cache.db*"),
    }
    found = {
        kind
        for kind, paths in places.items()
        if any(path.is_file() and text.encode() in read(path) for path in paths)
    }
    for path in Path(files.vectors).glob("*.lance"):
        for version in lance.dataset(path).versions():
            rows = lance.dataset(path, version["version"]).scanner(
                ["payload"], with_row_id=True, include_deleted_rows=True
            )
            found |= {"vectors"} if text in str(rows.to_table().to_pylist()) else set()
    return found


def read(path):
    """In a process of its own, since closing a file here would drop Cognee's locks on it."""
    return subprocess.run(["cat", path], capture_output=True, check=False).stdout


async def test_a_scrubbed_comment_leaves_every_file(shop, memory, llm, secret, monkeypatch):
    import cognee
    from cognee.modules.search.operations import get_history
    from cognee.modules.users.methods import get_default_user

    shop.put("sales.orders", described(shop.get("sales.orders"), f"Open it with {secret}"))
    await memory.sync(shop)
    monkeypatch.setattr("tests.support.llm.ANSWER", f"sales.orders opens with {secret}.")
    await cognee.search(
        "How do I open it?", cognee.SearchType.GRAPH_COMPLETION, datasets=[memory.dataset]
    )
    files = await files_of(memory)
    assert holding(files, secret) == {"graph", "vectors", "log", "sessions"}
    shop.put("sales.orders", described(shop.get("sales.orders"), "Purchases"))

    await memory.sync(shop)

    assert holding(files, secret) == set()
    assert "How do I open it?" in str(await get_history((await get_default_user()).id, limit=0))
    assert await memory.content() == await memory.fresh_content(shop)


async def test_notes_namespaces_and_forgotten_tables_leave_no_bytes(shop, memory, secret):
    shop.put("hr.badges", table([(f"{secret}_column", "string")]))
    shop.describe_namespace("sales", comment=f"{secret}_namespace")
    await memory.sync(shop)
    note = Lakehouse().annotate("sales.orders", note=f"{secret}_note")
    await memory.sync(shop)
    files = await files_of(memory)

    async def remove_note():
        Lakehouse().annotate(remove=note.id)
        await memory.sync(shop)

    async def describe_again():
        shop.describe_namespace("sales", comment="Sales")
        await memory.sync(shop)

    for what, erase in (
        ("_note", remove_note),
        ("_namespace", describe_again),
        ("_column", lambda: forget("lake", "hr.badges")),
    ):
        assert holding(files, secret + what) == {"graph", "vectors"}
        await erase()
        assert holding(files, secret + what) == set()
    await forget("lake")
    assert not holding(files, "temp_payroll") & {"graph", "vectors"}


async def test_under_a_lock_the_vectors_go_first(shop, memory, secret, locked):  # noqa: F811
    shop.put("sales.orders", described(shop.get("sales.orders"), secret))
    await memory.sync(shop)
    files = await files_of(memory)
    shop.put("sales.orders", described(shop.get("sales.orders"), "Purchases"))

    with locked():
        await memory.sync(shop)
    assert holding(files, secret) == {"graph"}

    await memory.sync(shop)
    assert holding(files, secret) == set()


async def test_new_data_rewrites_no_file_and_a_drop_does_a_day_later(
    shop, memory, secret, monkeypatch
):
    shop.put("hr.badges", table([(secret, "string")]))
    await memory.sync(shop)
    files = await files_of(memory)
    inode = Path(files.graph).stat().st_ino
    orders = append(shop.get("sales.orders"))
    added = {"id": 99, "name": "coupon", "type": "string", "required": False, "doc": "Its code"}
    shop.put("sales.orders", evolve(orders, [*orders["schemas"][0]["fields"], added]))
    shop.drop("hr.badges")

    await memory.sync(shop)
    assert Path(files.graph).stat().st_ino == inode

    tomorrow = leftovers.time() + timedelta(days=1).total_seconds()
    monkeypatch.setattr(leftovers, "time", lambda: tomorrow)
    await memory.sync(shop)
    assert holding(files, secret) == set()
