"""How well each word of a question matches each table."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from math import log1p, sqrt

import numpy as np

from cognee_iceberg import embedding
from cognee_iceberg.search.corpus import Corpus
from cognee_iceberg.search.vectors import Floats, Ints
from cognee_iceberg.search.vocabulary import Vocabulary
from cognee_iceberg.search.words import STOP_WORDS, is_english, keywords, phrase, term, words

Senses = dict[str, float]
"""The terms that a word may stand for, each from 0 to 1."""

FIELDS = {"name": 1.0, "namespace": 0.7, "description": 0.8, "column": 0.9, "comment": 0.4}
"""What a match is worth, by where it is."""
WIDE = 200
"""A table with this many terms in its column names matches by chance, so they count half."""
ASKING = 0.3
"""What is left of the weight of a word that usually says what to do, not with which data."""

_ASKING_TERMS = frozenset(
    map(
        term,
        keywords("""
        list show find give return provide tell please calculate compute count number total average
        sum percentage highest lowest maximum minimum least top different distinct descending
        ascending sorted among information include based using table column data hold contain
        """),
    )
)
_MOST_WORDS = 64
_MOST_MEANINGS = 16
"""Each word that is looked up by meaning costs a run of the model."""


@dataclass(frozen=True)
class Matches:
    senses: dict[str, Senses]
    """By word of the question."""
    weights: Floats
    """By word. Rare words weigh more, and long and short questions weigh about the same."""
    strengths: Floats
    """Words by tables, from 0 to 1."""
    named: Floats
    """By table, how much of its name the question says."""
    spelled_out: Floats
    """By table, how many rare names, its own or its columns', the question says in full."""
    similarity: Floats
    """By table, the cosine between its summary and the question."""


def match(corpus: Corpus, question: str, scope: range) -> Matches:
    senses = _senses(corpus.vocabulary, question)
    total = len(corpus.keys)
    strengths = np.zeros((len(senses), total), np.float32)
    frequencies = np.zeros(len(senses), np.float32)
    narrowness = (1 / (1 + corpus.column.lengths / WIDE)).astype(np.float32)
    said: Senses = {}
    for row, (word, found) in enumerate(senses.items()):
        terms, values = _arrays(corpus.vocabulary, found)
        present = np.zeros(total, np.float32)
        for field, worth in FIELDS.items():
            tables, matched = getattr(corpus, field).lookup(terms, values)
            np.maximum.at(present, tables, matched)
            if field in ("column", "comment"):
                matched = matched * narrowness[tables]
            np.maximum.at(strengths[row], tables, matched * worth)
        frequencies[row] = np.square(present[scope.start : scope.stop]).sum()
        _merge(said, {key: value * _importance(word) for key, value in found.items()})

    importance = np.array([_importance(word) for word in senses], np.float32)
    weights = importance * np.log1p(len(scope) / (frequencies + 1))
    best = strengths[:, scope.start : scope.stop].max(axis=1, initial=0)
    weights /= np.power(weights * best, 1.3).sum() ** (1 / 1.3) + 1e-6

    tables, matched = corpus.name.lookup(*_arrays(corpus.vocabulary, said))
    named = np.bincount(tables, matched**0.7, total) / np.maximum(corpus.name.lengths, 1)
    spelled_out = _spelled_out(corpus, question, scope)
    # Not `@`, whose threads go on spinning after a product this small.
    similarity = np.einsum("td,d->t", corpus.vectors, _meaning(question))
    return Matches(senses, weights, strengths, named.astype(np.float32), spelled_out, similarity)


def _senses(vocabulary: Vocabulary, question: str) -> dict[str, Senses]:
    forms: dict[str, str] = {}
    for word in keywords(question):
        if len(forms) < _MOST_WORDS:
            forms.setdefault(term(word), word)
    senses = {word: vocabulary.spelled_like(word) for word in forms.values()}

    for pair in pairwise(words(question)):
        if (glued := phrase(pair)) in vocabulary.numbers and not glued.isdigit():
            for word in filter(None, (forms.get(term(word)) for word in pair)):
                senses[word][glued] = 1.0

    meant = [word for word in senses if is_english(word) and _importance(word) == 1]
    if meant := meant[:_MOST_MEANINGS]:
        meanings = np.array([_meaning(word) for word in meant])
        for word, synonyms in zip(meant, vocabulary.synonyms(meanings), strict=True):
            _merge(senses[word], synonyms)
    return senses


def _spelled_out(corpus: Corpus, question: str, scope: range) -> Floats:
    said = words(question)
    runs = (said[at : at + size] for size in (1, 2, 3, 4) for at in range(len(said)))
    found = np.zeros(len(corpus.keys), np.float32)
    for name in dict.fromkeys(phrase(run) for run in runs if not STOP_WORDS.issuperset(run)):
        if len(tables := corpus.with_phrase(name)):
            holders = np.count_nonzero((tables >= scope.start) & (tables < scope.stop))
            found[tables] += log1p(len(scope) / (holders + 1)) / log1p(len(scope))
    found /= sqrt(len(keywords(question)) or 1)
    return found


@lru_cache(maxsize=4096)
def _meaning(text: str) -> Floats:
    vector: Floats = embedding.embed([text])[0]
    return vector


def _importance(word: str) -> float:
    return ASKING if term(word) in _ASKING_TERMS else 1.0


def _merge(senses: Senses, more: Mapping[str, float]) -> None:
    for key, value in more.items():
        senses[key] = max(value, senses.get(key, 0))


def _arrays(vocabulary: Vocabulary, senses: Senses) -> tuple[Ints, Floats]:
    terms = np.array([vocabulary.numbers[key] for key in senses], np.intp)
    return terms, np.array(list(senses.values()), np.float32)
