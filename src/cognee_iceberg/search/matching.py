"""How well each word of a question matches each table."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import log1p, sqrt

import numpy as np

from cognee_iceberg.search.corpus import Corpus, Postings
from cognee_iceberg.search.vectors import Floats, Ints, cosines, meaning
from cognee_iceberg.search.vocabulary import Senses, Vocabulary
from cognee_iceberg.words import STOP_WORDS, is_english, keywords, phrase, term, words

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
_NORM = 1.3
"""At 1 every question would weigh the same; above, one with more words is a little surer."""
_LENIENCE = 0.7
"""Below 1, a near match counts more towards a table's name."""
_LONGEST_QUESTION = 200
_MOST_WORDS = 48
_MOST_MEANINGS = 8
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
    """Rarity is judged among the tables in `scope`."""
    said = words(question)[:_LONGEST_QUESTION]
    senses = _senses(corpus.vocabulary, said)
    importance = np.array([ASKING if _asks(word) else 1 for word in senses], np.float32)
    rows = np.repeat(np.arange(len(senses)), [len(found) for found in senses.values()])
    terms = np.array([corpus.vocabulary.numbers[t] for s in senses.values() for t in s], np.intp)
    values = np.array([value for found in senses.values() for value in found.values()], np.float32)

    total = len(corpus.keys)
    narrowness = (1 / (1 + corpus.fields["column"].lengths / WIDE)).astype(np.float32)
    present, strengths = np.zeros((2, len(senses), total), np.float32)
    for field, worth in FIELDS.items():
        tables, sense = corpus.fields[field].lookup(terms)
        cells, matched = rows[sense] * total + tables, values[sense]
        np.maximum.at(present.ravel(), cells, matched)
        if field in ("column", "comment"):
            matched *= narrowness[tables]
        np.maximum.at(strengths.ravel(), cells, matched * worth)

    inside = np.s_[:, scope.start : scope.stop]
    frequencies = np.einsum("wt,wt->w", present[inside], present[inside])
    weights = importance * np.log1p(len(scope) / (frequencies + 1))
    weights /= np.linalg.norm(weights * strengths[inside].max(axis=1), _NORM) + 1e-6
    return Matches(
        senses,
        weights,
        strengths,
        _named(corpus.fields["name"], terms, values * importance[rows]),
        _spelled_out(corpus, said, scope),
        cosines(corpus.vectors, meaning(question))
        if corpus.embedded
        else np.zeros(total, np.float32),
    )


def _senses(vocabulary: Vocabulary, said: Sequence[str]) -> dict[str, Senses]:
    forms: dict[str, str] = {}
    for word in said:
        if word not in STOP_WORDS and len(forms) < _MOST_WORDS:
            forms.setdefault(term(word), word)
    senses = {word: vocabulary.spelled_like(word) for word in forms.values()}

    for pair in pairwise(said):
        if (glued := phrase(pair)) in vocabulary.numbers and not glued.isdigit():
            for word in filter(None, (forms.get(term(word)) for word in pair)):
                senses[word][glued] = 1.0

    meant = [word for word in senses if is_english(word) and not _asks(word)]
    for word in meant[:_MOST_MEANINGS]:
        for synonym, strength in vocabulary.synonyms(word).items():
            senses[word][synonym] = max(strength, senses[word].get(synonym, 0))
    return senses


def _named(names: Postings, terms: Ints, values: Floats) -> Floats:
    distinct, which = np.unique(terms, return_inverse=True)
    best = np.zeros(len(distinct), np.float32)
    np.maximum.at(best, which, values)
    tables, sense = names.lookup(distinct)
    said = np.bincount(tables, best[sense] ** _LENIENCE, len(names.lengths))
    return (said / np.maximum(names.lengths, 1)).astype(np.float32)


def _spelled_out(corpus: Corpus, said: Sequence[str], scope: range) -> Floats:
    runs = (said[at : at + size] for size in (1, 2, 3, 4) for at in range(len(said)))
    names = dict.fromkeys(phrase(run) for run in runs if not STOP_WORDS.issuperset(run))
    tables, name = corpus.with_phrases(names)
    holders = np.bincount(name, (tables >= scope.start) & (tables < scope.stop))
    rarity = np.log1p(len(scope) / (holders + 1)) / log1p(len(scope))
    length = sum(word not in STOP_WORDS for word in said) or 1
    return np.bincount(tables, rarity[name] / sqrt(length), len(corpus.keys)).astype(np.float32)


def _asks(word: str) -> bool:
    return term(word) in _ASKING_TERMS
