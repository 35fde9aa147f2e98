"""Why a table is a hit, in words. A table for which nothing can be said is not a hit."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from cognee_iceberg.search.corpus import Corpus
from cognee_iceberg.search.exact import ExactMatch
from cognee_iceberg.search.matching import FIELDS, Matches
from cognee_iceberg.search.ranking import Ranking

_SIMILAR = 0.3
"""The cosine from which a table's summary is like the question."""
_CONVINCING = 0.3
"""The strength from which a word's match is worth telling."""
_MOST_COLUMNS = 8
_MOST_WORDS = 4


class Explainer:
    """Tables are given by their position in the ranking."""

    def __init__(
        self,
        corpus: Corpus,
        matches: Matches,
        exact: Mapping[int, ExactMatch],
        ranking: Ranking,
        best: Sequence[int],
    ) -> None:
        self._corpus, self._matches, self._exact = corpus, matches, exact
        self._tables: list[int] = ranking.tables.tolist()
        self._words: dict[str, list[tuple[str, float]]] = {}
        """By term, the question's words that stand for it, with what each is worth."""
        for weight, (word, senses) in zip(matches.weights, matches.senses.items(), strict=True):
            for term, strength in senses.items():
                if strength >= _CONVINCING:
                    self._words.setdefault(term, []).append((word, float(weight) * strength))

        anchors = [at for at in best if any(self._evidence(at))]
        self._links = dict(self._links_to(anchors, ranking))
        self._homes = {self._home(at): self._name(at) for at in reversed(anchors)}

    def why(self, at: int) -> str:
        reasons = [*self._evidence(at), *filter(None, [self._links.get(at)])]
        if not reasons and (neighbour := self._homes.get(self._home(at))):
            return f"in the same namespace as {neighbour}"
        return "; ".join(reasons)

    def columns(self, at: int) -> tuple[str, ...]:
        """Those that match the question, best first."""
        entry, exact = self._corpus.entries[self._tables[at]], self._exact.get(self._tables[at])
        found = []
        lines = zip(entry.columns.split("\n"), entry.terms_by_column.split("\n"), strict=True)
        for column, line in lines:
            if exact and column == exact.column:
                found.append((-np.inf, 0, column))
            elif not self._words.keys().isdisjoint(line.split()):
                name, _, comment = line.partition("\t")
                worth = {word: v * FIELDS["comment"] for word, v in self._worth(comment).items()}
                found.append((-sum((worth | self._worth(name)).values()), name.count(" "), column))
        return tuple(column for *_, column in sorted(found)[:_MOST_COLUMNS])

    def _evidence(self, at: int) -> Iterator[str]:
        """What the table's own text has to do with the question."""
        table = self._tables[at]
        if exact := self._exact.get(table):
            yield exact.reason
            return
        entry = self._corpus.entries[table]
        told: set[str] = set()
        for subject, terms in (
            ("name matches", entry.name_terms),
            ("description matches", entry.description_terms),
            ("columns match", entry.column_terms),
            ("namespace matches", entry.namespace_terms),
            ("column comments match", entry.comment_terms),
        ):
            worth = self._worth(terms)
            if new := sorted(worth.keys() - told, key=lambda word: (-worth[word], word)):
                yield f"{subject} {', '.join(self._said(w, terms) for w in new[:_MOST_WORDS])}"
                told.update(new)
        if not told and self._matches.similarity[table] >= _SIMILAR:
            yield "similar in meaning"

    def _links_to(self, anchors: Sequence[int], ranking: Ranking) -> Iterator[tuple[int, str]]:
        """For each table with a link to an anchor, the link to the best one."""
        links, scores = ranking.links, np.zeros(len(self._tables))
        scores[anchors] = ranking.scores[anchors]
        best: dict[int, tuple[float, int, str, str]] = {}
        for near, far, verb in (
            (links.sources, links.targets, "reads"),
            (links.targets, links.sources, "is read by"),
        ):
            worth = scores[far] * links.confidences
            for link in np.flatnonzero(worth).tolist():
                candidate = worth[link], int(far[link]), links.columns[link], verb
                best[int(near[link])] = max(candidate, best.get(near[link], candidate))
        for at, (_, anchor, column, verb) in best.items():
            name = self._name(anchor)
            yield at, f"likely joins {name} on {column}" if column else f"{verb} {name}"

    def _worth(self, terms: str) -> dict[str, float]:
        """By word of the question, its best match among these terms."""
        pairs = [pair for term in self._words.keys() & terms.split() for pair in self._words[term]]
        return dict(sorted(pairs))

    def _said(self, word: str, terms: str) -> str:
        literal = any(
            v == 1 and f" {t} " in f" {terms} " for t, v in self._matches.senses[word].items()
        )
        return word if literal else f"{word} (loosely)"

    def _name(self, at: int) -> str:
        return self._corpus.keys[self._tables[at]][1]

    def _home(self, at: int) -> int:
        return int(self._corpus.namespaces[self._tables[at]])
