"""Which Cognee the command line uses."""

import os
from unittest.mock import patch

import pytest
from huggingface_hub import constants

from cognee_iceberg.errors import ConfigError
from cognee_iceberg.graph.settings import configure, environment

HOSTED = {"EMBEDDING_PROVIDER": "openai", "EMBEDDING_MODEL": "openai/text-embedding-3-small"}


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    """A working folder, in an environment that is put back afterwards."""
    (tmp_path / "pyproject.toml").touch()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", constants.HF_HUB_OFFLINE)
    with patch.dict(os.environ):
        yield tmp_path


def test_a_first_sync_makes_a_private_cognee_in_the_home(home):
    with pytest.raises(ConfigError, match="no Cognee"):
        environment(home)

    configure(home, create=True)

    assert os.environ["SYSTEM_ROOT_DIRECTORY"] == str(home / "cognee" / "system")
    assert (home / "cognee").stat().st_mode & 0o077 == 0
    assert environment(home)["EMBEDDING_MODEL"] == "sentence-transformers/all-MiniLM-L6-v2"


def test_an_llm_key_in_a_dotenv_adds_the_llm_and_no_remote_embedder(home, project):
    (project / ".env").write_text("LLM_API_KEY=planted-key\n")

    configure(home, create=True)

    assert os.environ["LLM_API_KEY"] == "planted-key"
    assert os.environ["EMBEDDING_PROVIDER"] == "fastembed"
    assert "planted-key" not in str(environment(home))


@pytest.mark.parametrize(
    "line", ["SYSTEM_ROOT_DIRECTORY=/srv/cognee", "VECTOR_DB_PROVIDER=pgvector"]
)
def test_a_dotenv_that_names_storage_means_the_hosts_cognee(line, home, project):
    (project / ".env").write_text(f"{line}\nDB_PASSWORD=planted\n")

    configure(home, create=True)

    assert not home.exists()
    assert "EMBEDDING_MODEL" not in os.environ
    printed = [f"{name}={value}" for name, value in environment(home).items()]
    assert line in printed
    assert "planted" not in str(printed)


def test_the_host_can_be_asked_for_and_is_still_kept_from_calling_home(home):
    del os.environ["TELEMETRY_DISABLED"]
    os.environ["GLINER_AUTO_INSTALL"] = "true"

    configure(home, host=True, create=True)

    assert not home.exists()
    assert (os.environ["TELEMETRY_DISABLED"], os.environ["GLINER_AUTO_INSTALL"]) == ("1", "false")


def test_a_home_keeps_the_embedder_it_was_made_with_but_not_its_key(home):
    with patch.dict(os.environ, HOSTED, EMBEDDING_API_KEY="planted-key"):
        configure(home, create=True)

    assert HOSTED.items() <= environment(home).items()
    assert not [
        file for file in home.rglob("*") if file.is_file() and "planted" in file.read_text()
    ]


def test_a_shell_that_exported_the_printed_settings_still_means_the_same_cognee(home):
    with patch.dict(os.environ):
        configure(home, create=True)
    printed = environment(home)

    os.environ.update(printed)

    assert environment(home) == printed


def test_an_env_file_that_does_not_exist_is_named(home):
    os.environ["COGNEE_ENV_FILE"] = "absent.env"

    with pytest.raises(ConfigError, match=r"absent\.env"):
        configure(home, create=True)
