import asyncio
import os
import socket

import pytest

from cognee_iceberg import Lakehouse, sync
from cognee_iceberg.catalogs import retry
from cognee_iceberg.catalogs.connect import open_catalog
from cognee_iceberg.home import find_store
from cognee_iceberg.store import Store
from tests.support.rest_server import RestServer


@pytest.fixture(autouse=True)
def no_ambient_configuration(monkeypatch, tmp_path):
    for name in list(os.environ):
        if name.upper().startswith(("PYICEBERG_", "AWS_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "no-config"))
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(tmp_path / "no-credentials"))
    monkeypatch.setattr(retry, "FIRST_PAUSE", 0)


class Memory:
    """A home, as its user meets it."""

    def sync(self, catalog="lake", *, include=(), exclude=(), **properties):
        options = {"properties": properties, "include": include, "exclude": exclude}
        return asyncio.run(sync(catalog, cognee=False, **options))

    def names(self):
        return [table.name for table in Lakehouse().tables()]

    def __getitem__(self, name):
        with Store.open(find_store(None, None)) as store:
            (record,) = store.records("lake", [name])
        return record


@pytest.fixture
def memory():
    return Memory()


@pytest.fixture
def rest():
    with RestServer() as server:
        yield server


@pytest.fixture
def reader():
    """Opens catalogs, and closes them after the test."""
    opened = []

    def open_one(catalog="lake", **properties):
        opened.append(open_catalog(catalog, properties))
        return opened[-1]

    yield open_one
    for each in opened:
        each.close()


@pytest.fixture
def dead_port():
    """A port of our own that refuses connections."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


@pytest.fixture
def silent_port():
    """A port of our own that accepts connections and never answers."""
    with socket.create_server(("127.0.0.1", 0)) as held:
        yield held.getsockname()[1]
