import os

import pytest
from hypothesis import HealthCheck, settings

from tests.support.forge import Forge
from tests.support.shared import DATA, VARIABLE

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


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    """In CI a test that lacks its server, program or data fails, since nobody would see it skip."""
    report = yield
    if os.environ.get("CI") and report.skipped and not hasattr(report, "wasxfail"):
        report.outcome, report.longrepr = "failed", f"CI may skip no test. {report.longrepr[2]}"
    return report


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Each test has a home of its own, and never sees the developer's."""
    path = tmp_path / "home"
    monkeypatch.setenv("COGNEE_ICEBERG_HOME", str(path))
    monkeypatch.delenv("COGNEE_ICEBERG_STORE", raising=False)
    return path


@pytest.fixture(scope="session")
def shared_data():
    """Its scope puts it before the fixtures that read the folder."""
    if not DATA.is_dir():
        pytest.skip(f"There is no data folder at {DATA}: set {VARIABLE} (docs/benchmark-data.md)")


@pytest.fixture
def forge(tmp_path):
    """An empty SQLite catalog named `lake`."""
    return Forge(tmp_path / "lake")


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.server)])
def either_store(request, monkeypatch, home):
    """Runs a test twice: with the store in the home, and on PostgreSQL."""
    if request.param == "postgres":
        monkeypatch.setenv("COGNEE_ICEBERG_STORE", request.getfixturevalue("postgres_url"))
