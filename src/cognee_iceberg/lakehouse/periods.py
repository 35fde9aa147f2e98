"""Periods and past moments. A tag belongs to one table, so it can mean another time on each."""

from collections.abc import Mapping
from datetime import UTC, date, datetime
from itertools import pairwise
from typing import Literal, NamedTuple

from msgspec.structs import replace

from cognee_iceberg.analysis.personal import flag_personal_data
from cognee_iceberg.errors import InputError, UnknownNameError
from cognee_iceberg.lakehouse.dates import Span, parse_span
from cognee_iceberg.model import PersonalData, TableRecord
from cognee_iceberg.model.provenance import PERSON
from cognee_iceberg.model.table import match_columns
from cognee_iceberg.model.times import from_millis, now, to_millis
from cognee_iceberg.render import phrases
from cognee_iceberg.render.description import Description, describe
from cognee_iceberg.store import Store, past
from cognee_iceberg.text import counted, suggest

When = str | date | datetime
Side = Literal["since", "until"]


class Bound(NamedTuple):
    """The first or last millisecond that belongs to the period."""

    default_ms: int
    own_ms: Mapping[tuple[str, str], int]
    note: str

    def on(self, catalog: str, name: str) -> int:
        return self.own_ms.get((catalog, name), self.default_ms)

    @property
    def earliest_ms(self) -> int:
        return min(self.own_ms.values(), default=self.default_ms)


def bound(store: Store, when: When, side: Side) -> Bound:
    if isinstance(when, datetime):
        moment = when if when.tzinfo else when.replace(tzinfo=UTC)
        return _at(Span(moment, moment), side)
    text = str(when).strip()
    tags = past.tag_names(store) if isinstance(when, str) else []
    if text not in tags:
        if span := parse_span(text, now()):
            return _at(span, side)
        alike = [tag for tag in tags if tag.casefold() == text.casefold()]
        if len(alike) != 1:
            hint = suggest(text, tags) or (
                f" The newest tags are {', '.join(tags[:5])}." if tags else ""
            )
            raise InputError(
                f"{text!r} is not a date (2026-03-31), a duration (7d) or a tag.{hint}"
            )
        text = alike[0]
    return _tag(text, past.tagged(store, text), side)


def describe_past(store: Store, record: TableRecord, when: When) -> Description:
    """A table's structure at a time."""
    table = record.table
    moment = from_millis(bound(store, when, "until").on(table.catalog, table.name))
    created = next((change for change in record.changes if change.kind == "table_created"), None)
    if created and moment < created.at:
        known = "was created" if created.exact else "is known only from"
        raise UnknownNameError(
            f"Table {table.name} {known} {phrases.time(created.at)}, "
            f"which is after {phrases.time(moment)}."
        )
    lives = [c for c in record.changes if c.kind in ("table_dropped", "table_created")]
    for drop, back in pairwise(lives):
        if drop.kind == "table_dropped" and drop.at <= moment < back.at:
            raise UnknownNameError(
                f"Table {table.name} was dropped, {phrases.time(drop.at, exact=False)}, and "
                f"created again, {phrases.time(back.at, exact=back.exact)}. "
                f"No structure is known for {phrases.time(moment)}."
            )
    if revision := past.revision_at(store, table.catalog, table.name, moment):
        table = replace(revision.table, identifier=table.identifier)
    # A person's correction holds for a column's past too.
    was = match_columns(table, record.table, rebuilt=table.uuid != record.table.uuid)
    corrections = (
        (was[name].name, flag)
        for name, flag in record.every(PersonalData)
        if flag.source == PERSON and name in was
    )
    flags = (*flag_personal_data(table).items(), *corrections)
    then = TableRecord(table, facts=flags, unverified=record.unverified, synced_at=record.synced_at)
    return replace(describe(then), findings=[], as_of=moment, exact=not revision or revision.exact)


def _at(span: Span, side: Side) -> Bound:
    moment = span.start if side == "since" else span.end
    return Bound(to_millis(moment), {}, f"{side.capitalize()} {phrases.time(moment)}.")


def _tag(tag: str, times: Mapping[tuple[str, str], int], side: Side) -> Bound:
    # What came with the tagged snapshot is part of that release, not of the next.
    own = {table: at + (side == "since") for table, at in times.items()}
    latest = phrases.time(from_millis(max(times.values())))
    note = (
        f"{side.capitalize()} tag {tag}: the time of its snapshot on the "
        f"{counted(len(own), 'table')} with that tag, and the latest of those, "
        f"{latest}, on all others."
    )
    return Bound(max(own.values()), own, note)
