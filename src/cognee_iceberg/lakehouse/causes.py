"""Traces a broken view back to the changes that broke it."""

from collections.abc import Iterator

from cognee_iceberg.model import Change, Endpoint, SqlTrace, TableRecord
from cognee_iceberg.render import phrases
from cognee_iceberg.store import Store, past, sources


def explain(store: Store, record: TableRecord) -> tuple[str, ...]:
    """Its own faults, those of the views beneath it, and the dated change behind each."""
    if not (own := record.known(SqlTrace).get("")):
        return ()
    reasons, missing = list(own.broken), list(own.missing)
    seen, level = {record.table.name}, set(own.broken_upstream)
    while level := level - seen:
        seen |= level
        traces = sources.table_facts(store, record.table.catalog, SqlTrace, level)
        for name, trace in sorted(traces.items()):
            reasons += [f"in {name}, {fault}" for fault in trace.faults]
            missing += trace.missing
            level.update(trace.broken_upstream)
    causes = {next(_causes(store, ref), None): None for ref in missing}
    return (*reasons, *(f"cause: {phrases.change(cause, table=True)}" for cause in causes if cause))


def _causes(store: Store, missing: Endpoint) -> Iterator[Change]:
    """Newest first. A renamed table's history is under its new name, so all are searched."""
    table = missing.table if missing.column else None
    for event in sorted(past.events(store, missing.catalog, table, breaking=True), reverse=True):
        change = event.change()
        match change.kind:
            case "column_dropped":
                gone = change.column
            case "column_renamed" | "table_renamed":
                gone = change.old
            case "table_dropped":
                gone = change.table
            case _:
                continue
        if f"{missing.column or missing.table}.".casefold().startswith(f"{gone}.".casefold()):
            yield change
