"""The decisions of a sync, as pure functions of what the catalog lists and the store holds."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

from cognee_iceberg.catalogs.reader import ListedTable, Listing
from cognee_iceberg.catalogs.selection import Selection
from cognee_iceberg.errors import CatalogError
from cognee_iceberg.model import Identifier, Value, dotted, split
from cognee_iceberg.store import StoredTable

_FEW_TABLES = 10


class Plan(Value, frozen=True):
    listed: dict[str, ListedTable]
    """Listed tables that are new or may have changed."""
    unlisted: dict[str, ListedTable]
    """Stored tables that a complete listing lacks. A look-up must confirm that they are gone."""
    unchanged: list[str]
    hidden: dict[str, CatalogError]
    """Stored tables and views that no complete listing covers."""
    outside_filters: list[str]


def plan(listing: Listing, live: Mapping[str, StoredTable], selection: Selection) -> Plan:
    entries = {dotted(entry.identifier): entry for entry in listing.entries}
    work = Plan({}, {}, [], {}, [])
    for name, entry in entries.items():
        if not selection.admits(entry.identifier):
            work.outside_filters.append(name)
        elif entry.version and name in live and live[name].version == entry.version:
            work.unchanged.append(name)
        else:
            work.listed[name] = entry
    for name in sorted(live.keys() - entries.keys()):
        identifier = split(name)
        if not selection.admits(identifier):
            work.outside_filters.append(name)
        elif error := gap_over(listing, identifier[:-1]):
            work.hidden[name] = error
        elif live[name].kind == "view" and identifier[:-1] in listing.view_gaps:
            work.hidden[name] = listing.view_gaps[identifier[:-1]]
        else:
            work.unlisted[name] = ListedTable(identifier, live[name].kind)
    return work


def gap_over(listing: Listing, namespace: Identifier) -> CatalogError | None:
    """The error that kept a namespace, or one above it, from being listed in full."""
    above = (namespace[:depth] for depth in range(len(namespace) + 1))
    return next(filter(None, map(listing.gaps.get, above)), None)


def match_renames(
    departed: Iterable[StoredTable], arrived: Mapping[str, str | None]
) -> dict[str, StoredTable]:
    """For each new name, given with its UUID, the departed table that it continues.

    The name counts first: a table that was renamed aside for a rebuild takes its name back.
    """
    uuids = set(arrived.values()) - {None}
    by_uuid, matched = defaultdict(list), {}
    for table in sorted(departed, key=lambda table: table.dropped_at or float("inf")):
        if table.uuid in uuids:
            by_uuid[table.uuid].append(table)
        elif table.former_name and table.former_name in arrived:
            matched[table.former_name] = table
    for name, uuid in sorted(arrived.items()):
        if name not in matched and by_uuid[uuid]:
            matched[name] = by_uuid[uuid].pop()
    return matched


def match_twins(
    gone: Iterable[StoredTable], staying: Collection[StoredTable]
) -> dict[str, StoredTable]:
    """For each name that a table was registered under before it left its first, that table."""
    originals = {table.uuid: table for table in gone if table.uuid}
    return {
        twin.name: originals.pop(twin.uuid)
        for twin in sorted(staying if originals else (), key=lambda table: table.id)
        if twin.uuid in originals and twin.first_seen > originals[twin.uuid].first_seen
    }


def is_mass_removal(removed: int, held: int) -> bool:
    return removed > _FEW_TABLES and removed * 2 > held
