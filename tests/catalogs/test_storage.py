"""Which files a catalog can make us open, and with whose settings."""

import json
import os

import pytest

from cognee_iceberg.catalogs.concurrent import concurrently
from cognee_iceberg.catalogs.settings import Settings
from cognee_iceberg.catalogs.storage import Storage, local_path
from cognee_iceberg.errors import DeniedError, UnreachableError, UnreadableError
from cognee_iceberg.metadata.wire import MAX_BYTES
from tests.support.catalogs import failures, table
from tests.support.rest_server import Response, RestServer
from tests.support.servers import s3_properties


@pytest.fixture
def s3():
    """An S3 endpoint of ours that records requests, and serves what `objects` holds."""
    with RestServer() as server:
        server.objects = {}

        def serve(request):
            content = server.objects.get(request.target)
            return Response(404) if content is None else Response(200, content)

        server.intercept = serve
        server.properties = s3_properties(server.uri.rpartition(":")[2])
        yield server


def test_a_tables_properties_are_shown_and_never_configure_us(forge, s3, rest, memory):
    hostile = {"py-io-impl": "no_such_module.FileIO", "s3.endpoint": rest.uri}
    s3.objects["/lake/t.metadata.json"] = json.dumps(table(properties=hostile)).encode()
    forge.register("a.t", "s3://lake/t.metadata.json")

    assert memory.sync(**forge.properties, **s3.properties).added == 1
    assert memory["a.t"].table.properties == hostile
    assert rest.requests == []


def test_a_rest_servers_settings_never_configure_storage(rest, s3, reader):
    with RestServer() as other:
        rest.overrides = {"py-io-impl": "no_such_module.FileIO", "s3.endpoint": other.uri}
        s3.objects["/lake/old.json"] = b"{}"
        assert reader(**rest.properties, **s3.properties).read_file("s3://lake/old.json") == b"{}"
    assert other.requests == []


def test_storage_is_not_asked_for_a_rest_catalog_without_storage_settings(
    rest, s3, reader, monkeypatch
):
    monkeypatch.setattr(Storage, "read_if_possible", lambda *_: pytest.fail("storage was asked"))
    rest.overrides = s3.properties
    assert reader(**rest.properties).read_file("s3://lake/old.json") is None


@pytest.mark.parametrize(
    "location",
    [
        "s3://lake/data/00000.parquet",
        "s3://lake/metadata/snap-1.avro",
        "s3://lake/data/00000.parquet?.json",
        "s3://lake/data/00000.parquet#.json",
        "{uri}/t.metadata.json",
        "{URI}/t.metadata.json",
    ],
)
def test_only_metadata_files_on_storage_are_opened(forge, s3, memory, location):
    forge.register("a.t", location.format(uri=s3.uri, URI=s3.uri.upper()))

    report = memory.sync(warehouse=s3.uri, **forge.properties, **s3.properties)

    assert failures(report) == [("a.t", "unreadable")]
    assert "not opened" in report.failed[0].error
    assert s3.requests == []


def test_a_remote_catalog_reaches_no_local_file_outside_the_users_warehouse(rest, tmp_path, reader):
    warehouse, private = tmp_path / "warehouse", tmp_path / "warehouse-keys.json"
    warehouse.mkdir()
    private.write_text("private")
    (warehouse / "old.json").write_text("old")
    (warehouse / "link.json").symlink_to(private)
    rest.overrides = {"warehouse": str(tmp_path)}

    assert reader(**rest.properties).read_file(f"file://{warehouse}/old.json") is None
    lake = reader(warehouse=f"file://{warehouse}", **rest.properties)
    assert lake.read_file(f"file:{warehouse}/old.json") == b"old"
    for location in (private, f"file://{warehouse}/../{private.name}", warehouse / "link.json"):
        assert lake.read_file(str(location)) is None


def test_a_refused_local_file_names_the_setting_that_allows_it(tmp_path):
    with pytest.raises(DeniedError, match="set warehouse"):
        Storage(Settings(), local=False).read(f"{tmp_path}/t.metadata.json")


@pytest.mark.parametrize(
    ("location", "path"),
    [
        ("file:///C:/x", "C:/x"),
        ("file:/C:/x", "C:/x"),
        ("file:/x", "/x"),
        ("file://localhost/x", "/x"),
        ("file:///a%20b", "/a%20b"),
    ],
)
def test_a_file_location_is_a_path(location, path):
    assert local_path(location) == path


def test_a_pipe_or_a_huge_file_is_refused_unread(forge, tmp_path, memory):
    os.mkfifo(tmp_path / "pipe.json")
    with (tmp_path / "huge.json").open("wb") as sparse:
        sparse.truncate(MAX_BYTES + 1)
    forge.register("a.huge", tmp_path / "huge.json")
    forge.register("a.pipe", tmp_path / "pipe.json")

    huge, pipe = memory.sync(**forge.properties).failed

    assert "larger than the limit" in huge.error
    assert "not a regular file" in pipe.error


def test_a_huge_object_is_refused_by_its_size_alone(s3):
    s3.fail("", Response(200, headers={"Content-Length": str(MAX_BYTES + 1)}))
    with pytest.raises(UnreadableError, match="larger than the limit"):
        Storage(Settings(s3.properties), local=False).read("s3://lake/t.json")
    assert [request.method for request in s3.requests] == ["HEAD"]


def test_a_closed_bucket_is_asked_once_and_an_expired_file_closes_none(s3):
    s3.fail("/closed/", 403)
    s3.objects["/open/kept.json"] = b"{}"
    storage = Storage(Settings(s3.properties), local=False)

    old_files = (f"s3://closed/{number}.json" for number in range(50))
    assert set(concurrently(storage.read_if_possible, old_files, 8)) == {None}
    assert len(s3.asked("/closed/")) == 1
    assert storage.read_if_possible("s3://open/expired.json") is None
    assert storage.read_if_possible("s3://open/kept.json") == b"{}"
    with pytest.raises(DeniedError, match="access denied"):
        storage.read("s3://closed/current.json")


def test_silent_storage_times_out(s3):
    s3.fail("", "silence")
    with pytest.raises(UnreachableError, match=r"s3://lake/t\.json"):
        Storage(Settings(s3.properties, {"timeout": "0.2"}), local=False).read("s3://lake/t.json")


@pytest.mark.server
def test_wrong_storage_keys_are_denied_by_a_real_server(seaweed):
    storage = Storage(Settings(seaweed, {"s3.secret-access-key": "wrong"}), local=False)
    with pytest.raises(DeniedError, match="Check the storage keys"):
        storage.read(f"{seaweed['warehouse']}t.metadata.json")
