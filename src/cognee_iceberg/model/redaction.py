"""Takes superseded free text out of history, so that a secret scrubbed upstream is gone here."""

from collections.abc import Collection, Iterator

from msgspec.structs import replace

from cognee_iceberg.model.history import Change, History
from cognee_iceberg.model.sql_tokens import SqlToken, tokenize
from cognee_iceberg.model.table import Table, is_free_text
from cognee_iceberg.text import spliced

NOT_KEPT = "(not kept)"


def free_text(table: Table) -> set[str | None]:
    """A table's comments, its own property values, and the literals in a view's SQL."""
    texts = {table.description, *(column.doc for column in table.columns), None}
    texts.update(value for key, value in table.properties.items() if is_free_text(key))
    for query in table.view.queries if table.view else ():
        texts.update(token.text for token in _literals(query.sql))
    return texts


def redact(history: History, current: Table, moving: Collection[str] = ()) -> History:
    """The history without any free text that the table no longer has.

    Changes to the `moving` properties go too, with the revisions that only they caused.
    """
    changes = [change for change in history.changes if change.key not in moving]
    if len(changes) == 1 == len(history.changes) and not history.revisions and not changes[0].new:
        return history  # Most tables have only their creation.
    emptied = {change.at for change in history.changes} - {change.at for change in changes}
    redactor = _Redactor(current)
    return History(
        list(map(redactor.change, changes)),
        [
            replace(revision, table=redactor.table(revision.table))
            for revision in history.revisions
            if revision.until not in emptied
        ],
    )


class _Redactor:
    def __init__(self, current: Table) -> None:
        self._current = free_text(current)

    def change(self, change: Change) -> Change:
        if change.kind == "view_sql_changed":
            redacted = self._sql
        elif change.kind in ("doc_changed", "description_changed") or (
            change.key is not None and is_free_text(change.key)
        ):
            redacted = self._text
        else:
            return change
        old, new = (text and redacted(text) for text in (change.old, change.new))
        return replace(change, old=old, new=new)

    def table(self, table: Table) -> Table:
        view = table.view
        return replace(
            table,
            description=table.description and self._text(table.description),
            columns=tuple(
                column if column.doc in self._current else replace(column, doc=NOT_KEPT)
                for column in table.columns
            ),
            properties={
                key: self._text(value) if is_free_text(key) else value
                for key, value in table.properties.items()
            },
            view=view
            and replace(
                view, queries=tuple(replace(q, sql=self._sql(q.sql)) for q in view.queries)
            ),
        )

    def _text(self, text: str) -> str:
        return text if text in self._current else NOT_KEPT

    def _sql(self, text: str) -> str:
        """Each superseded literal or comment becomes `?`."""
        superseded = (token for token in _literals(text) if token.text not in self._current)
        return spliced(text, sorted((token.start, token.end, "?") for token in superseded))


def _literals(sql: str) -> Iterator[SqlToken]:
    """Dialects disagree on whether a backslash escapes a quote, so SQL is read both ways."""
    for backslashes in {False, "\\" in sql}:
        for token in tokenize(sql, backslashes=backslashes):
            if token.kind in ("string", "double_quoted", "comment", "number"):
                yield token
