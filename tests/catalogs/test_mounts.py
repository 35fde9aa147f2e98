"""A disk that is mounted beneath a warehouse's root. Mounting needs root, so devices are faked."""

import shutil

import pytest

from cognee_iceberg.catalogs.folder import mounts
from tests.catalogs.test_folders import root  # noqa: F401
from tests.support.catalogs import failures


@pytest.fixture
def mounted(root, monkeypatch):  # noqa: F811
    """The folders that are on a disk of their own."""
    points, real = {str(root / "sales")}, mounts.device_of

    def device_of(folder):
        return -1 if any(f"{folder}/".startswith(f"{p}/") for p in points) else real(folder)

    monkeypatch.setattr(mounts, "device_of", device_of)
    return points


def test_an_empty_mount_point_drops_nothing(root, memory, mounted, tmp_path):  # noqa: F811
    memory.sync(uri=str(root))
    (root / "sales/orders").rename(tmp_path / "away")
    mounted.clear()

    for _ in range(2):
        assert failures(memory.sync(uri=str(root))) == [("sales.orders", "unreadable")]
    assert "no longer mounted" in memory["sales.orders"].unverified

    (tmp_path / "away").rename(root / "sales/orders")
    mounted.add(str(root / "sales"))
    assert memory.sync(uri=str(root)).complete
    assert not memory["sales.orders"].unverified


def test_the_last_table_of_a_mounted_disk_can_be_dropped(root, memory, mounted):  # noqa: F811
    memory.sync(uri=str(root))
    shutil.rmtree(root / "sales/orders")

    assert memory.sync(uri=str(root)).complete
    assert memory.names() == ["stock.items"]
