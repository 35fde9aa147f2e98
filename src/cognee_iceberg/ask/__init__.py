"""A question in words, answered from the store's exact results and Cognee's graph."""

from cognee_iceberg.ask.answer import Answer, ask
from cognee_iceberg.ask.exact import Source

__all__ = ["Answer", "Source", "ask"]
