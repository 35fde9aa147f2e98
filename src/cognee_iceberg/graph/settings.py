"""Which Cognee the command line uses: the host's, or one embedded in the home.

Cognee reads its settings from the environment as it is imported, so they must be in place first.
"""

import json
import os
import re
import runpy
import warnings
from collections.abc import Mapping
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from dotenv import dotenv_values

from cognee_iceberg import embedding
from cognee_iceberg.errors import CogneeError, ConfigError
from cognee_iceberg.graph import community, local_model
from cognee_iceberg.graph.relocation import relocate
from cognee_iceberg.metadata.masking import mask_error, mask_text
from cognee_iceberg.model import fingerprint

Environment = dict[str, str]

_ROOTS = {"SYSTEM_ROOT_DIRECTORY": "system", "DATA_ROOT_DIRECTORY": "data"}
_PROVIDERS = ("DB_PROVIDER", "GRAPH_DATABASE_PROVIDER", "VECTOR_DB_PROVIDER")
_EMBEDDER = re.compile("EMBEDDING_(PROVIDER|MODEL|DIMENSIONS|ENDPOINT|API_BASE|API_VERSION)")
_MODELS = re.compile("(LLM|EMBEDDING)_.*|.*_API_KEY|HUGGINGFACE_TOKENIZER")
_DATABASES = re.compile(
    "GRAPH_FILE_PATH|ENABLE_BACKEND_ACCESS_CONTROL|(GRAPH|VECTOR)_DATASET_DATABASE_HANDLER|"
    "(DB|GRAPH_DATABASE|VECTOR_DB)_(PROVIDER|URL|HOST|PORT|NAME|PATH|USERNAME)"
)
_STORAGE = re.compile(
    "(SYSTEM|DATA|CACHE)_ROOT_DIRECTORY|COGNEE_ENV_FILE|FASTEMBED_CACHE_PATH|TIKTOKEN_CACHE_DIR|"
    + _DATABASES.pattern
)

_LOCAL_EMBEDDER = {
    "EMBEDDING_PROVIDER": local_model.PROVIDER,
    "EMBEDDING_MODEL": local_model.NAME,
    "EMBEDDING_DIMENSIONS": str(embedding.DIMENSIONS),
}
_QUIET = {"LOG_LEVEL": "CRITICAL", "COGNEE_LOG_FILE": "false"}
# Worker processes shield a long-lived server from its databases. A command only pays to start them.
_IN_PROCESS = {
    "GRAPH_DATABASE_SUBPROCESS_ENABLED": "false",
    "VECTOR_DB_SUBPROCESS_ENABLED": "false",
}
_GRAPH_MEMORY = {"KUZU_BUFFER_POOL_SIZE": str(1 << 30)}


def configure(home: Path, *, host: bool = False, create: bool = False) -> None:
    """Set this process up for Cognee. Call it before Cognee is imported.

    The host's Cognee is used when `host` says so, or when the environment or `.env` sets Cognee's
    storage roots or database providers. Otherwise it is the home's own, which `create` may make.
    """
    given, folder = _given(), _folder(home)
    defaults = _no_calls_home() | _QUIET | _IN_PROCESS
    settings = {"GLINER_AUTO_INSTALL": "false"}
    if not (host or _names_a_host(given, folder)):
        if create:
            _create(folder, given)
        defaults |= _GRAPH_MEMORY
        settings |= _matching(given, _MODELS) | _embedded(folder, given)
        if settings.get("EMBEDDING_MODEL") == local_model.NAME:
            _go_offline(folder / "models")
    os.environ.update(defaults | dict(os.environ) | settings)
    warnings.filterwarnings("ignore", module=r"cognee\.")


def load_cognee() -> None:
    """Import Cognee, which checks its settings as it loads, and the adapters that they name."""
    try:
        internals = import_module("cognee_iceberg.cognee_internals")
        community.register_adapters()
    except Exception as error:  # Any of its libraries may object.
        # pydantic goes on to quote the settings that it was given, keys and all.
        reason = mask_error(str(error).partition("[type=")[0])
        raise CogneeError(f"Cognee cannot start with its settings: {reason}") from error
    relocate(Path(internals.get_base_config().system_root_directory))


def environment(home: Path, *, host: bool = False) -> Environment:
    """The settings that open the same Cognee from any other client, without a secret."""
    given, folder = _given(), _folder(home)
    if host or _names_a_host(given, folder):
        settings = _matching(given, _STORAGE) | _matching(given, _EMBEDDER)
    else:
        settings = _embedded(folder, given) | _no_calls_home()
    return {name: mask_text(value) for name, value in settings.items()}


def destination() -> tuple[str, str]:
    """The system folder that Cognee would use if it were imported, and a digest of its settings."""
    given = _given()
    root = given.get("SYSTEM_ROOT_DIRECTORY") or _package("cognee") / ".cognee_system"
    settings = _matching(given, _DATABASES) | _matching(given, _EMBEDDER)
    return str(Path(root).expanduser().resolve()), fingerprint(sorted(settings.items()))


def _no_calls_home() -> Environment:
    return {
        "TELEMETRY_DISABLED": "1",
        "RUNTIME__DLTHUB_TELEMETRY": "false",
        "ORT_DISABLE_TELEMETRY": "1",
        "HF_HUB_DISABLE_TELEMETRY": "1",
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        # litellm ships the vocabulary that tiktoken would download.
        "TIKTOKEN_CACHE_DIR": str(_package("litellm") / "litellm_core_utils" / "tokenizers"),
    }


def _folder(home: Path) -> Path:
    return home.expanduser().resolve() / "cognee"


def _package(name: str) -> Path:
    """Where a dependency is installed, without importing it."""
    spec = find_spec(name)
    assert spec and spec.origin
    return Path(spec.origin).parent


def _given() -> Environment:
    """The environment as Cognee would see it: under the `.env` that its own resolver finds."""
    resolver = runpy.run_path(str(_package("cognee") / "shared" / "env_file.py"))
    try:
        file = resolver["resolve_env_file"]()
    except FileNotFoundError as error:
        raise ConfigError(f"{error} Correct it or unset it.") from error
    settings = {**os.environ, **(dotenv_values(file) if file else {})}
    return {name: value for name, value in settings.items() if value}


def _matching(settings: Mapping[str, str], pattern: re.Pattern[str]) -> Environment:
    return {name: value for name, value in settings.items() if pattern.fullmatch(name)}


def _names_a_host(given: Environment, folder: Path) -> bool:
    ours = {name: str(folder / part) for name, part in _ROOTS.items()}
    return any(name in given and given[name] != ours.get(name) for name in (*_ROOTS, *_PROVIDERS))


def _create(folder: Path, given: Environment) -> None:
    if (folder / ".env").is_file():
        return
    try:
        for private in (folder.parent, folder):
            private.mkdir(mode=0o700, parents=True, exist_ok=True)
        embedder = {name: mask_text(value) for name, value in _matching(given, _EMBEDDER).items()}
        (folder / "embedder.json").write_text(json.dumps(embedder, indent=2))
        (folder / ".env").write_text("# Settings for this Cognee alone, such as LLM_API_KEY.\n")
    except OSError as error:
        raise ConfigError(f"Cognee's folder {folder} cannot be written: {error}") from error


def _embedded(folder: Path, given: Environment) -> Environment:
    """The embedder is the one asked for now, else the one it was created with, else the local."""
    if not (folder / ".env").is_file():
        raise ConfigError(f"There is no Cognee in {folder.parent} yet. Run `cognee-iceberg sync`.")
    relocate(folder / _ROOTS["SYSTEM_ROOT_DIRECTORY"])
    embedder = (
        _matching(given, _EMBEDDER)
        or json.loads((folder / "embedder.json").read_text())
        or _LOCAL_EMBEDDER
    )
    parts = _ROOTS | {"CACHE_ROOT_DIRECTORY": "cache", "COGNEE_LOGS_DIR": "logs"}
    parts["COGNEE_ENV_FILE"] = ".env"
    if embedder.get("EMBEDDING_MODEL") == local_model.NAME:
        parts["FASTEMBED_CACHE_PATH"] = "models"
    return {name: str(folder / part) for name, part in parts.items()} | embedder


def _go_offline(cache: Path) -> None:
    """Once the model is here, keep Cognee from asking the hub for a tokenizer at every start."""
    from huggingface_hub import constants

    local_model.lay_out(cache)
    constants.HF_HUB_OFFLINE = True
