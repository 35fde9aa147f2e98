"""A catalog's settings: pyiceberg's configuration, overridden by the caller's properties."""

import math
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from cognee_iceberg.errors import ConfigError, UnknownNameError
from cognee_iceberg.metadata.masking import mask_properties, mask_text
from cognee_iceberg.text import suggest

DEFAULT_NAME = "default"
MAX_NAMESPACES = 10_000

_FILE = ".pyiceberg.yaml"
_PORTS = {"http": 80, "https": 443, "postgresql": 5432, "thrift": 9083}


class Settings(dict[str, Any]):
    """Properties by dotted key, whether they were written nested or flat. Blank ones are unset."""

    def __init__(self, *layers: Mapping[str, Any]) -> None:
        super().__init__(pair for layer in layers for pair in _flatten(layer))

    @property
    def timeout(self) -> float:
        """Seconds to wait for an answer."""
        return self._positive("timeout", 30)

    @property
    def max_namespaces(self) -> int:
        """How many nested namespaces one listing may walk."""
        return math.ceil(self._positive("max-namespaces", MAX_NAMESPACES, 10**7))

    def workers(self, default: int) -> int:
        return math.ceil(self._positive("workers", default))

    def flag(self, key: str) -> bool | None:
        if key not in self:
            return None
        word = str(self[key]).lower()
        if word in ("true", "t", "yes", "y", "on", "1"):
            return True
        if word in ("false", "f", "no", "n", "off", "0"):
            return False
        raise ConfigError(f"The catalog property {key} must be true or false.")

    def first(self, *keys: str) -> Any:
        return next((self[key] for key in keys if key in self), None)

    def under(self, prefix: str) -> dict[str, Any]:
        return {key[len(prefix) :]: self[key] for key in self if key.startswith(prefix)}

    def explain(self, problem: object) -> str:
        """Another party's words as one short line, without the secrets that they may echo."""
        text = str(problem) or type(problem).__name__
        plain = {key: value for key, value in self.items() if isinstance(value, str)}
        plain["client-secret"] = plain.get("credential", "").partition(":")[2]
        for key, masked in mask_properties(plain).items():
            if masked != plain[key] and len(plain[key]) > 3:
                text = text.replace(plain[key], masked)
        return " ".join(mask_text(text).split())[:300].rstrip(".?")

    def _positive(self, key: str, default: float, most: int = 3600) -> float:
        try:
            number = float(self.get(key, default))
        except (TypeError, ValueError):
            number = math.nan
        if not 0 < number <= most:
            raise ConfigError(f"The catalog property {key} must be a number above 0, up to {most}.")
        return number


def resolve(name: str | None, properties: Mapping[str, str]) -> tuple[str | None, Settings]:
    """The catalog's name, unless only the catalog itself can tell it, and its settings."""
    default, configured = _configuration()
    given = Settings(properties)
    if name is None:
        implied = default or (next(iter(configured)) if len(configured) == 1 else DEFAULT_NAME)
        theirs = configured.get(implied.lower())
        # One catalog's credentials must not go to another's address because a name was left out.
        if theirs is not None and given.get("uri") in (None, theirs.get("uri")):
            name = implied
        elif "uri" not in given:
            name = default
    settings = Settings(configured.get(name.lower(), {}) if name else {}, given)
    if settings.keys() & {"uri", "type", "py-catalog-impl"}:
        return name, settings
    if name and name.lower() in configured:
        raise ConfigError(f"The catalog {name!r} is configured with neither a uri nor a type.")
    how = f"Give its address with --uri, or describe it in {_FILE}."
    if name:
        raise UnknownNameError(
            f"No catalog named {mask_text(name)!r} is configured.{suggest(name, configured)} {how}"
        )
    if configured:
        raise ConfigError(f"Name the catalog to read.{suggest('', configured)}")
    raise ConfigError(f"No catalog is configured. {how}")


def normal_uri(uri: str) -> str:
    """A server's URI without what leaves its identity alone: user, driver, default port, query."""
    try:
        parts = urlsplit(uri)
        scheme, host, port = parts.scheme.partition("+")[0], parts.hostname or "", parts.port
    except ValueError:
        # The URI is not repeated: a password with a slash in it is what most often leads here.
        raise ConfigError(
            "The catalog's uri has no valid host and port. "
            "Percent-encode any special character in a password."
        ) from None
    host = f"[{host}]" if ":" in host else host
    suffix = "" if port in (None, _PORTS.get(scheme)) else f":{port}"
    return f"{scheme}://{host}{suffix}{parts.path.rstrip('/')}"


def on_this_machine(uri: str) -> bool:
    return urlsplit(uri).hostname in ("localhost", "127.0.0.1", "::1")


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Turn a failed import into the command that mends it."""
    try:
        yield
    except ImportError as error:
        raise ConfigError.missing_extra("This catalog", extra) from error


def _flatten(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in values.items():
        # What lies below auth.<type>.<argument> is that argument's own business.
        if isinstance(value, Mapping) and prefix.count(".") < 2:
            yield from _flatten(value, f"{prefix}{key}.")
        elif isinstance(value, os.PathLike):
            yield prefix + key, os.fspath(value)
        elif (value := value.strip() if isinstance(value, str) else value) not in (None, ""):
            yield prefix + key, value


def _configuration() -> tuple[str | None, dict[str, Mapping[str, Any]]]:
    """The name that pyiceberg is told is the default, and each catalog that it knows."""
    files = (Path(folder, _FILE) for folder in (Path.home(), Path.cwd()))
    variables = (name.upper().startswith("PYICEBERG_") for name in os.environ)
    # Importing pyiceberg takes as long as a whole no-change sync, so it must have work to do.
    if not any(variables) and not any(map(os.path.isfile, files)):
        return None, {}

    from pyiceberg.utils.config import DEFAULT_CATALOG, Config

    try:
        config = Config()
        default = config.get_default_catalog_name() if config.config.get(DEFAULT_CATALOG) else None
        names = config.get_known_catalogs()
        return default, {name: config.get_catalog_config(name) or {} for name in names}
    except Exception as error:
        # A YAML error quotes the lines around it, and those may hold a secret.
        if mark := getattr(error, "problem_mark", None):
            problem = f"line {mark.line + 1} is not valid"
        elif isinstance(error, AttributeError):
            problem = "the file is empty, or has no keys at its top level"
        else:
            problem = Settings().explain(error)
        raise ConfigError(
            f"Cannot read pyiceberg's configuration ({_FILE}, PYICEBERG_*): {problem}. It is "
            "block-style YAML in UTF-8, with each catalog's properties under `catalog: NAME:`."
        ) from None
