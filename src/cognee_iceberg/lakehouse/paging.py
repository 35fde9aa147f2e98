"""One stretch of a long listing."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

from cognee_iceberg.errors import InputError

T = TypeVar("T")


class Page(list[T]):
    """A list that knows how long it would be without `limit` and `offset`."""

    def __init__(self, rows: Iterable[T], total: int, notes: Iterable[str] = ()) -> None:
        super().__init__(rows)
        self.total = total
        self.notes = list(notes)
        """How the arguments were understood, such as the time that a tag stands for."""


def span(limit: int, offset: int = 0) -> slice:
    if limit < 0 or offset < 0:
        raise InputError("limit and offset cannot be negative. A limit of 0 means all.")
    return slice(offset, offset + limit if limit else None)


def page(rows: Sequence[T], limit: int, offset: int, notes: Iterable[str] = ()) -> Page[T]:
    return Page(rows[span(limit, offset)], len(rows), notes)
