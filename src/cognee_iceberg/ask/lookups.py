"""The exact queries that a question calls for. Vector recall finds examples, but cannot list."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from itertools import product
from typing import TypeVar

from cognee_iceberg.ask.question import mentioned, terms, times
from cognee_iceberg.errors import InputError, UnknownNameError
from cognee_iceberg.lakehouse import Lakehouse
from cognee_iceberg.lakehouse.periods import Side
from cognee_iceberg.model import dotted, split
from cognee_iceberg.render.description import COLUMNS, OVERVIEW, sections, title
from cognee_iceberg.render.results import Page, Result, TableSummary, cells
from cognee_iceberg.render.sections import Item, Section
from cognee_iceberg.text import listed

R = TypeVar("R", bound=Result)

_ROWS = 2_000
_TABLES_SHOWN = 6

_PARTITIONED_BY = re.compile(r"\b(?:partition|bucket)\w* (?:by|on) (.+)", re.IGNORECASE)
_KEYWORDS = {
    "listing": r"tables|views|columns?\b|fields?\b|where\b",
    "owners": r"own|team|responsib",
    "personal": r"personal|pii|gdpr|sensitive|privacy",
    "changes": r"chang|migrat|evol|alter|add|new\b|drop|remov|delet|renam|creat|happen|brok|"
    r"breaking|since|release|histor",
    "commits": r"commit|snapshot|writ|wrote|load|job|roll|branch|updat|fresh",
    "impact": r"impact|affect|depend|break|downstream|lineage|read|use",
    "audit": r"audit|health|govern|overdue|stale|small files|secret|broken|unowned|undocumented|"
    r"(?:no|without|missing|lack)\b.{0,6}\b(?:owner|description)",
}


class Lookups:
    """Reads English keywords. In any language, a name in the question and `find` still apply."""

    def __init__(self, lake: Lakehouse, question: str, now: datetime, releases: list[str]) -> None:
        """`releases` holds the tags, newest first, if the question speaks of them."""
        self._lake, self._question, self._now, self._releases = lake, question, now, releases
        self._terms = terms(question)
        self._topics = {
            topic
            for topic, words in _KEYWORDS.items()
            if re.search(rf"(?i)\b(?:{words})", question)
        }
        self.tables = lake.tables()
        self._qualified = len({table.catalog for table in self.tables}) > 1
        self._named = mentioned(question, self.tables, lambda table: table.name)
        self._hinted = mentioned(question, self.tables, lambda table: split(table.name)[-1])
        namespaces = {
            dotted(parts[:depth])
            for parts in {split(table.name)[:-1] for table in self.tables}
            for depth in range(1, len(parts) + 1)
        }
        loose = question
        for table in self._named:
            loose = re.sub(re.escape(table.name), " ", loose, flags=re.IGNORECASE)
        self._namespaces = mentioned(loose, sorted(namespaces))

    def asked_for(self) -> Iterator[Section]:
        """Complete answers to what the question spells out."""
        yield from self._by_column()
        yield from self._by_trait()
        subjects = [_address(table) for table in (self._named or self._hinted)[:_TABLES_SHOWN]]
        if "changes" in self._topics:
            yield from self._changes(subjects)
        for table in subjects:
            if "commits" in self._topics:
                yield self._rows(f"Commits to {table}, newest first", self._lake.commits(table))
            if "impact" in self._topics:
                yield self._rows(f"Views that depend on {table}", self._lake.impact(table))
        if len(subjects) == 2:
            with suppress(InputError):  # They are in different catalogs.
                path = self._lake.joins(*subjects)
                yield self._rows(f"Likely join path from {' to '.join(subjects)}", path)
        if "audit" in self._topics:
            for scope in subjects if self._named else [None]:
                findings = self._lake.audit(scope, limit=_ROWS)
                yield self._rows(f"Audit findings for {scope or 'all tables'}", findings)

    def background(self) -> Iterator[Section]:
        """The tables that the question names or resembles, each in full."""
        hits = self._lake.find(self._question, limit=_TABLES_SHOWN)
        matched = {f"{hit.catalog}:{hit.name}": hit.columns for hit in hits}
        for address in list(dict.fromkeys([*map(_address, self._named), *matched]))[:_TABLES_SHOWN]:
            with suppress(UnknownNameError):  # A sync has just dropped it.
                yield self._description(address, matched.get(address, ()))

    def _by_column(self) -> Iterator[Section]:
        tables = {split(table.name)[-1].casefold() for table in self._hinted}
        for term, plainly in self._terms.items():
            if not plainly and "listing" not in self._topics:
                continue
            found = self._lake.tables(column=term, limit=_ROWS)
            if found or (plainly and "." not in term and term.casefold() not in tables):
                yield self._names(f"with a column named {term}", found, besides=term)

    def _by_trait(self) -> Iterator[Section]:
        tables = self._lake.tables
        if "listing" in self._topics:
            for namespace in self._namespaces:
                yield self._names(f"in namespace {namespace}", tables(namespace=namespace))
        if "owners" in self._topics:
            owners = {table.owner.casefold() for table in self.tables if table.owner}
            for owner in mentioned(self._question, sorted(owners)):
                yield self._names(f"owned by {owner}", tables(owner=owner))
        if (by := _PARTITIONED_BY.search(self._question)) and not self._named:
            for term in terms(by[1]):
                if found := tables(partitioned_by=term, limit=_ROWS):
                    yield self._names(f"partitioned by {term}", found)
        if "personal" in self._topics:
            flagged = tables(personal_data=True, limit=_ROWS)
            yield self._names("with columns that likely hold personal data", flagged)

    def _changes(self, subjects: list[str]) -> Iterator[Section]:
        periods = [(self._time("since"), self._time("until"))]
        if self._releases and periods == [(None, None)]:
            # "The last release" may mean what led up to the newest tag, or what has followed it.
            newest, previous, *_ = *self._releases, None
            periods = [(newest, None), (previous, newest)]
        scopes: list[tuple[str | None, str | None]] = [(table, None) for table in subjects]
        if not self._named:
            scopes += [(None, namespace) for namespace in (*self._namespaces, None)]
        for (table, namespace), (since, until) in product(scopes, periods):
            with suppress(InputError):  # The period ends before it starts.
                found = self._lake.changes(
                    table, namespace=namespace, since=since, until=until, limit=_ROWS
                )
                scope = table or (f"namespace {namespace}" if namespace else "all tables")
                yield self._rows(f"Changes to {scope}, newest first", found)

    def _time(self, side: Side) -> str | None:
        for phrase in times(self._question, side, self._now):
            with suppress(InputError):
                self._lake.changes(since=phrase, limit=1)
                return phrase
        return None

    def _description(self, address: str, matched: Sequence[str]) -> Section:
        table = self._lake.show(address)
        first, items = {*matched, *self._terms}, list[Item]()
        # Columns can fill all the room, so they come last, led by those that were asked about.
        for section in sorted(sections(table), key=lambda section: section.title == COLUMNS):
            lead = "" if section.title == OVERVIEW else section.title
            ordered = sorted(section.items, key=lambda item: item.label not in first)
            items += (Item(lead, section.line(item)) for item in ordered)
        return Section(title(table), items)

    def _names(self, trait: str, found: Page[TableSummary], besides: str = "") -> Section:
        lines = []
        for table in found:
            columns = () if table.columns == (besides,) else table.columns
            name = _address(table) if self._qualified else table.name
            kind = "view" if table.kind == "view" else ""
            lines.append(
                _line((name, kind, listed(columns, 40), table.unverified and "UNVERIFIED"))
            )
        return Section(
            f"Tables and views {trait}: {found.total:,}", list(map(Item, lines)), found.total
        )

    def _rows(self, heading: str, found: Page[R]) -> Section:
        lines = ["; ".join(map(_line, cells(row, qualified=self._qualified))) for row in found]
        return Section(
            " ".join([f"{heading}: {found.total:,}.", *found.notes]),
            list(map(Item, lines)),
            found.total,
        )


def _address(table: TableSummary) -> str:
    return f"{table.catalog}:{table.name}"


def _line(row: Sequence[str | None]) -> str:
    return " | ".join(filter(None, row))
