"""Warehouses with no catalog: how they are named, found and kept."""

import gzip
import json
import os
import shutil
from pathlib import Path
from uuid import uuid4

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cognee_iceberg import iceberg_source
from cognee_iceberg.catalogs.bucket import Bucket
from cognee_iceberg.catalogs.folder.names import name_tables
from cognee_iceberg.catalogs.folder.versions import candidates
from cognee_iceberg.catalogs.settings import Settings
from cognee_iceberg.catalogs.storage import Storage
from cognee_iceberg.errors import ConfigError, UnreadableError
from tests.support import forge
from tests.support.catalogs import counts, failures, table
from tests.support.stories import run_command


def write(folder, name, metadata):
    path = Path(folder, "metadata", name)
    path.parent.mkdir(parents=True, exist_ok=True)
    content = json.dumps(metadata).encode()
    path.write_bytes(gzip.compress(content) if ".gz" in name else content)
    return path


def numbered(number):
    return f"{number:05}-{uuid4()}.metadata.json"


def columns(record):
    return [column.name for column in record.table.columns]


@pytest.fixture
def root(tmp_path, monkeypatch):
    """A warehouse in the home folder, which is also the working folder."""
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    root = tmp_path / "my lake"
    write(root / "sales/orders", "v1.metadata.json", table(seed=1))
    write(root / "stock.db/items", numbered(0), table(seed=2))
    return root


@pytest.fixture
def sync(root, memory):
    """Syncs again, after a first sync."""
    memory.sync(uri=str(root))
    return lambda **options: memory.sync(uri=str(root), **options)


@pytest.fixture
def listed(monkeypatch):
    """The folders that are listed from now on. One in `listed.closed` is denied, even to root."""

    class Listed(list):
        closed = None

    def scandir(path, real=os.scandir):
        folders.append(str(path))
        if folders.closed and Path(path).is_relative_to(folders.closed):
            raise PermissionError(13, "Permission denied")
        return real(path)

    folders = Listed()
    monkeypatch.setattr(os, "scandir", scandir)
    return folders


def test_every_spelling_of_a_folder_is_the_same_warehouse(root, memory):
    report = memory.sync(uri="my lake")
    assert memory.names() == ["sales.orders", "stock.items"]
    assert report.chosen_by_number == ["stock.items"]
    assert "stock.items: no catalog names" in "".join(report.lines())

    for uri in ("./my lake/", "~/my lake", root, f"file://{root}/", f"file:{root}", root.as_uri()):
        assert counts(memory.sync(uri=uri)) == (0, 0, 2, 0)
    assert memory.sync(type="hadoop", warehouse=str(root)).unchanged == 2


@pytest.mark.parametrize("name", ["http_logs", "sqlite-export", "postgres", "lake.db"])
def test_a_folder_may_be_called_like_a_catalog(root, memory, name):
    root.rename(name)
    assert memory.sync(uri=name).added == 2


def test_a_table_is_one_table_by_its_folder_or_its_files(root, memory):
    orders = root / "sales/orders"
    assert memory.sync(uri=str(orders / "metadata/v1.metadata.json")).added == 1
    newer = write(orders, "v2.metadata.json", table(seed=1, commits=1))

    assert memory.sync(uri=str(orders / "metadata/v1.metadata.json")).unchanged == 1
    assert memory.sync(uri=str(newer)).updated == 1
    for uri in (f"{orders}/", orders / "metadata"):
        assert counts(memory.sync(uri=uri)) == (0, 0, 1, 0)
    assert memory.names() == ["sales.orders"]


@pytest.mark.parametrize(
    ("folder", "name"), [("sales", "sales.orders"), ("stock.db", "stock.items")]
)
def test_a_namespaces_folder_keeps_its_name(root, memory, folder, name):
    memory.sync(uri=str(root / folder))
    assert memory.names() == [name]


def test_a_downloaded_file_is_named_by_the_location_that_it_records(root, memory):
    Path("metadata.json").write_text(json.dumps(table() | {"location": "s3://b/crm.db/leads/"}))
    memory.sync(uri="metadata.json")
    assert memory.names() == ["crm.leads"]


def test_the_command_and_the_document_route_take_a_folder(root, home):
    named = run_command(home, "sync", "lake", "--uri", "my lake/", "--no-cognee", "--json")
    assert (named.returncode, json.loads(named.stdout)["added"]) == (0, 2)

    for source in (
        iceberg_source("my lake", properties={"uri": "~/my lake"}),
        iceberg_source("./my lake"),
        iceberg_source(Path("my lake")),
    ):
        found = {(row["catalog"], row["name"]) for row in source}
        assert found == {("my lake", "sales.orders"), ("my lake", "stock.items")}
    assert iceberg_source("./my lake/").name == iceberg_source(root).name


def test_commits_renames_and_drops_are_followed(root, sync, memory):
    write(root / "sales/orders", "v2.gz.metadata.json", table(seed=1, commits=1))
    write(root / "sales/eu/recent", numbered(0), forge.view("SELECT 1", [("one", "int")]))
    (root / "stock.db/items").rename(root / f"sales/goods-{uuid4().hex}")

    report = sync()
    assert (report.added, report.renamed) == (1, {"stock.items": "sales.goods"})
    assert len(memory["sales.orders"].activity.commits) == 1

    shutil.rmtree(root / "sales/eu")
    assert counts(sync()) == (0, 0, 2, 1)
    assert memory.names() == ["sales.goods", "sales.orders"]


def test_a_lagging_hint_and_a_temporary_file_are_passed_over(root, sync, memory):
    orders = root / "sales/orders"
    write(orders, "v9.metadata.json", table("nine", seed=1, commits=1))
    write(orders, "v10.metadata.json", table("ten", seed=1, commits=2))
    write(orders, f"12345678{str(uuid4())[8:]}.metadata.json", table("never", seed=1, commits=3))
    write(orders, "version-hint.text", 9)

    assert sync().complete
    assert columns(memory["sales.orders"]) == ["ten"]


def test_a_hadoop_table_that_is_created_again_reuses_its_file_names(root, sync, memory):
    write(root / "sales/orders", "v1.metadata.json", table("other", seed=7))
    assert sync().updated == 1


def test_a_new_table_outranks_the_files_that_a_dropped_one_left(root, sync, memory):
    items = root / "stock.db/items"
    for number in (1, 2):
        write(items, numbered(number), table("old", seed=2, commits=number))
    sync()

    write(items, numbered(0), table("new", seed=3) | {"last-updated-ms": forge.START_MS * 2})
    write(items, numbered(0), {}).write_text("{")

    assert counts(sync()) == (0, 1, 1, 0)
    assert columns(memory["stock.items"]) == ["new"]


@pytest.mark.parametrize("damage", ["cut short", "deleted", "behind the hint"])
def test_a_damaged_table_fails_by_name_and_is_kept(root, sync, memory, damage):
    file = write(root / "sales/orders", "v2.metadata.json", table(seed=1, commits=1))
    write(root / "sales/orders", "version-hint.text", 2)
    sync()
    file.write_text("{") if damage == "cut short" else file.unlink()
    if damage == "deleted":
        file.with_name("v1.metadata.json").unlink()

    assert failures(sync()) == [("sales.orders", "unreadable")]
    assert memory["sales.orders"].unverified


@pytest.mark.parametrize("state", ["absent", "empty", "holds no Iceberg table"])
def test_an_absent_or_unmounted_folder_is_an_error(root, sync, memory, state):
    shutil.rmtree(root)
    if state != "absent":
        root.mkdir()
    if state == "holds no Iceberg table":
        (root / "lost+found").mkdir()

    with pytest.raises(UnreadableError, match="that it is mounted"):
        sync()
    with pytest.raises(Exception, match="that it is mounted"):
        list(iceberg_source(root))
    assert memory.names() == ["sales.orders", "stock.items"]


@pytest.mark.parametrize("uri", ["nowhere", "nowhere/v1.metadata.json", "package.json"])
def test_a_mistyped_path_creates_nothing(root, memory, home, uri):
    Path("package.json").write_text("{}")
    with pytest.raises(UnreadableError, match=uri):
        memory.sync(uri=uri)
    assert not home.exists()


def test_keys_in_a_storage_url_are_refused_and_not_repeated(reader):
    with pytest.raises(ConfigError, match="as properties") as refusal:
        reader(uri="s3://me:plum@bucket/lake")
    assert "plum" not in str(refusal.value)


@pytest.mark.parametrize("folder", ["sales", "sales/orders", "sales/orders/metadata"])
def test_an_unreadable_folder_is_never_a_drop(root, sync, memory, listed, folder):
    listed.closed = root / folder

    assert [cause for _, cause in failures(sync())] == ["denied"]
    assert "denied" in memory["sales.orders"].unverified
    assert sync(exclude=["sales"]).complete


def test_links_are_followed_once_and_a_broken_one_is_no_drop(root, sync, memory, tmp_path):
    write(tmp_path / "disk/leads", "v1.metadata.json", table())
    (root / "crm").symlink_to(tmp_path / "disk")
    (tmp_path / "disk/back").symlink_to(root)
    assert counts(sync()) == (1, 0, 2, 0)

    shutil.rmtree(tmp_path / "disk")

    assert failures(sync()) == [("crm", "unreadable")]
    assert "crm.leads" in memory.names()


def test_data_is_never_listed_and_other_formats_are_counted(root, sync, memory, listed):
    for folder in ("orders/data/x", "delta/_delta_log", "hive/day=1", "purged/data/x"):
        (root / "sales" / folder).mkdir(parents=True)
    (root / "sales/purged/metadata").mkdir()
    write(root / "data/metadata", "v1.metadata.json", table())
    write(root / os.fsdecode(b"caf\xe9/t"), "v1.metadata.json", table())

    report = sync()

    assert (report.added, report.not_iceberg, report.complete) == (2, 2, True)
    assert "data.metadata" in memory.names()
    assert not [path for path in listed if "/sales/" in path and "/data" in path]


def test_an_idle_sync_lists_one_folder_a_table_and_reads_no_file(root, sync, listed, monkeypatch):
    monkeypatch.setattr(Storage, "_read_local", lambda *_: pytest.fail("a file was read"))
    assert sync().unchanged == 2
    assert [path for path in listed if "orders" in path] == [f"{root}/sales/orders/metadata"]


def test_a_folder_that_is_unmounted_during_the_scan_is_an_error(root, sync, memory, monkeypatch):
    def unmount(storage, folder, real=Storage.list):
        if folder.endswith("items/metadata"):
            root.rename("elsewhere")
        return real(storage, folder)

    monkeypatch.setattr(Storage, "list", unmount)
    with pytest.raises(UnreadableError, match="that it is mounted"):
        sync()
    assert memory.names() == ["sales.orders", "stock.items"]


def test_a_search_of_too_many_folders_stops(root, memory):
    (root / "a/b/c/d/e/f").mkdir(parents=True)
    with pytest.raises(UnreadableError, match="max-namespaces"):
        memory.sync(uri=str(root), **{"max-namespaces": "2"})


def test_fsspec_lists_as_arrow_does(root):
    """Azure is read through fsspec, whose local file system stands in here."""
    folder = f"file://{root}/sales/orders"
    for io in ("fsspec.FsspecFileIO", "pyarrow.PyArrowFileIO"):
        bucket = Bucket(Settings({"py-io-impl": f"pyiceberg.io.{io}"}), 1)
        assert bucket.list(folder).folders == ["metadata"]
        time, size = bucket.list(f"{folder}/metadata").stamp("v1.metadata.json")
        assert time > 0 and size == (root / "sales/orders/metadata/v1.metadata.json").stat().st_size
        assert bucket.list(f"{folder}/nothing") is None


@given(st.lists(st.integers(1, 12), min_size=1, max_size=3))
def test_the_last_file_of_every_table_that_had_the_folder_is_a_candidate(lengths):
    runs = [
        [f"{n:05}-{run}.metadata.json" for n in range(size)] for run, size in enumerate(lengths)
    ]
    found = candidates([name for run in runs for name in run], lambda name: (0, 0))
    assert {run[-1] for run in runs} <= set(found.names)


PARTS = st.sampled_from(["a", "a.db", "b", f"b-{'0' * 32}"])


@given(st.sets(st.lists(PARTS, min_size=1, max_size=3).map(tuple)), PARTS)
def test_no_two_folders_share_a_name(paths, root):
    assert len(set(name_tables(paths, root).values())) == len(paths)
