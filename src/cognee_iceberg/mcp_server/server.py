"""The tools as an MCP server. It speaks stdio by itself, and web/server.py gives it HTTP."""

import inspect
from typing import Any

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

from cognee_iceberg.lakehouse import Lakehouse
from cognee_iceberg.lakehouse.api import QUERIES
from cognee_iceberg.mcp_server.note_tools import note_tools
from cognee_iceberg.mcp_server.tools import INSTRUCTIONS, tool
from cognee_iceberg.version import __version__

_READ_ONLY = ToolAnnotations(read_only_hint=True, idempotent_hint=True, open_world_hint=False)
_ADDS = ToolAnnotations(
    read_only_hint=False, destructive_hint=False, idempotent_hint=True, open_world_hint=False
)
_REMOVES = ToolAnnotations(read_only_hint=False, destructive_hint=True, open_world_hint=False)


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
