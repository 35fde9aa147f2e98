"""Works out a catalog's lineage and joins again, once its structure has changed."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import lru_cache

from cognee_iceberg.errors import SyncRunningError
from cognee_iceberg.model import Endpoint, SqlTrace, Table, split
from cognee_iceberg.model.facts import UniqueKey
from cognee_iceberg.model.jobs import JobTrace
from cognee_iceberg.model.provenance import INFERENCE, VIEW_SQL
from cognee_iceberg.store import Store, jobs, sources, view_inputs
from cognee_iceberg.store.locks import lock_for_agent, lock_for_jobs
from cognee_iceberg.store.personal_data import follow_personal_data


def relink(store: Store, catalog: str, skipped: Collection[int] | None = None) -> None:
    """`skipped` has the ids of the tables that a running sync has not confirmed."""
    if _relink(store, catalog, skipped):
        relink_readers(store, catalog)


def relink_readers(store: Store, catalog: str) -> None:
    """Trace again the views of other catalogs that may read this one's tables."""
    for other in _readers(store, catalog):
        with store.db.transaction(quiet=True):
            store.db.execute("INSERT INTO unlinked VALUES (?, '') ON CONFLICT DO NOTHING", (other,))
        with suppress(SyncRunningError), lock_for_agent(store, other):  # Else its sync does it.
            _relink(store, other, None)


def _readers(store: Store, catalog: str) -> list[str]:
    if not (others := {state.name for state in store.catalogs()} - {catalog}):
        return []
    ours = {name.casefold() for name in store.names(catalog)}
    return sorted(
        {
            view.catalog
            for view, trace in sources.every_fact(store.db, SqlTrace)
            if view.catalog in others
            if any(table.catalog == catalog for table in trace.elsewhere)
            or any(split(name)[0].casefold() == catalog.casefold() for name in trace.mentions)
            or any(name.casefold() in ours for name in trace.external)
        }
    )


def _relink(store: Store, catalog: str, skipped: Collection[int] | None) -> bool:
    """Returns whether any of its tables had changed."""
    unlinked = "SELECT name FROM unlinked WHERE catalog = ?"
    changed = {name for (name,) in store.db.rows(unlinked, catalog)}
    relink_jobs(store, every=any(changed))
    changed.update(name for (name,) in store.db.rows(f"{unlinked} AND name = ''", catalog))
    if not changed:
        return False
    from cognee_iceberg.analysis.joins import infer_joins
    from cognee_iceberg.lineage import Locator, trace_materialized, update_lineage

    kinds = store.kinds(catalog)
    known = sources.table_facts(store, catalog, SqlTrace, kinds)
    namespaces = [namespace.identifier for namespace in store.namespaces(catalog)]
    former, stale = view_inputs.former_names(store, catalog), _stale(store, catalog, skipped)
    views = [name for name, kind in kinds.items() if kind == "view"]
    others = {
        Endpoint(table.catalog, table.name): table
        for table in (jobs.known_tables(store.db) if views and len(store.catalogs()) > 1 else ())
        if table.catalog != catalog and not table.dropped
    }

    @lru_cache(maxsize=1024)
    def load(table: Endpoint) -> Table:
        return next(store.tables(table.catalog, [table.table]))

    locator = Locator(kinds, namespaces, store.surroundings(catalog), former, stale, others)
    traces, lineage = update_lineage(catalog, known, changed, views, load, locator)
    inputs = {n: old.mentions for n, old in known.items() if old.materialized and n not in changed}
    for name, used in (inputs | view_inputs.refresh_inputs(store, catalog, changed)).items():
        traces[name] = trace_materialized(used, locator)
        lineage[name] = traces[name].edges(Endpoint(catalog, name), {}, ())
    # A job may join this catalog's tables and write elsewhere.
    job_traces = (trace for _, trace in sources.every_fact(store.db, JobTrace))
    keys = sources.every_fact(store.db, UniqueKey)
    joins = infer_joins(catalog, store.tables(catalog), traces, job_traces, keys)
    no_longer_views = known.keys() - traces.keys()

    def tables(*groups: Iterable[str]) -> list[Endpoint]:
        return [Endpoint(catalog, name) for names in groups for name in sorted(names)]

    with store.db.transaction():
        read = (others[table] for trace in traces.values() for table in trace.elsewhere)
        if not jobs.are_current(store.db, read):
            return any(changed)  # That catalog's sync overtook this one. The next links again.
        facts = ((Endpoint(catalog, view), trace) for view, trace in traces.items())
        sources.put_facts(store, VIEW_SQL, tables(traces, no_longer_views), facts)
        edges = (edge for found in lineage.values() for edge in found)
        sources.put_edges(store, VIEW_SQL, tables(lineage, no_longer_views), edges)
        sources.put_edges(store, INFERENCE, tables(kinds), joins)
        follow_personal_data(store)
        store.db.execute("DELETE FROM unlinked WHERE catalog = ?", (catalog,))
        # Confirming a table changes nothing, so these must ask to be traced again.
        store.db.insert("unlinked", [(catalog, v) for v, t in traces.items() if t.provisional])
    return any(changed)


def relink_jobs(store: Store, *, every: bool) -> None:
    """Link the jobs of every source, or only those that an import has left unlinked."""
    if which := list(jobs.settings(store.db) if every else jobs.pending(store.db)):
        from cognee_iceberg.pipeline.job_linking import link_jobs

        with lock_for_jobs(store):
            link_jobs(store, which)


def _stale(store: Store, catalog: str, skipped: Collection[int] | None) -> set[str]:
    if skipped is None:
        sql = "SELECT name FROM live WHERE catalog = ? AND synced_at IS NOT NULL"
        return {name for (name,) in store.db.rows(sql, catalog)}
    return {name for (name,) in store.db.rows_in("SELECT name FROM live WHERE id IN", skipped)}
