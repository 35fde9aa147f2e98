"""What can be wrong with a table."""

from datetime import datetime
from typing import Literal

from cognee_iceberg.model.facts import Fact
from cognee_iceberg.model.value import Value

FindingKind = Literal[
    "no_owner",
    "no_description",
    "personal_data",
    "bad_declaration",
    "secret_in_properties",
    "small_files",
    "delete_files",
    "snapshot_buildup",
    "overdue",
    "broken_view",
    "unparsed_sql",
    "volume_anomaly",
    "null_spike",
    "duplicate_load",
    "rollback",
    "failed_test",
    "failed_run",
]


class Finding(Value, frozen=True):
    kind: FindingKind
    evidence: str
    column: str | None = None
    at: datetime | None = None
    """When it happened, for a finding that is an event."""


class Signal(Fact, frozen=True):
    """Something that went wrong at a known time. It is a finding until it is cleared."""

    kind: FindingKind
    at: datetime
    evidence: str
    commit: str | None = None
    cleared_at: datetime | None = None
    until: datetime | None = None
    """If it judges several commits as one, the time of the last."""
    tentative: bool = False
    """True if it is worth a look, but the table is noisy enough for it to be chance."""
