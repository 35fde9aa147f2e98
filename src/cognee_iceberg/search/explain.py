"""Explains why each table matches. A table with no explanation is left out of the results."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from cognee_iceberg.search.corpus import Corpus
from cognee_iceberg.search.matching import FIELDS, ExactMatch, Matches
from cognee_iceberg.search.ranking import Ranking

_MIN_SIMILARITY = 0.3
"""The cosine from which a table is like the question."""
_MIN_STRENGTH = 0.3
"""Weaker matches of a word are not mentioned."""
_MAX_COLUMNS = 8
_MAX_WORDS = 4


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
        """By term, the question's words that stand for it, with their scores."""
        for weight, (word, expansions) in zip(
            matches.weights, matches.expansions.items(), strict=True
        ):
            for term, strength in expansions.items():
                if strength >= _MIN_STRENGTH:
                    self._words.setdefault(term, []).append((word, float(weight) * strength))

        anchors = [at for at in best if any(self._evidence(at))]
        self._links = dict(self._links_to(anchors, ranking))
        self._best_in_namespace = {self._namespace(at): self._name(at) for at in reversed(anchors)}

    def why(self, at: int) -> str:
        reasons = [*self._evidence(at), *filter(None, [self._links.get(at)])]
        if not reasons and (neighbour := self._best_in_namespace.get(self._namespace(at))):
            return f"in the same namespace as {neighbour}"
        if reasons and (copies := self._corpus.copies[self._tables[at]]):
            reasons.append(f"one of {copies:,} copies")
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
                weighted = {
                    word: v * FIELDS["comment"] for word, v in self._word_scores(comment).items()
                }
                found.append(
                    (-sum((weighted | self._word_scores(name)).values()), name.count(" "), column)
                )
        return tuple(column for *_, column in sorted(found)[:_MAX_COLUMNS])

    def _evidence(self, at: int) -> Iterator[str]:
        """How the table's own text matches the question."""
        table = self._tables[at]
        if exact := self._exact.get(table):
            yield exact.reason
            return
        entry = self._corpus.entries[table]
        mentioned: set[str] = set()
        for subject, terms in (
            ("name matches", entry.name_terms),
            ("description matches", entry.description_terms),
            ("columns match", entry.column_terms),
            ("namespace matches", entry.namespace_terms),
            ("column comments match", entry.comment_terms),
            ("notes match", self._corpus.note_terms[table]),
            ("owner matches", self._corpus.owner_terms[table]),
        ):
            weighted = self._word_scores(terms)
            if new := sorted(weighted.keys() - mentioned, key=lambda word: (-weighted[word], word)):
                yield f"{subject} {', '.join(self._label(w, terms) for w in new[:_MAX_WORDS])}"
                mentioned.update(new)
        if not mentioned and self._matches.similarity[table] >= _MIN_SIMILARITY:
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
            weighted = scores[far] * links.confidences
            for link in np.flatnonzero(weighted).tolist():
                candidate = weighted[link], int(far[link]), links.columns[link], verb
                best[int(near[link])] = max(candidate, best.get(near[link], candidate))
        for at, (_, anchor, column, verb) in best.items():
            name = self._name(anchor)
            yield at, f"likely joins {name} on {column}" if column else f"{verb} {name}"

    def _word_scores(self, terms: str) -> dict[str, float]:
        """By word of the question, its best match among these terms."""
        pairs = [pair for term in self._words.keys() & terms.split() for pair in self._words[term]]
        return dict(sorted(pairs))

    def _label(self, word: str, terms: str) -> str:
        literal = any(
            v == 1 and f" {t} " in f" {terms} " for t, v in self._matches.expansions[word].items()
        )
        return word if literal else f"{word} (loosely)"

    def _name(self, at: int) -> str:
        return self._corpus.keys[self._tables[at]][1]

    def _namespace(self, at: int) -> int:
        return int(self._corpus.namespaces[self._tables[at]])
