"""Ranks tables in three passes, each a weighted sum of signals.

A question needs a few tables that belong together, and names only some. So a cheap pass makes a
shortlist, a second judges which tables the question is about, and the last ranks each table by
how well it completes those.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from cognee_iceberg.search.corpus import Corpus
from cognee_iceberg.search.links import Links
from cognee_iceberg.search.matching import Matches
from cognee_iceberg.search.vectors import Floats, Ints

Signals = dict[str, Floats]

SHORTLIST = 400

# Each pass weighs the signals that are defined below. `ALONE` is not fitted, and the other two
# are the output of `python -m benchmarks.fit_ranking`.
ALONE = {"words": 4.0, "meaning": 6.0, "named": 2.0}
ABOUT = {
    "words": 2.48,
    "meaning": 4.85,
    "named": 1.98,
    "spelled_out": 1.36,
    "name_length": -0.9,
    "words_with_links": 3.72,
    "namespace_words": 3.09,
    "namespace_meaning": 5.27,
    "namespace_size": -0.82,
}
NEEDED = {
    "meaning": 6.48,
    "spelled_out": 1.47,
    "name_length": -0.78,
    "votes": 0.26,
    "link_count": -0.84,
    "link_to_named": 1.89,
    "link_from_likely": 0.07,
    "link_between_likely": 0.33,
    "namespace_rarity": 5.24,
    "namespace_likely": 0.44,
    "namespace_likely_and_named": 0.18,
    "namespace_size": -0.04,
}
_HUB_LINKS = 20
"""The links of a table that has this many count half."""
_COPIES_SHORTLISTED = 20
_TEMPERATURE = 6
"""Scales `NEEDED` into the scores that are shown. It does not change the order."""


@dataclass(frozen=True)
class Ranking:
    """All by position in the shortlist."""

    tables: Ints
    links: Links
    scores: Floats
    """The best is 1."""


def rank(corpus: Corpus, matches: Matches, tables: Ints) -> Ranking:
    links = corpus.links.among(tables)
    needed = _weighted(all_signals(corpus, matches, tables, links), NEEDED)
    scores = np.exp((needed - needed.max()) / _TEMPERATURE)
    # Each further copy of a table gives way to the other tables that the question needs.
    scores /= (1 + _copy_numbers(corpus, tables, scores)) ** 2
    return Ranking(tables, links, scores / scores.max())


def all_signals(corpus: Corpus, matches: Matches, tables: Ints, links: Links) -> Signals:
    signals = own_signals(corpus, matches, tables, links)
    about = _softmax(_weighted(signals, ABOUT))
    return signals | context_signals(corpus, matches, tables, links, about)


def shortlist(corpus: Corpus, matches: Matches, scope: range, size: int) -> Ints:
    """The best tables by their own text, or by that of a linked table or their namespace."""
    signals = {
        "words": np.einsum("w,wt->t", matches.weights, matches.strengths),
        "meaning": matches.similarity,
        "named": matches.named,
    }
    own = _weighted(signals, ALONE)
    linked = np.maximum(own, _best_linked(corpus.links, own[None])[0])
    tables = np.arange(scope.start, scope.stop)
    scores = (own + linked + _best_in_group(corpus.namespaces, own[None])[0])[tables]
    scores[_copy_numbers(corpus, tables, scores) >= _COPIES_SHORTLISTED] = -np.inf
    return np.sort(tables[np.argsort(-scores, kind="stable")[:size]])


def own_signals(corpus: Corpus, matches: Matches, tables: Ints, links: Links) -> Signals:
    """The signals that do not depend on which tables are likely."""
    weights, strengths = matches.weights, matches.strengths[:, tables]
    namespaces = corpus.namespaces[tables]
    return {
        "words": weights @ strengths,
        "meaning": matches.similarity[tables],
        "named": matches.named[tables],
        "spelled_out": matches.spelled_out[tables],
        "name_length": np.log1p(corpus.fields["name"].lengths[tables], dtype=np.float32),
        # A word that few tables of a namespace have tells which of them is meant.
        "namespace_rarity": weights @ (strengths**2 / (_group_sum(namespaces, strengths) + 0.2)),
        "words_with_links": weights @ np.maximum(strengths, _best_linked(links, strengths)),
        "namespace_words": weights @ _best_in_group(namespaces, strengths),
        "namespace_meaning": _best_in_group(namespaces, matches.similarity[None, tables])[0],
        "namespace_size": np.log(corpus.namespace_sizes[namespaces], dtype=np.float32),
    }


def context_signals(
    corpus: Corpus, matches: Matches, tables: Ints, links: Links, about: Floats
) -> Signals:
    """How each table relates to the likely ones. `about` is the chance that each is the subject."""
    strengths, named = matches.strengths[:, tables], matches.named[tables]
    # Each word shares one vote among the likely tables, so a word that only one has lifts that one.
    support = strengths**3 * about
    shares = support / (support.sum(axis=1, keepdims=True) + 0.02)
    votes = (matches.weights * strengths.max(axis=1)) @ shares
    referred = np.bincount(links.targets, about[links.sources] * links.confidences, len(tables))
    # The products of each two linked tables' chances, from the square of their sum.
    linked = _sum_linked(links, about)
    between = np.maximum(linked**2 - _sum_linked(links, about, power=2), 0)
    # A link makes a table a neighbour, whichever namespace holds it.
    neighbours = _group_sum(corpus.namespaces[tables], about[None])[0]
    namespace = _log(np.maximum(neighbours, linked), 0.003)
    link_count = _sum_linked(links, np.ones_like(about))
    hub_discounted = (named / (1 + link_count / _HUB_LINKS)).astype(np.float32)
    return {
        # Offsets the other link signals, which a table that joins everything gets by chance.
        "link_count": np.log1p(link_count) * (1 - named),
        "link_between_likely": _log(between, 0.003),
        "votes": _log(votes, 0.02),
        "link_from_likely": _log(referred.astype(np.float32), 0.01),
        "link_to_named": _best_linked(links, hub_discounted[None])[0],
        "namespace_likely": namespace,
        "namespace_likely_and_named": namespace * named,
    }


def _copy_numbers(corpus: Corpus, tables: Ints, scores: Floats) -> Ints:
    """0 for a table or its first copy, 1 for the second copy, and so on.

    Copies are ordered by their namespace's best score, so that the first ones lie together.
    """
    numbers = np.zeros_like(tables)
    if (copied := np.flatnonzero(corpus.copies[tables])).size:
        best = _best_in_group(corpus.namespaces[tables], scores[None])[0]
        order = copied[np.lexsort((-best[copied], corpus.shapes[tables[copied]]))]
        shapes = corpus.shapes[tables[order]]
        numbers[order] = np.arange(len(order)) - np.searchsorted(shapes, shapes)
    return numbers


def _weighted(signals: Signals, weights: Mapping[str, float]) -> Floats:
    total: Floats = np.sum([signals[name] * weight for name, weight in weights.items()], axis=0)
    return total


def _log(chances: Floats, floor: float) -> Floats:
    """A logarithm that flattens out below `floor`."""
    scaled: Floats = np.log1p(chances / floor)
    return scaled


def _softmax(scores: Floats) -> Floats:
    odds: Floats = np.exp(scores - scores.max())
    odds /= odds.sum()
    return odds


def _best_linked(links: Links, rows: Floats) -> Floats:
    """In each row, each table's best value among the tables linked to it, either way."""
    best = np.zeros_like(rows)
    for values, out in zip(rows, best, strict=True):
        for near, far in links.both_ways():
            np.maximum.at(out, near, values[far] * links.confidences)
    return best


def _sum_linked(links: Links, values: Floats, power: int = 1) -> Floats:
    total = np.zeros_like(values)
    for near, far in links.both_ways():
        np.add.at(total, near, (values[far] * links.confidences) ** power)
    return total


def _best_in_group(groups: Ints, rows: Floats) -> Floats:
    return _by_group(np.maximum, groups, rows)


def _group_sum(groups: Ints, rows: Floats) -> Floats:
    return _by_group(np.add, groups, rows)


def _by_group(combine: np.ufunc, groups: Ints, rows: Floats) -> Floats:
    """In each row, each table's group's values combined."""
    totals = np.zeros((len(rows), groups.max() + 1), np.float32)
    for values, out in zip(rows, totals, strict=True):
        combine.at(out, groups, values)
    return totals[:, groups]
