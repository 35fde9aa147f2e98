"""A private, real Cognee for a test: in the test's own process, or in a subprocess.

Cognee reads its settings once, at import, so a process has one Cognee. Tests that share the
process keep apart by dataset; one that needs a Cognee of its own runs a subprocess.
"""

import os
import sys
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch
from uuid import uuid4

import pytest
from huggingface_hub import constants

from cognee_iceberg.graph import settings

_START = dict(os.environ)


def cognee_env(home: Path, extra: Mapping[str, str] = {}) -> dict[str, str]:
    """The whole environment for a subprocess that uses the Cognee embedded in `home`."""
    with (
        patch.dict(os.environ, _START, clear=True),
        patch.object(constants, "HF_HUB_OFFLINE", constants.HF_HUB_OFFLINE),
    ):
        settings.configure(home, create=True)
        return {**os.environ, "HF_HUB_OFFLINE": "1", "COGNEE_ICEBERG_HOME": str(home), **extra}


def plain_env(extra: Mapping[str, str] = {}) -> dict[str, str]:
    """The environment that the tests started in, with no trace of the in-process Cognee."""
    return {**_START, **extra}


@cache
def _folder() -> TemporaryDirectory[str]:
    assert "cognee" not in sys.modules, "import cognee only after in_process_cognee()"
    return TemporaryDirectory(prefix="cognee-iceberg-test-")


@cache
def _settings() -> dict[str, str]:
    whole = cognee_env(Path(_folder().name))
    del whole["COGNEE_ICEBERG_HOME"]
    return {name: value for name, value in whole.items() if _START.get(name) != value}


def in_process_cognee(monkeypatch: pytest.MonkeyPatch) -> None:
    """Point this process at its private Cognee for the length of a test, and import it."""
    for name, value in _settings().items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    import cognee  # noqa: F401


@pytest.fixture
def dataset(monkeypatch: pytest.MonkeyPatch) -> str:
    """The name of a new dataset in the in-process Cognee."""
    in_process_cognee(monkeypatch)
    return f"test_{uuid4().hex}"
