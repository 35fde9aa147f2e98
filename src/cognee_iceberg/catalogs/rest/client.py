"""Authenticated, retried GETs against a REST catalog."""

from collections.abc import Mapping
from urllib.parse import quote, urlencode

from cognee_iceberg.catalogs.rest.auth import authenticate
from cognee_iceberg.catalogs.rest.reply import Reply
from cognee_iceberg.catalogs.rest.transport import Transport
from cognee_iceberg.catalogs.retry import RetryPolicy
from cognee_iceberg.catalogs.settings import Settings, needs_extra

WORKERS = 32

_AUTH_ATTEMPTS = 3


class Client:
    def __init__(self, settings: Settings) -> None:
        self.workers = settings.workers(WORKERS)
        self.transport = Transport(settings["uri"], settings, self.workers)
        self.headers = custom_headers(settings)
        self._auth = authenticate(settings, self.headers)
        self._retries = RetryPolicy(settings.timeout, self.workers)
        self._signer = None
        if settings.flag("rest.sigv4-enabled"):
            with needs_extra("sigv4"):
                from cognee_iceberg.catalogs.aws import Signer
            self._signer = Signer(settings)

    def get(self, url: str, etag: str | None = None, also: Mapping[str, str] = {}) -> Reply:
        """`also` has further headers."""
        return self._retries.call(lambda: self.get_once(url, etag, also))

    def get_once(self, url: str, etag: str | None = None, also: Mapping[str, str] = {}) -> Reply:
        for _ in range(_AUTH_ATTEMPTS):
            authorization = self._auth.header()
            extra = {"Authorization": authorization, "If-None-Match": etag, **also}
            headers = self.headers | {name: value for name, value in extra.items() if value}
            if self._signer:
                headers = self._signer.sign(url, headers)
            reply = self.transport.send(url, headers)
            if not self._auth.should_retry(authorization, reply.status):
                break
        return reply

    def close(self) -> None:
        self._auth.close()
        self.transport.close()


def custom_headers(settings: Settings) -> dict[str, str]:
    """The `header.*` properties, except the one that asks for credentials to a table's data."""
    return {
        name.title(): str(value)
        for name, value in settings.under("header.").items()
        if name.lower() != "x-iceberg-access-delegation"
    }


def with_query(url: str, query: Mapping[str, str | None]) -> str:
    given = {key: value for key, value in query.items() if value is not None}
    return f"{url}?{urlencode(given, quote_via=quote)}" if given else url
