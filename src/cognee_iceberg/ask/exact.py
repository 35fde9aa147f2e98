"""What the store says to a question."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from cognee_iceberg.ask.known import KnownNames, Source
from cognee_iceberg.ask.lookups import ASKED_FOR, LONGEST_LINE, look_up
from cognee_iceberg.ask.question import MOST_SUBJECTS, Question
from cognee_iceberg.errors import UnknownNameError
from cognee_iceberg.home import PathLike, find_store
from cognee_iceberg.lakehouse import Lakehouse
from cognee_iceberg.lakehouse.cache import StoreCache
from cognee_iceberg.model import Value
from cognee_iceberg.model.times import now
from cognee_iceberg.render import cards, phrases
from cognee_iceberg.render.description import COLUMNS, sections, title
from cognee_iceberg.render.sections import Budget, Item, Section
from cognee_iceberg.store import Store
from cognee_iceberg.text import clipped, plain


class StoreFacts(Value, frozen=True):
    blocks: list[str]
    cut: list[str]
    """The titles of the lists that did not fit."""
    described: dict[Source, str]
    """The tables that are told in full, each with the first line of its card."""
    known: KnownNames


class Consultant:
    """Answers from some catalogs of a store, or from all. Threads may share one."""

    def __init__(
        self, home: PathLike | None, store: str | None, catalogs: Collection[str] | None = None
    ) -> None:
        self._lake = Lakehouse(home, store=store, catalogs=catalogs)
        self._location, self._catalogs = find_store(home, store), catalogs
        self._known: KnownNames | None = None
        self._descriptions = StoreCache()

    def consult(self, text: str, tables: int = MOST_SUBJECTS) -> StoreFacts:
        """Exact results, then the cards of the tables that the question names or needs."""
        lake, moment = self._lake, now()
        matched = {Source(h.catalog, h.name): h.columns for h in lake.find(text, limit=tables)}
        with Store.reading(self._location, self._catalogs) as store:
            known = self._known
            if not known or known.generation != store.generation():
                known = self._known = KnownNames(store)
            question = Question(text, store, known, list(matched), moment)
            synced = [
                Item(
                    c.name,
                    f"{known.counts[c.name]:,} tables and views, "
                    f"synced {phrases.synced(c.synced_at, c.oldest_sync)}",
                )
                for c in store.catalogs()
            ]
        if not synced:
            return StoreFacts([], [], {}, known)
        catalogs = Section(f"Catalogs, as of {moment:%A} {phrases.time(moment)}", synced)
        blocks, cut = fitted([catalogs, *look_up(question, lake)], ASKED_FOR)
        wanted = list(dict.fromkeys([*question.named, *matched]))[:tables]
        told = dict(self._cards(question, {table: matched.get(table, ()) for table in wanted}))
        blocks += (f"## {card.text}" for card in told.values())
        return StoreFacts(blocks, cut, {table: card.title for table, card in told.items()}, known)

    def _cards(
        self, question: Question, matched: dict[Source, Sequence[str]]
    ) -> Iterator[tuple[Source, cards.Card]]:
        with Store.reading(self._location, self._catalogs) as store:
            for source, columns in matched.items():
                with suppress(UnknownNameError):  # A sync has just dropped it.
                    heading, told = self._descriptions.get(
                        store, source, partial(self._show, source)
                    )
                    told = [_led_by({*columns, *question.terms}, section) for section in told]
                    scale = MOST_SUBJECTS // len(question.named) if source in question.named else 1
                    yield source, cards.table_card(heading, "", told, scale)

    def _show(self, source: Source) -> tuple[str, list[Section]]:
        table = self._lake.show(str(source))
        return title(table), sections(table)


def fitted(sections: Sequence[Section], characters: int) -> tuple[list[str], list[str]]:
    """Each section as text, and the titles of those that were cut to fit."""
    headings = [f"## {clipped(plain(section.title), LONGEST_LINE)}" for section in sections]
    lines = [[clipped(s.line(item), LONGEST_LINE) for item in s.items] for s in sections]
    shares = Budget(characters).less("\n".join(headings)).share(lines)
    texts, cut = [], []
    for section, heading, shown in zip(sections, headings, shares, strict=True):
        if len(shown) < (total := section.total or len(section.items)):
            shown.append(f"(Cut: these are only the first {len(shown):,} of {total:,}.)")
            cut.append(plain(section.title))
        texts.append("\n".join([heading, *(shown or ["None."])]))
    return texts, cut


def _led_by(columns: Collection[str], section: Section) -> Section:
    """A card has room for only the first columns of a wide table."""
    if section.title != COLUMNS:
        return section
    return replace(section, items=sorted(section.items, key=lambda item: item.label not in columns))
