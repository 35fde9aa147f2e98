"""Fits an answer into a bounded page that says how fresh it is and how to get the rest."""

from collections.abc import Sequence
from datetime import datetime

from cognee_iceberg.model.times import now
from cognee_iceberg.render import phrases
from cognee_iceberg.render.lineage import Walk
from cognee_iceberg.render.results import Page, Result, cells
from cognee_iceberg.render.sections import Budget, SectionedAnswer
from cognee_iceberg.store import CatalogState
from cognee_iceberg.text import clipped, duration, plain

MAX_CHARACTERS = 12_000
"""Of the results in one answer: about 3,000 tokens."""

_PAGE, _LINE = Budget(MAX_CHARACTERS), Budget(1_000)
_CATALOGS_NAMED = 5


def listing(
    results: Sequence[Result], catalogs: Sequence[CatalogState], offset: int, if_empty: str
) -> str:
    def text(result: Result) -> str:
        rows = cells(result, qualified=len(catalogs) > 1)
        lines = (" | ".join(clipped(cell, 1_000) for cell in row).rstrip(" |") for row in rows)
        return clipped("\n".join(lines), MAX_CHARACTERS)

    shown = _PAGE.first_page(map(text, results))
    if isinstance(results, Page) and results.total:
        position = _position("Results", len(shown), offset, results.total)
    else:
        position = f"{len(shown):,} shown." if shown else if_empty.strip()
    # Imports alone can give lineage.
    ages = _ages(catalogs) if catalogs or not isinstance(results, Walk) else []
    notes = map(plain, getattr(results, "notes", ()))
    return "\n".join([*shown, "", position, *notes, *ages]).lstrip()


def sectioned(
    answer: SectionedAnswer, catalogs: Sequence[CatalogState], offset: int, advice: str
) -> str:
    lines = [answer.title()]
    for section in answer.sections():
        lines += [
            f"{section.title}:",
            *(part for line in section.lines() for part in _LINE.split(line)),
        ]
    shown = _PAGE.first_page(lines[offset:])
    footer = [_age(answer.catalog, answer.synced_at)] if answer.catalog else _ages(catalogs)
    if len(shown) < len(lines):
        position = _position("Lines", len(shown), offset, len(lines))
        footer.insert(0, f"{position} {advice}".strip())
    if offset and answer.unverified:
        footer.append(plain(f"UNVERIFIED: {answer.unverified}"))
    return "\n".join([*shown, "", *footer]).lstrip()


def _position(noun: str, count: int, offset: int, total: int) -> str:
    if not count:
        return f"There are only {total:,}. Use a lower offset."
    if count == total:
        return f"All {total:,}."
    more = f" Next: offset={offset + count}." if offset + count < total else ""
    return f"{noun} {offset + 1:,} to {offset + count:,} of {total:,}.{more}"


def _ages(catalogs: Sequence[CatalogState]) -> list[str]:
    stalest_first = sorted(catalogs, key=lambda state: (bool(state.synced_at), state.synced_at))
    ages = [_age(s.name, s.synced_at, s.oldest_sync) for s in stalest_first[:_CATALOGS_NAMED]]
    if len(catalogs) > _CATALOGS_NAMED:
        ages.append("The others were synced more recently.")
    return ages or ["No catalog has been synced yet. Ask the user to run `cognee-iceberg sync`."]


def _age(catalog: str, synced_at: datetime | None, oldest: datetime | None = None) -> str:
    if not synced_at:
        return plain(f"Catalog {catalog} is incomplete: its first sync has not finished.")
    ago = duration(now() - synced_at)
    return plain(f"Catalog {catalog} synced {ago} ago: {phrases.synced(synced_at, oldest)}.")
