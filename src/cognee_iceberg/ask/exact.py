"""What the store says to a question."""

import re
from collections import Counter
from collections.abc import Sequence

from cognee_iceberg.ask.lookups import Lookups
from cognee_iceberg.home import PathLike, find_store
from cognee_iceberg.lakehouse import Lakehouse
from cognee_iceberg.model import Value
from cognee_iceberg.model.times import from_millis, now
from cognee_iceberg.render import phrases
from cognee_iceberg.render.sections import Budget, Item, Section
from cognee_iceberg.store import Store, past
from cognee_iceberg.store.ledger import PublishedDataset, targets
from cognee_iceberg.text import clipped, plain

ASKED_FOR = 40_000
BACKGROUND = 12_000
"""Characters: about 13,000 tokens for the two together."""

_TAGS_SHOWN = 10
_LONGEST_LINE = 4_000


class Source(Value, frozen=True, order=True):
    """A table or view."""

    catalog: str
    name: str


class StoreFacts(Value, frozen=True):
    blocks: list[str] = []
    cut: list[str] = []
    live: set[Source] = set()
    dropped: dict[Source, str] = {}
    """With when, in words."""
    behind: list[PublishedDataset] = []
    """The datasets that lack some of what the store knows."""


def consult(question: str, home: PathLike | None, store: str | None) -> StoreFacts:
    moment = now()
    with Store.open(find_store(home, store)) as opened, opened.db.snapshot():
        catalogs = opened.catalogs()
        drops = {
            Source(state.name, name): phrases.time(at, exact=False)
            for state in catalogs
            for name, at in past.drops(opened, state.name).items()
        }
        behind = [t for state in catalogs for t in targets(opened, state.name) if t.behind]
        releases = past.tag_names(opened) if re.search(r"(?i)\b(release|tag)", question) else []
        tags = [_tags(opened, releases)] if releases else []
    if not catalogs:
        return StoreFacts()

    lookups = Lookups(Lakehouse(home, store=store), question, moment, releases)
    counts = Counter(table.catalog for table in lookups.tables)
    synced = [
        Item(
            c.name,
            f"{counts[c.name]:,} tables and views, "
            f"synced {phrases.synced(c.synced_at, c.oldest_sync)}",
        )
        for c in catalogs
    ]
    sections = [Section(f"Catalogs, as of {moment:%A} {phrases.time(moment)}", synced)]
    asked, cut = fitted([*sections, *tags, *lookups.asked_for()], ASKED_FOR)
    described, _ = fitted(list(lookups.background()), BACKGROUND)
    live = {Source(table.catalog, table.name) for table in lookups.tables}
    dropped = {table: at for table, at in drops.items() if table not in live}
    return StoreFacts([*asked, *described], cut, live, dropped, behind)


def fitted(sections: Sequence[Section], characters: int) -> tuple[list[str], list[str]]:
    """Each section as text, and the titles of those that were cut to fit."""
    headings = [f"## {clipped(plain(section.title), _LONGEST_LINE)}" for section in sections]
    lines = [[clipped(s.line(item), _LONGEST_LINE) for item in s.items] for s in sections]
    shares = Budget(characters).less("\n".join(headings)).share(lines)
    texts, cut = [], []
    for section, heading, shown in zip(sections, headings, shares, strict=True):
        if len(shown) < (total := section.total or len(section.items)):
            shown.append(f"(Cut: these are only the first {len(shown):,} of {total:,}.)")
            cut.append(plain(section.title))
        texts.append("\n".join([heading, *(shown or ["None."])]))
    return texts, cut


def _tags(store: Store, names: list[str]) -> Section:
    lines = [
        Item(tag, phrases.time(from_millis(max(past.tagged(store, tag).values()))))
        for tag in names[:_TAGS_SHOWN]
    ]
    return Section("Tags, which mark releases, newest first, with their time", lines, len(names))
