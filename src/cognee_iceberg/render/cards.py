"""Cards: what is known of a table, in passages that a stock Cognee can search.

Every passage names its subject in full and fits the embedder's window. All passages of a card
share the vector of one short text. So the card that answers "which table holds payments" also
brings partitioning, migrations and the latest commit, none of them embedded.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import groupby

from cognee_iceberg import embedding
from cognee_iceberg.model import Namespace, Value
from cognee_iceberg.render.description import COLUMNS, COMMITS, MIGRATIONS, OVERVIEW, SQL
from cognee_iceberg.render.sections import Budget, Item, Section
from cognee_iceberg.text import abridged, clipped, plain

_COLUMN_TOKENS = 480
_SECTION_TOKENS = 160
"""How much of a table's first card its columns may fill, and each other section."""
_LINE_CHARACTERS = 1_000
_SQL_CHARACTERS = 20_000
_FIELD_IDS_PER_RUN = 64
_LEAST_ROOM = 32


class Card(Value, frozen=True):
    title: str
    embedded: str
    """The text that it is found by."""
    passages: tuple[str, ...]


def catalog_card(catalog: str) -> Card:
    heading = plain(f"Iceberg catalog {catalog}")
    return Card(heading, heading, (heading,))


def namespace_card(catalog: str, namespace: Namespace, tables: Sequence[str]) -> Card:
    heading = plain(f"Iceberg namespace {namespace.name} in catalog {catalog}")
    said = {"Description": namespace.description, "Owner": namespace.owner}
    about = _shortened(
        Section(OVERVIEW, [Item(label, text) for label, text in said.items() if text])
    )
    properties = [
        Item(*pair) for pair in namespace.properties.items() if pair[1] not in said.values()
    ]
    rest = (
        Section("Properties", properties, separator=" = "),
        Section("Holds", list(map(Item, tables))),
    )
    lines = [*about, *(line for section in rest for line in _shortened(section))]
    return Card(heading, _passages(heading, about)[0], _passages(heading, lines))


def table_cards(heading: str, embedded: str, sections: Iterable[Section]) -> list[Card]:
    """A table's first card, then one for each passage that must be found by its own words."""
    lines: list[str] = []
    further: list[str] = []
    for section in sections:
        if section.title.startswith(SQL):
            sql = Budget(_SQL_CHARACTERS).first_page(
                clipped(line, _SQL_CHARACTERS) for line in section.lines()
            )
            further += _passages(f"{heading}, {section.title}", sql)
            continue
        lines += _shortened(section)
        if section.title == COLUMNS:
            further += _further_columns(heading, section)
        elif section.title == MIGRATIONS:
            further += _passages(
                f"{heading}, schema migrations", _lines(section, section.items[::-1])
            )
    first = Card(heading, embedded, _passages(heading, lines))
    return [first, *(Card(heading, passage, (passage,)) for passage in further)]


def _further_columns(heading: str, section: Section) -> Iterator[str]:
    """Runs are cut by field id, so that a change to one column re-embeds only its neighbours."""
    rest = sorted(section.items[len(_fitting(section)) :], key=lambda item: item.columns[0].id)
    for _, run in groupby(rest, lambda item: item.columns[0].id // _FIELD_IDS_PER_RUN):
        yield from _passages(f"{heading}, further columns", _lines(section, run))


def _lines(section: Section, items: Iterable[Item]) -> Iterator[str]:
    return (clipped(section.line(item), _LINE_CHARACTERS) for item in items)


def _fitting(section: Section) -> list[str]:
    tokens = _COLUMN_TOKENS if section.title == COLUMNS else _SECTION_TOKENS
    return Budget(tokens, _tokens).first_page(_lines(section, section.items))


def _shortened(section: Section) -> list[str]:
    """As many items as fit. The title is on the first item's line, to stay with it."""
    if section.title in (OVERVIEW, COMMITS) or not section.items:
        return list(_lines(section, section.items))
    shown = _fitting(section)
    first, *rest = abridged(shown, len(shown), section.total or len(section.items))
    return [f"{section.title}:\n{first}", *rest]


def _passages(heading: str, lines: Iterable[str]) -> tuple[str, ...]:
    """The lines in as few passages as hold them, each under the heading."""
    budget = Budget(max(embedding.WINDOW - 2 - _tokens(heading), _LEAST_ROOM), _tokens)
    pages = budget.pages(piece for line in lines for piece in budget.split(line))
    return tuple("\n".join([heading, *page]) for page in pages) or (heading,)


@lru_cache(maxsize=1 << 15)
def _tokens(line: str) -> int:
    """Without the two markers. Tokens never span white space, so the counts of lines add up."""
    return embedding.count_tokens([line])[0] - 2
