"""Cards that list a catalog's stale tables, its broken ones and its newest migrations.

A table's own card is found by its name and columns, which say nothing of these.
"""

from collections.abc import Iterator
from itertools import islice

from cognee_iceberg.analysis.audit import audit
from cognee_iceberg.graph.elements import GraphNode, GraphScope
from cognee_iceberg.graph.projection import card_nodes, in_lasting_words
from cognee_iceberg.graph.relationships import catalog_id
from cognee_iceberg.render import cards, phrases
from cognee_iceberg.render.sections import Item, Section
from cognee_iceberg.store import Store, listing, past

_STALE = "What is stale, overdue, late, delayed, outdated, not fresh, stopped or no longer updated?"
_BROKEN = "Which tables and views are broken, failing, invalid, unreadable or have errors?"
_MIGRATED = "Which schema migrations and changes happened recently, or in the last release?"
_MOST_MIGRATIONS = 25
_NEWEST_EVENTS = 1_000


def nodes(store: Store, scope: GraphScope) -> list[GraphNode]:
    catalog = scope.catalog
    unread = [
        Item(name, f"could not be read ({reason})")
        for name, reason in listing.unverified(store, catalog).items()
    ]
    untraced = [
        Item(view.label, f"may be sound, but {view.text}")
        for view in _having(store, catalog, "unparsed_sql")
    ]
    broken = [*_having(store, catalog, "broken_view"), *unread, *untraced]
    migrations = islice(_migrations(store, catalog), _MOST_MIGRATIONS)
    lists = {
        _STALE: Section("stale tables", list(_having(store, catalog, "overdue"))),
        _BROKEN: Section("broken views and unreadable tables", broken),
        _MIGRATED: Section("the newest schema migrations", list(migrations)),
    }
    return [
        node
        for found_by, section in lists.items()
        for node in card_nodes(
            scope, catalog_id(scope), cards.list_card(catalog, found_by, section)
        )
    ]


def _having(store: Store, catalog: str, kind: str) -> Iterator[Item]:
    for record in store.records(catalog, listing.suspects(store, catalog, [kind]), brief=True):
        for finding in in_lasting_words(audit(record), record.activity):
            if finding.kind == kind:
                yield Item(record.table.name, finding.evidence)


def _migrations(store: Store, catalog: str) -> Iterator[Item]:
    for event in _newest_first(store, catalog):
        change = event.change()
        if change.kind not in ("table_created", "table_dropped"):
            yield Item(phrases.change(change, table=True))


def _newest_first(store: Store, catalog: str) -> Iterator[past.Event]:
    """The older events are read only if the newest hold too few migrations."""
    newest, total = past.newest_events(store, catalog, most=_NEWEST_EVENTS)
    yield from sorted(newest, reverse=True)
    if len(newest) < total:
        older, _ = past.newest_events(store, catalog, to_ms=min(newest).at_ms - 1)
        yield from sorted(older, reverse=True)
