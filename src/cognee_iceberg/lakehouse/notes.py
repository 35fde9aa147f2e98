"""Reading and writing annotations."""

import getpass
import re
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from msgspec.structs import replace

from cognee_iceberg.errors import InputError, UnknownNameError
from cognee_iceberg.home import PathLike
from cognee_iceberg.lakehouse import names
from cognee_iceberg.lakehouse.annotating import ImportedNotes, add, count_unknown, merge, take_back
from cognee_iceberg.lakehouse.base import AnyTable, BaseQueries, InCatalog, Limit, Offset, span
from cognee_iceberg.lakehouse.queries import query
from cognee_iceberg.model import Endpoint
from cognee_iceberg.model.annotations import Annotation, AnnotationKind
from cognee_iceberg.model.times import now
from cognee_iceberg.render.notes import Note
from cognee_iceberg.render.results import Page
from cognee_iceberg.store import Store, annotations
from cognee_iceberg.text import counted

_NAME = re.compile(r"(?:[^\s./]+\.)+(?!\d)[^\s./]+")
"""Not a version, a date or a link."""
_MOST_DOTS = 12


class NoteQueries(BaseQueries):
    @query("list_notes", "finance.orders", "--kind deprecated", if_empty="No notes.")
    def notes(
        self,
        table: AnyTable = None,
        *,
        kind: Annotated[AnnotationKind | None, "Only this kind."] = None,
        catalog: InCatalog = None,
        limit: Limit = 0,
        offset: Offset = 0,
    ) -> Page[Note]:
        """List what people and agents have said about tables.

        These are notes, deprecations, owners, descriptions, and corrections to personal data and
        joins. An author that starts with "agent:" is an agent.
        """
        with self._store() as store:
            among, name = names.scope(store, catalog, table)
            stored = annotations.on(store.db, among[0], [name]) if name else self._held(store)
            stored = [each for each in stored if not catalog or each.said.catalog in among]
            in_sight = annotations.in_sight(store, stored)
            found = [each for each in in_sight if kind in (None, each.said.kind)]
            shown = annotations.shown(store.db, found[span(limit, offset)])
        remarks = []
        if hidden := len(stored) - len(in_sight):
            remarks.append(
                f"Out of sight, until what they name is synced: {counted(hidden, 'annotation')}."
            )
        return Page(map(Note.of, shown), len(found), remarks)

    def annotate(
        self,
        table: str | None = None,
        *,
        column: str | None = None,
        note: str | None = None,
        owner: str | None = None,
        description: str | None = None,
        deprecated: bool | str = False,
        replaced_by: str | None = None,
        personal_data: str | None = None,
        joins: str | None = None,
        not_joins: str | None = None,
        remove: str | None = None,
        author: str | None = None,
    ) -> Note:
        """Say something about a table or a column, or take it back. It takes effect at once.

        Args:
            table: What it is about.
            column: One of the table's columns, if it is about that.
            note: Free text.
            owner: The table's owner, over any other.
            description: A description, over any other.
            deprecated: True, or the reason, or the name of the replacement.
            replaced_by: The replacement. It implies `deprecated`.
            personal_data: The column's category. `none` clears its flag.
            joins: Confirms the column's join to this `namespace.table.column`.
            not_joins: Rejects that join.
            remove: The id of an annotation to delete.
            author: By default the login name. One that starts with `agent:` can only add notes
                and remove its own.

        Returns:
            The annotation. Several are written together or not at all, and the first is returned.
        """
        author = login() if author is None else author
        deprecates = deprecated not in (False, None) or replaced_by is not None
        reason = deprecated if isinstance(deprecated, str) else ""
        if replaced_by is None and _NAME.fullmatch(reason):
            reason, replaced_by = "", reason
        given: dict[AnnotationKind, tuple[str | None, str | None]] = {
            "note": (note, None),
            "deprecated": (reason if deprecates else None, replaced_by),
            "description": (description, None),
            "owner": (owner, None),
            "personal_data": (personal_data, None),
            "join": (joins and "", joins),
            "not_join": (not_joins and "", not_joins),
        }
        said = [(kind, text, far) for kind, (text, far) in given.items() if text is not None]
        if remove is not None:
            if said or table or column:
                raise InputError("To remove an annotation, give only its id.")
            with Store.writing(self._location) as store:
                return Note.of(take_back(store, remove, author, self._catalogs))
        if table is None or not said:
            raise InputError(
                "Name a table, and say something about it, such as a note or an owner."
            )
        # Names are looked up while no sync can write, so that none is renamed in between.
        with Store.writing(self._location) as writable, self._store() as store:
            about = names.find_table(store, table)
            if column is not None:
                about = _column(store, about, column)
            at = now()
            drafts = [
                Annotation(
                    id="",
                    catalog=about.catalog,
                    table=about.table,
                    column=about.column or None,
                    kind=kind,
                    text=text,
                    author=author,
                    at=at,
                    **({} if far is None else _target(store, about, far)),
                )
                for kind, text, far in said
            ]
            return Note.of(add(writable, drafts)[0])

    def export_notes(self, path: PathLike | None = None) -> str:
        """All annotations as YAML, those that are out of sight included.

        With a `path` it is also written there, unless that would lose what only the file has.
        """
        from cognee_iceberg.lakehouse import notes_file

        entries = []
        if path is not None and Path(path).is_file() and Path(path).stat().st_size:
            catalogs = [each.name for each in self.catalogs()]
            entries = notes_file.load(path, catalogs, login(), "Nothing was written over the file.")
        with self._store() as store:
            held = self._held(store)
            if entries and (lost := count_unknown(store, held, entries)):
                raise InputError(
                    f"Nothing was written: {path} has {counted(lost, 'annotation')} that this "
                    "store lacks. Import the file first or, to discard what it has, delete it."
                )
        content = notes_file.dump(each.said for each in held)
        if path is not None:
            try:
                Path(path).write_bytes(content.encode())
            except OSError as error:
                raise InputError(f"Cannot write {path}: {error.strerror}.") from error
        return content

    def import_notes(self, path: PathLike, *, author: str | None = None) -> ImportedNotes:
        """Add a YAML file's annotations, all or none. `author` is for entries that name none."""
        from cognee_iceberg.lakehouse import notes_file

        entries = notes_file.load(path, [c.name for c in self.catalogs()], author or login())
        for said in (entry.said for entry in entries):
            if not self._sees(said):
                raise InputError(f"{path} names a catalog that this Lakehouse does not hold.")
        with Store.writing(self._location, create=True) as store:
            return merge(store, entries)

    def _held(self, store: Store) -> list[annotations.StoredAnnotation]:
        return [each for each in annotations.every(store.db) if self._sees(each.said)]

    def _sees(self, said: Annotation) -> bool:
        named = filter(None, (said.catalog, said.target_catalog))
        return self._catalogs is None or all(each in self._catalogs for each in named)


def login() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container may run as a user that has no name.
        return "unknown"


def _column(store: Store, table: Endpoint, column: str) -> Endpoint:
    [structure] = store.tables(table.catalog, [table.table])
    known = [each.name for each in structure.columns]
    return replace(table, column=names.choose(f"column in {table} named", column, known))


def _target(store: Store, about: Endpoint, text: str) -> dict[str, str | None]:
    """A table for a table, and a column for a column."""
    found = _far_column(store, about, text) if about.column else _far_table(store, about, text)
    return {
        "target_catalog": found.catalog,
        "target_table": found.table,
        "target_column": found.column or None,
    }


def _far_table(store: Store, about: Endpoint, text: str) -> Endpoint:
    """Where two catalogs have the name, it means the one that the annotation is in."""
    with suppress(UnknownNameError):
        return names.find_table(store, text, about.catalog)
    return names.find_table(store, text)


def _far_column(store: Store, about: Endpoint, text: str) -> Endpoint:
    """A column of the same table, or `namespace.table.column`. Both names may hold dots."""
    try:
        return _column(store, about.whole, text)
    except UnknownNameError as error:
        failures = [error]
    for dot in [at for at, letter in enumerate(text) if letter == "."][:_MOST_DOTS][::-1]:
        try:
            table = _far_table(store, about, text[:dot])
        except UnknownNameError as error:
            failures.append(error)
        else:
            return _column(store, table, text[dot + 1 :])
    raise failures[:2][-1]
