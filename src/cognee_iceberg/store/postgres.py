"""The store as a schema in a PostgreSQL database."""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from cognee_iceberg.errors import ConfigError, StoreError, SyncRunningError
from cognee_iceberg.model import fingerprint
from cognee_iceberg.store.database import Database

try:
    import psycopg
    from psycopg.conninfo import conninfo_to_dict
except ImportError:
    raise ConfigError.missing_extra("A PostgreSQL store", "postgres") from None

_SCHEMA = "cognee_iceberg"


class Postgres(Database):
    _failure = psycopg.Error
    _begin_read = "BEGIN ISOLATION LEVEL REPEATABLE READ"
    _begin_write = "BEGIN"

    def __init__(self, url: str) -> None:
        try:
            given = conninfo_to_dict("postgresql:" + url.partition(":")[2])
        except psycopg.Error:
            # Its message quotes the URL, password and all.
            raise ConfigError("The store's URL is not a valid PostgreSQL URL.") from None
        # With a bare @ or / in it, part of the password would pass for the host or the database.
        if any("@" in str(given.get(part)) for part in ("host", "port", "dbname")):
            raise ConfigError("The store's URL has an @ or / in its password. Write %40 or %2F.")
        self.label = "postgresql://{host}:{port}/{dbname}".format_map(
            {"host": "localhost", "port": 5432, "dbname": ""} | given
        )
        me = f"cognee-iceberg, process {os.getpid()} on {socket.gethostname()}"
        settings: dict[str, Any] = {"connect_timeout": 10, "application_name": me} | given
        with self._explained():
            self._connection = psycopg.connect(
                psycopg.conninfo.make_conninfo("", **settings), autocommit=True
            )
        self.execute(f"SET search_path = {_SCHEMA}")

    def table_names(self) -> set[str]:
        sql = "SELECT tablename FROM pg_catalog.pg_tables WHERE schemaname = ?"
        return {name for (name,) in self.rows(sql, _SCHEMA)}

    @contextmanager
    def migrating(self) -> Iterator[None]:
        with self.transaction(quiet=True):
            self.execute("SELECT pg_advisory_xact_lock(?)", (_key(),))
            if not self.rows("SELECT 1 FROM pg_namespace WHERE nspname = ?", _SCHEMA):
                self.execute(f"CREATE SCHEMA {_SCHEMA}")
            yield
            # Whoever could read the store before can read the tables that a migration made.
            for (role,) in self.rows(
                "SELECT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END"
                " FROM pg_class, aclexplode(relacl)"
                " WHERE oid = 'store'::regclass AND privilege_type = 'SELECT'"
            ):
                self.execute(f"GRANT SELECT ON ALL TABLES IN SCHEMA {_SCHEMA} TO {role}")

    @contextmanager
    def lock(self, catalog: str) -> Iterator[None]:
        key = _key(catalog)
        if not self.rows("SELECT pg_try_advisory_lock(?)", key)[0][0]:
            holders = self.rows(
                "SELECT application_name FROM pg_locks JOIN pg_stat_activity USING (pid)"
                " WHERE locktype = 'advisory' AND granted AND datname = current_database()"
                " AND (classid::bigint << 32 | objid::bigint) = ?",
                key,
            )
            raise SyncRunningError.held_by(catalog, holders[0][0] if holders else "another host")
        try:
            yield
        finally:
            with suppress(StoreError):  # A lost connection has released it.
                self.execute("SELECT pg_advisory_unlock(?)", (key,))

    def _translate(self, sql: str) -> str:
        return sql.replace("%", "%%").replace("?", "%s")


def _key(*parts: str) -> int:
    return int(fingerprint(_SCHEMA, parts)[:15], 16)
