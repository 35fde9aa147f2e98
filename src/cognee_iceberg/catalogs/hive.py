"""The Hive Metastore, through the Thrift calls that every version from 2.3 to 4 answers."""

import logging
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from typing import Any, TypeVar
from urllib.parse import urlsplit

from hive_metastore import ttypes
from hive_metastore.ThriftHiveMetastore import Client
from msgspec.structs import replace
from thrift.protocol.TBinaryProtocol import TBinaryProtocolAccelerated
from thrift.transport.TSocket import TSocket
from thrift.transport.TTransport import (
    TBufferedTransport,
    TSaslClientTransport,
    TTransportException,
)

from cognee_iceberg.catalogs.metastore import (
    MetastoreReader,
    Pointer,
    comment_and_owner,
    pointer_of,
)
from cognee_iceberg.catalogs.reader import Absent, ForbiddenError, ListedTable, Listing
from cognee_iceberg.catalogs.retry import RetryPolicy, TransientError
from cognee_iceberg.catalogs.settings import Settings, normal_uri, on_this_machine
from cognee_iceberg.catalogs.storage import WORKERS
from cognee_iceberg.catalogs.walk import walk
from cognee_iceberg.errors import CatalogError, ConfigError, DeniedError, UnreadableError
from cognee_iceberg.model import Identifier

R = TypeVar("R")

# Thrift logs each failed connection before it raises, which would repeat our own error.
logging.getLogger("thrift").addHandler(logging.NullHandler())

_LISTERS = 4
_BATCH = 100
_CAPABILITIES = ttypes.ClientCapabilities([ttypes.ClientCapability.INSERT_ONLY_TABLES])
"""Without this, Hive 3 refuses a whole batch if one insert-only Hive table is in it."""


class HiveReader(MetastoreReader):
    def __init__(self, name: str, settings: Settings) -> None:
        self._uris = [normal_uri(uri.strip()) for uri in settings["uri"].split(",")]
        if not all(uri.startswith("thrift://") and urlsplit(uri).hostname for uri in self._uris):
            raise ConfigError("A Hive catalog's uri is thrift://host:port; a comma joins several.")
        super().__init__(settings, local=all(map(on_this_machine, self._uris)))
        self.name, self._settings = name, settings
        self.address = ",".join(sorted(self._uris))
        self.workers = settings.workers(WORKERS)
        self._kerberos = settings.flag("hive.kerberos-authentication")
        self._retries = RetryPolicy(settings.timeout, _LISTERS)
        self.children(())  # A wrong address fails here, before anything is stored.

    def list(self, enter: Callable[[Identifier], bool]) -> Listing:
        return walk(self, enter, tables=self._entries, workers=_LISTERS)

    def namespace_exists(self, namespace: Identifier) -> bool:
        return len(namespace) == 1 and self.properties(namespace) is not None

    def close(self) -> None:
        """No connection outlives its call."""

    def children(self, namespace: Identifier) -> Sequence[Identifier]:
        names = () if namespace else self._call(lambda client: client.get_all_databases())
        return [(name,) for name in names or ()]

    def properties(self, namespace: Identifier) -> Mapping[str, str] | None:
        if (database := self._call(lambda client: client.get_database(namespace[0]))) is None:
            return None
        parameters = database.parameters or {}
        described = comment_and_owner(parameters, database.description, database.ownerName)
        location = {"location": database.locationUri} if database.locationUri else {}
        return {**parameters, **described, **location}

    def _entries(self, namespace: Identifier) -> Sequence[ListedTable | Identifier]:
        names = self._call(lambda client: client.get_all_tables(namespace[0])) or []
        return [
            self._entry((*namespace, table.tableName), _pointer(table))
            for start in range(0, len(names), _BATCH)
            for table in self._tables(namespace[0], names[start : start + _BATCH])
        ]

    def _tables(self, database: str, names: Sequence[str]) -> Sequence[Any]:
        request = ttypes.GetTablesRequest(database, names, _CAPABILITIES)
        return self._call(lambda client: client.get_table_objects_by_name_req(request).tables) or ()

    def _look_up(self, identifier: Identifier) -> Pointer | Absent:
        if len(identifier) != 2:
            return "gone"
        request = ttypes.GetTableRequest(*identifier, _CAPABILITIES)
        table = self._call(lambda client: client.get_table_req(request).table)
        return "gone" if table is None else _pointer(table) or "not_iceberg"

    def _call(self, operation: Callable[[Any], R]) -> R | None:
        """The reply, or None if the object does not exist."""

        def attempt() -> R | None:
            uris = self._uris
            try:
                # A Thrift client is not thread-safe, so each call has its own.
                with closing(self._transport(uris[0])) as transport:
                    transport.open()
                    client = Client(TBinaryProtocolAccelerated(transport))
                    if ugi := self._settings.get("ugi"):
                        user, *groups = ugi.split(":")
                        client.set_ugi(user, groups)
                    return operation(client)
            except (ttypes.NoSuchObjectException, ttypes.UnknownDBException):
                return None
            except Exception as error:  # Thrift lets socket, struct and SASL errors through.
                if isinstance(failure := self._translate(error), TransientError):
                    self._uris = [*uris[1:], uris[0]]
                raise failure from None

        return self._retries.call(attempt)

    def _transport(self, uri: str) -> Any:
        parts = urlsplit(uri)
        socket = TSocket(parts.hostname, parts.port or 9083)
        socket.setTimeout(self._settings.timeout * 1000)
        if not self._kerberos:
            return TBufferedTransport(socket)
        service = self._settings.get("hive.kerberos-service-name", "hive")
        return TSaslClientTransport(socket, host=parts.hostname, service=service)

    def _translate(self, error: Exception) -> CatalogError:
        detail = self._settings.explain(getattr(error, "message", None) or error)
        message = f"Cannot read the Hive Metastore at {self.address}: {detail}."
        if isinstance(error, ImportError):
            return DeniedError(f"{message} For Kerberos: pip install 'pyiceberg[hive-kerberos]'")
        if isinstance(error, TTransportException | OSError | EOFError):
            return TransientError(f"{message} Check the uri, and that the server is up.")
        # Authorization plug-ins have no exception of their own in the Thrift interface.
        if any(word in detail.lower() for word in ("denied", "accesscontrol", "authoriz")):
            return ForbiddenError(message)
        return UnreadableError(message)


def _pointer(table: Any) -> Pointer | None:
    parameters = table.parameters or {}
    last_ddl = parameters.get("transient_lastDdlTime", "")
    updated = int(last_ddl) if last_ddl.isdecimal() else table.createTime
    if not (pointer := pointer_of(parameters, table.viewOriginalText, updated)):
        return None
    return replace(pointer, properties=comment_and_owner(parameters, None, table.owner))
