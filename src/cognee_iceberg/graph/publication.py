"""What one publish did."""

from cognee_iceberg.model import Value


class Publication(Value, frozen=True):
    location: str
    """Which Cognee: its system folder, or its database server."""
    dataset: str
    written: int = 0
    """Nodes and edges that were added or rewritten."""
    removed: int = 0
    """Nodes and edges that were deleted, not counting the edges that went with a node."""
    embedded: int = 0
    """Texts that the embedder was given."""
