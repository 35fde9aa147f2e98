"""Traces a broken view back to the changes that broke it."""

from collections.abc import Iterator

from cognee_iceberg.lineage.impact import why_broken
from cognee_iceberg.model import Change, ColumnRef, Lineage
from cognee_iceberg.render import phrases
from cognee_iceberg.store import Store, past


def explain(store: Store, catalog: str, view: Lineage) -> tuple[str, ...]:
    """Its own faults, those of the views beneath it, and the dated change behind each."""
    reasons = list(why_broken(view))
    lineages = {each.view: each for each in store.lineages(catalog)} if view.broken_upstream else {}
    chain = [view.view]
    missing = list(view.missing)
    for name in chain:
        lineage = lineages.get(name, view)
        chain += [
            upstream
            for upstream in lineage.broken_upstream
            if upstream in lineages and upstream not in chain
        ]
        if name != view.view:
            reasons += [f"in {name}, {fault}" for fault in lineage.faults]
            missing += lineage.missing
    causes = {next(_causes(store, catalog, ref), None): None for ref in missing}
    return (*reasons, *(f"cause: {phrases.change(cause, table=True)}" for cause in causes if cause))


def _causes(store: Store, catalog: str, missing: ColumnRef) -> Iterator[Change]:
    """Newest first. A renamed table's history is under its new name, so all are searched."""
    table = missing.table if missing.column else None
    for event in sorted(past.events(store, catalog, table, breaking=True), reverse=True):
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
