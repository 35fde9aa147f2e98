"""Works out a catalog's lineage and joins again, once its structure has changed."""

from collections.abc import Collection, Iterable
from functools import lru_cache

from cognee_iceberg.model import Endpoint, SqlTrace
from cognee_iceberg.model.facts import UniqueKey
from cognee_iceberg.model.jobs import JobTrace
from cognee_iceberg.model.provenance import INFERENCE, VIEW_SQL
from cognee_iceberg.store import Store, jobs, sources
from cognee_iceberg.store.locks import lock_for_jobs
from cognee_iceberg.store.personal_data import follow_personal_data


def relink(store: Store, catalog: str, skipped: Collection[int] | None = None) -> None:
    """`skipped` has the ids of the tables that a running sync has not confirmed."""
    unlinked = "SELECT name FROM unlinked WHERE catalog = ?"
    changed = {name for (name,) in store.db.rows(unlinked, catalog)}
    relink_jobs(store, every=any(changed))
    changed.update(name for (name,) in store.db.rows(f"{unlinked} AND name = ''", catalog))
    if not changed:
        return
    from cognee_iceberg.analysis.joins import infer_joins
    from cognee_iceberg.lineage import Locator, trace_materialized, update_lineage

    kinds = store.kinds(catalog)
    known = sources.table_facts(store, catalog, SqlTrace, kinds)
    namespaces = [namespace.identifier for namespace in store.namespaces(catalog)]
    former, stale = sources.former_names(store, catalog), _stale(store, catalog, skipped)
    locator = Locator(kinds, namespaces, store.surroundings(catalog), former, stale)
    traces, lineage = update_lineage(
        known,
        changed,
        [name for name, kind in kinds.items() if kind == "view"],
        lru_cache(maxsize=1024)(lambda name: next(store.tables(catalog, [name]))),
        locator,
    )
    inputs = {n: old.mentions for n, old in known.items() if old.materialized and n not in changed}
    for name, read in (inputs | sources.refresh_inputs(store, catalog, changed)).items():
        traces[name] = trace_materialized(read, locator)
        lineage[name] = traces[name].edges(Endpoint(catalog, name), {}, ())
    # A job may join this catalog's tables and write elsewhere.
    job_traces = (trace for _, trace in sources.every_fact(store.db, JobTrace))
    keys = sources.every_fact(store.db, UniqueKey)
    joins = infer_joins(catalog, store.tables(catalog), traces, job_traces, keys)
    no_longer_views = known.keys() - traces.keys()

    def tables(*groups: Iterable[str]) -> list[Endpoint]:
        return [Endpoint(catalog, name) for names in groups for name in sorted(names)]

    with store.db.transaction():
        facts = ((Endpoint(catalog, view), trace) for view, trace in traces.items())
        sources.put_facts(store, VIEW_SQL, tables(traces, no_longer_views), facts)
        edges = (edge for found in lineage.values() for edge in found)
        sources.put_edges(store, VIEW_SQL, tables(lineage, no_longer_views), edges)
        sources.put_edges(store, INFERENCE, tables(kinds), joins)
        follow_personal_data(store)
        store.db.execute("DELETE FROM unlinked WHERE catalog = ?", (catalog,))
        # Confirming a table changes nothing, so these must ask to be traced again.
        store.db.insert("unlinked", [(catalog, v) for v, t in traces.items() if t.provisional])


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
