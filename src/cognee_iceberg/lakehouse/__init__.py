"""The query API. The command line and the MCP server are thin skins over it."""

from cognee_iceberg.lakehouse.api import Lakehouse

__all__ = ["Lakehouse"]
