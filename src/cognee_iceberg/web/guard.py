"""Stands before every route: refuses other sites and strangers, and sets the security headers."""

import re
from collections.abc import Callable

from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from cognee_iceberg.web.access import Access
from cognee_iceberg.web.urls import LINEAGE_API, MCP, SIGN_IN, STATIC

CHALLENGE = {"WWW-Authenticate": 'Bearer realm="cognee-iceberg"'}

_LOOPBACK_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:[0-9]+)?", re.IGNORECASE)
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self';"
        " base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    # With `no-referrer`, a browser would send our own forms with `Origin: null`.
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    def __init__(
        self,
        app: ASGIApp,
        access: Access,
        *,
        loopback: bool,
        sign_in_page: Callable[[Request], Response] | None,
    ) -> None:
        """Off `loopback` the server's names are not known, and the token stops DNS rebinding."""
        self._app, self._access = app, access
        self._loopback, self._sign_in_page = loopback, sign_in_page

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        refusal = None if scope["type"] == "lifespan" else self._refusal(Request(scope))
        await (refusal or self._app)(scope, receive, with_headers)

    def _refusal(self, request: Request) -> Response | None:
        headers, path, access = request.headers, request.scope["path"], self._access
        if self._loopback and not _LOOPBACK_HOST.fullmatch(headers.get("host", "")):
            return PlainTextResponse("The Host header must be 127.0.0.1, localhost or [::1].", 421)
        sign_in_page = None if path.startswith((MCP, LINEAGE_API)) else self._sign_in_page
        if _from_another_site(headers) and not (sign_in_page and _follows_a_link(request)):
            return PlainTextResponse("Requests that other sites make are refused.", 403)
        if not access.required or access.has_token(request):
            return None
        if not sign_in_page:
            return PlainTextResponse("Send the header Authorization: Bearer TOKEN.", 401, CHALLENGE)
        if access.has_session(request) or path == SIGN_IN or path.startswith(f"{STATIC}/"):
            return None
        return sign_in_page(request)


def _from_another_site(headers: Headers) -> bool:
    """Browsers send `Sec-Fetch-Site` over HTTPS and on loopback, and it holds behind a proxy."""
    if site := headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    origin = headers.get("origin", "")
    return bool(origin) and origin.partition("://")[2] != headers.get("host", "").lower()


def _follows_a_link(request: Request) -> bool:
    """The other site cannot read a page that opens in a tab of its own."""
    return request.method == "GET" and request.headers.get("sec-fetch-dest") == "document"
