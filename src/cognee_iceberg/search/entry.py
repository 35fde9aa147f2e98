"""A table's entry in the search index, computed from its structure and descriptions."""

from collections.abc import Iterable
from functools import lru_cache

from cognee_iceberg.embedding import MODEL, REVISION
from cognee_iceberg.model import Table, Value, dotted, fingerprint
from cognee_iceberg.search.bag_of_words import Bag
from cognee_iceberg.words import is_english, keywords, phrase, term, words

RECIPE = fingerprint(MODEL, REVISION, 3)
"""The index's version. Raise the number when `entry` or `table_bag` changes, to rebuild it."""


class IndexEntry(Value, frozen=True, array_like=True):
    """Terms are separated by spaces, and columns by newlines, so that a load decodes little."""

    namespace: str
    name_terms: str
    namespace_terms: str
    description_terms: str
    column_terms: str
    comment_terms: str
    phrases: str
    """Its name and its columns' names, each as one term."""
    columns: str
    terms_by_column: str
    """For each column, the terms of its name, a tab, and those of its comment."""


def entry(table: Table) -> IndexEntry:
    columns = [column for column in table.columns if not column.slot or column.doc]
    names = [terms_of(column.name) for column in columns]
    comments = [terms_of(column.doc or "") for column in columns]
    return IndexEntry(
        namespace=dotted(table.namespace),
        name_terms=terms_of(table.identifier[-1]),
        namespace_terms=terms_of(" ".join(table.namespace)),
        description_terms=terms_of(table.description or ""),
        column_terms=_distinct(" ".join(names).split()),
        comment_terms=_distinct(" ".join(comments).split()),
        phrases=_distinct(filter(None, map(last_phrase, (table.name, *(c.name for c in columns))))),
        columns="\n".join(column.name.replace("\n", " ") for column in columns),
        terms_by_column="\n".join(map("\t".join, zip(names, comments, strict=True))),
    )


def name_words(table: Table) -> set[str]:
    """The words whose vectors are kept, so that a synonym finds the table."""
    return set(filter(is_english, keywords(" ".join(table.identifier))))


@lru_cache(maxsize=1 << 14)
def last_phrase(name: str) -> str:
    """The last part of a dotted name, as one term. A name with no words is kept as it is."""
    part = name.rpartition(".")[2]
    return phrase(words(part) or part.split())


def digest(embedded: str | Bag) -> str:
    """The key under which the vector of a word, or of a bag of words, is stored."""
    return fingerprint(MODEL, REVISION, embedded)


@lru_cache(maxsize=1 << 14)
def terms_of(text: str) -> str:
    return _distinct(map(term, keywords(text)))


def _distinct(terms: Iterable[str]) -> str:
    return " ".join(dict.fromkeys(terms))
