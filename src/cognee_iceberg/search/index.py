"""`find`: the few tables that a question needs."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from cognee_iceberg.search.corpus import Corpus
from cognee_iceberg.search.explain import Explainer
from cognee_iceberg.search.matching import exact_matches, match
from cognee_iceberg.search.ranking import SHORTLIST, rank, shortlist
from cognee_iceberg.store import Store

_DEPRECATED = 0.7
"""The share of its score that a deprecated table keeps, if no replacement takes its place."""


class Hit(NamedTuple):
    catalog: str
    name: str
    score: float
    why: str
    columns: tuple[str, ...]


class Index:
    """The store's search index, in memory. Any number of threads may search and refresh it."""

    def __init__(self, store: Store) -> None:
        self._corpus = Corpus()
        self.refresh(store)

    def refresh(self, store: Store) -> None:
        with store.db.snapshot():
            self._corpus = self._corpus.updated(store)

    def find(self, question: str, limit: int, catalog: str | None = None) -> list[Hit]:
        """The best `limit` tables, or with 0 all that have to do with the question."""
        # A shell passes bytes that are not UTF-8 as surrogates, which the tokenizer refuses.
        question = question.strip().encode(errors="replace").decode()
        corpus = self._corpus
        scope = corpus.catalogs.get(catalog) if catalog else range(len(corpus.keys))
        if not scope:
            return []

        matches = match(corpus, question, scope)
        exact = exact_matches(corpus, question, scope)
        size = max(limit, SHORTLIST) if limit else len(scope)
        tables = np.union1d(shortlist(corpus, matches, scope, size), np.fromiter(exact, int))
        ranking = rank(corpus, matches, tables)

        tiers = np.array([exact[table].tier if table in exact else 0 for table in tables.tolist()])
        retired = [table for table, other in corpus.replacements.items() if other is None]
        own = np.where(np.isin(tables, retired), _DEPRECATED * ranking.scores, ranking.scores)
        scores = (tiers + own) / (tiers.max() + 1)
        order: list[int] = np.lexsort((-own, -tiers)).tolist()
        explainer = Explainer(corpus, matches, exact, ranking, order[: limit or None])
        place: dict[int, int] = {table: at for at, table in enumerate(tables.tolist())}

        def hits() -> Iterator[Hit]:
            given: set[int] = set()
            for at in order:
                if (first := int(tables[at])) in given or not (why := explainer.why(at)):
                    continue
                # Whoever looks for a deprecated table needs its replacement, which takes its place.
                chain = list(_succession(corpus, first, scope, given))
                reasons = [why, *(f"replaces {corpus.keys[table][1]}" for table in chain[:-1])]
                for table, reason in reversed(list(zip(chain, reasons, strict=True))):
                    columns = explainer.columns(place[table]) if table in place else ()
                    yield Hit(*corpus.keys[table], round(float(scores[at]), 3), reason, columns)

        return list(islice(hits(), limit or None))


def _succession(corpus: Corpus, first: int, scope: range, given: set[int]) -> Iterator[int]:
    """A table, its replacement and so on, up to one in `given`. Each is added to `given`."""
    table: int | None = first
    while table is not None and table in scope and table not in given:
        given.add(table)
        yield table
        table = corpus.replacements.get(table)
