"""How each fact is said in one line of plain text, the same in cards, documents and terminals."""

from collections.abc import Iterable
from datetime import UTC, datetime

from cognee_iceberg.model import Change, Commit, Finding, PartitionField
from cognee_iceberg.model.provenance import CATALOG, INFERENCE, NAMESPACE, PERSON
from cognee_iceberg.text import clipped, counted, plain, size

_SUBJECTS = {
    "type_changed": "type of column {column}",
    "nullability_changed": "nullability of column {column}",
    "doc_changed": "comment on column {column}",
    "default_changed": "default of column {column}",
    "identifier_changed": "identifier fields",
    "partitioning_changed": "partitioning",
    "sort_order_changed": "sort order",
    "owner_changed": "owner",
    "description_changed": "description",
    "property_changed": "property {key}",
    "location_changed": "location",
    "format_version_changed": "format version",
}


def time(at: datetime, *, exact: bool = True) -> str:
    """`2025-03-01 14:05:09 UTC`, after `no later than` where it is only a bound."""
    return f"{'' if exact else 'no later than '}{at.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"


def synced(last: datetime | None, oldest: datetime | None) -> str:
    """When a catalog was synced, and how old the tables are that its last sync left out."""
    skipped = f", but some tables not since {time(oldest)}" if oldest else ""
    return time(last) + skipped if last else "never finished"


def overdue(last: datetime, due: datetime) -> str:
    return f"no data written since {time(last)}; the write expected by {time(due)} has not come"


def finding(found: Finding) -> str:
    """Its evidence, after its time and column if it has them. `overdue` gives its own times."""
    when = [time(found.at)] if found.at and found.kind != "overdue" else []
    where = ", ".join(when + ([f"column {found.column}"] if found.column else []))
    return plain(f"{where}: {found.evidence}" if where else found.evidence)


def partitioning(fields: Iterable[PartitionField]) -> str:
    """`partitioned by day(placed_at), bucket[16](customer_id)`, or `unpartitioned`."""
    terms = ", ".join(map(str, fields))
    return plain(f"partitioned by {terms}") if terms else "unpartitioned"


def change(event: Change, *, table: bool = False) -> str:
    """When, on which table if asked, and what: `2025-… UTC: column fax dropped (breaking)`."""
    where = f"{plain(event.table)}: " if table else ""
    return f"{time(event.at, exact=event.exact)}: {where}{what_changed(event)}"


def what_changed(event: Change) -> str:
    """A change without its time: `column amount renamed to total`."""
    old, new = (clipped(value, 200) if value else "none" for value in (event.old, event.new))
    match event.kind:
        case "table_replaced" if event.new:
            said = f"{old} replaced by a {new}"
        case "table_created" | "table_replaced" | "table_dropped" | "view_sql_changed":
            said = event.kind.replace("_", " ").replace("sql", "SQL")
        case "table_renamed":
            said = f"table renamed from {old} to {new}"
        case "column_renamed":
            said = f"column {old} renamed to {new}"
        case "column_added":
            said = f"column {event.column} added" + (f" ({new})" if event.new else "")
        case "column_dropped":
            said = f"column {event.column} dropped" + (f" (was {old})" if event.old else "")
        case kind:
            subject = _SUBJECTS[kind].format(column=event.column, key=event.key)
            said = f"{subject} changed from {old} to {new}"
    return plain(said) + (" (breaking)" if event.breaking else "")


def commit(snapshot: Commit) -> str:
    """When, what, where and by whom. A count that was not recorded is left out."""
    counts = [
        f"{counted(number, noun)} {verb}"
        for number, noun, verb in (
            (snapshot.added_records, "record", "added"),
            (snapshot.deleted_records, "record", "deleted"),
            (snapshot.added_files, "file", "added"),
            (snapshot.deleted_files, "file", "deleted"),
        )
        if number
    ]
    clauses = [", ".join([snapshot.operation or "unknown operation", *counts]), rows(snapshot)]
    if snapshot.rebuild:
        clauses.append("rebuilt the table")
    if snapshot.state != "main":
        clauses.append(_state(snapshot))
    if snapshot.engine:
        clauses.append(f"by {snapshot.engine}")
    if snapshot.job:
        clauses.append(f"job {snapshot.job}")
    return plain(f"{time(snapshot.at)}: {'; '.join(clauses)}")


def rows(snapshot: Commit) -> str:
    """The size of the table after a commit: a row count, an upper bound, or unknown."""
    if snapshot.exact_rows is not None:
        return f"{counted(snapshot.exact_rows, 'row')} in all"
    if snapshot.total_records is None:
        return "row count unknown"
    bound = f"at most {counted(snapshot.total_records, 'row')}"
    if snapshot.total_delete_files:
        return f"{bound} ({counted(snapshot.total_delete_files, 'delete file')} not counted)"
    return bound


def table_size(snapshot: Commit) -> str:
    """What is known of the rows, files and bytes after a commit."""
    files, bytes = snapshot.total_files, snapshot.total_bytes
    known = (
        snapshot.total_records is not None and rows(snapshot).removesuffix(" in all"),
        files is not None and counted(files, "data file"),
        bytes is not None and size(bytes),
    )
    return ", ".join(said for said in known if said)


def _state(snapshot: Commit) -> str:
    match snapshot.state:
        case "branch":
            return f"only on branch {', '.join(snapshot.branches)}"
        case "staged":
            return "staged, not published" + (f" ({snapshot.wap_id})" if snapshot.wap_id else "")
        case "rolled_back":
            return "rolled back"
        case _:
            return "from before a rebuild"


def sourced(text: str | None, source: str | None) -> str:
    """A text with where it is from, unless that is the catalog or our own inference."""
    if source is None or source in (CATALOG, INFERENCE):
        return text or ""
    name = "a person" if source == PERSON else source.replace(f"{NAMESPACE}:", "namespace ", 1)
    return f"{text or ''} (from {name})".lstrip()
