"""A SQL catalog's database through SQLAlchemy, from a uri or a pyiceberg catalog's engine."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

from sqlalchemy import URL, Connection, Engine, create_engine, exc, inspect, make_url, text

from cognee_iceberg.catalogs.retry import RetryPolicy, TransientError
from cognee_iceberg.catalogs.settings import Settings, needs_extra, normal_uri, on_this_machine
from cognee_iceberg.errors import CatalogError, ConfigError, DeniedError, UnreadableError

R = TypeVar("R")

_NO_PRIVILEGE = "42501"


class SqlEngine:
    def __init__(self, settings: Settings, borrowed: Engine | None = None) -> None:
        self._settings, self._borrowed = settings, borrowed
        self._engine = borrowed or _create_engine(settings)
        self._retries = RetryPolicy(settings.timeout, workers=1)
        url = self._engine.url
        self.address = _address(url)
        host = str(url.query.get("host", "/"))
        self.local = on_this_machine(self.address) if url.host else host.startswith("/")

    def columns(self, table: str) -> Sequence[str]:
        def describe(connection: Connection) -> list[str]:
            if not inspect(connection).has_table(table):
                return []
            return list(connection.execute(text(f"SELECT * FROM {table} WHERE 1 = 0")).keys())

        return self._run(describe)

    def select(self, sql: str, **parameters: str) -> Sequence[Sequence[Any]]:
        return self._run(lambda connection: connection.execute(text(sql), parameters).all())

    def close(self) -> None:
        if not self._borrowed:
            self._engine.dispose()

    def _run(self, query: Callable[[Connection], R]) -> R:
        def attempt() -> R:
            try:
                with self._engine.connect() as connection:
                    if connection.dialect.name == "postgresql":
                        connection.exec_driver_sql(
                            "SET TRANSACTION READ ONLY; "
                            f"SET LOCAL statement_timeout = {self._settings.timeout * 1000:.0f}"
                        )
                    return query(connection)
            except exc.SQLAlchemyError as error:
                raise self._translate(error) from None

        return self._retries.call(attempt)

    def _translate(self, error: exc.SQLAlchemyError) -> CatalogError:
        cause = getattr(error, "orig", error)
        message = f"Cannot read the catalog {self.address}: {self._settings.explain(cause)}."
        state = getattr(cause, "sqlstate", None) or getattr(cause, "pgcode", None)
        # libpq reports a refused login only in the message text, with no SQLSTATE.
        refused = any(word in str(cause) for word in ("password", "pg_hba.conf", 'role "'))
        if state == _NO_PRIVILEGE or refused:
            return DeniedError(f"{message} Check the user and password in the uri.")
        if isinstance(error, exc.OperationalError) and "does not exist" not in str(cause):
            return TransientError(f"{message} Check the uri, and that the server is up.")
        return UnreadableError(message)


def _create_engine(settings: Settings) -> Engine:
    try:
        url = make_url(settings["uri"])
        if "@" in (url.host or ""):
            raise ValueError("an unescaped @ in the password")
        if url.drivername in ("postgres", "postgresql"):
            url = url.set(drivername="postgresql+psycopg")
        if url.drivername.startswith("postgresql+psycopg"):
            seconds = str(max(2, round(settings.timeout / 3)))
            url = url.set(query={"connect_timeout": seconds, **url.query})
            with needs_extra("postgres"):
                return create_engine(url)
        return create_engine(url)
    except (ImportError, exc.NoSuchModuleError) as error:
        raise ConfigError(f"The uri's database driver is not installed: {error}.") from None
    except (exc.ArgumentError, ValueError):
        raise ConfigError(
            "The catalog's uri is not a database URL like postgresql://user:password@host/name. "
            "Percent-encode any special character in the password."
        ) from None


def _address(url: URL) -> str:
    if url.get_backend_name() == "sqlite":
        return f"sqlite:///{Path(url.database or '').resolve()}"
    server = URL.create(url.drivername, host=url.host, port=url.port, database=url.database)
    # `options` can set the search path, and with it which schema's catalog is meant.
    place = [f"{key}={url.query[key]}" for key in ("host", "port", "options") if key in url.query]
    return " ".join([normal_uri(str(server)), *place])
