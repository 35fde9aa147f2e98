import os

import pytest
from hypothesis import HealthCheck, settings

from tests.support.forge import Forge

pytest_plugins = ["tests.support.servers"]

os.environ.update(
    AWS_EC2_METADATA_DISABLED="true",
    GLINER_AUTO_INSTALL="false",
    HF_HUB_DISABLE_TELEMETRY="1",
    LITELLM_LOCAL_MODEL_COST_MAP="True",
    ORT_DISABLE_TELEMETRY="1",
    RUNTIME__DLTHUB_TELEMETRY="false",
    TELEMETRY_DISABLED="1",
)

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Each test has a home of its own, and never sees the developer's."""
    path = tmp_path / "home"
    monkeypatch.setenv("COGNEE_ICEBERG_HOME", str(path))
    monkeypatch.delenv("COGNEE_ICEBERG_STORE", raising=False)
    return path


@pytest.fixture
def forge(tmp_path):
    """An empty SQLite catalog named `lake`."""
    return Forge(tmp_path / "lake")


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.server)])
def either_store(request, monkeypatch, home):
    """Runs a test twice: with the store in the home, and on PostgreSQL."""
    if request.param == "postgres":
        monkeypatch.setenv("COGNEE_ICEBERG_STORE", request.getfixturevalue("postgres_url"))
