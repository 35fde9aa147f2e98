"""The store as one SQLite file."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from cognee_iceberg.errors import StoreError, SyncRunningError
from cognee_iceberg.model import fingerprint
from cognee_iceberg.store.database import Database

_BUSY_SECONDS = 60


class Sqlite(Database):
    _failure = sqlite3.Error
    _begin_read = "BEGIN"
    _begin_write = "BEGIN IMMEDIATE"
    _wrote = False

    def __init__(self, path: Path | None) -> None:
        """Open or create the file. Without a path, the database lives in memory."""
        self._path, self.label = path, str(path)
        with self._explained():
            if path and not path.exists():
                path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                path.touch(mode=0o600)
            self._connection = sqlite3.connect(
                path or ":memory:", timeout=_BUSY_SECONDS, isolation_level=None
            )
        for pragma in ("foreign_keys = ON", "synchronous = NORMAL", "secure_delete = ON"):
            self.execute(f"PRAGMA {pragma}")

    @contextmanager
    def transaction(self, *, quiet: bool = False) -> Iterator[None]:
        self._wrote = True
        with super().transaction(quiet=quiet):
            yield

    def close(self) -> None:
        """SQLite itself keeps erased text in both files for as long as a server has them open."""
        if self._wrote:
            self._wrote = False
            with suppress(StoreError):
                self.execute("PRAGMA busy_timeout = 0")
                self.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        super().close()

    def table_names(self) -> set[str]:
        return {name for (name,) in self.rows("SELECT name FROM sqlite_master")}

    @contextmanager
    def migrating(self) -> Iterator[None]:
        self.execute("PRAGMA page_size = 16384")
        self.execute("PRAGMA journal_mode = WAL")
        with self.transaction(quiet=True):
            yield
        # What a migration erased must not linger in the write-ahead log.
        self.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    @contextmanager
    def lock(self, catalog: str) -> Iterator[None]:
        from filelock import FileLock, Timeout

        assert self._path
        holder = self._path.with_name(f"sync-{fingerprint(catalog)}.pid")
        lock = FileLock(holder.with_suffix(".lock"), timeout=0)
        try:
            with self._explained():
                try:
                    lock.acquire()
                except Timeout:
                    pid = holder.read_text() if holder.exists() else "(starting)"
                    raise SyncRunningError.held_by(catalog, f"process {pid}") from None
                holder.write_text(str(os.getpid()))
            yield
        finally:
            lock.release()
