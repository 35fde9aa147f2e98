"""A SQL catalog's SQLite file, opened read-only and without the cost of importing SQLAlchemy."""

import re
import sqlite3
from collections.abc import Sequence
from pathlib import Path
from threading import Lock
from typing import Any

from cognee_iceberg.catalogs.settings import Settings
from cognee_iceberg.errors import ConfigError, DeniedError, UnreachableError, UnreadableError

_URI = re.compile(r"(?i:sqlite)(?:\+\w+)?:///(?:file:)?(?!:memory:)([^?]+)")


class SqliteDatabase:
    local = True

    def __init__(self, connection: sqlite3.Connection, address: str) -> None:
        self._connection, self.address = connection, address
        self._lock = Lock()

    def columns(self, table: str) -> Sequence[str]:
        rows = self.select("SELECT name FROM pragma_table_info(:name)", name=table)
        return [name for (name,) in rows]

    def select(self, sql: str, **parameters: str) -> Sequence[Sequence[Any]]:
        try:
            with self._lock:
                return self._connection.execute(sql, parameters).fetchall()
        except sqlite3.Error as error:
            busy = getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY
            kind = UnreachableError if busy else UnreadableError
            raise kind(f"Cannot read the catalog {self.address}: {error}.") from None

    def close(self) -> None:
        self._connection.close()


def open_file(settings: Settings) -> SqliteDatabase:
    if not (uri := _URI.match(settings["uri"])):
        raise ConfigError(
            "A SQLite catalog's uri names its file: "
            "sqlite:///relative/path.db or sqlite:////absolute/path.db."
        )
    try:
        path = Path(uri[1]).expanduser().resolve()
        if not path.is_file():
            raise ConfigError(
                f"There is no SQLite catalog at {path}. Check the uri: "
                "a relative path follows three slashes, an absolute one makes four."
            )
        connection = sqlite3.connect(
            f"{path.as_uri()}?mode=ro", timeout=settings.timeout, uri=True, check_same_thread=False
        )
    except (OSError, RuntimeError, ValueError, sqlite3.Error) as error:
        raise DeniedError(f"Cannot open the SQLite catalog {uri[1]}: {error}.") from None
    return SqliteDatabase(connection, f"sqlite:///{path}")


def copy_of(engine: Any) -> SqliteDatabase:
    """An in-memory database as it is now. The original exists only in the thread that made it."""
    copy = sqlite3.connect(":memory:", check_same_thread=False)
    with engine.connect() as connection:
        connection.connection.driver_connection.backup(copy)
    return SqliteDatabase(copy, "sqlite:///:memory:")
