"""The document route through real dlt and real Cognee. Only the LLM is a stand-in."""

import os
import re
import signal
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from cognee_iceberg import forget, iceberg_source, sync
from tests.support import processes, stock_reader
from tests.support.forge import Forge, append, table
from tests.support.llm import ANSWER
from tests.support.stock_reader import look

pytestmark = [pytest.mark.cognee, pytest.mark.usefixtures("llm")]

ID = [("id", "long")]


@pytest.fixture(autouse=True)
def every_collection(monkeypatch):
    """`cognify` also embeds a sentence for each relationship that it extracts."""
    more = ("EdgeType_relationship_name", "EntityType_name")
    monkeypatch.setattr(stock_reader, "COLLECTIONS", {*stock_reader.COLLECTIONS, *more})


def source(lake, *args, **options):
    return iceberg_source(lake.name, *args, properties=lake.properties, **options)


async def ingest(source, dataset, **options):
    import cognee

    await cognee.add(source, dataset_name=dataset, **options)
    await cognee.cognify(datasets=[dataset])


async def documents(dataset):
    """Cognee's data id for each of our document ids."""
    import cognee

    [row] = [row for row in await cognee.datasets.list_datasets() if row.name == dataset]
    found = await cognee.datasets.list_data(row.id)
    return {data.system_metadata["external_id"]: data.id for data in found}


async def node_names(dataset):
    return {node.get("name") for node in (await look(dataset)).nodes}


def staged(dataset):
    from cognee.infrastructure.databases.relational import get_relational_config

    file = Path(get_relational_config().db_path, f"dlt_database_{dataset}__{dataset}")
    with closing(sqlite3.connect(file)) as db:
        return {name for (name,) in db.execute("SELECT name FROM iceberg_lake")}


def files_holding(text, *folders):
    files = [file for folder in folders for file in Path(folder).rglob("*") if file.is_file()]
    assert files
    return [file for file in files if text.encode() in file.read_bytes()]


async def test_a_table_is_found_until_it_is_dropped(forge, dataset, llm, dlt_folder):
    import cognee

    sales = [("amount", "decimal(9,2)", "Gross price"), ("at", "timestamp")]
    forge.put("sales.orders", table(sales, partition=[("at", "day")], commits=2))
    forge.put("hr.orders", table([("amount", "long", "Uniforms requested")], commits=1))
    lake = source(forge)
    await ingest(lake, dataset)

    question = "How is sales.orders partitioned?"
    kind = cognee.SearchType.GRAPH_COMPLETION
    assert ANSWER in str(await cognee.search(question, query_type=kind, datasets=[dataset]))
    assert any("day(at)" in call.user for call in llm.calls if question in call.user)
    names = await node_names(dataset)
    assert names >= {"lake.sales.orders.amount", "lake.hr.orders.amount"}
    assert names >= {"lake", "lake.hr", "iceberg:lake", "iceberg:lake.hr"}

    forge.drop("hr.orders")
    await ingest(lake, dataset)

    memory = await look(dataset)
    assert staged(dataset) == {"sales.orders"}
    assert memory.mentions("Gross price")
    assert not memory.mentions("Uniforms")
    assert not memory.mentions("hr.orders")
    assert not await node_names(dataset) & {"lake.hr", "iceberg:lake.hr"}
    assert not files_holding("hr.orders", dlt_folder)

    forge.drop("sales.orders")
    await ingest(lake, dataset)

    assert staged(dataset) == set()
    assert not (await look(dataset)).mentions("orders")
    assert len(list((dlt_folder / "pipelines").iterdir())) == 1


async def test_only_change_costs_llm_calls(forge, dataset, llm):
    forge.put_all((f"sales.t{n}", table(ID, commits=30)) for n in range(3))
    await ingest(source(forge), dataset)
    before = await documents(dataset)
    llm.take()

    await ingest(source(forge), dataset)
    assert llm.take() == []
    assert await documents(dataset) == before

    for name in ("sales.t0", "sales.t1"):
        forge.put(name, append(forge.get(name)))
    await ingest(source(forge), dataset)

    assert sum(call.extraction for call in llm.take()) == 2
    after = await documents(dataset)
    assert after.keys() == before.keys()
    assert {id for id in after if after[id] != before[id]} == {
        "commits:lake.sales.t0",
        "commits:lake.sales.t1",
    }


async def test_many_tables_share_documents_in_place_of_their_own(forge, dataset, llm):
    import cognee

    from cognee_iceberg.graph.retrieve import documented

    names = [*(f"sales.t{n:02}" for n in range(15)), "sales.eu.t00", "hr.t00"]
    forge.put_all((name, table([("id", "long", f"Key {name}")], commits=1)) for name in names)
    await cognee.add(source(forge, share_documents=False), dataset_name=dataset)
    assert len(await documents(dataset)) == 2 * len(names)

    await ingest(source(forge), dataset)

    before = await documents(dataset)
    assert len(before) < len(names)
    assert await documented(dataset) == {("lake", *name.split(".")) for name in names}
    assert await node_names(dataset) >= {f"lake.{name}.id" for name in names}
    for call in llm.take():
        titles = re.findall(r"^# (?:Commits to )?Iceberg table (\S+)\.t", call.user, re.MULTILINE)
        assert len(set(titles)) == call.extraction

    forge.put("sales.t03", append(forge.get("sales.t03")))
    await ingest(source(forge), dataset)

    [changed] = [id for id, data in (await documents(dataset)).items() if data != before[id]]
    assert "commits:lake.sales.t03" in changed.splitlines()

    forge.drop("sales.t03")
    forge.put("hr.t01", table(ID))
    await ingest(source(forge), dataset)

    assert not (await look(dataset)).mentions("sales.t03")
    assert await node_names(dataset) >= {f"lake.{name}.id" for name in names if "t03" not in name}


async def test_catalogs_and_named_selections_share_a_dataset(forge, dataset, tmp_path):
    import cognee

    other = Forge(tmp_path / "other", "other")
    other.put("sales.orders", table(ID))
    forge.put_all((name, table(ID)) for name in ("sales.orders", "hr.people", "ops.jobs"))
    await cognee.add(source(forge, ["hr"], name="people"), dataset_name=dataset)
    await cognee.add(source(forge, ["sales"]), dataset_name=dataset)
    await cognee.remember(source(other), dataset_name=dataset)
    assert len(await documents(dataset)) == 3

    forge.drop("hr.people")
    await cognee.add(source(forge, ["hr"], name="people"), dataset_name=dataset)
    await ingest(source(forge, ["ops"]), dataset, write_disposition="merge")

    assert set(await documents(dataset)) == {"table:other.sales.orders", "table:lake.ops.jobs"}
    memory = await look(dataset)
    assert memory.mentions("other.sales.orders.id")
    assert memory.mentions("lake.ops.jobs.id")
    assert not memory.mentions("lake.sales.orders")
    assert not memory.mentions("hr.people")


@pytest.mark.parametrize("first", ["exact", "documents"])
async def test_both_routes_share_a_dataset(forge, dataset, llm, first):
    async def exact():
        assert (await sync("lake", properties=forge.properties, dataset=dataset)).complete

    async def as_documents():
        await ingest(source(forge), dataset)

    async def held():
        text = "\n".join((await look(dataset)).vectors)
        cards = re.findall(r"Iceberg table (\S+) in catalog lake", text)
        return set(cards), set(re.findall(r"# Iceberg table lake\.(\S+)", text))

    both, kept = {"sales.a", "sales.b"}, {"sales.a"}
    forge.put_all((name, table(ID)) for name in both)
    for route in (exact, as_documents)[:: 1 if first == "exact" else -1]:
        await route()
    assert await held() == (both, both)
    assert sum(call.extraction for call in llm.take()) == 2

    forge.drop("sales.b")
    await as_documents()
    assert await held() == (both, kept)
    await exact()
    assert await held() == (kept, kept)
    assert not (await look(dataset)).mentions("sales.b")

    await forget("lake")
    assert await held() == (set(), kept)


async def test_while_the_llm_is_down_only_what_changed_lacks_its_entities(forge, dataset, llm):
    """Cognee deletes a replaced document in `add`, before `cognify` has read the new one."""
    forge.put_all((name, table(ID, commits=1)) for name in ("sales.busy", "sales.altered"))
    await ingest(source(forge), dataset)
    forge.put("sales.busy", append(forge.get("sales.busy")))
    forge.put("sales.altered", {**forge.get("sales.altered"), "properties": {"owner": "ops"}})

    llm.down = True
    with pytest.raises(Exception, match="stand-in is down"):
        await ingest(source(forge), dataset)
    assert "lake.sales.busy.id" in await node_names(dataset)
    assert "lake.sales.altered.id" not in await node_names(dataset)
    assert (await look(dataset)).mentions("Owner: `ops`")

    llm.down = False
    await ingest(source(forge), dataset)
    assert "lake.sales.altered.id" in await node_names(dataset)


async def test_an_error_forgets_nothing(forge, dataset):
    import cognee

    forge.put_all((name, table(ID)) for name in ("sales.a", "sales.b"))
    await cognee.add(source(forge), dataset_name=dataset)
    before = await documents(dataset)
    forge.path("sales.b").unlink()

    with pytest.raises(Exception, match=r"sales\.b cannot be read"):
        await cognee.add(source(forge), dataset_name=dataset)

    assert staged(dataset) == {"sales.a", "sales.b"}
    assert await documents(dataset) == before


KILLED_BEFORE_LOAD = """
import asyncio, os, signal, sys
import cognee, dlt
from cognee_iceberg.documents.source import iceberg_source

dlt.Pipeline.load = lambda *_, **__: os.kill(os.getpid(), signal.SIGKILL)
source = iceberg_source("lake", properties={"uri": sys.argv[1]})
asyncio.run(cognee.add(source, dataset_name=sys.argv[2]))
"""


async def test_a_killed_run_reaches_neither_another_dataset_nor_the_next_run(
    forge, dataset, tmp_path, dlt_folder
):
    import cognee

    forge.put_all((name, table(ID)) for name in ("sales.kept", "sales.doomed"))
    namesake = Forge(tmp_path / "elsewhere")
    namesake.put("ops.jobs", table(ID))
    await cognee.add(source(namesake), dataset_name=f"{dataset}_b")

    killed = processes.forked("-c", KILLED_BEFORE_LOAD, forge.uri, dataset, env=os.environ)
    assert killed.returncode == -signal.SIGKILL
    assert list(dlt_folder.glob("pipelines/*/load/normalized/*/new_jobs/iceberg_lake.*"))

    await cognee.add(source(namesake), dataset_name=f"{dataset}_b")
    assert set(await documents(f"{dataset}_b")) == {"table:lake.ops.jobs"}

    forge.drop("sales.doomed")
    await cognee.add(source(forge), dataset_name=dataset)
    assert set(await documents(dataset)) == {"table:lake.sales.kept"}
    assert not list(dlt_folder.glob("pipelines/*/load/normalized/*"))


async def test_no_secret_reaches_a_prompt_or_a_file(forge, dataset, llm, dlt_folder, monkeypatch):
    import cognee

    monkeypatch.setenv("DATA_WRITER__DISABLE_COMPRESSION", "true")
    secret = "hunter2-planted"
    metadata = table(
        [("id", "long", f"Copied from postgresql://etl:{secret}@db/app")],
        properties={"s3.secret-access-key": secret, "encryption.key-id": "harmless"},
        commits=1,
    )
    metadata["snapshots"][0]["summary"]["app-id"] = f"load --password={secret}"
    forge.put("sales.orders", metadata)
    lake = iceberg_source("lake", properties={**forge.properties, "token": secret})
    await ingest(lake, dataset)
    assert files_holding("harmless", dlt_folder / "pipelines")
    assert not files_holding(secret, dlt_folder)

    forge.register("sales.broken", f"file://{forge.folder}/missing.json?sig={secret}")
    with pytest.raises(Exception, match=r"sales\.broken") as failure:
        await cognee.add(lake, dataset_name=dataset)

    prompts = str(llm.calls)
    assert "harmless" in prompts
    assert secret not in prompts + str(failure.value)
    roots = (os.environ["DATA_ROOT_DIRECTORY"], os.environ["SYSTEM_ROOT_DIRECTORY"])
    assert not files_holding(secret, dlt_folder, *roots)


async def test_no_chunk_of_a_wide_table_is_anonymous(forge, dataset):
    """The documents that `add` stores go through the chunker, at the size `cognify` resolves."""
    import cognee
    from cognee.infrastructure.llm.utils import resolve_chunk_size
    from cognee.tasks.chunks import chunk_by_paragraph

    columns = [(f"c{n}", "double", "Reading. 측정값! " * (n % 500 == 0) * 90) for n in range(2000)]
    forge.put("iot.wide", table(columns))
    await cognee.add(source(forge), dataset_name=dataset)

    [row] = [row for row in await cognee.datasets.list_datasets() if row.name == dataset]
    texts = [
        Path(data.raw_data_location.removeprefix("file://")).read_text()
        for data in await cognee.datasets.list_data(row.id)
    ]
    size = await resolve_chunk_size(None)
    chunks = [chunk["text"] for text in texts for chunk in chunk_by_paragraph(text, size)]
    assert len(chunks) > len(texts) > 1
    assert all(chunk.lstrip().startswith("# Iceberg table lake.iot.wide\n") for chunk in chunks)
    named = {name for chunk in chunks for name in re.findall(r"lake\.iot\.wide\.(\w+) ", chunk)}
    assert named == {name for name, *_ in columns}


async def test_documents_follow_a_chunk_size_given_to_cognify(forge, dataset):
    import cognee

    forge.put("iot.wide", table([(f"c{n}", "double") for n in range(24)]))
    await cognee.add(source(forge, chunk_size=150), dataset_name=dataset)
    await cognee.cognify(datasets=[dataset], chunk_size=150)

    chunks = [node for node in (await look(dataset)).nodes if node["type"] == "DocumentChunk"]
    assert len(chunks) > 2
    assert all("Iceberg table lake.iot.wide" in chunk["text"] for chunk in chunks)


def test_the_names_that_cognee_looks_for(forge):
    from cognee.tasks.ingestion import dlt_utils

    forge.put("sales.orders", table(ID))
    lake = source(forge)

    assert {dlt_utils.NODE_SET_COLUMN, dlt_utils.STRUCTURE_COLUMN} <= next(iter(lake)).keys()
    assert getattr(lake, dlt_utils.DOCUMENT_SOURCE_ATTR) == "iceberg"
    assert getattr(lake, dlt_utils.PIPELINE_SCOPE_ATTR)
