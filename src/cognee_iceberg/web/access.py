"""Who is let in: whoever sends the token, and the browsers that have signed in with it."""

import os
import secrets
from hmac import compare_digest
from time import time

from starlette.requests import Request
from starlette.responses import Response

TOKEN_VARIABLE, MCP_TOKEN_VARIABLE = "COGNEE_ICEBERG_TOKEN", "COGNEE_ICEBERG_MCP_TOKEN"

SESSION_SECONDS = 12 * 3600
_MOST_SESSIONS = 10_000


def configured_token() -> str:
    given = (os.environ.get(name, "").strip() for name in (TOKEN_VARIABLE, MCP_TOKEN_VARIABLE))
    return next(filter(None, given), "")


class Access:
    """A session is a random id that only this process knows, so it tells nothing of the token."""

    def __init__(self, token: str) -> None:
        self.required = bool(token)
        self._token = os.fsencode(token)
        self._expiries: dict[str, float] = {}

    def is_token(self, given: bytes) -> bool:
        return compare_digest(given.strip(), self._token)

    def has_token(self, request: Request) -> bool:
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        return scheme.lower() == "bearer" and self.is_token(given.encode("latin-1"))

    def has_session(self, request: Request) -> bool:
        return self._expiries.get(request.cookies.get(_cookie(request), ""), 0) > time()

    def sign_in(self, request: Request, response: Response) -> None:
        if len(self._expiries) >= _MOST_SESSIONS:
            del self._expiries[next(iter(self._expiries))]
        session = secrets.token_urlsafe(32)
        self._expiries[session] = time() + SESSION_SECONDS
        response.set_cookie(
            _cookie(request),
            session,
            max_age=SESSION_SECONDS,
            httponly=True,
            samesite="lax",  # With `strict`, a link in a ticket would always ask for the token.
            # Behind a TLS proxy, only the browser's own header tells that it speaks HTTPS.
            secure=request.headers.get("origin", "").startswith("https:"),
        )

    def sign_out(self, request: Request, response: Response) -> None:
        self._expiries.pop(request.cookies.get(_cookie(request), ""), None)
        response.delete_cookie(_cookie(request), httponly=True)


def _cookie(request: Request) -> str:
    """Browsers share cookies among a host's ports, so two servers need two names."""
    return f"cognee_iceberg_{request.scope['server'][1]}"
