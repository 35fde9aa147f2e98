"""One result of a search."""

from cognee_iceberg.model.value import Value


class Hit(Value, frozen=True):
    catalog: str
    name: str
    score: float
    """From 0 to 1. It orders the hits of one question and says nothing across questions."""
    why: str
    columns: tuple[str, ...] = ()
    """Those that match the question, best first."""
