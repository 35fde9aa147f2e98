"""The decisions of a sync, as pure functions of what the catalog lists and the store holds."""

from collections import Counter
from collections.abc import Mapping

from cognee_iceberg.catalogs.reader import ListedTable, Listing
from cognee_iceberg.catalogs.selection import Selection
from cognee_iceberg.errors import CatalogError
from cognee_iceberg.model import Identifier, Table, Value, dotted, split
from cognee_iceberg.store import StoredTable

_FEW_TABLES = 10


class Plan(Value, frozen=True):
    listed: dict[str, ListedTable]
    """Listed tables that are new or may have changed."""
    unlisted: dict[str, ListedTable]
    """Held tables that a complete listing lacks. A look-up must agree before they are forgotten."""
    unchanged: list[str]
    hidden: dict[str, CatalogError]
    """Held tables in namespaces that could not be listed."""
    outside_filters: int


def plan(listing: Listing, held: Mapping[str, StoredTable], selection: Selection) -> Plan:
    entries = {dotted(entry.identifier): entry for entry in listing.entries}
    listed, unlisted, unchanged, hidden, outside = {}, {}, [], {}, 0
    for name, entry in entries.items():
        if not selection.admits(entry.identifier):
            outside += 1
        elif entry.version and name in held and held[name].version == entry.version:
            unchanged.append(name)
        else:
            listed[name] = entry
    for name in sorted(held.keys() - entries.keys()):
        identifier = split(name)
        if not selection.admits(identifier):
            outside += 1
        elif error := gap_over(listing, identifier[:-1]):
            hidden[name] = error
        else:
            unlisted[name] = ListedTable(identifier, held[name].kind)
    return Plan(listed, unlisted, unchanged, hidden, outside)


def gap_over(listing: Listing, namespace: Identifier) -> CatalogError | None:
    """Why the listing says nothing sure of what a namespace holds, if it does not."""
    above = (namespace[:depth] for depth in range(len(namespace) + 1))
    return next(filter(None, map(listing.gaps.get, above)), None)


def is_same_table(held: StoredTable, table: Table) -> bool:
    """Format 1 tables may have no UUID, and may gain one. Only two different UUIDs tell."""
    return held.kind == table.kind and (not (held.uuid and table.uuid) or held.uuid == table.uuid)


def match_renames(
    departed: Mapping[str, str | None], arrived: Mapping[str, str | None]
) -> dict[str, str]:
    """New names by old, given UUIDs by name. A UUID that several share proves nothing."""
    left, came = Counter(departed.values()), Counter(arrived.values())
    new_name = {uuid: name for name, uuid in arrived.items()}
    return {
        old: new_name[uuid]
        for old, uuid in departed.items()
        if uuid and left[uuid] == came[uuid] == 1
    }


def is_mass_removal(removed: int, held: int) -> bool:
    return removed > _FEW_TABLES and removed * 2 > held
