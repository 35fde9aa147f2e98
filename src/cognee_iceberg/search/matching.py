"""How well a question matches each table: word by word, or as one exact name."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import log1p, sqrt

import numpy as np

from cognee_iceberg.model import Value
from cognee_iceberg.search.corpus import Corpus
from cognee_iceberg.search.entry import last_phrase
from cognee_iceberg.search.postings import Postings
from cognee_iceberg.search.vectors import Floats, Ints, cosines, question_vector
from cognee_iceberg.search.vocabulary import Expansions, Vocabulary
from cognee_iceberg.words import STOP_WORDS, is_english, keywords, phrase, term, words

FIELDS = {
    "name": 1.0,
    "namespace": 0.7,
    "description": 0.8,
    "column": 0.9,
    "comment": 0.4,
    "owner": 0.5,
    "note": 0.8,
}
"""The weight of a match in each field."""
WIDE = 200
"""A table with this many terms in its column names matches by chance, so they count half."""
INSTRUCTION_WEIGHT = 0.3
"""The weight of an instruction word such as `list` or `average`, which rarely names data."""

_INSTRUCTION_TERMS = frozenset(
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
"""The p-norm of a question's word weights. Above 1, longer questions score a little higher."""
_NAME_EXPONENT = 0.7
"""The exponent of a match with a table's name. Below 1, it favours partial matches."""
_MAX_WORDS = 200
_MAX_KEYWORDS = 48
_MAX_EMBEDDED_WORDS = 8
"""Each word that is looked up by meaning costs a run of the model."""


@dataclass(frozen=True)
class Matches:
    expansions: dict[str, Expansions]
    """By word of the question."""
    weights: Floats
    """By word. Rare words weigh more, and long and short questions weigh about the same."""
    strengths: Floats
    """Words by tables, from 0 to 1."""
    named: Floats
    """By table, the share of its name that is in the question."""
    spelled_out: Floats
    """By table, how many rare names, its own or its columns', are in the question in full."""
    similarity: Floats
    """By table, the cosine between its vector and the question's."""


def match(corpus: Corpus, question: str, scope: range) -> Matches:
    """Rarity is judged among the tables in `scope`."""
    tokens = words(question)[:_MAX_WORDS]
    expansions = _expand(corpus.vocabulary, tokens)
    importance = np.array(
        [INSTRUCTION_WEIGHT if _is_instruction(word) else 1 for word in expansions], np.float32
    )
    rows = np.repeat(np.arange(len(expansions)), [len(found) for found in expansions.values()])
    terms = np.array(
        [corpus.vocabulary.numbers[t] for s in expansions.values() for t in s], np.intp
    )
    values = np.array(
        [value for found in expansions.values() for value in found.values()], np.float32
    )

    total = len(corpus.keys)
    narrowness = (1 / (1 + corpus.fields["column"].lengths / WIDE)).astype(np.float32)
    present, strengths = np.zeros((2, len(expansions), total), np.float32)
    for field, field_weight in FIELDS.items():
        tables, expansion = corpus.fields[field].lookup(terms)
        cells, matched = rows[expansion] * total + tables, values[expansion]
        np.maximum.at(present.ravel(), cells, matched)
        if field in ("column", "comment"):
            matched *= narrowness[tables]
        elif field == "note":  # Much text matches by chance, and could lift its table for anything.
            matched /= 1 + corpus.fields[field].lengths[tables] / WIDE
        np.maximum.at(strengths.ravel(), cells, matched * field_weight)

    inside = np.s_[:, scope.start : scope.stop]
    frequencies = np.einsum("wt,wt->w", present[inside], present[inside])
    weights = importance * np.log1p(len(scope) / (frequencies + 1))
    weights /= np.linalg.norm(weights * strengths[inside].max(axis=1), _NORM) + 1e-6
    return Matches(
        expansions,
        weights,
        strengths,
        _named(corpus.fields["name"], terms, values * importance[rows]),
        _spelled_out(corpus, tokens, scope),
        cosines(corpus.vectors, question_vector(question, _embeddable(expansions)))
        if corpus.embedded
        else np.zeros(total, np.float32),
    )


def _expand(vocabulary: Vocabulary, tokens: Sequence[str]) -> dict[str, Expansions]:
    forms: dict[str, str] = {}
    for word in tokens:
        if word not in STOP_WORDS and len(forms) < _MAX_KEYWORDS:
            forms.setdefault(term(word), word)
    expansions = {word: vocabulary.spelled_like(word) for word in forms.values()}

    for pair in pairwise(tokens):
        if (compound := phrase(pair)) in vocabulary.numbers and not compound.isdigit():
            for word in filter(None, (forms.get(term(word)) for word in pair)):
                expansions[word][compound] = 1.0

    for word in _embeddable(expansions):
        for synonym, strength in vocabulary.synonyms(word).items():
            expansions[word][synonym] = max(strength, expansions[word].get(synonym, 0))
    return expansions


def _embeddable(keywords: Iterable[str]) -> list[str]:
    found = [word for word in keywords if is_english(word) and not _is_instruction(word)]
    return found[:_MAX_EMBEDDED_WORDS]


def _named(names: Postings, terms: Ints, values: Floats) -> Floats:
    distinct, which = np.unique(terms, return_inverse=True)
    best = np.zeros(len(distinct), np.float32)
    np.maximum.at(best, which, values)
    tables, expansion = names.lookup(distinct)
    matched = np.bincount(tables, best[expansion] ** _NAME_EXPONENT, len(names.lengths))
    return (matched / np.maximum(names.lengths, 1)).astype(np.float32)


def _spelled_out(corpus: Corpus, tokens: Sequence[str], scope: range) -> Floats:
    runs = (tokens[at : at + size] for size in (1, 2, 3, 4) for at in range(len(tokens)))
    names = dict.fromkeys(phrase(run) for run in runs if not STOP_WORDS.issuperset(run))
    tables, name = corpus.with_phrases(names)
    table_counts = np.bincount(name, (tables >= scope.start) & (tables < scope.stop))
    rarity = np.log1p(len(scope) / (table_counts + 1)) / log1p(len(scope))
    length = sum(word not in STOP_WORDS for word in tokens) or 1
    return np.bincount(tables, rarity[name] / sqrt(length), len(corpus.keys)).astype(np.float32)


def _is_instruction(word: str) -> bool:
    return term(word) in _INSTRUCTION_TERMS


class ExactMatch(Value, frozen=True):
    """The question is a table's or column's name, which ranks that table first."""

    tier: int
    """Higher is better."""
    reason: str
    column: str | None = None


def exact_matches(corpus: Corpus, question: str, scope: range) -> dict[int, ExactMatch]:
    """By table. Case only breaks ties, and `order items` is the name of `order_items`."""
    folded, wanted = question.lower(), last_phrase(question)
    found = {}
    for table in corpus.with_phrases([wanted])[0].tolist():
        if table not in scope:
            continue
        name = corpus.keys[table][1]
        if _ends(name.lower(), folded):
            found[table] = ExactMatch(
                3 + _ends(name, question) + (name == question), "has this name"
            )
        elif "." not in question and last_phrase(name) == wanted:
            found[table] = ExactMatch(2, "has nearly this name")
        elif column := _column(corpus.entries[table].columns, folded):
            found[table] = ExactMatch(1, "has a column of this name", column)
    return found


def _column(columns: str, folded: str) -> str | None:
    return next((name for name in columns.split("\n") if _ends(name.lower(), folded)), None)


def _ends(name: str, tail: str) -> bool:
    return name == tail or name.endswith(f".{tail}")
