"""What happened to a table's data: the part that data commits change."""

from datetime import datetime
from typing import Literal

from cognee_iceberg.model.value import Value

COMMITS_KEPT = 100
"""How many of a table's newest commits are kept, besides those that a branch or tag points at."""

WRITES_KEPT = 5
"""So many writes of data are kept however old, since empty commits can go on without end."""

CommitState = Literal["main", "branch", "staged", "rolled_back", "replaced"]


class Commit(Value, frozen=True):
    """A snapshot. A count that its writer did not record is None, never 0."""

    id: str
    """Text, because snapshot ids exceed what a JSON number holds."""
    at: datetime
    operation: str | None = None
    state: CommitState = "main"
    """`main` is in the current table's ancestry; `replaced` was, until a rebuild."""
    branches: tuple[str, ...] = ()
    """For the state `branch`, the branches whose ancestry holds it."""
    parent: str | None = None
    added_records: int | None = None
    deleted_records: int | None = None
    hidden_records: int | None = None
    """Those that it deleted by position, as merge-on-read does."""
    added_files: int | None = None
    deleted_files: int | None = None
    added_bytes: int | None = None
    changed_partitions: int | None = None
    total_records: int | None = None
    """Records in data files, those that delete files hide included. See `exact_rows`."""
    total_files: int | None = None
    total_delete_files: int | None = None
    total_bytes: int | None = None
    engine: str | None = None
    job: str | None = None
    wap_id: str | None = None
    rebuild: bool = False
    """True for the first commit after the table was replaced or made again under its name."""
    streaming: bool = False
    """True if Flink, Kafka Connect or Spark Structured Streaming made it."""
    summary: dict[str, str] = {}
    """The keys that its writer added to the snapshot's summary, such as `git_sha`."""

    @property
    def is_empty(self) -> bool:
        """Whether it appended nothing, as a stream does whose source has run dry."""
        # Writers leave out a count of zero. The totals show that this one records counts.
        counted = self.total_records is not None or self.added_records == 0
        return (
            self.operation == "append" and counted and not (self.added_records or self.added_files)
        )

    @property
    def is_write(self) -> bool:
        """Whether it changed the main branch's rows. A compaction (`replace`) does not."""
        on_main = self.state in ("main", "replaced")
        return on_main and self.operation != "replace" and not self.is_empty

    @property
    def exact_rows(self) -> int | None:
        """The table's row count after this commit, known only when no delete file hides any."""
        return self.total_records if self.total_delete_files == 0 else None


class Ref(Value, frozen=True):
    name: str
    kind: str
    """`branch` or `tag`."""
    commit: str
    at: datetime | None = None
    """The time of its commit. Iceberg does not record when a tag was made."""


class Rollback(Value, frozen=True):
    at: datetime
    to: str


class Tally(Value, frozen=True, array_like=True):
    """What one load, or all of an hour or a day, did to the main branch.

    A load is a commit that brings rows, with the delete before it if the two make one overwrite.
    A table keeps hundreds of tallies, so they are stored without names: add fields at the end.
    """

    at: datetime
    commit: str
    """With `at`, of its first load."""
    until: datetime
    last_commit: str
    loads: int = 0
    refreshes: int = 0
    """The loads that replaced every row."""
    added: int = 0
    deleted: int = 0
    """By the other loads. A refresh, or a delete on its own, shows in `before` and `after`."""
    partitions: int = 0
    """The most that one load changed."""
    before: int | None = None
    after: int | None = None
    """The table's `total_records`."""
    partial: bool = False
    """True if commits before it expired unseen, or a writer recorded no count."""

    @property
    def growth(self) -> int:
        """The rows that its loads gained, or lost if it is negative."""
        if self.refreshes:
            return (self.after or 0) - (self.before or 0)
        return self.added - self.deleted


class Activity(Value, frozen=True):
    commits: tuple[Commit, ...] = ()
    """Newest first. They outlive snapshot expiry, up to `COMMITS_KEPT`."""
    current: str | None = None
    refs: tuple[Ref, ...] = ()
    rollbacks: tuple[Rollback, ...] = ()
    snapshots: int = 0
    """How many snapshots the table's metadata holds now."""
    properties: dict[str, str] = {}
    """The table properties that move with the commits, such as a job's watermark."""
    depends_on: tuple[str, ...] | None = None
    """If it stores a Trino materialized view, the tables that the last refresh read."""
    tallies: tuple[Tally, ...] = ()
    """The commits that are too old to keep, oldest first, by day and then by hour."""

    @property
    def latest(self) -> Commit | None:
        """The commit that readers of the table see."""
        return next((commit for commit in self.commits if commit.id == self.current), None)
