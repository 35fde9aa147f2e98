"""What manifests tell of a table's data: counts, sizes, and the days that date columns span."""

from datetime import date, datetime

from cognee_iceberg.model.value import Value

STATISTICS = "statistics"
"""The source of the signals that manifests give."""

COMMITS_READ = 100
"""How many of a table's newest commits one sync reads, and how many loads are kept."""


class ColumnStats(Value, frozen=True):
    """Each is None unless every data file records it."""

    null_fraction: float | None = None
    first_day: date | None = None
    last_day: date | None = None


class SpecSize(Value, frozen=True):
    """The data files that were written under one partition spec."""

    spec_id: int
    partitioning: tuple[str, ...]
    current: bool
    files: int
    rows: int
    bytes: int


class Skew(Value, frozen=True):
    """How unevenly rows lie over the partitions of the current spec."""

    largest_share: float
    """Of the rows, in the largest partition."""
    ratio: float
    """The largest partition against the mean."""
    partitions: int | None
    """None if it was measured within each load, as loads could not be matched by partition."""


class Statistics(Value, frozen=True, kw_only=True):
    """The data files of one commit. Rows that delete files hide are counted too."""

    commit: str | None = None
    files: int | None = None
    rows: int | None = None
    bytes: int | None = None
    delete_files: int | None = None
    specs: tuple[SpecSize, ...] = ()
    skew: Skew | None = None
    columns: dict[str, ColumnStats] = {}
    error: str | None = None
    """Why the last sync could not read the manifests. The rest is then the last good state."""


class FileCounts(Value, frozen=True):
    """Sums over some data files. Columns are Iceberg field ids."""

    files: int = 0
    rows: int = 0
    bytes: int = 0
    nulls: dict[int, int] = {}
    counted: dict[int, int] = {}
    """The rows of the files that record the column's nulls."""
    newest_fields: dict[int, int] = {}
    """Rows by the highest field id that their file records. Later columns are not in the file."""


class DaySpan(Value, frozen=True, array_like=True):
    """A date or time column in one manifest. Days count from 1970."""

    rows: int
    """Those of the files that record the column's bounds, or hold only nulls."""
    first: int | None = None
    last: int | None = None


class ManifestCounts(Value, frozen=True):
    """A manifest's live files. Manifests never change, so each is read once."""

    counts: FileCounts
    spec_id: int
    partition_rows: tuple[int, ...]
    """The rows of each partition, without its value. Empty if there are too many."""


class SchemaVersion(Value, frozen=True):
    table_uuid: str | None
    """Field ids mean the same only under one UUID."""
    names: dict[int, str]


class Load(Value, frozen=True, kw_only=True):
    """What one commit added and removed. Null counts are by field id, where all files give them."""

    commit: str
    at: datetime
    schema: str
    """A key of `ManifestLog.schemas`."""
    files: int = 0
    rows: int = 0
    bytes: int = 0
    nulls: dict[int, int] = {}
    removed_rows: int = 0
    removed_nulls: dict[int, int] = {}
    hidden_rows: int = 0
    """The records of the delete files that it added."""
    whole: bool = False
    """Whether the table then held no other rows."""
    follows: bool = True
    """False after a rebuild, or after commits that were not read."""
    sizes: str = ""
    """A digest of each added file's counts and sizes. No bound or partition value goes into it."""
    repeats: str | None = None
    """The earlier commit whose files it added again."""


class ManifestLog(Value, frozen=True):
    """What one sync leaves for the next, so that it reads only new manifests."""

    manifests: dict[str, ManifestCounts] = {}
    """Those of the current commit."""
    loads: tuple[Load, ...] = ()
    """Oldest first."""
    schemas: dict[str, SchemaVersion] = {}
    seen: frozenset[str] = frozenset()
    """The commits that were read, whether or not they made a load."""


DaySpans = dict[int, dict[str, DaySpan]]
"""By column, then by manifest. They are kept apart, so that one column's can be erased."""
