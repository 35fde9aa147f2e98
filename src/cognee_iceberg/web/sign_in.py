"""The form with which a browser signs in. The token travels only in the body of a POST."""

import re
from urllib.parse import parse_qsl, quote

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from cognee_iceberg.web.access import Access
from cognee_iceberg.web.bodies import read_body
from cognee_iceberg.web.guard import CHALLENGE
from cognee_iceberg.web.templating import render
from cognee_iceberg.web.urls import SIGN_IN, SIGN_OUT

_MAX_FORM_BYTES = 64 * 2**10
# Browsers read `//host`, `/\host` and the same with a tab or a line break inside as another site.
_OWN_PATH = re.compile(r"/(?:[a-z?][!-~]*)?")


def sign_in_page(request: Request) -> Response:
    """It stands in for the page that was asked for, and leads on to it."""
    path, query = quote(request.scope["path"]), request.scope["query_string"].decode("latin-1")
    return _form(request, f"{path}?{query}" if query else path, refused=False)


def sign_in_routes(access: Access) -> list[Route]:
    async def sign_in(request: Request) -> Response:
        if request.method != "POST":
            return _form(request, "/", refused=False)
        form = dict(parse_qsl((await read_body(request, _MAX_FORM_BYTES)).decode("latin-1")))
        onward = form["next"] if _OWN_PATH.fullmatch(form.get("next", "")) else "/"
        if not access.is_token(form.get("token", "").encode()):
            return _form(request, onward, refused=True)
        access.sign_in(request, response := RedirectResponse(onward, 303))
        return response

    async def sign_out(request: Request) -> Response:
        access.sign_out(request, response := RedirectResponse("/", 303))
        return response

    return [
        Route(SIGN_IN, sign_in, methods=["GET", "POST"]),
        Route(SIGN_OUT, sign_out, methods=["POST"]),
    ]


def _form(request: Request, onward: str, *, refused: bool) -> Response:
    response = render(request, "sign_in", 401, onward=onward, refused=refused)
    response.headers.update(CHALLENGE)
    return response
