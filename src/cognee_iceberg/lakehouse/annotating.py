"""Changes to the annotations. Each runs in the caller's transaction, and keeps to the limits."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import datetime
from typing import TYPE_CHECKING

from msgspec.structs import replace

from cognee_iceberg.errors import InputError, UnknownNameError
from cognee_iceberg.model import Endpoint, Value
from cognee_iceberg.model.annotations import AGENT, Annotation
from cognee_iceberg.store import Store, annotations, past
from cognee_iceberg.store.annotations import LiveColumns, StoredAnnotation
from cognee_iceberg.store.personal_data import follow_personal_data
from cognee_iceberg.text import clipped, folded, plain

if TYPE_CHECKING:
    from cognee_iceberg.lakehouse.notes_file import ImportedAnnotation

MAX_ANNOTATIONS = 50_000
MAX_NOTES_A_TABLE = 100
# Agents have limits of their own, so that one in a loop leaves room for people.
MAX_BY_AGENTS = 5_000
MAX_BY_AGENTS_A_TABLE = 20


class ImportedNotes(Value, frozen=True):
    added: int
    updated: int
    unchanged: int
    superseded: int
    """Entries for which the store or the file has something newer, such as a later owner."""
    waiting: int
    """Annotations in the file whose table or column is dropped, or not synced yet."""
    misplaced: list[str]
    """The ids that the file has on another table or column than the store. They did not move."""
    waiting_for: list[str]
    """What the waiting ones name, as `catalog:table.column`, so that a misspelling shows."""


def add(store: Store, drafts: Sequence[Annotation]) -> list[Annotation]:
    """Store annotations of one table, each in place of any that it supersedes."""
    from cognee_iceberg.analysis.annotations import accepted, new_id

    db, catalog, table = store.db, drafts[0].catalog, drafts[0].table
    new = [StoredAnnotation(accepted(replace(draft, id=new_id()))) for draft in drafts]
    new = list(map(LiveColumns(db, new).bound, new))
    if len({each.slot for each in new}) < len(new):
        raise InputError("A join cannot be both confirmed and rejected.")
    held, written = annotations.naming(db, catalog, [table]), []
    for each in new:
        rivals = [old for old in held if old.slot == each.slot]
        if [(_content(r), r.said.column_was) for r in rivals] == [
            (_content(each), each.said.column_was)
        ]:
            written.append(rivals[0])
            continue
        if each.said.kind == "note" and not rivals:
            _check_room_for(each, held)
        _write(store, [each], rivals)
        written.append(each)
    return [each.said for each in written]


def take_back(store: Store, id: str, author: str, catalogs: Collection[str] | None) -> Annotation:
    from cognee_iceberg.analysis.annotations import author_name

    id = clipped(plain(id).strip(), 100)
    found = annotations.with_id(store.db, id)
    if not found or (catalogs is not None and found[0].said.catalog not in catalogs):
        raise UnknownNameError(f"There is no annotation {id!r}. Listing the notes gives their ids.")
    said, author = found[0].said, author_name(author)
    if author.startswith(AGENT) and said.author != author:
        raise InputError(
            f"An agent can remove only its own notes, and {author} did not write {id}."
        )
    _write(store, [], found)
    return said


def merge(store: Store, entries: Sequence["ImportedAnnotation"]) -> ImportedNotes:
    """Add a file's entries. One whose id is known stays where it is, and takes the file's text."""
    held = {each.said.id: each for each in annotations.every(store.db)}
    present = _PresentNames(store)
    given = [StoredAnnotation(present.of(entry)) for entry in entries]
    live = LiveColumns(store.db, [*given, *held.values()])
    given = list(map(live.bound, given))
    # One that has never found its table or column may have been misspelt, and so can move.
    removed = [
        held.pop(each.said.id)
        for each in given
        if (old := held.get(each.said.id))
        and _place(old) != _place(each)
        and present.lacks(old.said)
    ]
    slots = defaultdict(list)
    for each in held.values():
        slots[each.slot].append(each)

    known = [(held[each.said.id], each) for each in given if each.said.id in held]
    edited = [
        replace(old, said=replace(old.said, text=new.said.text))
        for old, new in known
        if old.said.text != new.said.text and old.said.kind == new.said.kind
    ]
    newest = {each.slot: each for each in sorted(given, key=lambda each: each.said.at)}
    newest = {slot: each for slot, each in newest.items() if each.said.id not in held}
    added, unchanged = [], len(known) - len(edited)
    for slot, each in newest.items():
        if _content(each) in map(_content, slots[slot]):
            unchanged += 1
        elif all(old.said.at <= each.said.at for old in slots[slot]):
            added.append(each)
            removed += slots[slot]
    gone = {each.said.id for each in removed}
    _write(store, [*added, *(each for each in edited if each.said.id not in gone)], removed)

    kept = held.keys() | {each.said.id for each in added}
    annotations.retire(store.db, {each.said.id for each in given} - kept)
    placed = [*(old for old, _ in known), *newest.values()]
    waiting = [each.said for each in placed if not live.has_both_ends(each)]
    return ImportedNotes(
        added=len(added),
        updated=len(edited),
        unchanged=unchanged,
        superseded=len(given) - len(added) - len(edited) - unchanged,
        waiting=len(waiting),
        misplaced=[old.said.id for old, new in known if _place(old) != _place(new)],
        waiting_for=sorted(set(map(_names, waiting))),
    )


def count_unknown(
    store: Store, held: Sequence[StoredAnnotation], entries: Sequence["ImportedAnnotation"]
) -> int:
    """How many of a file's entries say what is not held, and was not taken back here either."""
    present, retired = (
        _PresentNames(store),
        annotations.retired(store.db, (e.said.id for e in entries)),
    )
    texts, contents = {each.said.id: each.said.text for each in held}, set(map(_content, held))
    return sum(
        entry.said.id not in retired
        and texts.get(entry.said.id) != entry.said.text
        and _content(StoredAnnotation(present.of(entry))) not in contents
        for entry in entries
    )


class _PresentNames:
    """A file may spell a table in another case, or as it was before a rename."""

    def __init__(self, store: Store) -> None:
        self._held: dict[tuple[str, str], str] = {}
        self._renamed: dict[tuple[str, str], tuple[str, datetime]] = {}
        for catalog in (state.name for state in store.catalogs()):
            names = store.stored(catalog)
            self._held |= {(catalog, folded(name)): name for name in names}
            self._held |= {(catalog, name): name for name in names}
            for event in sorted(past.events(store, catalog, breaking=True), key=lambda e: e[:4]):
                if (change := event.change()).kind == "table_renamed" and change.old:
                    self._renamed[catalog, change.old] = change.table, change.at

    def lacks(self, said: Annotation) -> bool:
        """Whether a table or column that it names has never been seen."""
        tables = (said.catalog, said.table), (said.target_catalog or "", said.target_table or "")
        unseen = any(name and self._held.get((catalog, name)) != name for catalog, name in tables)
        return unseen or bool(said.column and not said.column_was)

    def of(self, entry: "ImportedAnnotation") -> Annotation:
        def present(catalog: str, name: str) -> str:
            if held := self._held.get((catalog, name)) or self._held.get((catalog, folded(name))):
                return held
            new, renamed_at = self._renamed.get((catalog, name), (name, said.at))
            # What was written after the rename is about a new table of the old name.
            return name if entry.dated and said.at > renamed_at else new

        said = entry.said
        far = said.target_table and present(said.target_catalog or "", said.target_table)
        return replace(said, table=present(said.catalog, said.table), target_table=far)


def _write(
    store: Store, put: Sequence[StoredAnnotation], remove: Sequence[StoredAnnotation]
) -> None:
    before = annotations.counts(store.db)
    annotations.write(store, put, remove)
    annotations.retire(store.db, [each.said.id for each in remove])
    limits = (MAX_ANNOTATIONS, "annotations"), (MAX_BY_AGENTS, "notes by agents")
    for was, count, (most, what) in zip(before, annotations.counts(store.db), limits, strict=True):
        if count > max(was, most):
            raise InputError(f"A store holds at most {most:,} {what}. Remove some first.")
    if any(each.said.kind == "personal_data" for each in (*put, *remove)):
        follow_personal_data(store)


def _check_room_for(note: StoredAnnotation, held: Sequence[StoredAnnotation]) -> None:
    by_agent = note.said.by_agent
    most, who = (MAX_BY_AGENTS_A_TABLE, "agents") if by_agent else (MAX_NOTES_A_TABLE, "people")
    if sum(each.said.kind == "note" and each.said.by_agent == by_agent for each in held) >= most:
        raise InputError(f"{note.table} has {most} notes by {who}, the limit. Remove one first.")


def _names(said: Annotation) -> str:
    about = Endpoint(said.catalog, said.table, said.column or "")
    return f"{said.catalog}:{about}" + (f" and {said.target}" if said.target else "")


def _content(stored: StoredAnnotation) -> tuple[object, ...]:
    return stored.said.text, *_place(stored)


def _place(stored: StoredAnnotation) -> tuple[object, ...]:
    said = stored.said
    return said.kind, stored.table, said.column, stored.target, said.target_column
