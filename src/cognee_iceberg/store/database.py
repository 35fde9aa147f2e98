"""The little that differs between SQLite and PostgreSQL. All other SQL is the same for both."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from os import urandom
from typing import Any, TypeVar

import msgspec

from cognee_iceberg.errors import StoreError

T = TypeVar("T")
Row = tuple[Any, ...]

# Far below either database's limit on parameters, and few enough rows to hold in memory.
_BATCH = 500


class Database(ABC):
    """One connection, for one thread. SQL takes `?` for parameters; failures are `StoreError`."""

    label: str
    """Where it is, fit to print."""
    _connection: Any
    _failure: type[Exception]
    _begin_read: str
    _begin_write: str
    _open = False

    def execute(self, sql: str, parameters: Sequence[object] = ()) -> Any:
        """Run one statement and return its DB-API cursor."""
        with self._explained():
            return self._connection.execute(self._translate(sql), parameters)

    def executemany(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        with self._explained():
            self._connection.cursor().executemany(self._translate(sql), rows)

    def rows(self, sql: str, *parameters: object) -> list[Row]:
        with self._explained():
            return list(self.execute(sql, parameters).fetchall())

    def rows_in(self, sql: str, values: Iterable[object], *parameters: object) -> Iterator[Row]:
        """Rows of a query that ends in `IN`, for any number of values."""
        for batch in batches(list(values)):
            yield from self.rows(f"{sql} {_placeholders(batch)}", *parameters, *batch)

    def insert(self, table: str, rows: Sequence[Sequence[object]]) -> None:
        if rows:
            self.executemany(f"INSERT INTO {table} VALUES {_placeholders(rows[0])}", rows)

    def upsert(self, table: str, columns: str, rows: Sequence[Sequence[object]]) -> None:
        """Insert rows or update them. The first of the columns is the key."""
        key, *others = names = columns.split(", ")
        updates = ", ".join(f"{name} = excluded.{name}" for name in others)
        self.executemany(
            f"INSERT INTO {table} ({columns}) VALUES {_placeholders(names)}"
            f" ON CONFLICT ({key}) DO UPDATE SET {updates}",
            rows,
        )

    def new_ids(self, count: int) -> range:
        """Asset ids that were never used before. Call it within a transaction."""
        self.execute("UPDATE store SET last_id = last_id + ?", (count,))
        [(last,)] = self.rows("SELECT last_id FROM store")
        return range(last - count + 1, last + 1)

    @contextmanager
    def transaction(self, *, quiet: bool = False) -> Iterator[None]:
        """All or nothing. Unless `quiet`, it moves the generation that readers watch."""
        with self._between(self._begin_write):
            if not quiet:
                self.execute("UPDATE store SET generation = ?", (urandom(8).hex(),))
            yield

    @contextmanager
    def in_turn(self) -> Iterator[None]:
        """A quiet transaction that, on PostgreSQL too, no loud one runs beside."""
        with self.transaction(quiet=True):
            self.execute("UPDATE store SET generation = generation")
            yield

    def snapshot(self) -> AbstractContextManager[None]:
        """Reads that all see the same state, and block no writer."""
        return self._between(self._begin_read)

    def close(self) -> None:
        self._connection.close()

    @abstractmethod
    def table_names(self) -> set[str]: ...

    @abstractmethod
    def migrating(self) -> AbstractContextManager[None]:
        """A transaction for DDL, in which no other process migrates."""

    @abstractmethod
    def lock(self, catalog: str) -> AbstractContextManager[None]:
        """Keep other syncs of a catalog out. The lock dies with the process."""

    def _translate(self, sql: str) -> str:
        return sql

    @contextmanager
    def _between(self, begin: str) -> Iterator[None]:
        if self._open:
            yield
            return
        self.execute(begin)
        self._open = True
        try:
            yield
            self.execute("COMMIT")
        except BaseException:
            with suppress(self._failure):  # A full disk has already rolled it back.
                self._connection.rollback()
            raise
        finally:
            self._open = False

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (self._failure, OSError) as error:
            reason = " ".join(str(error).split())
            raise StoreError(f"The store at {self.label} failed: {reason}") from error


def batches(items: Sequence[T]) -> Iterator[Sequence[T]]:
    for start in range(0, len(items), _BATCH):
        yield items[start : start + _BATCH]


def pack(value: object) -> bytes:
    """Fields are stored by name, so one that is added with a default needs no migration."""
    return msgspec.msgpack.encode(value)


def unpack(body: bytes, kind: type[T]) -> T:
    return msgspec.msgpack.decode(body, type=kind)


def _placeholders(values: Sequence[object]) -> str:
    return f"({', '.join('?' * len(values))})"
