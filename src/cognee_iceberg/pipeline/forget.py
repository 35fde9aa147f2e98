"""Erases a catalog, a table or an import from the store and from Cognee, and from nowhere else."""

from collections.abc import Callable

from cognee_iceberg.errors import CogneeError, EmbedderError, SyncRunningError, UnknownNameError
from cognee_iceberg.graph.settings import load_cognee
from cognee_iceberg.home import PathLike, find_store
from cognee_iceberg.model import Value, split
from cognee_iceberg.pipeline.imports import remove_source
from cognee_iceberg.pipeline.linking import relink, relink_jobs, relink_readers
from cognee_iceberg.store import Store, annotations
from cognee_iceberg.store.ledger import targets
from cognee_iceberg.store.locks import lock_for_sync
from cognee_iceberg.store.personal_data import follow_personal_data
from cognee_iceberg.store.search_entries import prune
from cognee_iceberg.store.writer import Writer
from cognee_iceberg.text import suggest


class ForgetReport(Value, frozen=True):
    catalog: str
    removed: int
    """How many tables the store held and no longer does."""
    behind: list[str]
    """Why a Cognee dataset may still hold what the store has forgotten."""
    annotations: int = 0
    """How many went with the tables. No sync brings them back."""


class ForgottenSource(Value, frozen=True):
    source: str
    behind: list[str]


async def forget(
    catalog: str,
    table: str | None = None,
    *,
    dry_run: bool = False,
    prepare_cognee: Callable[[], None] = lambda: None,
    home: PathLike | None = None,
    store: str | None = None,
) -> ForgetReport:
    """Erase a catalog, or one table or namespace of it, history included.

    Names must be exact. What is still in the catalog returns with the next sync that selects it.
    With `dry_run` it only counts.
    `prepare_cognee` is called before Cognee is imported, if it must be.
    """
    with Store.open(find_store(home, store)) as opened:
        # A catalog that only Cognee still holds is one whose last `forget` did not finish.
        if not opened.catalog(catalog) and (table or not targets(opened, catalog)):
            known = [state.name for state in opened.catalogs()]
            raise UnknownNameError(f"There is no catalog {catalog!r}.{suggest(catalog, known)}")
        covers = _covering(opened, catalog, table)
        if dry_run:
            said = annotations.forget(opened, catalog, covers, dry_run=True)
            return ForgetReport(catalog, sum(map(covers, opened.names(catalog))), [], said)
        with await lock_for_sync(opened, catalog):
            before, tables = len(opened.names(catalog)), set(opened.stored(catalog))
            if table is None:
                with opened.db.transaction():
                    said = annotations.forget(opened, catalog, covers)
                    Writer(opened, catalog).forget_catalog()
                    follow_personal_data(opened, everywhere=True)
                relink_jobs(opened, every=True)
                relink_readers(opened, catalog)
                # Jobs now read outside datasets in its place.
                follow_personal_data(opened, everywhere=True)
            else:
                said = _forget_below(opened, catalog, covers)
            removed = before - len(opened.names(catalog))
            tables -= opened.stored(catalog).keys()
            behind = await _withdraw(opened, catalog, tables, prepare_cognee)
            return ForgetReport(catalog, removed, behind, said)


async def forget_source(
    source: str,
    *,
    prepare_cognee: Callable[[], None] = lambda: None,
    home: PathLike | None = None,
    store: str | None = None,
) -> ForgottenSource:
    """Erase what an import brought. `sql:nightly` may be given as `nightly`."""
    with Store.open(find_store(home, store)) as opened:
        name, behind = remove_source(opened, source), []
        for catalog in (state.name for state in opened.catalogs()):
            if any(target.behind for target in targets(opened, catalog)):
                try:
                    with await lock_for_sync(opened, catalog):
                        behind += await _withdraw(opened, catalog, set(), prepare_cognee)
                except SyncRunningError:
                    behind.append(f"Catalog {catalog!r} is being synced. Its next sync catches up.")
        return ForgottenSource(name, behind)


def _covering(store: Store, catalog: str, name: str | None) -> Callable[[str], bool]:
    """A test of whether a table is among those to forget. A namespace's name takes a last dot."""
    if name is None:
        return lambda table: True
    tables = set(store.stored(catalog))
    namespaces = {namespace.name for namespace in store.namespaces(catalog)}
    if name in tables:
        return lambda table: table == name
    if name in namespaces:
        return lambda table: table.startswith(f"{name}.")
    if annotations.on(store.db, catalog, [name]):  # They wait for a table that was never synced.
        return lambda table: table == name
    raise UnknownNameError(
        f"Catalog {catalog!r} has no table or namespace {name!r}."
        + suggest(name, tables | namespaces)
    )


def _forget_below(store: Store, catalog: str, covers: Callable[[str], bool]) -> int:
    """Returns how many annotations it erased."""
    stored = store.stored(catalog)
    tables = set(filter(covers, stored))
    namespaces = {each.name for each in store.namespaces(catalog) if covers(f"{each.name}.")}
    # They are still in the catalog, so the views that read them are not broken.
    live = (split(table) for table in tables if not stored[table].dropped_at)
    surroundings = store.surroundings(catalog).updated(unsynced=live)
    writer = Writer(store, catalog)
    with store.db.transaction():
        said = annotations.forget(store, catalog, covers)
        writer.forget([stored[table] for table in tables])
        writer.put_namespaces([], sorted(namespaces), surroundings)
    relink(store, catalog)
    prune(store, catalog)
    return said


async def _withdraw(
    store: Store, catalog: str, tables: set[str], prepare_cognee: Callable[[], None]
) -> list[str]:
    if not targets(store, catalog):
        return []
    try:
        prepare_cognee()
        load_cognee()
        from cognee_iceberg.graph.connection import location
        from cognee_iceberg.graph.publisher import withdraw
    except (CogneeError, EmbedderError) as error:
        return [str(error)]
    behind = []
    for target in targets(store, catalog):
        if target.location != location():
            behind.append(
                f"Dataset {target.dataset!r} is in another Cognee, at {target.location}. With its "
                "settings, sync the catalog or forget it again."
            )
            continue
        try:
            await withdraw(store, catalog, target.dataset, tables)
        except (CogneeError, EmbedderError) as error:
            behind.append(str(error))
    return behind
