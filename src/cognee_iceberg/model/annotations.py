"""What people and agents say about tables. It is the one thing that no sync can rebuild."""

from datetime import datetime
from typing import Literal

from cognee_iceberg.model.value import Value

AnnotationKind = Literal[
    "deprecated", "note", "description", "owner", "personal_data", "join", "not_join"
]

JOIN_KINDS = ("join", "not_join")

AGENT = "agent:"
"""An author whose name starts so is an agent, and may write only notes."""


class Annotation(Value, frozen=True, kw_only=True):
    id: str
    catalog: str
    table: str
    column: str | None = None
    kind: AnnotationKind
    text: str = ""
    """The note, description, owner or category, or the reason for a deprecation."""
    target_catalog: str | None = None
    target_table: str | None = None
    """With its catalog and column, the replacement or the other end of the join."""
    target_column: str | None = None
    author: str
    at: datetime
    column_was: str | None = None
    """The column's name and type when this was written."""
    changed: str | None = None
    """What has happened to the column since."""

    @property
    def by_agent(self) -> bool:
        return self.author.startswith(AGENT)

    @property
    def target(self) -> str:
        """The target's name, with its catalog if that is another. Empty if there is none."""
        name = ".".join(filter(None, (self.target_table, self.target_column)))
        return (
            f"{self.target_catalog}:{name}"
            if name and self.target_catalog != self.catalog
            else name
        )
