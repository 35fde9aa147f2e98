"""The AWS Glue Data Catalog. Its listings carry every pointer, a hundred to a page."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from botocore import exceptions as boto
from botocore.config import Config
from msgspec.structs import replace

from cognee_iceberg.catalogs.aws import aws_session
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

_LISTERS = 4
"""Glue's request quota is per account, and the account's jobs need it too."""

_DENIED = {
    "AccessDenied",
    "ExpiredToken",
    "ExpiredTokenException",
    "InvalidSignatureException",
    "UnrecognizedClientException",
}
_TRANSIENT = {
    "FederationSourceRetryableException",
    "InternalServiceException",
    "OperationTimeoutException",
    "ResourceNotReadyException",
}


class GlueReader(MetastoreReader):
    def __init__(self, name: str, settings: Settings, client: Any = None) -> None:
        self.name, self._settings, self._callers_client = name, settings, client
        self._glue = client or _connect(settings)
        self._catalog = {"CatalogId": str(settings["glue.id"])} if "glue.id" in settings else {}
        endpoint = normal_uri(self._glue.meta.endpoint_url)
        super().__init__(settings, local=on_this_machine(endpoint))
        self.address = " ".join([endpoint, *self._catalog.values()])
        self.workers = settings.workers(WORKERS)
        self._retries = RetryPolicy(settings.timeout, _LISTERS)
        self._databases: dict[Identifier, Mapping[str, Any]] = {}
        # Wrong keys fail here, before anything is stored.
        self._call("get_databases", MaxResults=1)

    def list(self, enter: Callable[[Identifier], bool]) -> Listing:
        if (databases := self._pages("get_databases", "DatabaseList")) is None:
            raise UnreadableError(f"Glue has no catalog at {self.address}. Check glue.id.")
        self._databases = {(database["Name"],): database for database in databases}
        return walk(self, enter, tables=self._entries, workers=_LISTERS)

    def namespace_exists(self, namespace: Identifier) -> bool:
        return len(namespace) == 1 and self._call("get_database", Name=namespace[0]) is not None

    def close(self) -> None:
        if not self._callers_client:
            self._glue.close()

    def children(self, namespace: Identifier) -> Sequence[Identifier]:
        return () if namespace else tuple(self._databases)

    def properties(self, namespace: Identifier) -> Mapping[str, str]:
        database = self._databases[namespace]
        own = {"location": database.get("LocationUri"), "Description": database.get("Description")}
        return {**database.get("Parameters", {}), **{k: v for k, v in own.items() if v}}

    def _entries(self, namespace: Identifier) -> Sequence[ListedTable | Identifier]:
        tables = self._pages("get_tables", "TableList", DatabaseName=namespace[0]) or ()
        return [self._entry((*namespace, table["Name"]), _pointer(table)) for table in tables]

    def _look_up(self, identifier: Identifier) -> Pointer | Absent:
        if len(identifier) != 2:
            return "gone"
        reply = self._call("get_table", DatabaseName=identifier[0], Name=identifier[1])
        return "gone" if reply is None else _pointer(reply["Table"]) or "not_iceberg"

    def _pages(self, operation: str, key: str, **request: str) -> Sequence[Any] | None:
        # Not boto's paginator: it cannot retry a throttled page without starting over.
        items, tokens = [], set()
        while (page := self._call(operation, MaxResults=100, **request)) is not None:
            items += page.get(key, [])
            if not (token := page.get("NextToken")):
                return items
            if token in tokens:
                raise UnreadableError(f"A listing from {self.address} never reaches its last page.")
            tokens.add(token)
            request["NextToken"] = token
        return None

    def _call(self, operation: str, **request: object) -> Any:
        """The reply, or None if the entity does not exist."""

        def attempt() -> Any:
            try:
                return getattr(self._glue, operation)(**self._catalog, **request)
            except self._glue.exceptions.EntityNotFoundException:
                return None
            except (boto.BotoCoreError, boto.ClientError) as error:
                raise self._translate(error) from None

        return self._retries.call(attempt)

    def _translate(self, error: Exception) -> CatalogError:
        message = f"Cannot read Glue at {self.address}: {self._settings.explain(error)}."
        if isinstance(error, boto.ConnectionError | boto.HTTPClientError):
            return TransientError(f"{message} Check the region and the network.")
        response = getattr(error, "response", {})
        code = response.get("Error", {}).get("Code")
        status = response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0)
        if code == "ThrottlingException" or status == 429:
            return TransientError(message, wait=0)
        if code in _TRANSIENT or status >= 500:
            return TransientError(message)
        if code == "AccessDeniedException":
            return ForbiddenError(f"{message} Check what IAM and Lake Formation grant.")
        # boto's remaining errors mean that it could not find or refresh credentials.
        no_credentials = not response and not isinstance(error, boto.ParamValidationError)
        if code in _DENIED or status in (401, 403) or no_credentials:
            return DeniedError(f"{message} Check the AWS credentials and what they are granted.")
        return UnreadableError(message)


def _connect(settings: Settings) -> Any:
    session = aws_session(settings, "glue", "client")
    if not session.region_name:
        raise ConfigError("Glue needs a region: set glue.region, or AWS_DEFAULT_REGION.")
    config = Config(
        connect_timeout=settings.timeout / 3,
        read_timeout=settings.timeout,
        max_pool_connections=settings.workers(WORKERS),
        retries={"total_max_attempts": 1},
    )
    try:
        return session.client("glue", endpoint_url=settings.get("glue.endpoint"), config=config)
    except (boto.BotoCoreError, ValueError) as error:
        raise ConfigError(f"Cannot set up Glue: {settings.explain(error)}.") from None


def _pointer(table: Mapping[str, Any]) -> Pointer | None:
    parameters = table.get("Parameters", {})
    updated = table.get("UpdateTime") or table.get("CreateTime")
    pointer = pointer_of(parameters, table.get("ViewOriginalText"), updated and updated.timestamp())
    if not pointer:
        return None
    # dbt-athena and the console document a table here, and not in its metadata.
    docs = {
        column["Name"]: column["Comment"]
        for column in table.get("StorageDescriptor", {}).get("Columns", ())
        if column.get("Comment")
        and column.get("Parameters", {}).get("iceberg.field.current") != "false"
    }
    properties = comment_and_owner(parameters, table.get("Description"), table.get("Owner"))
    return replace(pointer, properties=properties, column_docs=docs)
