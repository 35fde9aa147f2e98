"""Cards: what is known of a table, as passages that a stock Cognee can search.

Cognee retrieves a fixed number of passages, so a table is one passage. It is found by the vector
of a short text. The card that answers "which table holds payments" therefore also brings
partitioning, migrations and the latest commit, none of them embedded.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import groupby

from msgspec.structs import replace

from cognee_iceberg import embedding
from cognee_iceberg.model import Namespace, Table, Value
from cognee_iceberg.model.annotations import Annotation
from cognee_iceberg.model.table import is_repeated
from cognee_iceberg.render import notes
from cognee_iceberg.render.description import COLUMNS, COMMITS, MIGRATIONS, SQL
from cognee_iceberg.render.neighbours import BUILT_FROM, READ_BY
from cognee_iceberg.render.sections import OVERVIEW, Budget, Item, Section
from cognee_iceberg.text import abridged, clipped, listed, plain
from cognee_iceberg.words import words

# In characters.
_ROOM = {
    COLUMNS: 1_400,
    OVERVIEW: 3_000,
    COMMITS: 1_000,
    BUILT_FROM: 1_000,
    READ_BY: 800,
    notes.NOTES: 1_200,
}
_SECTION = 500
_COLUMN_NAMES = 300
_LINE = 1_000
_SQL = 20_000
_LIST = 4_000

_FIELD_IDS_PER_RUN = 64
_LEAST_TOKENS = 32
_SUMMARY_WORDS = 32
"""Embedding takes time in proportion to this, and more words did not rank better."""


class Card(Value, frozen=True):
    title: str
    embedded: str
    """The text that it is found by."""
    text: str


def catalog_card(catalog: str) -> Card:
    heading = plain(f"Iceberg catalog {catalog}")
    return Card(heading, heading, heading)


def namespace_card(catalog: str, namespace: Namespace, tables: Sequence[str]) -> Card:
    heading = plain(f"Iceberg namespace {namespace.name} in catalog {catalog}")
    said = {"Description": namespace.description, "Owner": namespace.owner}
    about = Section(OVERVIEW, [Item(label, text) for label, text in said.items() if text])
    properties = [
        Item(key, value)
        for key, value in namespace.properties.items()
        if not is_repeated(key, value, namespace.description, namespace.owner)
    ]
    rest = (
        Section("Properties", properties, separator=" = "),
        Section("Holds", list(map(Item, tables))),
    )
    return Card(heading, _text(heading, [about]), _text(heading, [about, *rest]))


def list_card(catalog: str, found_by: str, section: Section) -> Card:
    """One slot for many tables. Its vector stays the same, whichever tables it lists."""
    heading = plain(f"Iceberg catalog {catalog}: {section.title}")
    shown = Budget(_LIST).first_page(_lines(section, section.items))
    lines = abridged(shown, len(shown), section.total or len(section.items)) or ["None."]
    return Card(heading, found_by, "\n".join([heading, *lines]))


def summary(table: Table) -> str:
    """The text that a table's card is found by: its name, description and first columns."""
    parts = [words(table.description or "")[:_SUMMARY_WORDS]]
    room = _SUMMARY_WORDS - len(parts[0]) // 2
    for column in table.columns:
        if not column.slot:
            parts.append(words(column.name)[:room])
            room -= len(parts[-1])
            if not room:
                break
    name = " ".join(words(" ".join(table.identifier)))
    return f"{name}: {', '.join(' '.join(part) for part in parts if part)}"


def table_card(heading: str, embedded: str, sections: Iterable[Section], scale: int = 1) -> Card:
    """`scale` multiplies the room of each section."""
    return Card(heading, embedded, _text(heading, sections, scale))


def further_cards(heading: str, sections: Iterable[Section]) -> Iterator[Card]:
    """The columns, migrations and SQL that a table's card has no room for."""
    for section in sections:
        rest = section.items[len(_fitting(section)) :]
        if section.title == COLUMNS:
            # Runs are cut by field id, so that a changed column re-embeds only its neighbours.
            by_id = sorted(rest, key=lambda item: item.columns[0].id)
            for _, run in groupby(by_id, lambda item: item.columns[0].id // _FIELD_IDS_PER_RUN):
                yield from _pages(heading, "further columns", _lines(section, run))
        elif section.title == MIGRATIONS and rest:
            yield from _pages(heading, "older schema migrations", _lines(section, rest[::-1]))
        elif section.title.startswith(SQL) and _fitting(section) != section.lines():
            sql = Budget(_SQL).first_page(clipped(line, _SQL) for line in section.lines())
            yield from _pages(heading, section.title, sql)


def note_cards(heading: str, annotations: Iterable[Annotation]) -> Iterator[Card]:
    """Every note in full, so that its own words find it."""
    said = (each for each in annotations if each.kind == "note")
    section = Section(notes.NOTES, ())
    for item in map(notes.item, said):
        # Each card names the author again, so that no part of a long note stands unsigned.
        signature = section.line(replace(item, text=""))
        yield from _pages(heading, clipped(signature, _LINE), [plain(item.text)])


def _text(heading: str, sections: Iterable[Section], scale: int = 1) -> str:
    return "\n".join([heading, *(line for each in sections for line in _shortened(each, scale))])


def _shortened(section: Section, scale: int) -> list[str]:
    shown = _fitting(section, scale)
    if section.title == COLUMNS and (rest := section.items[len(shown) :]):
        names = Budget(_COLUMN_NAMES).first_page(clipped(plain(item.label), _LINE) for item in rest)
        shown.append(f"Further columns: {listed(names, len(names), len(rest))}")
    else:
        shown = abridged(shown, len(shown), section.total or len(section.items))
    untitled = section.title in (OVERVIEW, COMMITS) or not shown
    return shown if untitled else [f"{section.title}:", *shown]


def _fitting(section: Section, scale: int = 1) -> list[str]:
    room = scale * _ROOM.get(section.title, _SECTION)
    return Budget(room).first_page(_lines(section, section.items))


def _lines(section: Section, items: Iterable[Item]) -> Iterator[str]:
    return (clipped(section.line(item), _LINE) for item in items)


def _pages(title: str, topic: str, lines: Iterable[str]) -> Iterator[Card]:
    """Cards that are found by their own words, and so must fit the embedder's window."""
    heading = f"{title}, {topic}"
    budget = Budget(max(embedding.WINDOW - 2 - _tokens(heading), _LEAST_TOKENS), _tokens)
    for page in budget.pages(piece for line in lines for piece in budget.split(line)):
        text = "\n".join([heading, *page])
        yield Card(title, text, text)


@lru_cache(maxsize=1 << 15)
def _tokens(line: str) -> int:
    """Without the two markers. Tokens never span white space, so the counts of lines add up."""
    return embedding.count_tokens([line])[0] - 2
