"""Query expansion: the index terms that a question's word may match, and how strongly."""

from collections.abc import Iterator, Mapping
from itertools import islice
from os.path import commonprefix

import numpy as np

from cognee_iceberg.embedding import count_tokens
from cognee_iceberg.search.vectors import cosines, decode, meaning
from cognee_iceberg.words import fold_umlauts, term

Expansions = dict[str, float]
"""The terms that a word may stand for, each from 0 to 1."""

INSIDE = 0.6
"""The word is part of a term: `order` of `orderlines`, `Kunde` of `Kundennummer`."""
PART = 0.5
"""A term is the word's beginning or end: `addr` of `address`, `Nummer` of `Kundennummer`."""
SYNONYM = 0.9
"""The most that a different word of the same meaning counts."""

_UNRELATED, _SAME = 0.4, 0.8
"""The cosines between which two words go from unrelated to interchangeable."""
_MAX_TOKENS = 4
"""Two subwords and two special tokens. Longer words are embedded by spelling, not meaning."""
_MAX_SYNONYMS = 30
_MAX_COMPOUNDS = 200


class Vocabulary:
    def __init__(self, numbers: dict[str, int], meanings: Mapping[str, bytes]) -> None:
        """`numbers` are by term, and `meanings` are vectors by word."""
        self.numbers = numbers
        # Shortest first, since only so many compounds of a word are taken.
        self._lines = "\n" + "\n".join(sorted(sorted(numbers), key=len)) + "\n"
        self._words = sorted(meanings)
        self._rows = {word: row for row, word in enumerate(self._words)}
        self._vectors = decode([meanings[word] for word in self._words])

    def spelled_like(self, word: str) -> Expansions:
        found: Expansions = {}
        if not word.isdigit():
            found |= dict.fromkeys(self._parts(fold_umlauts(word)), PART)
            found |= dict.fromkeys(islice(self._compounds(word), _MAX_COMPOUNDS), INSIDE)
        if term(word) in self.numbers:
            found[term(word)] = 1.0
        return found

    def synonyms(self, word: str) -> Expansions:
        """The terms in the names of tables and namespaces that mean much the same."""
        if not self._words or count_tokens([word])[0] > _MAX_TOKENS:
            return {}
        row = self._rows.get(word)
        closeness = cosines(self._vectors, meaning(word) if row is None else self._vectors[row])
        near = np.flatnonzero(closeness > _UNRELATED)
        near = near[np.argsort(closeness[near], kind="stable")[-_MAX_SYNONYMS:]]
        strengths = np.interp(closeness[near], (_UNRELATED, _SAME), (0, SYNONYM)).tolist()
        terms = (term(self._words[row]) for row in near.tolist())
        return {t: s for t, s in zip(terms, strengths, strict=True) if t in self.numbers}

    def _parts(self, word: str) -> Iterator[str]:
        for cut in range(1, len(word)):
            start, end = word[:cut], word[cut:]
            if start in self.numbers and _size(start) >= 3:
                yield start
            if _size(end) >= 5 and term(end) in self.numbers:
                yield term(end)

    def _compounds(self, word: str) -> Iterator[str]:
        root = commonprefix([term(word), fold_umlauts(word)])  # noqa: RUF071
        if _size(root) > 3:
            yield from self._containing(root)
        elif _size(root) == 3:
            # Three letters occur in many words by chance, so they must begin one twice as long.
            yield from (found for found in self._containing(f"\n{root}") if _size(found) >= 6)

    def _containing(self, text: str) -> Iterator[str]:
        end = 0
        while (at := self._lines.find(text, end)) >= 0:
            end = self._lines.index("\n", at + 1)
            yield self._lines[self._lines.rindex("\n", 0, at + 1) + 1 : end]


def _size(text: str) -> int:
    """In bytes, so that one Korean or Chinese character counts as three letters."""
    return len(text.encode())
