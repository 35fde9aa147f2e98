"""Works out lineage, personal data and joins again, as far as a change of structure reaches."""

from collections.abc import Collection
from contextlib import suppress

from cognee_iceberg.errors import SyncRunningError
from cognee_iceberg.model import SqlTrace, fingerprint
from cognee_iceberg.store import Store, jobs, link_queue, linked, name_index, sources
from cognee_iceberg.store.link_queue import LinkWork, Queued
from cognee_iceberg.store.locks import lock_for_agent, lock_for_jobs
from cognee_iceberg.store.personal_data import follow_personal_data
from cognee_iceberg.version import __version__


def relink(store: Store, catalog: str, skipped: Collection[int] | None = None) -> None:
    """`skipped` has the ids of the tables that a running sync has not confirmed."""
    _relink_others(store, _relink(store, catalog, skipped))


def relink_readers(store: Store, catalog: str) -> None:
    """Trace again the views of other catalogs that read one that is forgotten."""
    views = [
        view
        for view, trace in sources.every_fact(store.db, SqlTrace)
        if any(table.catalog == catalog for table in trace.elsewhere)
    ]
    with store.db.transaction():
        link_queue.add_named(store.db, LinkWork.TRACE, views)
    _relink_others(store, {view.catalog for view in views})


def relink_jobs(store: Store, *, every: bool = False, keys: Collection[int] = ()) -> None:
    """Link `every` source, or those that are left unlinked or seek a table with one of the keys."""
    db = store.db
    if jobs.settings(db) if every or keys else jobs.pending(db):
        from cognee_iceberg.pipeline.job_linking import link_jobs, sources_to_link

        with lock_for_jobs(store):
            link_jobs(store, jobs.settings(db) if every else sources_to_link(store, keys))


def _relink_others(store: Store, catalogs: Collection[str]) -> None:
    for other in sorted(catalogs):
        with suppress(SyncRunningError), lock_for_agent(store, other):  # Else its sync does it.
            _relink(store, other, None)


def _relink(store: Store, catalog: str, skipped: Collection[int] | None) -> set[str]:
    """Returns the other catalogs in which views must now be traced again.

    It can be killed between its transactions: the changed tables stay `unlinked` until the last.
    """
    db = store.db
    names = linked.unlinked(db, catalog) - {""}
    changed = linked.changed_ids(db, catalog, names)
    old_keys = name_index.indexed_keys(db, changed)
    new_keys = {
        table.id: name_index.keys_of(table) for table in name_index.known_tables(db, changed)
    }
    keys = set(map(name_index.key_of, names)).union(*old_keys.values(), *new_keys.values())
    relink_jobs(store, keys=keys)
    if not changed and not linked.unlinked(db, catalog):
        return set()
    from cognee_iceberg.pipeline.join_linking import JoinUpdate
    from cognee_iceberg.pipeline.view_linking import ViewUpdate, keys_of_changes, namespace_keys

    before = linked.state(db, catalog)
    surroundings = fingerprint(store.surroundings(catalog))
    now = linked.LinkState(__version__, namespace_keys(store, catalog), surroundings)
    seeking = name_index.views_seeking(db, keys | keys_of_changes(before, now))
    elsewhere = {id: other for id, other in seeking.items() if other != catalog}
    queued = Queued(db, LinkWork.TRACE, catalog)
    suspects = queued.assets | seeking.keys() - elsewhere.keys()
    views = ViewUpdate(store, catalog, names, changed, suspects, skipped)
    with db.transaction():
        link_queue.add(db, LinkWork.TRACE, elsewhere)
        if not views.save():  # Another catalog's sync overtook this one. The next links again.
            return set(elsewhere.values())
        queued.done()
        link_queue.add(db, LinkWork.FLAGS, changed)
        follow_personal_data(store, changes_only=True)

    joins = JoinUpdate(store, catalog, changed, anew=before.version != now.version)
    with db.transaction():
        name_index.put_keys(db, catalog, old_keys, new_keys)
        joins.save()
        # Confirming a table changes nothing, so provisional views must ask to be traced again.
        linked.finish(db, catalog, now, again=views.provisional)
    return set(elsewhere.values())
