"""What is wrong with one table's governance and upkeep, each finding with its evidence."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import get_args

from cognee_iceberg.analysis.freshness import Schedule, cadence, is_overdue
from cognee_iceberg.analysis.personal import stray_declarations
from cognee_iceberg.model import MASK, Activity, Finding, PersonalData, SqlTrace, Table, TableRecord
from cognee_iceberg.model.edges import OUTSIDE
from cognee_iceberg.model.facts import Described, Fact
from cognee_iceberg.model.findings import FindingKind, Signal
from cognee_iceberg.model.jobs import JobTrace
from cognee_iceberg.model.owners import stated_owners
from cognee_iceberg.text import abridged, listed, size

MIB = 1024 * 1024
DEFAULT_TARGET_FILE_SIZE = 512 * MIB
SMALL_SHARE_OF_TARGET = 1 / 16
MANY_FILES = 50
MANY_FILES_PARTITIONED = 200
"""Higher, because even a compacted table has a file for each partition."""
MANY_DELETE_FILES = 10
DELETE_FILE_SHARE = 0.1
MANY_SNAPSHOTS = 200

SIGNAL_KINDS = (
    "volume_anomaly",
    "null_spike",
    "duplicate_load",
    "rollback",
    "failed_test",
    "failed_run",
)
ABOUT_ACTIVITY = ("small_files", "delete_files", "snapshot_buildup", "overdue", *SIGNAL_KINDS)
"""The kinds of finding that a data commit can raise or clear."""

CHECKUP = "checkup"
"""The source of every `Checkup`."""
CHECKED_KINDS = (
    *("no_owner", "no_description", "bad_declaration", "secret_in_properties"),
    *("small_files", "delete_files", "snapshot_buildup"),
)
"""The kinds of finding that it can hold."""

_KINDS = get_args(FindingKind)

# Stars that someone typed: a rule, `***bold***` or `*** BANNER ***`.
_DECORATION = re.compile(
    r"\*{4,}|(?:(?<!\S)\*{3}\w[^*=:]{0,200}|^\*{3} [^*=:]{1,200}|\*{3} [^*=:a-z]{1,200})"
    r"\*{3}(?![^\s.,:;!])",
    re.MULTILINE,
)


class Checkup(Fact, frozen=True):
    """What a table's own metadata shows. A sync stores it, so that an audit reads no commits."""

    findings: tuple[Finding, ...]
    schedule: Schedule | None


def check(table: Table, activity: Activity) -> Checkup:
    findings = (
        *_no_owner(table),
        *_no_description(table),
        *_properties(table, activity),
        *_files(table, activity),
        *_snapshots(activity),
    )
    pace = cadence(activity)
    return Checkup(findings, pace.schedule() if pace else None, source=CHECKUP)


def audit(record: TableRecord, *, as_stored: bool = False) -> list[Finding]:
    """Every finding. A table is overdue only if it was when a sync last confirmed it.

    `as_stored` says that the record is as the store gave it, so that its checkup still holds.
    """
    stored = record.known(Checkup).get("") if as_stored else None
    checkup = stored or check(record.table, record.activity)
    own: dict[str, Finding] = {found.kind: found for found in checkup.findings}
    if record.owner:
        own.pop("no_owner", None)
    if "no_description" in own and record.every(Described):
        del own["no_description"]
        own |= {found.kind: found for found in _no_description(record.effective_table())}
    findings = [*own.values(), *_personal_data(record)]
    findings.sort(key=lambda found: _KINDS.index(found.kind))
    findings += _sql(record)
    schedule, synced_at = checkup.schedule, record.synced_at
    if schedule and synced_at and is_overdue(schedule.due, synced_at, record.unverified):
        findings.append(Finding("overdue", schedule.describe(synced_at), at=schedule.due))
    return findings + _signals(record)


def _signals(record: TableRecord) -> list[Finding]:
    """Newest first. Where commits and manifests tell of the same load, one of them is enough."""
    found = {
        (signal.kind, column, signal.commit or (signal.at, signal.evidence)): Finding(
            signal.kind, signal.evidence, column or None, signal.at
        )
        for column, signal in sorted(record.every(Signal), key=lambda pair: pair[1].at)
        if not signal.cleared_at
    }
    return list(found.values())[::-1]


def _no_owner(table: Table) -> Iterator[Finding]:
    if not table.owner:
        accounts = ", ".join(map("=".join, stated_owners(table.properties).items()))
        yield Finding(
            "no_owner",
            f"only a process's account is named: {accounts}"
            if accounts
            else "no property names an owner",
        )


def _no_description(table: Table) -> Iterator[Finding]:
    if not table.description:
        named = [column for column in table.columns if not column.slot]
        documented = sum(1 for column in named if column.doc)
        yield Finding(
            "no_description",
            f"no comment on the {table.kind}; columns with one: {documented:,} of {len(named):,}",
        )


def _personal_data(record: TableRecord) -> Iterator[Finding]:
    if flags := record.known(PersonalData):
        by_category = defaultdict(list)
        for name in filter(flags.__contains__, ["", *(c.name for c in record.table.columns)]):
            by_category[flags[name].category].append(name or "the table as a whole")
        yield Finding(
            "personal_data",
            "; ".join(f"{category}: {listed(names)}" for category, names in by_category.items()),
        )


def _properties(table: Table, activity: Activity) -> Iterator[Finding]:
    if stray := list(stray_declarations(table)):
        yield Finding("bad_declaration", "; ".join(abridged(stray, 8)))
    properties = table.properties | activity.properties
    secrets = [key for key, value in properties.items() if _held_a_secret(value)]
    if secrets:
        yield Finding(
            "secret_in_properties",
            f"whoever can load the {table.kind} can read a secret in {', '.join(sorted(secrets))}",
        )


def _held_a_secret(value: str) -> bool:
    return MASK in value and MASK in _DECORATION.sub("", value)


def _files(table: Table, activity: Activity) -> Iterator[Finding]:
    latest = activity.latest
    if not latest or not latest.total_files:
        return
    files, deletes = latest.total_files, latest.total_delete_files or 0
    many = MANY_FILES_PARTITIONED if table.partitioning else MANY_FILES
    if files >= many and latest.total_bytes:
        mean, target = latest.total_bytes / files, _target_file_size(table)
        if mean < target * SMALL_SHARE_OF_TARGET:
            yield Finding(
                "small_files",
                f"{files:,} data files average {size(mean)}, against a target of {size(target)}",
            )
    if deletes >= max(MANY_DELETE_FILES, files * DELETE_FILE_SHARE):
        yield Finding("delete_files", f"{deletes:,} delete files against {files:,} of data")


def _target_file_size(table: Table) -> int:
    stated = table.properties.get("write.target-file-size-bytes", "")
    return int(stated) if re.fullmatch(r"[0-9]{1,18}", stated) else DEFAULT_TARGET_FILE_SIZE


def _snapshots(activity: Activity) -> Iterator[Finding]:
    pinned = len({ref.commit for ref in activity.refs})
    if activity.snapshots - pinned >= MANY_SNAPSHOTS:
        yield Finding(
            "snapshot_buildup",
            f"{activity.snapshots:,} snapshots are kept, and branches and tags point at {pinned:,}",
        )


def _sql(record: TableRecord) -> Iterator[Finding]:
    trace = record.known(SqlTrace).get("")
    if trace and trace.broken:
        yield Finding("broken_view", "; ".join(abridged(trace.broken, 8)))
    if trace and trace.unparsed:
        named = [table.table for table in trace.may_read if table.catalog != OUTSIDE]
        suspects = f"its text names {listed(named)}" if named else "its text names no known table"
        yield Finding("unparsed_sql", f"{trace.unparsed}; {suspects}")
    for _, job in record.every(JobTrace):
        if job.unparsed:
            yield Finding("unparsed_sql", f"job {job.job} of {job.source}: {job.unknown}")
