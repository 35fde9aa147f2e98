"""Masks all that a store holds again, by today's rules. Every migration ends with it."""

from collections.abc import Sequence

from msgspec import msgpack
from msgspec.structs import replace

from cognee_iceberg.analysis.annotations import masked
from cognee_iceberg.analysis.personal import personal_data_facts
from cognee_iceberg.jobs.openlineage.runs import Run
from cognee_iceberg.metadata.masking import mask_sql, mask_text
from cognee_iceberg.metadata.remasking import (
    remask_described,
    remask_fact,
    remask_history,
    remask_job,
    remask_state,
)
from cognee_iceberg.model import MASK
from cognee_iceberg.model.facts import fact_type
from cognee_iceberg.model.jobs import LIFECYCLE, Job
from cognee_iceberg.store import annotations, jobs
from cognee_iceberg.store.database import batches, pack, unpack
from cognee_iceberg.store.sources import TOUCH
from cognee_iceberg.store.store import Store, StoredTable
from cognee_iceberg.store.writer import Update, Writer


def remask_store(store: Store) -> None:
    for catalog in store.catalogs():
        name, writer = catalog.name, Writer(store, catalog.name)
        store.db.execute(
            "UPDATE catalogs SET address = ?, warehouse = ? WHERE name = ?",
            (mask_text(catalog.address), catalog.warehouse and mask_text(catalog.warehouse), name),
        )
        changed = [new for old in store.namespaces(name) if (new := remask_described(old)) != old]
        writer.put_namespaces(changed, [], store.surroundings(name))
        tables = list(store.stored(name).values())
        for batch in batches(tables):
            _rewrite(store, writer, [u for table in batch if (u := _remasked(store, table))])
        writer.mark_unverified({t.name: mask_text(t.unverified) for t in tables if t.unverified})
    leaky = (each for each in annotations.every(store.db) if masked(each.said) != each.said)
    annotations.write(store, [replace(each, said=masked(each.said)) for each in leaky])
    _remask_imports(store)
    # A stamp quotes why its table was unverified. One that no longer fits has it drawn again.
    sql = "SELECT publication, name, part, stamp FROM published WHERE stamp LIKE ?"
    store.db.executemany(
        "UPDATE published SET stamp = ? WHERE publication = ? AND name = ? AND part = ?",
        [(MASK, *key) for *key, stamp in store.db.rows(sql, "%: %") if mask_text(stamp) != stamp],
    )


def _remask_imports(store: Store) -> None:
    db = store.db
    for source in jobs.settings(db):
        for names in batches([job.name for job in jobs.stored_jobs(db, source)]):
            held = jobs.load_jobs(db, source, names).values()
            jobs.put_jobs(db, source, [_remasked_job(source, job) for job in held])
    for asset, kind, body in db.rows("SELECT asset, kind, body FROM facts WHERE job <> ''"):
        if (new := remask_fact(old := unpack(body, fact_type(kind)))) != old:
            db.execute(
                "UPDATE facts SET body = ? WHERE asset = ? AND body = ?", (pack(new), asset, body)
            )
            db.execute(f"{TOUCH} = ?", (asset,))
            db.execute("UPDATE assets SET indexed_by = NULL WHERE id = ?", (asset,))
            db.execute("DELETE FROM search_entries WHERE asset = ?", (asset,))


def _remasked_job(source: str, job: Job) -> Job:
    """The next import builds the job again from its state, and would bring old text back."""
    job = remask_job(job)
    if not job.state or job.name == LIFECYCLE:
        return job
    if not source.startswith("openlineage:"):
        return replace(job, state=msgpack.encode(_masked_strings(msgpack.decode(job.state))))
    runs = msgpack.decode(job.state, type=dict[str, Run])
    for run in runs.values():
        run.error = mask_text(run.error)
        if run.sql:
            at, text, dialect = run.sql
            run.sql = at, mask_sql(text, dialect), dialect
    return replace(job, state=msgpack.encode(runs, order="deterministic"))


def _masked_strings(value: object, key: str = "") -> object:
    match value:
        case str():
            return value if key in ("id", "writer") else mask_text(value)
        case list():
            return [_masked_strings(each, key) for each in value]
        case dict():
            return {name: _masked_strings(each, name) for name, each in value.items()}
    return value


def _remasked(store: Store, stored: StoredTable) -> Update | None:
    """None for a table that needs no mask and has none."""
    if not (old := store.state(stored.id)):
        return None
    past = store.history(stored.id)
    state, history = remask_state(old), remask_history(past, old.table)
    if (state, history) == (old, past) and MASK.encode() not in pack(state.table):
        return None
    state = replace(state, cursor=replace(state.cursor, remasked=True))
    return Update(stored, state, None, history, personal_data_facts(state.table))


def _rewrite(store: Store, writer: Writer, updates: Sequence[Update]) -> None:
    """Nothing was read from the catalog, so a table stays as old, and as dropped, as it was."""
    db, ids = store.db, [update.stored.id for update in updates if update.stored]
    times = list(db.rows_in("SELECT synced_at, dropped_at, id FROM assets WHERE id IN", ids))
    for table in ("changes", "revisions", "search_entries"):
        db.executemany(f"DELETE FROM {table} WHERE asset = ?", [(id,) for id in ids])
    writer.put(updates)
    db.executemany("UPDATE assets SET synced_at = ?, dropped_at = ? WHERE id = ?", times)
