"""What the store says to a question."""

import re

from cognee_iceberg.ask.lookups import Lookups
from cognee_iceberg.ask.sections import Section, fitted
from cognee_iceberg.home import PathLike, find_store
from cognee_iceberg.lakehouse import Lakehouse
from cognee_iceberg.model import Value
from cognee_iceberg.model.times import from_millis, now
from cognee_iceberg.render import phrases
from cognee_iceberg.store import Store, past
from cognee_iceberg.store.publications import Target, targets

ASKED_FOR = 40_000
BACKGROUND = 12_000
"""Characters: about 13,000 tokens for the two together."""

_TAGS_SHOWN = 10


class Source(Value, frozen=True, order=True):
    """A table or view."""

    catalog: str
    name: str


class Exact(Value, frozen=True):
    blocks: list[str] = []
    cut: list[str] = []
    live: set[Source] = set()
    dropped: dict[Source, str] = {}
    """With when, in words."""
    behind: list[Target] = []
    """The datasets that lack some of what the store knows."""


def consult(question: str, home: PathLike | None, store: str | None) -> Exact:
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
        return Exact()

    lookups = Lookups(Lakehouse(home, store=store), question, moment, releases)
    synced = [
        f"{state.name}: "
        + (
            f"synced {phrases.time(state.synced_at)}"
            if state.synced_at
            else "not yet synced in full"
        )
        + f", {sum(table.catalog == state.name for table in lookups.tables):,} tables and views"
        for state in catalogs
    ]
    sections = [Section(f"Catalogs, as of {moment:%A} {phrases.time(moment)}", synced)]
    asked, cut = fitted([*sections, *tags, *lookups.asked_for()], ASKED_FOR)
    described, _ = fitted(list(lookups.background()), BACKGROUND)
    live = {Source(table.catalog, table.name) for table in lookups.tables}
    dropped = {table: at for table, at in drops.items() if table not in live}
    return Exact([*asked, *described], cut, live, dropped, behind)


def _tags(store: Store, names: list[str]) -> Section:
    lines = [
        f"{tag} | {phrases.time(from_millis(max(past.tagged(store, tag).values())))}"
        for tag in names[:_TAGS_SHOWN]
    ]
    return Section("Tags, which mark releases, newest first, with their time", lines, len(names))
