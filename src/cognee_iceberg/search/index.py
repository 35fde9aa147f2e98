"""`find`: the few tables that a question needs."""

from itertools import islice
from typing import NamedTuple

import numpy as np

from cognee_iceberg.model import fingerprint
from cognee_iceberg.search.corpus import Corpus
from cognee_iceberg.search.entry import RECIPE
from cognee_iceberg.search.explain import Explainer
from cognee_iceberg.search.matching import exact_matches, match
from cognee_iceberg.search.ranking import SHORTLIST, rank, shortlist
from cognee_iceberg.store import Store, search_entries


class Hit(NamedTuple):
    catalog: str
    name: str
    score: float
    why: str
    columns: tuple[str, ...]


class Index:
    """The store's search index, in memory. Any number of threads may search and refresh it."""

    _corpus: Corpus

    def __init__(self, store: Store) -> None:
        self._state = ""
        self.refresh(store)

    def refresh(self, store: Store) -> None:
        """Load it again, unless no structure, link or entry has changed."""
        with store.db.snapshot():
            state = fingerprint(search_entries.state(store), RECIPE)
            if state != self._state:
                self._corpus, self._state = Corpus(store), state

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
        scores = (tiers + ranking.scores) / (tiers.max() + 1)
        order: list[int] = np.lexsort((-ranking.scores, -tiers)).tolist()
        explainer = Explainer(corpus, matches, exact, ranking, order[: limit or None])
        keys: list[tuple[str, str]] = [corpus.keys[table] for table in tables]
        hits = (
            Hit(*keys[at], round(float(scores[at]), 3), why, explainer.columns(at))
            for at in order
            if (why := explainer.why(at))
        )
        return list(islice(hits, limit or None))
