"""What a sync did."""

from collections.abc import Callable
from typing import Literal

import msgspec

from cognee_iceberg.errors import Cause
from cognee_iceberg.graph.publication import Publication
from cognee_iceberg.model import Value

Progress = Callable[[str, int, int], None]
"""Told the stage, how many of its tables are done, and how many it has. Called from any thread."""

Outcome = Literal["added", "updated", "unchanged", "removed"]

_EXAMPLES = 10
_SLOWEST = 3


class Failure(Value, frozen=True):
    """A table that could not be read, or a namespace that could not be listed."""

    name: str
    error: str
    cause: Cause


class Timing(Value, frozen=True):
    name: str
    seconds: float


class SyncReport(msgspec.Struct, kw_only=True):
    catalog: str
    address: str
    store: str
    dry_run: bool
    added: int = 0
    updated: int = 0
    unchanged: int = 0
    removed: int = 0
    examples: dict[Outcome, list[str]] = {}
    """The first few tables that were added, updated and removed."""
    renamed: dict[str, str] = {}
    """New names by old. Each also counts as updated."""
    failed: list[Failure] = []
    """Sorted by cause. Tables among or beneath them keep their last good state."""
    missing: int = 0
    """Tables that are gone from the catalog but kept, because removing so many needs consent."""
    outside_filters: int = 0
    unmatched: list[str] = []
    """Patterns to include that nothing in the catalog matches."""
    not_iceberg: int = 0
    dated_loosely: int = 0
    """Tables with changes dated "no later than", for want of their older metadata files."""
    slowest: list[Timing] = []
    embedded: int = 0
    """Texts embedded for the search index."""
    cognee: Publication | None = None
    behind: list[str] = []
    """Why the search index or Cognee did not catch up with the store. The next sync will."""
    seconds: float = 0.0

    @property
    def complete(self) -> bool:
        return not (self.failed or self.missing or self.behind)

    def count(self, outcome: Outcome, name: str) -> None:
        setattr(self, outcome, getattr(self, outcome) + 1)
        if outcome != "unchanged" and getattr(self, outcome) <= _EXAMPLES:
            self.examples.setdefault(outcome, []).append(name)

    def time(self, name: str, seconds: float) -> None:
        if len(self.slowest) < _SLOWEST or seconds > self.slowest[-1].seconds:
            self.slowest.append(Timing(name, round(seconds, 4)))
            self.slowest = sorted(self.slowest, key=lambda timing: -timing.seconds)[:_SLOWEST]
