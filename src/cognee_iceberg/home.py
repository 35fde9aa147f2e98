"""Where this package keeps what it writes."""

import os
from pathlib import Path

from platformdirs import user_data_path

PathLike = str | os.PathLike[str]


def find_home(home: PathLike | None = None) -> Path:
    """The given folder, else `COGNEE_ICEBERG_HOME`, else the platform's user data folder."""
    chosen = home or os.environ.get("COGNEE_ICEBERG_HOME") or user_data_path("cognee-iceberg")
    return Path(chosen).expanduser().absolute()


def find_store(home: PathLike | None = None, store: str | None = None) -> Path | str:
    """The given PostgreSQL URL, else `COGNEE_ICEBERG_STORE`, else a SQLite file in the home."""
    return store or os.environ.get("COGNEE_ICEBERG_STORE") or find_home(home) / "store.db"
