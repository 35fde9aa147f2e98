"""One HTTP exchange. urllib3 is used bare, as `requests` costs several times the CPU."""

import os
from contextlib import suppress
from typing import Any, TypeVar
from urllib.parse import urlsplit

import msgspec
import urllib3
from requests.utils import (
    DEFAULT_CA_BUNDLE_PATH,
    get_auth_from_url,
    get_environ_proxies,
    select_proxy,
)
from urllib3.exceptions import HTTPError, InvalidHeader, SSLError

from cognee_iceberg.catalogs.reader import ForbiddenError
from cognee_iceberg.catalogs.rest.reply import Reply
from cognee_iceberg.catalogs.retry import TransientError
from cognee_iceberg.catalogs.settings import Settings, normal_uri
from cognee_iceberg.errors import (
    CatalogError,
    ConfigError,
    DeniedError,
    UnreachableError,
    UnreadableError,
)
from cognee_iceberg.metadata.wire import check_size
from cognee_iceberg.model import MASK
from cognee_iceberg.version import __version__

Body = TypeVar("Body")

_TRANSIENT = {408, 429, 500, 502, 503, 504}
_SHORTEST_TOKEN = 8
_HEADERS = {
    "Accept": "application/json",
    "Accept-Encoding": "gzip",
    "User-Agent": f"cognee-iceberg/{__version__}",
}


class Transport:
    """Pooled connections to one server. It follows no redirect, so credentials stay with it."""

    def __init__(self, uri: str, settings: Settings, connections: int) -> None:
        self._uri, self._settings = normal_uri(uri), settings
        if not self._uri.startswith(("http://", "https://")):
            raise ConfigError(f"{settings.explain(uri)} must begin with https:// or http://.")
        if not urlsplit(self._uri).hostname:
            raise ConfigError(f"{settings.explain(uri)} has no valid host.")
        timeout = urllib3.Timeout(connect=settings.timeout / 3, read=settings.timeout)
        options = {"maxsize": connections, "timeout": timeout, "retries": False, **_tls(settings)}
        self._pool: urllib3.PoolManager
        if proxy := select_proxy(uri, get_environ_proxies(uri)):
            login = ":".join(get_auth_from_url(proxy))
            headers = urllib3.make_headers(proxy_basic_auth=login) if login != ":" else None
            try:
                self._pool = urllib3.ProxyManager(proxy, proxy_headers=headers, **options)
            except ValueError:
                raise ConfigError("HTTP_PROXY or HTTPS_PROXY is not an http(s):// URL.") from None
        else:
            self._pool = urllib3.PoolManager(**options)

    def send(self, url: str, headers: dict[str, str], form: str | None = None) -> Reply:
        """GET, or POST a form. Raises `TransientError` if a retry could succeed."""
        try:
            response = self._pool.urlopen(
                "GET" if form is None else "POST",
                url,
                redirect=False,
                body=form,
                headers=_HEADERS | headers,
                preload_content=False,
            )
            body = _read(response)
        except HTTPError as error:
            cause = self._settings.explain(error.__cause__ or error)
            if isinstance(error, SSLError) and "EOF" not in cause:
                raise UnreachableError(
                    f"No secure connection to {self._uri}: {cause}. "
                    "Check the uri's scheme; for a private authority, set ssl.cabundle."
                ) from None
            raise TransientError(
                f"No answer from {self._uri}: {cause}. Check the uri, and that the server is up."
            ) from None
        except ValueError:
            raise UnreadableError("A token or header has a character that HTTP forbids.") from None
        token = headers.get("Authorization", "").partition(" ")[2]
        if response.status >= 400 and len(token) >= _SHORTEST_TOKEN:
            body = body.replace(token.encode(), MASK.encode())  # Some servers echo it.
        reply = Reply(response.status, body, response.headers.get("ETag"))
        if reply.status in _TRANSIENT:
            message = f"{self.describe(reply)} Try again later."
            raise TransientError(message, _retry_after(response), reply.status)
        return reply

    def decode(self, reply: Reply, body_type: type[Body]) -> Body:
        """The body of a successful reply. Any other reply is raised."""
        if reply.status != 200:
            raise self.failure(reply)
        try:
            return msgspec.json.decode(reply.body, type=body_type, strict=False)
        except (ValueError, msgspec.DecodeError, RecursionError) as error:
            raise UnreadableError(
                f"The reply from {self._uri} is not an Iceberg REST catalog's: "
                f"{self._settings.explain(error)}."
            ) from None

    def failure(self, reply: Reply) -> CatalogError:
        message = self.describe(reply)
        if reply.status in (401, 419):
            return DeniedError(
                f"{message} Check the catalog's token or credential. A token may have expired; "
                "with a credential it is renewed."
            )
        if reply.status in (400, 403) and self._lacks_google_project(reply):
            message += " BigLake needs the property header.x-goog-user-project."
        if reply.status == 403 or reply.is_forbidden:
            kind = ForbiddenError if reply.is_forbidden else DeniedError
            return kind(f"{message} Check the credentials and what they are granted.")
        if 300 <= reply.status < 400:
            return UnreadableError(f"{message} Redirects are not followed: give the final uri.")
        return UnreadableError(message)

    def close(self) -> None:
        self._pool.clear()

    def describe(self, reply: Reply) -> str:
        text = ": ".join(filter(None, (reply.error.type, reply.error.message)))
        detail = f" ({self._settings.explain(text)})" if text else ""
        return f"{self._uri} answered {reply.status}{detail}."

    def _lacks_google_project(self, reply: Reply) -> bool:
        given = map(str.lower, self._settings.under("header."))
        return isinstance(reply.error.status, str) and "x-goog-user-project" not in given


def _read(response: urllib3.BaseHTTPResponse) -> bytes:
    chunks, size = [], 0
    try:
        check_size(response.length_remaining or 0)
        for chunk in response.stream(2**20):
            chunks.append(chunk)
            check_size(size := size + len(chunk))
    except UnreadableError:
        response.close()
        raise
    finally:
        response.release_conn()
    return b"".join(chunks)


def _retry_after(response: urllib3.BaseHTTPResponse) -> float | None:
    with suppress(InvalidHeader):
        if (seconds := urllib3.Retry().get_retry_after(response)) is not None:
            return seconds
    return 0 if response.status == 429 else None


def _tls(settings: Settings) -> dict[str, Any]:
    """As pyiceberg sets TLS up, and `requests` beneath it."""
    for key in ("ssl.cabundle", "ssl.client.cert", "ssl.client.key"):
        if isinstance(settings.get(key), str) and not os.path.exists(settings[key]):  # noqa: PTH110
            raise ConfigError(f"The catalog property {key} must be the path of a file that exists.")
    client = {
        "cert_file": settings.get("ssl.client.cert"),
        "key_file": settings.get("ssl.client.key"),
    }
    inherited = os.environ.get("REQUESTS_CA_BUNDLE") or os.environ.get("CURL_CA_BUNDLE")
    trusted = settings.get("ssl.cabundle", inherited or True)
    if trusted is False:
        return {**client, "cert_reqs": "CERT_NONE"}
    trusted = DEFAULT_CA_BUNDLE_PATH if trusted is True else trusted
    return {**client, "ca_cert_dir" if os.path.isdir(trusted) else "ca_certs": trusted}  # noqa: PTH112
