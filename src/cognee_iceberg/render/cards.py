"""Cards: what is known of a table, in passages that a stock Cognee can search.

Every passage names its subject in full and fits the embedder's window. A card is found by the
embedding of its cue, and then all of its passages are. So the card that answers "which table holds
payments" also brings partitioning, migrations and the latest commit, none of them embedded.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import groupby

from cognee_iceberg import embedding
from cognee_iceberg.analysis.audit import due_by
from cognee_iceberg.model import (
    Activity,
    Change,
    Column,
    Commit,
    Finding,
    Join,
    Namespace,
    PersonalData,
    Table,
    TableRecord,
    Value,
)
from cognee_iceberg.render import phrases
from cognee_iceberg.text import clipped, plain

RECENT_COMMITS = 3
RECENT_MIGRATIONS = 100

_COLUMN_TOKENS = 480
_SECTION_TOKENS = 160
"""How much of a table's first card its columns may fill, and each other section."""
_LINE_CHARACTERS = 1_000
_SQL_CHARACTERS = 20_000
_FIELD_IDS_PER_RUN = 64
_LEAST_ROOM = 32


class Card(Value, frozen=True):
    title: str
    cue: str
    passages: tuple[str, ...]


def title(table: Table) -> str:
    return plain(f"Iceberg {table.kind} {table.name} in catalog {table.catalog}")


def overview(record: TableRecord) -> str:
    return "\n".join([title(record.table), *_headlines(record)])


def catalog_card(catalog: str) -> Card:
    heading = plain(f"Iceberg catalog {catalog}")
    return Card(heading, heading, (heading,))


def namespace_card(catalog: str, namespace: Namespace, tables: Sequence[str]) -> Card:
    heading = plain(f"Iceberg namespace {namespace.name} in catalog {catalog}")
    about = _labelled(Description=namespace.description, Owner=namespace.owner)
    lines = [*about, *_properties(namespace), *_section("Holds", tables)]
    return Card(heading, _pack(heading, about)[0], _pack(heading, lines))


def table_cards(record: TableRecord, cue: str, findings: Iterable[Finding]) -> list[Card]:
    """The table's first card, then one for each passage that must be found by its own words."""
    table, heading = record.table, title(record.table)
    columns = [_line(column(field, record.personal_data.get(field.id))) for field in table.columns]
    shown = _fitting(columns, _COLUMN_TOKENS)
    history = [phrases.change(change) for change in migrations(record)]
    lines = [
        *_headlines(record),
        *_section("Columns", columns, _COLUMN_TOKENS),
        *_section("Schema migrations, newest first", history[::-1]),
        *_relations(record),
        *_section("Audit findings", [finding(each) for each in findings]),
        *_properties(table),
    ]
    further = [
        *_further_columns(heading, table.columns[shown:], columns[shown:]),
        *(_pack(f"{heading}, schema migrations", map(_line, history)) if history else ()),
        *_sql(heading, table),
    ]
    first = Card(heading, cue, _pack(heading, lines))
    return [first, *(Card(heading, passage, (passage,)) for passage in further)]


def activity_passages(record: TableRecord, findings: Iterable[Finding]) -> tuple[str, ...]:
    """The part of a table's first card that a data commit rewrites."""
    if record.table.view:
        return ()
    activity = record.activity
    lines = [
        f"{'Latest commit' if each.id == activity.current else 'Commit'} {commit(each)}"
        for each in recent_commits(activity)
    ]
    if due := due_by(activity):
        lines.append(
            f"By its own rhythm, it is overdue unless written again by {phrases.time(due)}"
        )
    refs = [f"{ref.kind} {ref.name}" for ref in activity.refs if ref.name != "main"]
    return _pack(
        f"{title(record.table)}, recent commits",
        [
            *map(_line, lines or ["No commits."]),
            *_section("Branches and tags", refs),
            *_section("Audit findings", [finding(each) for each in findings]),
        ],
    )


def recent_commits(activity: Activity) -> list[Commit]:
    """The commit that readers see, however old, and then the newest others."""
    ordered = sorted(activity.commits, key=lambda each: each.id != activity.current)
    return ordered[:RECENT_COMMITS]


def migrations(record: TableRecord) -> list[Change]:
    """Oldest first."""
    changes = [change for change in record.changes if change.kind != "table_created"]
    return changes[-RECENT_MIGRATIONS:]


def column(field: Column, flag: PersonalData | None) -> str:
    said = phrases.column(field)
    return f"{said} [{personal_data(flag)}]" if flag else said


def personal_data(flag: PersonalData) -> str:
    return plain(f"personal data: {flag.category}, confidence {flag.confidence:.2f}, {flag.reason}")


def commit(snapshot: Commit) -> str:
    return f"{snapshot.id} at {phrases.commit(snapshot)}"


def finding(found: Finding) -> str:
    return plain(f"{found.kind.replace('_', ' ')}: {found.evidence}")


def _join(join: Join) -> str:
    return f"{join.source} = {join.target} (confidence {join.confidence:.2f}: {join.reason})"


def _headlines(record: TableRecord) -> list[str]:
    table = record.table
    layout = [] if table.view else [phrases.partitioning(table.partitioning)]
    if table.sort_order:
        layout.append(phrases.sort_order(table.sort_order))
    return _labelled(
        Unverified=record.unverified and f"this is its last good state ({record.unverified})",
        Description=table.description,
        Owner=table.owner,
        Layout="; ".join(layout),
    )


def _relations(record: TableRecord) -> list[str]:
    joins = sorted(record.joins, key=lambda join: (-join.confidence, join.source, join.target))
    return [
        *_section("Likely joins", [_join(join) for join in joins]),
        *_section("Reads", record.lineage.tables if record.lineage else ()),
        *_section("Read by the views", record.readers),
    ]


def _properties(subject: Table | Namespace) -> list[str]:
    said = (subject.description, subject.owner)
    pairs = sorted(pair for pair in subject.properties.items() if pair[1] not in said)
    return _section("Properties", [clipped(f"{key} = {text}", 200) for key, text in pairs])


def _further_columns(heading: str, fields: Sequence[Column], lines: Sequence[str]) -> Iterator[str]:
    """Runs are cut by field id, so that a change to one column re-embeds only its neighbours."""
    ordered = sorted(zip((field.id for field in fields), lines, strict=True))
    for _, run in groupby(ordered, lambda pair: pair[0] // _FIELD_IDS_PER_RUN):
        yield from _pack(f"{heading}, further columns", [line for _, line in run])


def _sql(heading: str, table: Table) -> tuple[str, ...]:
    if not (table.view and table.view.queries):
        return ()
    text = clipped(table.view.queries[0].sql, _SQL_CHARACTERS)
    return _pack(f"{heading}, SQL", filter(None, map(plain, text.splitlines())))


def _labelled(**values: str | None) -> list[str]:
    return [_line(f"{label}: {value}") for label, value in values.items() if value]


def _section(label: str, items: Sequence[str], tokens: int = _SECTION_TOKENS) -> list[str]:
    """A label and as many items as fit. The label is on the first item's line, to stay with it."""
    if not items:
        return []
    shown = _fitting(map(_line, items), tokens)
    lines = [_line(item) for item in items[:shown]]
    lines[0] = f"{label}:\n{lines[0]}"
    return lines if shown == len(items) else [*lines, f"and {len(items) - shown:,} more"]


def _line(text: str) -> str:
    return clipped(plain(text), _LINE_CHARACTERS)


def _fitting(lines: Iterable[str], tokens: int) -> int:
    """How many of the first lines fit in so many tokens, and always the first."""
    count = 0
    for line in lines:
        tokens -= _tokens(line)
        if tokens < 0 and count:
            break
        count += 1
    return count


def _pack(heading: str, lines: Iterable[str]) -> tuple[str, ...]:
    """The lines in as few passages as hold them, each under the heading."""
    room = max(embedding.WINDOW - 2 - _tokens(heading), _LEAST_ROOM)
    passages, left = [[heading]], room
    for line in lines:
        for piece in _cut(line, room):
            if _tokens(piece) > left:
                passages.append([heading])
                left = room
            passages[-1].append(piece)
            left -= _tokens(piece)
    return tuple(map("\n".join, passages))


def _cut(line: str, room: int) -> list[str]:
    if _tokens(line) <= room:
        return [line]
    middle = len(line) // 2
    at = max(line.rfind(" ", middle // 2, middle) + 1, 0) or middle
    return _cut(line[:at].rstrip(), room) + _cut(line[at:], room)


@lru_cache(maxsize=1 << 15)
def _tokens(line: str) -> int:
    """Without the two markers. Tokens never span white space, so the counts of lines add up."""
    return embedding.count_tokens([line])[0] - 2
