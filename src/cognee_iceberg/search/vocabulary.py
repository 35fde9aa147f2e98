"""Which of the index's terms a question's word may stand for, and how surely."""

import re
from collections.abc import Iterator, Mapping
from itertools import islice
from os.path import commonprefix

import numpy as np

from cognee_iceberg.search.vectors import Floats, decode
from cognee_iceberg.search.words import spelling, term

INSIDE = 0.6
"""The word is part of a term: `subnet` of `subnetpools`, `Kunde` of `Kundennummer`."""
PART = 0.5
"""A term is the word's beginning or end: `addr` of `address`, `Nummer` of `Kundennummer`."""
SYNONYM = 0.9
"""The most that a different word of the same meaning counts."""

_UNRELATED, _SAME = 0.4, 0.8
"""The cosines between which two words go from unrelated to interchangeable."""
_MOST_SYNONYMS = 30
_MOST_COMPOUNDS = 200


class Vocabulary:
    def __init__(self, numbers: dict[str, int], meanings: Mapping[str, bytes]) -> None:
        """`numbers` are by term, and `meanings` are vectors by word."""
        self.numbers = numbers
        self._lines = "\n" + "\n".join(numbers) + "\n"
        words = sorted(word for word in meanings if term(word) in numbers)
        self._word_terms = [term(word) for word in words]
        self._vectors = decode([meanings[word] for word in words])

    def spelled_like(self, word: str) -> dict[str, float]:
        found: dict[str, float] = {}
        if not word.isdigit():
            found |= dict.fromkeys(self._parts(spelling(word)), PART)
            found |= dict.fromkeys(islice(self._compounds(word), _MOST_COMPOUNDS), INSIDE)
        if term(word) in self.numbers:
            found[term(word)] = 1.0
        return found

    def synonyms(self, meanings: Floats) -> Iterator[dict[str, float]]:
        """For each word's vector, the terms in table names that mean much the same."""
        for cosines in meanings @ self._vectors.T:
            near = np.flatnonzero(cosines > _UNRELATED)
            near = near[np.argsort(cosines[near], kind="stable")[-_MOST_SYNONYMS:]]
            strengths = np.interp(cosines[near], (_UNRELATED, _SAME), (0, SYNONYM))
            yield {self._word_terms[row]: float(s) for row, s in zip(near, strengths, strict=True)}

    def _parts(self, word: str) -> Iterator[str]:
        for cut in range(1, len(word)):
            if _size(word[:cut]) >= 3 and word[:cut] in self.numbers:
                yield word[:cut]
            if _size(word[cut:]) >= 5 and term(word[cut:]) in self.numbers:
                yield term(word[cut:])

    def _compounds(self, word: str) -> Iterator[str]:
        root = commonprefix([term(word), spelling(word)])  # noqa: RUF071
        if _size(root) < 3:
            return
        # Three letters occur inside many words by chance, so they must begin a much longer one.
        pattern = re.escape(root) if _size(root) > 3 else f"\n{re.escape(root)}(?=.{{4}}|[^ -~\n])"
        for match in re.finditer(pattern, self._lines):
            start = self._lines.rfind("\n", 0, match.end()) + 1
            yield self._lines[start : self._lines.index("\n", match.end())]


def _size(text: str) -> int:
    """In bytes, so that one Korean or Chinese character counts as three letters."""
    return len(text.encode())
