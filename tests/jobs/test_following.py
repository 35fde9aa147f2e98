"""Imported edges as the lakehouse changes, and as imports come and go."""

import asyncio
import json
import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from cognee_iceberg import Lakehouse, forget, forget_source, import_sql
from cognee_iceberg.errors import InputError, UnknownNameError
from cognee_iceberg.jobs.linker import JobLinker
from tests.support.forge import evolve, fields, table
from tests.support.jobs import edges, script, stored_edges
from tests.support.stories import remember, run_command

COLUMNS = [("id", "long"), ("amt", "double")]
LOAD = "INSERT INTO gold.out SELECT id, amt * 2 FROM raw.src"
TRACED = ["gold.out.amt < raw.src.amt", "gold.out.id < raw.src.id"]
KINDS = "reads", "may_read", "derived_from", "filters_on"


@pytest.fixture
def lake(forge):
    forge.put_all((name, table(COLUMNS)) for name in ("raw.src", "gold.out", "a.b", "a.c"))
    return forge


def rename_column(forge, name, old, new):
    metadata = forge.get(name)
    columns = metadata["schemas"][-1]["fields"]
    renamed = [{**f, "name": new} if f["name"] == old else f for f in columns]
    forge.put(name, evolve(metadata, renamed))


@pytest.mark.usefixtures("either_store")
def test_edges_follow_renames_a_rebuild_and_a_drop(lake, tmp_path):
    assert import_sql(script(tmp_path, LOAD)).matched == 0
    remember(lake)
    assert edges("derived_from") == TRACED

    for old, new in (("raw.src", "raw.v2"), ("raw.v2", "raw.v3")):
        lake.rename(old, new)
        remember(lake)
    rename_column(lake, "raw.v3", "amt", "net")
    lake.put("gold.out", table(COLUMNS))
    remember(lake)
    followed = ["gold.out.amt < raw.v3.net", "gold.out.id < raw.v3.id"]
    assert edges("derived_from") == followed

    dropped = lake.get("raw.v3")
    lake.drop("raw.v3")
    remember(lake)
    assert edges(*KINDS) == []
    assert list(Lakehouse().lineage("gold.out")) == []
    assert [each.name for each in Lakehouse().impact("raw.v3")] == ["gold.out"]

    lake.put("raw.v3", dropped)
    remember(lake)
    assert edges("derived_from") == followed


def test_a_new_column_under_the_old_name_is_the_one_that_the_job_reads(lake, tmp_path):
    import_sql(script(tmp_path, LOAD))
    lake.put("raw.src", evolve(lake.get("raw.src"), fields([("id", "long"), ("old", "double")])))
    remember(lake)
    grown = fields([("id", "long"), ("old", "double"), ("amt", "double")])
    lake.put("raw.src", evolve(lake.get("raw.src"), grown))
    remember(lake)
    assert edges("derived_from") == TRACED


@pytest.mark.usefixtures("either_store")
def test_an_import_replaces_only_its_own_source(lake, tmp_path, home):
    remember(lake)
    import_sql(script(tmp_path, LOAD))
    import_sql(script(tmp_path, "INSERT INTO gold.out SELECT * FROM a.b", "other.sql"))
    import_sql(script(tmp_path, "INSERT INTO gold.out SELECT * FROM a.c"))
    assert edges("reads") == ["gold.out < a.b", "gold.out < a.c"]
    [status] = Lakehouse().status()
    assert [(s.source, s.jobs) for s in status.sources] == [("sql:load", 1), ("sql:other", 1)]

    assert asyncio.run(forget_source("other")).source == "sql:other"
    assert edges("reads") == ["gold.out < a.c"]
    with pytest.raises(UnknownNameError, match="sql:load"):
        asyncio.run(forget_source("other"))


def test_the_commands(lake, tmp_path, home):
    result = run_command(home, "import", "sql", script(tmp_path, LOAD).parent, "--source", "etl")
    assert "Imported sql:etl: 1 job, naming 0 synced tables and 2 outside" in result.stdout
    result = run_command(home, "status")
    assert "sql:etl: 1 job" in result.stdout + result.stderr
    remember(lake)
    assert " ago)" in run_command(home, "status").stdout
    result = run_command(home, "forget", "--source", "sql:etl", "--json")
    assert json.loads(result.stdout) == {"source": "sql:etl", "behind": []}
    assert edges(*KINDS) == []


def test_another_folder_of_the_same_name_does_not_replace_the_first(tmp_path):
    import_sql(script(tmp_path / "one", LOAD).parent)
    other = script(tmp_path / "two", "INSERT INTO a.b SELECT * FROM a.c").parent
    with pytest.raises(InputError, match="--source"):
        import_sql(other)
    assert edges("reads") == ["gold.out < raw.src"]
    assert import_sql(script(tmp_path / "checkout", LOAD).parent).source == "sql:jobs"


def test_a_forgotten_catalog_leaves_the_jobs(lake, tmp_path):
    remember(lake)
    import_sql(script(tmp_path, LOAD))
    asyncio.run(forget("lake"))
    assert [edge.end.catalog for edge in stored_edges("reads")] == [""]
    remember(lake)
    assert edges("derived_from") == TRACED


def test_unparsed_sql_is_a_finding_of_its_target(lake, tmp_path):
    remember(lake)
    import_sql(script(tmp_path, "INSERT INTO gold.out SELECT ((( FROM raw.src"))
    [found] = Lakehouse().audit(kind="unparsed_sql")
    assert found.name == "gold.out"
    assert "job load.sql of sql:load" in found.findings[0].evidence


def test_only_the_jobs_that_a_change_reaches_are_traced(lake, tmp_path, monkeypatch):
    remember(lake)
    script(tmp_path, "INSERT INTO a.b SELECT * FROM a.c", "other.sql")
    folder = script(tmp_path, LOAD).parent
    import_sql(folder)
    traced, link = [], JobLinker.link
    monkeypatch.setattr(JobLinker, "link", lambda self: (traced.append(self), link(self)))
    import_sql(folder)
    lake.put("a.d", table(COLUMNS))
    remember(lake)
    assert not traced
    rename_column(lake, "a.c", "amt", "net")
    remember(lake)
    assert len(traced) == 1


def test_a_sync_finishes_an_import_that_was_killed(lake, tmp_path, monkeypatch):
    remember(lake)
    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr(JobLinker, "link", lambda self: (_ for _ in ()).throw(KeyboardInterrupt))
        import_sql(script(tmp_path, LOAD))
    remember(lake)
    assert edges("derived_from") == TRACED


def test_a_sync_may_change_a_table_while_its_job_is_traced(lake, tmp_path, monkeypatch):
    remember(lake)
    link, syncs = JobLinker.link, []

    def overtaken(self):
        link(self)
        if not syncs:
            rename_column(lake, "raw.src", "amt", "net")
            syncs.append(pool.submit(remember, lake))
            while not Lakehouse().tables(column="net"):
                assert not syncs[0].done()

    monkeypatch.setattr(JobLinker, "link", overtaken)
    with ThreadPoolExecutor() as pool:
        import_sql(script(tmp_path, LOAD))
    assert syncs[0].result().complete
    assert "gold.out.amt < raw.src.net" in edges("derived_from")


@pytest.mark.parametrize("seed", range(8))
def test_the_order_of_imports_and_syncs_does_not_matter(forge, tmp_path, seed):
    """One store imports at every step. The other imports once, at the end."""
    rng, late = random.Random(seed), tmp_path / "late"
    names, live = [f"n.t{number}" for number in range(6)], set()
    for _ in range(10):
        name, other = rng.sample(names, 2)
        step = rng.choice(["put", "put", "drop", "rename", "column", "job", "job"])
        if step == "put":
            forge.put(name, table(rng.sample([*COLUMNS, ("x", "int")], 2)))
            live.add(name)
        elif step == "drop" and name in live:
            forge.drop(name)
            live.remove(name)
        elif step == "rename" and name in live and other not in live:
            forge.rename(name, other)
            live ^= {name, other}
        elif step == "column" and name in live:
            rename_column(forge, name, "amt", "net")
        shown = rng.choice(["*", "id, amt", "id + amt AS id"])
        sql = f"CREATE TABLE {name} AS SELECT {shown} FROM {other}"
        folder = script(tmp_path, sql, f"{rng.randrange(4)}.sql").parent
        import_sql(folder)
        for home in (None, late):
            remember(forge, home=home, allow_mass_removal=True)
    import_sql(folder, home=late)
    assert stored_edges(*KINDS) == stored_edges(*KINDS, home=late) != []
