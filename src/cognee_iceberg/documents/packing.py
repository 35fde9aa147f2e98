"""Which tables share a document, and how its pages become its chunks.

Cognee spends more on each document than on the text in it, so the tables of a namespace share
documents. A change to one table makes it read the whole document again, so they are kept small.
"""

from bisect import bisect
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from cognee_iceberg.model import Table, fingerprint
from cognee_iceberg.render import markdown
from cognee_iceberg.render.markdown import MarkdownLine, TableMarkdown
from cognee_iceberg.render.sections import Budget

_STRUCTURE_TOKENS = 4_096
_STRUCTURE_TABLES = 8
_COMMITS_TOKENS = 512
_LATEST_COMMIT_TOKENS = 110
"""About what a table's name and its latest commit take."""

_MARGIN = 0.98
"""Lines are measured apart, and a tokenizer may count slightly more where two meet."""
_PAGE_BREAK = "\n\n"

Group = Sequence[TableMarkdown]


class PackedDocument(NamedTuple):
    topic: str
    """Unique among the documents of the same tables: `table`, `columns-2`, `commits`."""
    tables: list[Table]
    text: str


def page_budget(chunk: Budget) -> Budget:
    """What a page may hold, so that it fits a chunk with the breaks before and after it."""
    return chunk._replace(size=chunk.size * _MARGIN).less(f"{_PAGE_BREAK}.")


def documents(tables: Group, chunk: Budget) -> Iterator[PackedDocument]:
    """The tables' structure, and then their commits. A data commit changes one document."""
    yield from _structure(tables, chunk)
    yield from _commits([table for table in tables if table.activity], chunk)


def _structure(tables: Group, chunk: Budget) -> Iterator[PackedDocument]:
    most = _chunks_in(_STRUCTURE_TOKENS, chunk)

    def lines(group: Group) -> list[MarkdownLine]:
        return [line for table in group for section in table.structure for line in section]

    def fits(group: Group) -> bool:
        return len(group) <= _STRUCTURE_TABLES and _fit(lines(group), most, chunk)

    for group in _groups(tables, fits):
        parts = {"table": lines(group)}
        if not fits(group):
            # Apart, so that a new owner or property does not move every column of a wide table.
            columns = [line for line in parts["table"] if line.heading == markdown.COLUMNS_HEADING]
            rest = [line for line in parts["table"] if line.heading != markdown.COLUMNS_HEADING]
            parts = {"table": rest, "columns": columns}
        for topic, part in parts.items():
            yield from _bind(topic, group, part, most, chunk)


def _commits(tables: Group, chunk: Budget) -> Iterator[PackedDocument]:
    most = _chunks_in(_COMMITS_TOKENS, chunk)
    # By number and not by size, so that a commit never moves a table to another document.
    capacity = most * chunk.size / _LATEST_COMMIT_TOKENS
    for group in _groups(tables, lambda group: len(group) <= capacity):
        lines = _newest(group, most if len(group) > 1 else 1, chunk)
        yield from _bind("commits", group, lines, len(lines), chunk)


def _newest(group: Group, most: int, chunk: Budget) -> list[MarkdownLine]:
    """The first lines of every section: as many of each as fit `most` pages, and at least one."""
    sections = [section for table in group for section in table.activity]

    def first(count: int) -> list[MarkdownLine]:
        return [line for section in sections for line in section[:count]]

    counts = range(2, max(map(len, sections)) + 1)
    return first(1 + bisect(counts, False, key=lambda count: not _fit(first(count), most, chunk)))


def _groups(tables: Group, fits: Callable[[Group], bool], bit: int = 0) -> Iterator[Group]:
    """Halve by a hash of the name until each half fits, as extendible hashing does.

    A table that comes, goes or grows splits or merges its own group, and moves no other.
    """
    if len(tables) > 1 and not fits(tables):
        halves: tuple[list[TableMarkdown], ...] = ([], [])
        for each in tables:
            halves[int(fingerprint(each.table.identifier, bit), 16) % 2].append(each)
        for half in halves:
            yield from _groups(half, fits, bit + 1)
    elif tables:
        yield tables


def _bind(
    topic: str, group: Group, lines: list[MarkdownLine], most: int, chunk: Budget
) -> Iterator[PackedDocument]:
    """Documents of at most `most` pages, which Cognee's chunker cuts between pages and only there.

    The chunker takes sentences until the next would not fit, and each dot ends a sentence. So a
    page is filled to the size of a chunk with a row of dots. One that is too long ends a document.
    """
    texts: list[str] = []
    last, count = "", most
    for page in markdown.pages(lines, page_budget(chunk)):
        spare = chunk.size - chunk.measure(f"{last}{_PAGE_BREAK}.")
        if count == most or spare < 0:
            last, count = page, 1
            texts.append(last)
        else:
            last, count = _PAGE_BREAK + page, count + 1
            texts[-1] += f"{_PAGE_BREAK}.{'.' * int(spare // chunk.measure('.'))}{last}"
    tables = [each.table for each in group]
    for number, text in enumerate(texts, 1):
        yield PackedDocument(f"{topic}-{number}" if number > 1 else topic, tables, text)


def _chunks_in(tokens: int, chunk: Budget) -> int:
    return max(1, int(tokens // chunk.size))


def _fit(lines: list[MarkdownLine], most: int, chunk: Budget) -> bool:
    return not any(islice(markdown.pages(lines, page_budget(chunk)), most, None))
