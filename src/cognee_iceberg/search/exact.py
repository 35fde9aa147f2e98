"""Exact matches: if the question is a table's or column's name, that table ranks first."""

from cognee_iceberg.model import Value
from cognee_iceberg.search.corpus import Corpus
from cognee_iceberg.search.entry import last_phrase


class ExactMatch(Value, frozen=True):
    tier: int
    """Higher is better."""
    reason: str
    column: str | None = None


def exact_matches(corpus: Corpus, question: str, scope: range) -> dict[int, ExactMatch]:
    """By table. Case only breaks ties, and `order items` is the name of `order_items`."""
    folded, phrase = question.lower(), last_phrase(question)
    found = {}
    for table in corpus.with_phrases([phrase])[0].tolist():
        if table not in scope:
            continue
        name = corpus.keys[table][1]
        if _ends(name.lower(), folded):
            found[table] = ExactMatch(
                3 + _ends(name, question) + (name == question), "has this name"
            )
        elif "." not in question and last_phrase(name) == phrase:
            found[table] = ExactMatch(2, "has nearly this name")
        elif column := _column(corpus.entries[table].columns, folded):
            found[table] = ExactMatch(1, "has a column of this name", column)
    return found


def _column(columns: str, folded: str) -> str | None:
    return next((name for name in columns.split("\n") if _ends(name.lower(), folded)), None)


def _ends(name: str, tail: str) -> bool:
    return name == tail or name.endswith(f".{tail}")
