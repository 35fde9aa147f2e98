"""Fits an answer into a bounded page that says how fresh it is and how to get the rest."""

from collections.abc import Iterable, Sequence
from textwrap import wrap

from cognee_iceberg.lakehouse.paging import Page
from cognee_iceberg.lakehouse.results import Description
from cognee_iceberg.model.times import now
from cognee_iceberg.present import table as present
from cognee_iceberg.present.rows import Cells, Result, cells
from cognee_iceberg.render import phrases
from cognee_iceberg.store import CatalogState
from cognee_iceberg.text import clipped, plain

MAX_CHARACTERS = 12_000
"""Of the results in one answer: about 3,000 tokens."""

_MAX_CELL = 1_000
_CATALOGS_NAMED = 5


def listing(
    results: Sequence[Result], catalogs: Sequence[CatalogState], offset: int, if_empty: str
) -> str:
    paged = isinstance(results, Page)
    total, notes = (
        (results.total, results.notes) if isinstance(results, Page) else (len(results), [])
    )
    items = _fitting(
        "\n".join(map(_line, cells(result, qualified=len(catalogs) > 1))) for result in results
    )
    position = _position(len(items), offset, total, "Results", paged) if total else if_empty
    return "\n".join([*items, "", position, *map(plain, notes), _freshness(catalogs)]).lstrip()


def description(
    table: Description, catalogs: Sequence[CatalogState], columns: str | None, offset: int
) -> str:
    shown = [
        row
        for row in present.columns(table)
        if (columns or "").casefold() in f"{row[0]} {row[3]}".casefold()
    ]
    lines = [
        part
        for label, value in present.facts(table)
        for part in wrap(f"{label}: {value}", _MAX_CELL)
    ]
    lines += [f"{len(shown):,} columns (name | type | traits | comment):", *map(_line, shown)]
    if properties := present.properties(table):
        lines += ["properties:", *map(_line, properties)]
    items = _fitting(lines[offset:])
    footer = [_freshness([state for state in catalogs if state.name == table.catalog])]
    if len(items) < len(lines):
        footer.insert(
            0,
            _position(len(items), offset, len(lines), "Lines", True)
            + " Or narrow it with `columns`.",
        )
    if offset and table.unverified:
        footer.append(plain(f"UNVERIFIED: {table.unverified}"))
    return "\n".join([*items, "", *footer]).lstrip()


def _line(row: Cells) -> str:
    return " | ".join(clipped(cell, _MAX_CELL) for cell in row).rstrip(" |")


def _fitting(items: Iterable[str]) -> list[str]:
    kept: list[str] = []
    room = MAX_CHARACTERS
    for item in items:
        room -= len(item) + 1
        if kept and room < 0:
            break
        kept.append(clipped(item, MAX_CHARACTERS))
    return kept


def _position(count: int, offset: int, total: int, noun: str, paged: bool) -> str:
    if not count:
        return f"There are only {total:,}. Use a lower offset."
    if count == total:
        return f"All {total:,}." if paged else f"The best {total:,}."
    more = f" Next: offset={offset + count}." if paged and offset + count < total else ""
    return f"{noun} {offset + 1:,} to {offset + count:,} of {total:,}.{more}"


def _freshness(catalogs: Sequence[CatalogState]) -> str:
    if not catalogs:
        return "No catalog has been synced yet. Ask the user to run `cognee-iceberg sync`."
    stalest_first = sorted(catalogs, key=lambda state: (bool(state.synced_at), state.synced_at))
    said = [f"{plain(state.name)} {_age(state)}" for state in stalest_first[:_CATALOGS_NAMED]]
    rest = "; the others more recently" if len(catalogs) > _CATALOGS_NAMED else ""
    return f"Catalog {'; '.join(said)}{rest}."


def _age(state: CatalogState) -> str:
    if not state.synced_at:
        return "is incomplete: its first sync has not finished"
    minutes = max(0, int((now() - state.synced_at).total_seconds() // 60))
    ago = (
        f"{minutes} min"
        if minutes < 120
        else f"{minutes // 60} h"
        if minutes < 2880
        else f"{minutes // 1440} days"
    )
    return f"synced {phrases.time(state.synced_at)} ({ago} ago)"
