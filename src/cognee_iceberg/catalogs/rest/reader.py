"""A REST catalog behind the `Reader` protocol."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cache
from threading import Lock
from typing import BinaryIO, Literal, TypeVar
from urllib.parse import quote, unquote, urlsplit

from cognee_iceberg.catalogs.reader import (
    Absent,
    Document,
    ListedTable,
    Listing,
    UnsupportedError,
)
from cognee_iceberg.catalogs.rest import vending, wire
from cognee_iceberg.catalogs.rest.client import Client, custom_headers, with_query
from cognee_iceberg.catalogs.rest.reply import Reply
from cognee_iceberg.catalogs.retry import TransientError
from cognee_iceberg.catalogs.settings import Settings, normal_uri, on_this_machine
from cognee_iceberg.catalogs.storage import Storage, is_local
from cognee_iceberg.catalogs.walk import walk
from cognee_iceberg.errors import ConfigError, DeniedError, UnreadableError
from cognee_iceberg.metadata.log import OpenManifest
from cognee_iceberg.metadata.masking import mask_text
from cognee_iceberg.model import Identifier, Kind, fingerprint
from cognee_iceberg.model.names import fold_case

T = TypeVar("T")

MAX_PAGES = 100_000

_LIST_VIEWS = "GET /v1/{prefix}/namespaces/{namespace}/views"
_STORAGE_KEYS = ("s3.", "client.", "gcs.", "adls.", "hdfs.", "py-io-impl")
_CREDENTIAL = re.compile("key|token|secret|role|profile|credential|connection|anon|hdfs")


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
        self._settings = settings
        self._storage_keys = {key for key in settings if key.startswith(_STORAGE_KEYS)}
        self._redirection = ""
        if endpoints is None:
            settings, endpoints = self._configure(settings)
        self._place = {key: settings[key] for key in vending.PLACE_KEYS if key in settings}
        uri, prefix = normal_uri(settings["uri"]), str(settings.get("prefix", "")).strip("/")
        warehouse = str(settings.get("warehouse", "")).rstrip("/")
        self.address = " ".join(mask_text(part) for part in (uri, warehouse, prefix) if part)
        self._root = "/".join(filter(None, (uri, "v1", prefix, "namespaces")))
        self._separator = unquote(settings.get("namespace-separator", "%1F"))
        self._page_size = settings.get("rest-page-size")
        # None means unknown: older servers may have views without advertising their endpoints.
        self._views = settings.flag("view-endpoints-supported")
        if endpoints and self._views is None:
            self._views = _LIST_VIEWS in endpoints
        self._limit = settings.max_namespaces
        self._top: Sequence[Identifier] = ()
        self._ignores_parent = False
        self._listed: set[Identifier] = set()
        self._relisted: dict[tuple[Kind, Identifier], set[ListedTable]] = {}
        self._folded_entries: dict[Identifier, ListedTable] = {}
        self._folded_namespaces: set[Identifier] = set()

    def list(self, enter: Callable[[Identifier], bool]) -> Listing:
        listing = walk(
            self,
            enter,
            tables=self._list_tables,
            views=self._list_views,
            workers=self.workers,
            limit=self._limit,
        )
        self._listed = set(listing.names)
        self._folded_entries = {fold_case(entry.identifier): entry for entry in listing.entries}
        self._folded_namespaces = set(map(fold_case, listing.namespaces))
        return listing

    def load(
        self, entry: ListedTable, known: str | None
    ) -> Document | Absent | Literal["unchanged"]:
        if self._is_respelled(entry):
            return "gone"
        etag = known and known.partition(" ")[2]
        reply = self._client.get(self._table_url(entry), etag)
        if reply.status == 304 and etag:
            return "unchanged"
        if reply.is_gone:
            # Lakekeeper gives the same 404 for a table that the caller may not read.
            if entry.identifier in self._listed and entry in self._relist(entry):
                answer = self._client.transport.describe(reply)
                raise UnreadableError(f"The catalog lists it but will not load it: {answer}")
            return "gone"
        if reply.is_not_iceberg:
            return "not_iceberg"
        result = self._decode(reply, wire.LoadResult)
        content = bytes(result.metadata)
        # Hash the content, since a server that generates metadata may give no location.
        version = f"{fingerprint(content)} {reply.etag or ''}"
        if version == known:
            return "unchanged"
        return Document(content, result.metadata_location, version)

    def namespace_exists(self, namespace: Identifier) -> bool:
        if namespace not in self._listed and fold_case(namespace) in self._folded_namespaces:
            return False  # A catalog that ignores case would answer for the listed one.
        return self.properties(namespace) is not None

    def read_file(self, location: str) -> bytes | None:
        """Most users of a REST catalog hold no storage keys, so storage is asked only if set up."""
        allowed = self._storage_keys or is_local(location)
        return self._storage.read_if_possible(location) if allowed else None

    def manifests(self, entry: ListedTable) -> OpenManifest:
        """Credentials are asked for once, and only if a remote manifest must be read."""
        lock, vended = Lock(), cache(self._storage_for)

        def scan(location: str, read: Callable[[BinaryIO], T]) -> T:
            with lock:
                storage = self._storage if is_local(location) else vended(entry)
            return storage.scan(location, read)

        return scan

    def close(self) -> None:
        self._client.close()

    def children(self, namespace: Identifier) -> Sequence[Identifier] | None:
        if not namespace:
            try:
                self._top = self._namespaces(None, lambda _: False)
            except UnreadableError as error:
                raise UnreadableError(f"{error}{self._redirection}") from None
            return self._top
        if self._ignores_parent:
            return None
        # The parent may have just been dropped, or the catalog may have only one level.
        found = self._namespaces(
            self._separator.join(namespace), lambda reply: reply.is_unsupported
        )
        self._ignores_parent |= found == self._top
        return found

    def properties(self, namespace: Identifier) -> Mapping[str, str] | None:
        if (reply := self._client.get(self._url(namespace))).is_gone:
            return None
        properties = self._decode(reply, wire.NamespaceResult).properties or {}
        return {key: str(value) for key, value in properties.items() if value is not None}

    def _storage_for(self, entry: ListedTable) -> Storage:
        if any(map(_CREDENTIAL.search, self._storage_keys)):
            return self._storage
        try:
            reply = self._client.get(self._table_url(entry), also=vending.HEADER)
            vended = vending.vended_settings(self._decode(reply, wire.VendingResult), self._place)
            if vended:
                own = {key: self._settings[key] for key in self._storage_keys}
                return Storage(
                    Settings(vended, own, {"timeout": self._settings.timeout}), local=False
                )
            refusal = "The catalog vends no credentials for its storage."
        except (DeniedError, UnreadableError) as error:
            refusal = f"The catalog refused to vend credentials for its storage: {error}"
        if self._storage_keys:  # The credentials may be in the environment.
            return self._storage
        raise DeniedError(
            f"{refusal} Give storage settings, such as s3.access-key-id or s3.region."
        )

    def _relist(self, entry: ListedTable) -> Collection[ListedTable]:
        """The entry's part of the listing, asked for a second time and no more."""
        kind, namespace = key = entry.kind, entry.identifier[:-1]
        if key not in self._relisted:
            self._relisted[key] = set(self._entries(kind, namespace, self._client.get))
        return self._relisted[key]

    def _is_respelled(self, entry: ListedTable) -> bool:
        """Whether the catalog ignores case, and so finds a listed `orders` for a lost `Orders`."""
        listed = self._folded_entries.get(fold_case(entry.identifier))
        if not listed or entry.identifier in self._listed:
            return False
        identities = []
        for each in (entry, listed):
            if (reply := self._client.get(self._table_url(each))).status != 200:
                return False
            identities.append(self._decode(reply, wire.IdentityResult).metadata)
        return identities[0] == identities[1] != wire.Identity()

    def _namespaces(
        self, parent: str | None, is_empty: Callable[[Reply], bool]
    ) -> Sequence[Identifier]:
        pages = self._pages(self._client.get, self._root, {"parent": parent}, is_empty)
        return [namespace for page in pages for namespace in page.namespaces or ()]

    def _list_tables(self, namespace: Identifier) -> Sequence[ListedTable]:
        return self._entries("table", namespace, self._client.get)

    def _list_views(self, namespace: Identifier) -> Sequence[ListedTable]:
        if self._views is False:
            raise UnsupportedError("The catalog's views are not listed.")
        try:
            return self._entries("view", namespace, self._get_views)
        except DeniedError as error:
            kind = type(error) if self._views else UnsupportedError
            raise kind(
                f"{error} To do without views, set view-endpoints-supported=false."
            ) from None

    def _get_views(self, url: str) -> Reply:
        reply = None
        if not self._views:
            try:
                reply = self._client.get_once(url)
            except TransientError as error:
                if error.status == 500:  # Some servers answer so to a route that they lack.
                    raise UnsupportedError(str(error)) from None
        reply = reply or self._client.get(url)
        # Where views are advertised, a 404 is a fault, except for S3 Tables' own in XML.
        fault = self._views and reply.status == 404 and not reply.is_xml
        later_page = re.search("pageToken=[^&]", url)
        if reply.is_unsupported and not (fault or later_page):
            raise UnsupportedError(self._client.transport.describe(reply))
        return reply

    def _entries(
        self, kind: Kind, namespace: Identifier, get: Callable[[str], Reply]
    ) -> Sequence[ListedTable]:
        pages = self._pages(get, f"{self._url(namespace)}/{kind}s", {}, lambda reply: reply.is_gone)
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
            # Some servers send `{}` for an empty list, but none sends other keys in its place.
            if page == wire.ListResponse() and self._decode(reply, dict):
                raise UnreadableError(f"The reply from {self.address} is not a listing.")
            if not (token := page.next_page_token or None):
                return tuple(pages.values())
        raise UnreadableError(f"A listing from {self.address} never reaches its last page.")

    def _url(self, namespace: Sequence[str]) -> str:
        return f"{self._root}/{_escape(self._separator.join(namespace))}"

    def _table_url(self, entry: ListedTable) -> str:
        *namespace, name = entry.identifier
        return f"{self._url(namespace)}/{entry.kind}s/{_escape(name)}"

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
        theirs = normal_uri(str(merged["uri"]))
        merged["uri"] = _on_given_server(uri, theirs)
        if merged["uri"] != theirs:
            self._redirection = (
                f" The server sends its clients to {settings.explain(theirs)}. "
                "If that one may have your credentials, give it as the uri."
            )
        # The user's word on views outranks the server's.
        if "view-endpoints-supported" in settings:
            merged["view-endpoints-supported"] = settings["view-endpoints-supported"]
        self._client.headers = custom_headers(merged)
        return merged, config.endpoints or ()


def _on_given_server(given: str, override: str) -> str:
    """Where to send requests, when the server overrides the uri. Credentials go to no other host.

    Behind a proxy or in a container, a server often knows itself by a name that we cannot reach.
    """
    ours, theirs = urlsplit(given), urlsplit(override)
    origin = f"{ours.scheme}://{ours.netloc}"
    both_local = on_this_machine(given) and on_this_machine(override)
    if ours[:2] == theirs[:2] or (both_local and ours.port == theirs.port):
        return origin + theirs.path
    # Nessie's override takes the branch off the end of the path.
    before, found, _ = f"{ours.path}/".rpartition(f"{theirs.path}/")
    return origin + before + theirs.path if found else given


def _escape(part: str) -> str:
    # A segment of dots alone would be resolved as a relative path.
    return quote(part, safe="") if part.strip(".") else part.replace(".", "%2E")
