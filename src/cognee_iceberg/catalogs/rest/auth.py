"""The `Authorization` header, from the same properties as pyiceberg's."""

import math
from base64 import b64encode
from collections.abc import Callable
from functools import lru_cache
from threading import Lock
from time import monotonic
from typing import Any, Protocol
from urllib.parse import urlencode

from requests.utils import get_auth_from_url

from cognee_iceberg.catalogs.rest import wire
from cognee_iceberg.catalogs.rest.reply import Reply
from cognee_iceberg.catalogs.rest.transport import Transport
from cognee_iceberg.catalogs.settings import Settings, normal_uri
from cognee_iceberg.errors import ConfigError, DeniedError

_MAX_FAILED_RENEWALS = 3
_GOOGLE_SCOPE = "https://www.googleapis.com/auth/cloud-platform"
_EXTRAS = {"entra": "azure", "google": "google"}


class Auth(Protocol):
    def header(self) -> str | None: ...

    def should_retry(self, sent: str | None, status: int) -> bool:
        """Record a reply's status, and say whether to retry with a renewed header."""

    def close(self) -> None: ...


class SuppliedAuth:
    """A header from a fixed token, a password or a pyiceberg AuthManager. We never renew it."""

    def __init__(self, supply: Callable[[], str | None], settings: Settings) -> None:
        self._supply, self._settings = supply, settings

    def header(self) -> str | None:
        try:
            return self._supply()
        except Exception as error:  # A third-party AuthManager may raise anything.
            raise DeniedError(f"Cannot sign in: {self._settings.explain(error)}.") from None

    def should_retry(self, sent: str | None, status: int) -> bool:
        return False

    def close(self) -> None:
        pass


class ClientCredentials:
    """OAuth2's client credentials grant. All workers share one token, and one renewal of it.

    pyiceberg's own waits for ever on a silent server, and keeps a token that has been refused.
    """

    def __init__(
        self, url: str, form: dict[str, Any], headers: dict[str, str], settings: Settings
    ) -> None:
        self._url, self._transport = url, Transport(url, settings, connections=1)
        given = {key: value for key, value in form.items() if value}
        self._form = urlencode({"grant_type": "client_credentials", **given})
        self._headers = {**headers, "Content-Type": "application/x-www-form-urlencoded"}
        self._lock = Lock()
        self._header: str | None = None
        self._expires = -math.inf
        self._failed_renewals = 0
        self._failure: tuple[float, Exception] | None = None

    def header(self) -> str | None:
        asked = monotonic()
        with self._lock:
            if self._failure and (
                asked < self._failure[0] or self._failed_renewals >= _MAX_FAILED_RENEWALS
            ):
                # Workers that waited for a failed renewal get its error.
                raise self._failure[1].with_traceback(None)
            if monotonic() >= self._expires:
                try:
                    self._renew()
                except Exception as error:
                    self._failed_renewals += isinstance(error, DeniedError)
                    self._failure = (monotonic(), error)
                    raise
            return self._header

    def should_retry(self, sent: str | None, status: int) -> bool:
        if status not in (401, 419):
            self._failed_renewals = 0
            return False
        with self._lock:
            if sent == self._header and self._failed_renewals < _MAX_FAILED_RENEWALS:
                self._expires = -math.inf
            return sent != self._header or self._failed_renewals < _MAX_FAILED_RENEWALS

    def close(self) -> None:
        self._transport.close()

    def _renew(self) -> None:
        reply = self._transport.send(self._url, self._headers, self._form)
        if reply.status != 200:
            raise DeniedError(f"Cannot sign in: {self._transport.describe(reply)} {_cure(reply)}")
        token = self._transport.decode(reply, wire.TokenResponse)
        self._header, self._failure = f"Bearer {token.access_token}", None
        self._expires = monotonic() + 0.9 * (token.expires_in or math.inf)
        self._failed_renewals += 1  # Reset when the catalog accepts the token.


def _cure(refusal: Reply) -> str:
    if refusal.error.type == "invalid_scope":
        return (
            "Set the catalog's scope: PRINCIPAL_ROLE:ALL for Polaris, all-apis for Databricks, "
            "session:role:ROLE for Snowflake."
        )
    if refusal.error.type in ("invalid_client", "invalid_grant", "unauthorized_client"):
        return "Check the catalog's credential: CLIENT_ID:SECRET, or for Snowflake a token alone."
    return (
        "Check the catalog's credential and scope, and that oauth2-server-uri is your identity "
        "provider's token endpoint. Most catalogs issue no tokens themselves."
    )


def authenticate(settings: Settings, headers: dict[str, str]) -> Auth:
    kind = settings.get("auth.type")
    # Keys from the environment arrive with hyphens.
    options = {k.replace("-", "_"): v for k, v in settings.under(f"auth.{kind}.").items()}
    if kind == "oauth2":
        if missing := {"client_id", "client_secret", "token_url"} - options.keys():
            raise ConfigError(f"Set the catalog property auth.oauth2.{min(missing)}.")
        basic = {"Authorization": _basic(options["client_id"], options["client_secret"])}
        form = {"scope": options.get("scope")}
        return ClientCredentials(options["token_url"], form, basic, settings)
    if kind:
        return SuppliedAuth(_manager(kind, options, settings), settings)
    if credential := settings.get("credential"):
        client, secret = credential.split(":", 1) if ":" in credential else (None, credential)
        form = {key: settings.get(key) for key in ("audience", "resource")}
        form |= {"client_id": client, "client_secret": secret}
        form["scope"] = settings.get("scope", "catalog")
        url = settings.get("oauth2-server-uri", f"{normal_uri(settings['uri'])}/v1/oauth/tokens")
        return ClientCredentials(url, form, headers, settings)
    if token := settings.get("token"):
        return SuppliedAuth(lambda: f"Bearer {token}", settings)
    login = get_auth_from_url(settings["uri"])
    return SuppliedAuth(lambda: _basic(*login) if any(login) else None, settings)


def _basic(user: str, password: str) -> str:
    return "Basic " + b64encode(f"{user}:{password}".encode()).decode()


def _manager(kind: str, options: dict[str, Any], settings: Settings) -> Callable[[], str | None]:
    from pyiceberg.catalog.rest.auth import AuthManagerFactory

    if kind == "google":
        options.setdefault("scopes", [_GOOGLE_SCOPE])  # A service account gets no token without.
    try:
        header = AuthManagerFactory.create(settings.get("auth.impl", kind), options).auth_header
    except Exception as error:
        if isinstance(error, ImportError) and kind in _EXTRAS:
            raise ConfigError.missing_extra(f"auth.type {kind}", _EXTRAS[kind]) from None
        raise ConfigError(f"Cannot set up auth.type {kind}: {settings.explain(error)}.") from None
    if kind != "google":
        return header
    # pyiceberg asks Google for a new token at every call. One a minute is enough.
    of_minute = lru_cache(maxsize=1)(lambda minute: header())
    return lambda: of_minute(monotonic() // 60)
