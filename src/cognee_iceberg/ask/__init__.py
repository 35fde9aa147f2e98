"""Questions in words, answered from the store's exact results and Cognee's graph."""

from cognee_iceberg.ask.answer import Answer, ask
from cognee_iceberg.ask.attachment import attach, detach
from cognee_iceberg.ask.known import Source

__all__ = ["Answer", "Source", "ask", "attach", "detach"]
