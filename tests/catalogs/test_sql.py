"""SQL catalogs, as pyiceberg and Java's JDBC catalog lay them out."""

import sqlite3
from contextlib import closing

import pyarrow as pa
import pytest
from pyiceberg.catalog import load_catalog

from cognee_iceberg.catalogs.walk import MAX_DEPTH
from cognee_iceberg.errors import (
    ConfigError,
    DeniedError,
    UnknownNameError,
    UnreachableError,
    UnreadableError,
)
from tests.support.catalogs import counts, everywhere, failures, table
from tests.support.forge import Forge, view
from tests.support.servers import SECRET


def execute(forge, sql):
    with closing(sqlite3.connect(forge.folder / "catalog.db")) as database:
        database.executescript(sql)


def test_a_sync_leaves_the_catalogs_folder_as_it_was(forge, memory):
    forge.put("a.t", table())

    def files():
        return {path: path.read_bytes() for path in forge.folder.rglob("*") if path.is_file()}

    before = files()
    assert memory.sync(**forge.properties).added == 1
    assert files() == before


def test_javas_views_and_odd_names_are_found(forge, memory):
    forge.put("a.v", view("SELECT 1", [("one", "int")]))
    for name in [("a", "x.y"), ("a", "x", "y"), ("a", "Orders"), ("a", "orders"), ("rootless",)]:
        forge.put(name, table())

    memory.sync(**forge.properties)

    assert memory.names() == ["a.Orders", "a.`x.y`", "a.orders", "a.v", "a.x.y", "rootless"]
    assert memory["a.v"].table.kind == "view"


def test_the_layout_from_before_views_is_read(forge, memory):
    forge.put("a.t", table())
    execute(forge, "ALTER TABLE iceberg_tables DROP COLUMN iceberg_type")
    assert memory.sync(**forge.properties).added == 1


def test_namespaces_exist_by_their_properties_or_by_what_is_beneath_them(forge, reader):
    forge.put("a_b.c.t", table())
    forge.describe_namespace("empty")
    forge.describe_namespace("owned", owner="finance")
    lake = reader(**forge.properties)

    assert {name: each.properties for name, each in lake.list(everywhere).namespaces.items()} == {
        ("a_b",): {},
        ("a_b", "c"): {},
        ("empty",): {},
        ("owned",): {"owner": "finance"},
    }
    names = ["a_b", "empty", "a", "a__", "%", "A_B"]
    assert [name for name in names if lake.namespace_exists((name,))] == ["a_b", "empty"]


def test_a_branch_past_the_depth_limit_is_refused_alone(forge, memory):
    forge.put(("n",) * MAX_DEPTH + ("t",), table())
    forge.put(("n",) * 5000 + ("t",), table())
    report = memory.sync(**forge.properties)
    assert (report.added, [cause for _, cause in failures(report)]) == (1, ["unreadable"])


@pytest.mark.parametrize("damage", ["deleted", "empty", "cut short", "unnamed"])
def test_a_damaged_metadata_file_fails_that_table_and_keeps_it(forge, memory, damage):
    forge.put("a.t", table(seed=1))
    forge.put("a.u", table())
    memory.sync(**forge.properties)
    forge.put("a.t", table(seed=1, commits=1))
    file = forge.path("a.t")
    if damage == "deleted":
        file.unlink()
    elif damage == "unnamed":
        execute(forge, "UPDATE iceberg_tables SET metadata_location = NULL WHERE table_name = 't'")
    else:
        file.write_bytes(file.read_bytes()[: 0 if damage == "empty" else 200])

    report = memory.sync(**forge.properties)

    assert (failures(report), counts(report)) == ([("a.t", "unreadable")], (0, 0, 1, 0))
    assert memory["a.t"].unverified


def test_a_commit_or_drop_just_after_the_listing_is_no_failure(forge, reader):
    forge.put("a.t", table(seed=1))
    forge.put("a.u", table())
    lake = reader(**forge.properties)
    committed, dropped = lake.list(everywhere).entries
    stale = [forge.path("a.t"), forge.path("a.u")]
    forge.put("a.t", table(seed=1, commits=1))
    forge.drop("a.u")
    for file in stale:
        file.unlink()

    assert lake.load(committed, None).content == forge.path("a.t").read_bytes()
    assert lake.load(dropped, None) == "gone"


def test_a_mistyped_path_says_so_and_creates_nothing(tmp_path, memory):
    with pytest.raises(ConfigError, match=f"no SQLite catalog at {tmp_path}/typo.db"):
        memory.sync(uri=f"sqlite:///{tmp_path}/typo.db")
    assert list(tmp_path.iterdir()) == []


def test_another_kind_of_file_says_so_and_is_untouched(tmp_path, reader):
    (tmp_path / "empty.db").touch()
    (tmp_path / "notes.db").write_text("Not a database. " * 100)

    with pytest.raises(ConfigError, match="holds no Iceberg catalog"):
        reader(uri=f"sqlite:///{tmp_path}/empty.db")
    with pytest.raises(UnreadableError, match="not a database"):
        reader(uri=f"sqlite:///{tmp_path}/notes.db")
    assert (tmp_path / "empty.db").read_bytes() == b""


def test_a_mistyped_catalog_name_offers_the_right_one(forge, memory, home):
    forge.put("a.t", table())
    with pytest.raises(UnknownNameError, match=r"no catalog named 'laek'\. Did you mean lake"):
        memory.sync("laek", **forge.properties)
    assert not home.exists()


def test_the_name_may_be_left_out_while_the_database_holds_one_catalog(forge, reader):
    forge.put("a.t", table())
    assert reader(None, **forge.properties).name == "lake"

    Forge(forge.folder, "pond").put("b.t", table())
    with pytest.raises(UnknownNameError, match=r"several catalogs.*lake, pond"):
        reader(None, **forge.properties)
    assert len(reader("pond", **forge.properties).list(everywhere).entries) == 1


def test_dropping_the_last_table_leaves_an_empty_catalog(forge, memory):
    forge.put("a.t", table())
    memory.sync(**forge.properties)
    forge.drop("a.t")
    assert counts(memory.sync(**forge.properties)) == (0, 0, 0, 1)


def test_the_address_is_the_same_however_the_path_is_spelled(forge, reader, monkeypatch):
    monkeypatch.chdir(forge.folder)
    spellings = ["sqlite:///catalog.db", "sqlite+pysqlite:///../lake/catalog.db?timeout=5"]
    assert {reader(uri=uri).address for uri in spellings} == {forge.uri}


def test_a_locked_database_is_unreachable_not_empty(forge, reader):
    with closing(sqlite3.connect(forge.folder / "catalog.db")) as writer:
        writer.execute("BEGIN EXCLUSIVE")
        with pytest.raises(UnreachableError, match="locked"):
            reader(timeout="0.05", **forge.properties)


def test_an_in_memory_catalog_object_is_read(tmp_path, memory):
    with load_catalog("lake", type="in-memory", warehouse=f"file://{tmp_path}/files") as catalog:
        catalog.create_namespace("a")
        catalog.create_table("a.t", pa.schema([("id", pa.int64())]))
        assert memory.sync(catalog).added == 1
        assert catalog.list_tables("a") == [("a", "t")]


@pytest.mark.server
class TestPostgres:
    def test_a_database_with_no_catalog_stays_that_way(self, postgres_url, reader):
        for _ in range(2):
            with pytest.raises(ConfigError, match="holds no Iceberg catalog"):
                reader(uri=postgres_url)

    def test_a_wrong_password_is_denied_and_masked(self, postgres_url, reader):
        with pytest.raises(DeniedError, match="authentication failed") as refusal:
            reader(uri=postgres_url.replace(SECRET, "pear-tree-12"))
        assert "pear-tree" not in str(refusal.value)

    def test_a_mistyped_database_is_named(self, postgres_server, reader):
        with pytest.raises(UnreadableError, match='"typo" does not exist'):
            reader(uri=postgres_server.url("typo"))

    def test_the_address_omits_the_driver_and_the_login(self, postgres_url, reader):
        load_catalog("lake", uri=postgres_url).close()
        schemes = ("postgres", "postgresql", "postgresql+psycopg2")
        uris = (postgres_url.replace("postgresql", scheme) for scheme in schemes)
        assert {reader(uri=uri).address for uri in uris} == {
            "postgresql://" + postgres_url.partition("@")[2]
        }


def test_an_unreachable_postgres_says_so(dead_port, reader):
    with pytest.raises(UnreachableError, match="refused") as failure:
        reader(uri=f"postgresql://me:{SECRET}@127.0.0.1:{dead_port}/lake")
    assert SECRET not in str(failure.value)
