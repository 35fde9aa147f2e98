"""How annotations read: as rows of a listing, and as a section of their table's description."""

from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import asdict

from cognee_iceberg.model.annotations import Annotation
from cognee_iceberg.render import phrases
from cognee_iceberg.render.results import Cells
from cognee_iceberg.render.sections import Budget, Item, Section

NOTES = "Notes by people and agents"

_ROOM = Budget(4_000)
"""Characters, so that notes cannot push a table's columns out of an answer."""

_VERBS = {"deprecated": "replaced by", "join": "joins", "not_join": "does not join"}


class Note(Annotation, frozen=True, kw_only=True):
    """An annotation as a result."""

    @classmethod
    def of(cls, annotation: Annotation) -> "Note":
        return cls(**asdict(annotation))

    def rows(self, prefix: str) -> Iterator[Cells]:
        about = prefix + ".".join(filter(None, (self.table, self.column)))
        kind = f"{self.kind} ({self.changed})" if self.changed else self.kind
        yield self.id, about, kind, self.author, phrases.time(self.at), _says(self)


def item(said: Annotation) -> Item:
    """Its author stands before its text, so that no text can pass for another author's."""
    label = said.kind.replace("_", " ") + (f" on {said.column}" if said.column else "")
    traits = f"by {said.author}", phrases.time(said.at), said.changed
    return Item(label, _says(said), tuple(filter(None, traits)))


def section(annotations: Sequence[Annotation]) -> Section:
    every = Section(NOTES, list(map(item, annotations)))
    fitting = len(_ROOM.first_page(map(every.line, every.items)))
    return Section(NOTES, every.items[:fitting], len(annotations))


def deprecation(annotations: Iterable[Annotation]) -> str | None:
    """If the whole table is deprecated, what replaces it and why."""
    found = (said for said in annotations if said.kind == "deprecated" and not said.column)
    return next((_says(said) or "no replacement is named" for said in found), None)


def _says(said: Annotation) -> str:
    return "; ".join(
        filter(None, (said.target and f"{_VERBS[said.kind]} {said.target}", said.text))
    )
