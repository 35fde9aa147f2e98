"""Works out lineage, personal data and joins again, as far as a change of structure reaches."""

import gc
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress

from cognee_iceberg.errors import SyncRunningError
from cognee_iceberg.model import SqlTrace, fingerprint
from cognee_iceberg.store import Store, jobs, link_queue, linked, name_index, sources
from cognee_iceberg.store.link_queue import LinkWork, Queued
from cognee_iceberg.store.locks import lock_for_agent, lock_for_jobs
from cognee_iceberg.store.name_index import NameChanges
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


def relink_jobs(store: Store, *, every: bool = False, changes: NameChanges | None = None) -> None:
    """Link `every` source, or else what an import left unlinked and what `changes` reach."""
    db = store.db
    if jobs.settings(db) if every or changes else jobs.pending(db):
        from cognee_iceberg.pipeline.job_linking import link_jobs

        with lock_for_jobs(store):
            link_jobs(store, jobs.settings(db) if every else jobs.pending(db), changes)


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
    name_changes = NameChanges(db, catalog, changed, names)
    relink_jobs(store, changes=name_changes if name_changes.keys else None)
    if not changed and not linked.unlinked(db, catalog):
        return set()
    from cognee_iceberg.pipeline.join_linking import JoinUpdate
    from cognee_iceberg.pipeline.view_linking import ViewUpdate, keys_of_changes, namespace_keys

    before = linked.state(db, catalog)
    surroundings = fingerprint(store.surroundings(catalog))
    now = linked.LinkState(__version__, namespace_keys(store, catalog), surroundings)
    seeking = name_index.views_seeking(db, name_changes.keys | keys_of_changes(before, now))
    elsewhere = {id: other for id, other in seeking.items() if other != catalog}
    queued = Queued(db, LinkWork.TRACE, catalog)
    suspects = queued.assets | seeking.keys() - elsewhere.keys()
    views = ViewUpdate(store, catalog, names, changed, suspects, skipped)
    with db.transaction():
        link_queue.add(db, LinkWork.TRACE, elsewhere)
        if not views.save():  # Another catalog's sync overtook this one. The next links again.
            return set(elsewhere.values())
        queued.done()
        follow_personal_data(store, changed)

    with _no_garbage_collection():
        joins = JoinUpdate(store, catalog, changed, anew=before.version != now.version)
        with db.transaction():
            name_changes.save()
            joins.save()
            # Confirming a table changes nothing, so provisional views must ask to be traced again.
            linked.finish(db, catalog, now, again=views.provisional)
        del joins
    return set(elsewhere.values())


@contextmanager
def _no_garbage_collection() -> Iterator[None]:
    """Inferring joins keeps many objects, and searching them for cycles is slow and finds none."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
