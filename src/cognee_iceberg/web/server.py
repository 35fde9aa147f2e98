"""One app for `serve` and `mcp --http`, and the socket that it listens on."""

import socket
from collections.abc import Callable

import uvicorn
from mcp.server.transport_security import TransportSecuritySettings
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from cognee_iceberg.errors import ConfigError, LakehouseError
from cognee_iceberg.lakehouse import Lakehouse
from cognee_iceberg.mcp_server.server import Server
from cognee_iceberg.web.access import MCP_TOKEN_VARIABLE, TOKEN_VARIABLE, Access
from cognee_iceberg.web.errors import error_response
from cognee_iceberg.web.events import EventReceiver, ImportEvents
from cognee_iceberg.web.guard import Guard
from cognee_iceberg.web.pages import page_routes
from cognee_iceberg.web.sign_in import sign_in_page, sign_in_routes
from cognee_iceberg.web.urls import LINEAGE_API, MCP, STATIC

MAX_MCP_BYTES = 4 * 2**20

_LOOPBACK = ("127.0.0.1", "localhost", "::1")


def create_app(
    lakehouse: Lakehouse,
    host: str,
    token: str = "",
    *,
    pages: bool = True,
    notes_as: str | None = None,
    import_events: ImportEvents | None = None,
) -> ASGIApp:
    """MCP, with the pages unless `pages` is false, and OpenLineage if given where to store it."""
    if not token and host not in _LOOPBACK:
        raise ConfigError(
            f"Serving on {host} needs a token. "
            f"Set {TOKEN_VARIABLE} (or {MCP_TOKEN_VARIABLE}) to a long secret."
        )
    access = Access(token)
    app = Server(lakehouse, notes_as).streamable_http_app(
        streamable_http_path=MCP,
        stateless_http=True,
        json_response=True,
        max_request_body_size=MAX_MCP_BYTES,
        # The guard does this for every route.
        transport_security=TransportSecuritySettings(enable_dns_rebinding_protection=False),
    )
    if pages:
        _add_pages(app, lakehouse, access)
        receive = EventReceiver(import_events).receive if import_events else _refuse_events
        app.routes.append(Route(LINEAGE_API, receive, methods=["POST"]))
    form = sign_in_page if pages else None
    return Guard(app, access, loopback=host in _LOOPBACK, sign_in_page=form)


def listen(app: ASGIApp, host: str, port: int, announce: Callable[[str], None]) -> None:
    """Serve until stopped. `announce` is given the URL, whose port may be one the system chose."""
    family, shown = (socket.AF_INET6, f"[{host}]") if ":" in host else (socket.AF_INET, host)
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise ConfigError(f"Cannot listen on {shown}:{port}: {error.strerror}") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    announce(f"http://{shown}:{listener.getsockname()[1]}")
    config = uvicorn.Config(app, log_level="warning", ws="none", server_header=False)
    uvicorn.Server(config).run([listener])


def _add_pages(app: Starlette, lakehouse: Lakehouse, access: Access) -> None:
    app.state.access = access
    app.routes.extend(page_routes(lakehouse))
    app.routes.extend(sign_in_routes(access) if access.required else ())
    app.mount(STATIC, StaticFiles(packages=[("cognee_iceberg.web", "static")]))
    for kind in (HTTPException, LakehouseError, Exception):
        app.add_exception_handler(kind, error_response)


def _refuse_events(request: Request) -> Response:
    raise HTTPException(404, "This server takes no events. Start it with --accept-lineage.")
