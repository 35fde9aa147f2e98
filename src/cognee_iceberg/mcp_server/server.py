"""Serves the tools over stdio or streamable HTTP."""

import inspect
import socket
from collections.abc import Callable
from hmac import compare_digest
from typing import Any

import uvicorn
from mcp.server.auth.middleware.bearer_auth import BearerAuthBackend, RequireAuthMiddleware
from mcp.server.auth.provider import AccessToken
from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from starlette.middleware.authentication import AuthenticationMiddleware

from cognee_iceberg.errors import ConfigError
from cognee_iceberg.lakehouse import Lakehouse
from cognee_iceberg.lakehouse.api import QUERIES
from cognee_iceberg.mcp_server.note_tools import note_tools
from cognee_iceberg.mcp_server.tools import INSTRUCTIONS, tool
from cognee_iceberg.version import __version__

TOKEN_VARIABLE = "COGNEE_ICEBERG_MCP_TOKEN"

_READ_ONLY = ToolAnnotations(read_only_hint=True, idempotent_hint=True, open_world_hint=False)
_ADDS = ToolAnnotations(
    read_only_hint=False, destructive_hint=False, idempotent_hint=True, open_world_hint=False
)
_REMOVES = ToolAnnotations(read_only_hint=False, destructive_hint=True, open_world_hint=False)
# The SDK guards exactly these against DNS rebinding.
_LOOPBACK = ("127.0.0.1", "localhost", "::1")


class Server(MCPServer):
    def __init__(self, lakehouse: Lakehouse, notes_as: str | None = None) -> None:
        """With `notes_as`, agents may write notes, and their authors end in that name."""
        super().__init__(
            "cognee-iceberg", instructions=INSTRUCTIONS, version=__version__, log_level="WARNING"
        )
        self._tools = {query.tool: tool(query, lakehouse) for query in QUERIES}
        for query in QUERIES:
            self.add_tool(
                self._tools[query.tool],
                description=" ".join(query.description.split()),
                annotations=_READ_ONLY,
                structured_output=False,
            )
        if notes_as:
            for write, hints in zip(
                note_tools(lakehouse, notes_as), (_ADDS, _REMOVES), strict=True
            ):
                self._tools[write.__name__] = write
                about = " ".join((write.__doc__ or "").split())
                self.add_tool(write, description=about, annotations=hints, structured_output=False)

    async def call_tool(
        self, name: str, arguments: dict[str, Any], *args: Any, **kwargs: Any
    ) -> Any:
        # The SDK drops an unknown argument, and a misspelt filter would then match everything.
        if name in self._tools:
            known = [p for p in inspect.signature(self._tools[name]).parameters if p != "context"]
            if unknown := sorted(arguments.keys() - known):
                raise ToolError(
                    f"{name} has no argument {unknown[0]!r}. It takes: {', '.join(known)}."
                )
        return await super().call_tool(name, arguments, *args, **kwargs)

    def serve_http(
        self, host: str, port: int, token: str | None, announce: Callable[[str], None]
    ) -> None:
        if not token and host not in _LOOPBACK:
            raise ConfigError(
                f"Serving on {host} needs a bearer token. Set {TOKEN_VARIABLE} to a long secret."
            )
        app: Any = self.streamable_http_app(stateless_http=True, json_response=True, host=host)
        if token:
            for route in app.routes:
                route.app = RequireAuthMiddleware(route.app, required_scopes=[])
            app = AuthenticationMiddleware(app, BearerAuthBackend(_Token(token)))
        family, shown = (socket.AF_INET6, f"[{host}]") if ":" in host else (socket.AF_INET, host)
        try:
            listener = socket.create_server((host, port), family=family)
        except OSError as error:
            raise ConfigError(f"Cannot listen on {shown}:{port}: {error.strerror}") from error
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        announce(f"http://{shown}:{listener.getsockname()[1]}/mcp")
        uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])


class _Token:
    def __init__(self, token: str) -> None:
        self._token = token.encode()

    async def verify_token(self, token: str) -> AccessToken | None:
        if compare_digest(token.encode(), self._token):
            return AccessToken(token=token, client_id="agent", scopes=[])
        return None
