"""Traces a broken view or job back to the changes that broke it."""

from collections.abc import Iterable, Iterator

from cognee_iceberg.model import Change, Endpoint, SqlTrace, TableRecord
from cognee_iceberg.render import phrases
from cognee_iceberg.store import Store, past, sources


def explain(store: Store, record: TableRecord) -> tuple[str, ...]:
    """A view's own faults, those of the views beneath it, and the dated change behind each."""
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
    causes = (f"cause: {phrases.change(c, table=True)}" for c in removals(store, missing))
    return (*reasons, *causes)


def removals(store: Store, missing: Iterable[Endpoint]) -> list[Change]:
    """The drop or rename that last took each of these names away, where there was one."""
    return list(filter(None, {next(_removals(store, ref), None): None for ref in missing}))


def _removals(store: Store, missing: Endpoint) -> Iterator[Change]:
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
