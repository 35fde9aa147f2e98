"""The exact queries that a question calls for. Vector recall finds examples, but cannot list.

To add one, write a function under `@lookup`, with the English words that call for it.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice, product
from typing import TypeVar

from cognee_iceberg.ask.known import Source
from cognee_iceberg.ask.question import Question
from cognee_iceberg.errors import InputError
from cognee_iceberg.lakehouse import Lakehouse
from cognee_iceberg.model import split
from cognee_iceberg.model.findings import FindingKind
from cognee_iceberg.render import phrases
from cognee_iceberg.render.results import Page, Result, TableSummary, cells
from cognee_iceberg.render.sections import Item, Section, SectionedAnswer
from cognee_iceberg.text import folded, listed

R = TypeVar("R", bound=Result)
PagedQuery = Callable[..., Page[R]]
"""A query that takes `limit` and `offset`."""
Lookup = Callable[[Question, Lakehouse], Iterator[Section]]

ASKED_FOR = 40_000
"""The characters that all lists share: about 10,000 tokens."""
LONGEST_LINE = 4_000

_FIRST_ROWS, _MOST_ROWS = 50, 2_000
_HINTED_CHANGES = 100
_MOST_COLUMNS = 10

_LISTING = "table|view|column|field|where (?:is|are|do|can)"
_CHANGE = "chang|migrat|evolv|evolut|alter|renam|history"
_TROUBLE = "wrong|incorrect|broke|broken|breaking"
_EITHER_WAY = "lineage|feed|fed|flow|depend|dependenc(?:y|ies)|read|use|using"
_AUDIT = "audit|health|healthy|unhealthy|governance"
_LACKING = r"(?:no|without|missing|lack\w*)\b.{0,6}\b"
_FINDINGS: dict[FindingKind, str] = {
    "overdue": "overdue|stale|outdated|out of date|(?:not|stopped|no longer)(?: be\\w+)? updat",
    "broken_view": "broken|failing|invalid",
    "no_owner": f"unowned|{_LACKING}owner",
    "no_description": f"undocumented|{_LACKING}description",
    "secret_in_properties": "secret",
    "small_files": "small file",
    "volume_anomaly": "anomal(?:y|ies|ous)|collaps|(?:fewer|missing|lost) (?:row|record)",
    "duplicate_load": "(?:loaded|ran|run|written) twice|(?:duplicated?|double) (?:load|row)",
    "null_spike": "null spike|(?:gone|went|became|turned) null",
    "rollback": "rollback|rolled back",
    "failed_test": "(?:failed|failing) test|tests? (?:that )?(?:failed|(?:is|are) failing)",
    "failed_run": "(?:failed|failing) (?:run|job)|(?:run|job)s? (?:that )?failed",
}
_PARTITIONED_BY = re.compile(r"\b(?:partition|bucket)\w* (?:by|on) (.+)", re.IGNORECASE)

_LOOKUPS: list[tuple[str, Lookup]] = []


def look_up(question: Question, lake: Lakehouse) -> Iterator[Section]:
    """Complete answers to what the question spells out."""
    for words, run in _LOOKUPS:
        if not words or question.says(words):
            # A period may end before it starts, or a sync may just have dropped a table.
            with suppress(InputError):
                yield from run(question, lake)


def lookup(words: str = "") -> Callable[[Lookup], Lookup]:
    """Run a function for each question that says one of `a|b|c`, or with none for all."""

    def register(run: Lookup) -> Lookup:
        _LOOKUPS.append((words, run))
        return run

    return register


@lookup(
    f"{_TROUBLE}|diagnos|caus|incident|fail|failure|anomal(?:y|ies)|stale|late|empty|null|spik|"
    r"duplicat|doubl|discrepanc(?:y|ies)|troubleshoot|problem|outage|(?:look|seem)s? off|"
    r"why\b.{0,80}\b(?:low|high|down|drop|dropp|fall|fell|missing|zero|differ\w*|not)"
)
def diagnosis(question: Question, lake: Lakehouse) -> Iterator[Section]:
    """Of each subject, or of its column if the question names one. With none, of the lakehouse."""
    for table in question.assets:
        # In "why is revenue wrong", the word names the table and not its column.
        own = {folded(split(table.name)[-1])} if table not in question.named else set()
        for column in (*(c for c in _columns(question, table) if c not in own), None):
            with suppress(InputError):
                yield _whole(lake.diagnose(str(table), column=column, since=question.since))
                break
    if not question.named and question.assets == question.subjects:
        yield _whole(lake.diagnose(since=question.since))


@lookup()
def tags(question: Question, lake: Lakehouse) -> Iterator[Section]:
    if items := [Item(tag, phrases.time(at)) for tag, at in question.tags.items()]:
        title = "Tags, which mark releases, newest first, with their time"
        yield Section(title, items, question.tag_count)


@lookup()
def by_column(question: Question, lake: Lakehouse) -> Iterator[Section]:
    tables = {folded(split(table.name)[-1]) for table in question.hinted}
    named, listing = {table.name for table in question.named}, question.says(_LISTING)
    terms = (
        (term, plainly)
        for term, plainly in question.terms.items()
        if term not in named and (plainly or (listing and folded(term) in question.known.columns))
    )
    for term, plainly in islice(terms, _MOST_COLUMNS):
        possible = "*" in term or folded(term).rpartition(".")[2] in question.known.columns
        query = partial(lake.tables, column=term) if possible else _no_tables
        found = _names(question, f"with a column named {term}", query, besides=term)
        if found.items or (plainly and "." not in term and folded(term) not in tables):
            yield found


@lookup(_LISTING)
def by_namespace(question: Question, lake: Lakehouse) -> Iterator[Section]:
    for name in question.namespaces:
        yield _names(question, f"in namespace {name}", partial(lake.tables, namespace=name))


@lookup("own|owner|ownership|team|responsible|responsibility")
def by_owner(question: Question, lake: Lakehouse) -> Iterator[Section]:
    for owner in question.known.owners.within(question.text):
        yield _names(question, f"owned by {owner}", partial(lake.tables, owner=owner))


@lookup("partition|bucket")
def by_partitioning(question: Question, lake: Lakehouse) -> Iterator[Section]:
    if (by := _PARTITIONED_BY.search(question.text)) and not question.named:
        after = by[1].replace(" ", "_")
        for term in islice((t for t in question.terms if t in after), _MOST_COLUMNS):
            query = partial(lake.tables, partitioned_by=term)
            if (found := _names(question, f"partitioned by {term}", query)).items:
                yield found


@lookup("deprecat|obsolete|retired")
def deprecations(question: Question, lake: Lakehouse) -> Iterator[Section]:
    query = partial(lake.notes, kind="deprecated")
    yield _rows(question, "Tables and columns that someone has marked as deprecated", query)


@lookup("personal|pii|gdpr|sensitive|privacy")
def personal_data(question: Question, lake: Lakehouse) -> Iterator[Section]:
    flagged = partial(lake.tables, personal_data=True)
    yield _names(question, "with columns that likely hold personal data", flagged)


@lookup(f"{_CHANGE}|{_TROUBLE}|add|new|drop|dropp|remov|delet|creat|happen|since|release")
def changes(question: Question, lake: Lakehouse) -> Iterator[Section]:
    periods = [(question.since, question.until)]
    if question.tags and periods == [(None, None)]:
        # "The last release" may mean what led up to the newest tag, or what has followed it.
        newest, previous, *_ = *question.tags, None
        periods = [(newest, None), (previous, newest)]
    scopes: list[tuple[str | None, str | None]] = [(str(t), None) for t in question.subjects]
    if not question.named:
        scopes += [(None, namespace) for namespace in (*question.namespaces, None)]
    for (table, namespace), (since, until) in product(scopes, periods):
        most = _MOST_ROWS if table or since or until or question.says(_CHANGE) else _HINTED_CHANGES
        with suppress(InputError):
            query = partial(lake.changes, table, namespace=namespace, since=since, until=until)
            scope = table or (f"namespace {namespace}" if namespace else "all tables")
            yield _rows(question, f"Changes to {scope}, newest first", query, most)


@lookup(
    "commit|committ|snapshot|writ|written|wrote|writer|load|job|rollback|rolled back|branch|updat|"
    f"fresh|freshness|{_TROUBLE}"
)
def commits(question: Question, lake: Lakehouse) -> Iterator[Section]:
    for table in map(str, question.subjects):
        yield _rows(question, f"Commits to {table}, newest first", partial(lake.commits, table))


@lookup(
    f"{_EITHER_WAY}|upstream|source|origin|originat|provenance|input|built|build|made|deriv|"
    r"populat|produc|comput|calculat|(?:come|comes|coming|came) from"
)
def lineage(question: Question, lake: Lakehouse) -> Iterator[Section]:
    return _walks(question, "What feeds {}, nearest first", lake.lineage)


@lookup(f"{_EITHER_WAY}|impact|affect|dependent|break|downstream|consum|consumer|built (?:on|from)")
def impact(question: Question, lake: Lakehouse) -> Iterator[Section]:
    return _walks(question, "What depends on {}, nearest first", lake.impact)


@lookup()
def join_path(question: Question, lake: Lakehouse) -> Iterator[Section]:
    ends = list(map(str, question.subjects))
    if len(ends) == 2:
        yield _rows(
            question, f"Likely join path from {' to '.join(ends)}", partial(lake.joins, *ends)
        )


@lookup("|".join([_AUDIT, *_FINDINGS.values()]))
def audit(question: Question, lake: Lakehouse) -> Iterator[Section]:
    for table in map(str, question.named):
        yield _rows(question, f"Audit findings for {table}", partial(lake.audit, table))
    kinds: list[FindingKind | None] = [k for k, words in _FINDINGS.items() if question.says(words)]
    for kind in () if question.named else kinds or [None]:
        title = f"Audit findings for all tables ({kind or 'every kind'})"
        yield _rows(question, title, partial(lake.audit, kind=kind))


def _walks(question: Question, heading: str, walk: PagedQuery[R]) -> Iterator[Section]:
    """From each subject, and before that from each of its columns that the question may name."""
    for table in question.assets:
        for term in _columns(question, table):
            with suppress(InputError):
                query = partial(walk, str(table), column=term)
                yield _rows(question, heading.format(f"column {term} of {table}"), query)
        yield _rows(question, heading.format(table), partial(walk, str(table)))


def _columns(question: Question, table: Source) -> Iterator[str]:
    """The terms of a question that may be columns of a table."""
    if not table.catalog:
        return iter(())
    terms = (folded(term).rpartition(f"{folded(table.name)}.")[2] for term in question.terms)
    likely = (
        term
        for term in dict.fromkeys(terms)
        if term != folded(table.name) and term.rpartition(".")[2] in question.known.columns
    )
    return islice(likely, _MOST_COLUMNS)


def _whole(answer: SectionedAnswer) -> Section:
    lines = (line for each in answer.sections() for line in (f"{each.title}:", *each.lines()))
    return Section(answer.title(), list(map(Item, lines)))


def _no_tables(**_: object) -> Page[TableSummary]:
    return Page([], 0)


def _names(
    question: Question, trait: str, query: PagedQuery[TableSummary], besides: str = ""
) -> Section:
    def line(table: TableSummary) -> str:
        columns = () if table.columns == (besides,) else table.columns
        name = f"{table.catalog}:{table.name}" if _qualified(question) else table.name
        kind = "view" if table.kind == "view" else ""
        return _line((name, kind, listed(columns, 40), table.unverified and "UNVERIFIED"))

    found, items = _as_many_as_fit(query, line, _MOST_ROWS)
    return Section(f"Tables and views {trait}: {found.total:,}", items, found.total)


def _rows(
    question: Question, heading: str, query: PagedQuery[R], most: int = _MOST_ROWS
) -> Section:
    def line(row: R) -> str:
        return "; ".join(map(_line, cells(row, qualified=_qualified(question))))

    found, items = _as_many_as_fit(query, line, most)
    return Section(" ".join([f"{heading}: {found.total:,}.", *found.notes]), items, found.total)


def _as_many_as_fit(
    query: PagedQuery[R], line: Callable[[R], str], most: int
) -> tuple[Page[R], list[Item]]:
    """A first page shows how long the lines are, and so how many more there can be room for."""
    page = first = query(limit=_FIRST_ROWS)
    lines = list(map(line, first))
    while page and len(lines) < min(first.total, most):
        used = sum(min(len(each), LONGEST_LINE) + 1 for each in lines)
        if used > ASKED_FOR:
            break
        more = int(1.1 * len(lines) * (ASKED_FOR - used) / used) + _FIRST_ROWS // 5
        page = query(limit=min(more, most - len(lines)), offset=len(lines))
        lines += map(line, page)
    return first, list(map(Item, lines))


def _qualified(question: Question) -> bool:
    return len(question.known.counts) > 1


def _line(row: Sequence[str | None]) -> str:
    return " | ".join(filter(None, row))
