"""A REST catalog behind the `Reader` protocol."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from typing import Literal
from urllib.parse import quote, unquote, urlsplit

from cognee_iceberg.catalogs.reader import Absent, Document, ListedTable, Listing
from cognee_iceberg.catalogs.rest import wire
from cognee_iceberg.catalogs.rest.client import Client, custom_headers, with_query
from cognee_iceberg.catalogs.rest.transport import Reply
from cognee_iceberg.catalogs.settings import Settings, normal_uri
from cognee_iceberg.catalogs.storage import Storage, is_local
from cognee_iceberg.catalogs.walk import walk
from cognee_iceberg.errors import CatalogError, ConfigError, UnreadableError
from cognee_iceberg.metadata.masking import mask_text
from cognee_iceberg.model import Identifier, Kind, fingerprint

MAX_PAGES = 100_000

# A gateway, a lost warehouse and a lost metadata file all answer 404 too. Only these types of
# error, however a server spells them, confirm that the table or namespace does not exist.
_GONE = re.compile(r"(?i)no_?such_?(tab|view|namespace)|(table|view|namespace|entity)_?not_?found")
_NO_CHILDREN = (400, 404, 405, 406, 501)
"""The parent was just dropped, or the catalog does not support nested namespaces."""
_STORAGE_KEYS = ("s3.", "client.", "gcs.", "adls.", "hdfs.", "py-io-impl")


class RestReader:
    """`endpoints` is given where pyiceberg has already merged the server's configuration in."""

    warehouse: str | None = None

    def __init__(
        self, name: str, settings: Settings, client: Client, endpoints: Collection[str] | None
    ) -> None:
        self.name, self.workers, self._client = name, client.workers, client
        self._decode = client.transport.decode
        # The server's storage settings are ignored: they name code to run and hosts to call.
        self._storage = Storage(settings, local=False)
        self._has_storage = any(key.startswith(_STORAGE_KEYS) for key in settings)
        if endpoints is None:
            settings, endpoints = self._configure(settings)
        uri, prefix = normal_uri(settings["uri"]), str(settings.get("prefix", "")).strip("/")
        warehouse = str(settings.get("warehouse", "")).rstrip("/")
        self.address = " ".join(mask_text(part) for part in (uri, warehouse, prefix) if part)
        self._root = "/".join(filter(None, (uri, "v1", prefix, "namespaces")))
        self._separator = unquote(settings.get("namespace-separator", "%1F"))
        self._page_size = settings.get("rest-page-size")
        # None means unknown: older servers may have views without advertising their endpoints.
        self._views = settings.flag("view-endpoints-supported")
        if endpoints and not self._views:
            self._views = "GET /v1/{prefix}/namespaces/{namespace}/views" in endpoints
        self._top: Sequence[Identifier] = ()
        self._ignores_parent = False

    def list(self, enter: Callable[[Identifier], bool]) -> Listing:
        kinds: Sequence[Kind] = ("table",) if self._views is False else ("table", "view")
        return walk(self, [partial(self._entries, kind) for kind in kinds], enter, self.workers)

    def load(
        self, entry: ListedTable, known: str | None
    ) -> Document | Absent | Literal["unchanged"]:
        *namespace, name = entry.identifier
        etag = known and known.partition(" ")[2]
        reply = self._client.get(f"{self._url(namespace)}/{entry.kind}s/{_escape(name)}", etag)
        if reply.status == 304 and etag:
            return "unchanged"
        if _gone(reply):
            return "gone"
        if reply.status == 404 and reply.error_model().type in (
            "NoSuchIcebergTableException",
            "NoSuchIcebergViewException",
        ):
            return "not_iceberg"
        result = self._decode(reply, wire.LoadResult)
        content = bytes(result.metadata)
        # Hash the content, since a server that generates metadata may give no location.
        version = f"{fingerprint(content)} {reply.etag or ''}"
        if version == known:
            return "unchanged"
        return Document(content, result.metadata_location, version)

    def namespace_exists(self, namespace: Identifier) -> bool:
        return self.properties(namespace) is not None

    def read_file(self, location: str) -> bytes | None:
        """Most users of a REST catalog hold no storage keys, so storage is asked only if set up."""
        allowed = self._has_storage or is_local(location)
        return self._storage.read_if_possible(location) if allowed else None

    def close(self) -> None:
        self._client.close()

    def children(self, namespace: Identifier) -> Sequence[Identifier] | None:
        if not namespace:
            self._top = self._namespaces(None, lambda _: False)
            return self._top
        if self._ignores_parent:
            return None
        found = self._namespaces(
            self._separator.join(namespace),
            lambda reply: reply.status in _NO_CHILDREN,
        )
        self._ignores_parent |= found == self._top
        return found

    def properties(self, namespace: Identifier) -> Mapping[str, str] | None:
        if _gone(reply := self._client.get(self._url(namespace))):
            return None
        properties = self._decode(reply, wire.NamespaceResult).properties or {}
        return {key: str(value) for key, value in properties.items() if value is not None}

    def _namespaces(
        self, parent: str | None, is_empty: Callable[[Reply], bool]
    ) -> Sequence[Identifier]:
        pages = self._pages(self._client.get, self._root, {"parent": parent}, is_empty)
        return [namespace for page in pages for namespace in page.namespaces or ()]

    def _entries(self, kind: Kind, namespace: Identifier) -> Sequence[ListedTable]:
        url = f"{self._url(namespace)}/{kind}s"
        if kind == "view" and not self._views:
            try:
                pages = self._pages(self._client.get_once, url, {}, _gone)
            except CatalogError:
                return ()  # A known view is still looked up before it is forgotten.
        else:
            pages = self._pages(self._client.get, url, {}, _gone)
        return [
            ListedTable((*(each.namespace or namespace), each.name), kind)
            for page in pages
            for each in page.identifiers or ()
        ]

    def _pages(
        self,
        get: Callable[[str], Reply],
        url: str,
        query: dict[str, str | None],
        is_empty: Callable[[Reply], bool],
    ) -> Sequence[wire.ListResponse]:
        """Every page, or none if the first reply means that there is nothing to list."""
        pages: dict[str | None, wire.ListResponse] = {}
        # An empty token asks for paging. Without one, most servers send everything at once.
        token = "" if self._page_size else None
        while token not in pages and len(pages) < MAX_PAGES:
            reply = get(with_query(url, query | {"pageToken": token, "pageSize": self._page_size}))
            if not pages and is_empty(reply):
                return ()
            pages[token] = page = self._decode(reply, wire.ListResponse)
            if not (token := page.next_page_token):
                return tuple(pages.values())
        raise UnreadableError(f"A listing from {self.address} never reaches its last page.")

    def _url(self, namespace: Sequence[str]) -> str:
        return f"{self._root}/{_escape(self._separator.join(namespace))}"

    def _configure(self, settings: Settings) -> tuple[Settings, Collection[str]]:
        uri = normal_uri(settings["uri"])
        url = with_query(f"{uri}/v1/config", {"warehouse": settings.get("warehouse")})
        try:
            config = self._decode(self._client.get(url), wire.CatalogConfig)
        except UnreadableError as error:
            raise ConfigError(
                f"{error} Check the warehouse, and that the uri is the catalog's root, without /v1."
            ) from None
        merged = Settings(config.defaults or {}, settings, config.overrides or {})
        if urlsplit(normal_uri(str(merged["uri"])))[:2] != urlsplit(uri)[:2]:
            raise ConfigError(
                f"{uri} redirects its clients to {settings.explain(merged['uri'])}. "
                "If that server may have your credentials, give it as the uri."
            )
        self._client.headers = custom_headers(merged)
        return merged, config.endpoints or ()


def _gone(reply: Reply) -> bool:
    return reply.status == 404 and bool(_GONE.search(reply.error_model().type or ""))


def _escape(part: str) -> str:
    # A segment of dots alone would be resolved as a relative path.
    return quote(part, safe="") if part.strip(".") else part.replace(".", "%2E")
