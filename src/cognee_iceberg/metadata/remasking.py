"""Brings what older rules masked in line with today's, without reading the catalog."""

from collections.abc import Mapping
from typing import TypeVar

from msgspec.structs import replace

from cognee_iceberg.metadata.columns import mask_default
from cognee_iceberg.metadata.masking import mask_properties, mask_sql, mask_text, mask_value
from cognee_iceberg.model import MASK, Change, Column, Namespace, Table, split
from cognee_iceberg.model.facts import Described, Fact, Owned
from cognee_iceberg.model.findings import Signal
from cognee_iceberg.model.history import History, TableState
from cognee_iceberg.model.jobs import Claim, External, Job, Sql
from cognee_iceberg.model.owners import owner_in

Commented = TypeVar("Commented", Table, Namespace)
Text = TypeVar("Text", str, str | None)

_FREE_TEXT_CHANGES = ("doc_changed", "description_changed", "location_changed", "type_changed")


def remask_state(state: TableState) -> TableState:
    activity, cursor = state.activity, state.cursor
    commits = tuple(
        replace(
            c,
            engine=_text(c.engine),
            job=_text(c.job),
            wap_id=_text(c.wap_id),
            summary=mask_properties(c.summary),
        )
        for c in activity.commits
    )
    return replace(
        state,
        table=_table(state.table),
        activity=replace(
            activity, commits=commits, properties=mask_properties(activity.properties)
        ),
        cursor=replace(
            cursor,
            properties=mask_properties(cursor.properties),
            column_docs={name: mask_text(doc) for name, doc in cursor.column_docs.items()},
            moving=frozenset(map(mask_text, cursor.moving)),
            streaks={mask_text(key): streak for key, streak in cursor.streaks.items()},
        ),
    )


def remask_history(history: History, current: Table) -> History:
    dialect = next((query.dialect for query in current.view.queries), "") if current.view else ""
    return History(
        [_change(change, dialect) for change in history.changes],
        [replace(revision, table=_table(revision.table)) for revision in history.revisions],
    )


def remask_job(job: Job) -> Job:
    writes = (replace(write, sql=write.sql and _sql(write.sql)) for write in job.writes)
    claims = (Claim.of(claim.about, remask_fact(claim.fact), claim.column) for claim in job.claims)
    return replace(job, writes=tuple(writes), claims=tuple(claims))


def remask_fact(fact: Fact) -> Fact:
    match fact:
        case Described():
            return replace(fact, text=mask_text(fact.text))
        case Owned():
            return replace(fact, owner=mask_value("owner", fact.owner))
        case Signal():
            return replace(fact, evidence=mask_text(fact.evidence))
        case External():
            return replace(fact, url=_text(fact.url))
    return fact


def _sql(sql: Sql) -> Sql:
    temporary = tuple((name, _sql(each)) for name, each in sql.temporary)
    return replace(sql, text=mask_sql(sql.text, sql.dialect), temporary=temporary)


def remask_described(thing: Commented) -> Commented:
    """The owner is worked out again too, so that a new rule for owners is no change of owner."""
    properties = mask_properties(thing.properties)
    description, owner = _text(thing.description), owner_in(properties)
    return replace(thing, properties=properties, description=description, owner=owner)


def _table(table: Table) -> Table:
    view = table.view
    return replace(
        remask_described(table),
        columns=tuple(map(_column, table.columns)),
        location=_text(table.location),
        view=view
        and replace(
            view, queries=tuple(replace(q, sql=mask_sql(q.sql, q.dialect)) for q in view.queries)
        ),
    )


def _column(column: Column) -> Column:
    default, initial = (
        each and mask_default(split(column.name)[-1], each)
        for each in (column.default, column.initial_default)
    )
    kind, doc = mask_text(column.type), _text(column.doc)
    return replace(column, type=kind, doc=doc, default=default, initial_default=initial)


def _change(change: Change, dialect: str) -> Change:
    def masked(text: str) -> str:
        if change.kind == "view_sql_changed":
            return mask_sql(text, dialect)
        if change.kind == "default_changed":
            return mask_default(split(change.column or "_")[-1], text)
        if change.kind in ("owner_changed", "property_changed"):
            return mask_value(change.key or "owner", text)
        return mask_text(text) if change.kind in _FREE_TEXT_CHANGES else text

    old, new = (text and masked(text) for text in (change.old, change.new))
    return replace(change, old=old, new=new, key=_text(change.key))


def _text(text: str | None) -> str | None:
    return text and mask_text(text)


def reconcile(stored: Table, read: Table) -> Table:
    """The stored table, with the text just read wherever the two differ only in what is masked.

    What older rules masked wrongly cannot be unmasked in the store, and is no change when it
    comes back.
    """
    columns = {column.name: column for column in read.columns}
    columns_by_id = {column.id: column for column in read.columns}
    view = stored.view
    if view and read.view:
        sql = {query.dialect: query.sql for query in read.view.queries}
        queries = (replace(q, sql=_newer(q.sql, sql.get(q.dialect, ""))) for q in view.queries)
        view = replace(view, queries=tuple(queries))
    return replace(
        stored,
        columns=tuple(
            replace(old, doc=_newer(old.doc, new.doc), default=_newer(old.default, new.default))
            for old in stored.columns
            for new in [columns.get(old.name) or columns_by_id.get(old.id, old)]
        ),
        properties=_newer_properties(stored.properties, read.properties),
        description=_newer(stored.description, read.description),
        owner=_newer(stored.owner, read.owner),
        location=_newer(stored.location, read.location),
        view=view,
    )


def _newer_properties(stored: Mapping[str, str], read: Mapping[str, str]) -> dict[str, str]:
    found = {}
    for key, value in stored.items():
        # Keys are masked too, and several may have become one.
        keys = [new for new in read if differ_only_in_masks(key, new)] if MASK in key else []
        for new in keys or [key]:
            found[new] = _newer(value, read.get(new, value))
    return found


def _newer(stored: Text, read: Text) -> Text:
    return read if stored and read and differ_only_in_masks(stored, read) else stored


def differ_only_in_masks(one: str, other: str) -> bool:
    return _stands_for(one, other) or _stands_for(other, one)


def _stands_for(masked: str, text: str) -> bool:
    """Whether some text in the place of each mask would make the two equal."""
    if MASK not in masked:
        return masked == text
    first, *middle, last = masked.split(MASK)
    position = len(first)
    for part in middle:
        if (found := text.find(part, position)) < 0:
            return False
        position = found + len(part)
    return text.startswith(first) and text.endswith(last, position)
