import gc
import os
import shutil
import sys
import tempfile

import pytest
from hypothesis import HealthCheck, settings

from tests.support.forge import Forge
from tests.support.shared import DATA, VARIABLE

pytest_plugins = ["tests.support.caches", "tests.support.servers"]

os.environ.update(
    AWS_EC2_METADATA_DISABLED="true",
    GLINER_AUTO_INSTALL="false",
    HF_HUB_DISABLE_TELEMETRY="1",
    LITELLM_LOCAL_MODEL_COST_MAP="True",
    ORT_DISABLE_TELEMETRY="1",
    RUNTIME__DLTHUB_TELEMETRY="false",
    TELEMETRY_DISABLED="1",
)

# Two workers have a core each, so a library's pool of threads would only spin.
os.environ.update(OPENBLAS_NUM_THREADS="1", ORT_INTRA_OP_NUM_THREADS="1")
# Hundreds of processes import the package, and without bytecode each would compile it again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False
# With Cognee imported, a full collection takes a third of a second.
gc.set_threshold(100_000)

MEMORY = "/dev/shm"
SLOW_FIXTURES = {"spark", "dbt_on_spark", "browser"}

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_configure():
    """Keep temporary files in memory if there is room: SQLite spends its time waiting for disks."""
    roomy = os.access(MEMORY, os.W_OK) and shutil.disk_usage(MEMORY).free > 4 << 30
    if roomy and "TMPDIR" not in os.environ:
        os.environ["TMPDIR"] = tempfile.tempdir = MEMORY


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if SLOW_FIXTURES.intersection(item.fixturenames):
            item.add_marker("slow")
    # The longest files start first, so that no worker is left with one at the end.
    long = {item.path for item in items if item.get_closest_marker("cognee")}
    items.sort(key=lambda item: item.path not in long)


def pytest_collection_finish():
    gc.freeze()  # What is imported by now stays, so the collector need not look at it again.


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
