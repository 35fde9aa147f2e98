"""A question that is just a name finds what has that name, before anything else."""

from cognee_iceberg.model import Value
from cognee_iceberg.search.corpus import Corpus
from cognee_iceberg.search.words import keywords, term


class Exact(Value, frozen=True):
    tier: int
    """Higher is better."""
    reason: str
    column: str | None = None


def exact_matches(corpus: Corpus, question: str, scope: range) -> dict[int, Exact]:
    """By table. Case only breaks ties, and `order items` is the name of `order_items`."""
    asked = question.strip()
    folded = asked.lower()
    terms = " ".join(dict.fromkeys(map(term, keywords(asked))))
    found = {}
    for table in scope:
        name, entry = corpus.keys[table][1], corpus.entries[table]
        if name.lower().endswith(folded) and _ends(name.lower(), folded):
            found[table] = Exact(3 + _ends(name, asked) + (name == asked), "has this name")
        elif terms and entry.name_terms == terms:
            found[table] = Exact(2, "has this name")
        elif len(asked) <= len(entry.columns) and folded in entry.columns.lower():
            for column in entry.columns.split("\n"):
                if _ends(column.lower(), folded):
                    found[table] = Exact(1, "has a column of this name", column)
                    break
    return found


def _ends(name: str, tail: str) -> bool:
    return name == tail or name.endswith(f".{tail}")
