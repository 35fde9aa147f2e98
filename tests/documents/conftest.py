import pytest

from tests.support.cognee_env import dataset  # noqa: F401
from tests.support.llm import llm  # noqa: F401


@pytest.fixture(autouse=True)
def dlt_folder(tmp_path, monkeypatch):
    """Where dlt keeps its pipelines, in place of the developer's `~/.dlt`."""
    monkeypatch.setenv("DLT_DATA_DIR", str(tmp_path / "dlt"))
    return tmp_path / "dlt"
