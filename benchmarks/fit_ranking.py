"""Fits the `ABOUT` and `NEEDED` weights of search/ranking.py, and scores them.

    python -m benchmarks.fit_ranking [--sample 1000] [--data FOLDER]

Each is a conditional logistic regression over a question's shortlist, in which every gold table
competes with the tables that are not gold. `ABOUT` is fitted first, because the signals of `NEEDED`
depend on it. Held-out namespaces are only scored, and the present weights have no part in the fit.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np

from benchmarks import find
from benchmarks.quality import data_parser
from cognee_iceberg import Lakehouse
from cognee_iceberg.search import ranking
from tests.support import suites
from tests.support.scores import TOP

RIDGE = 1e-4
MAX_STEPS = 50


@dataclass(frozen=True)
class Example:
    arguments: tuple
    """What `find` passed to `ranking.all_signals`."""
    gold: np.ndarray
    """Whether each shortlisted table is gold."""
    weight: float


def examples(suite: str, lakehouse: Lakehouse, sample: int | None) -> Iterable[Example]:
    questions = [q for q in suites.questions(suite, sample) if not find.held_out(suite, q)]
    for question in questions:
        with patch.object(ranking, "all_signals", wraps=ranking.all_signals) as spy:
            lakehouse.find(question["question"], limit=TOP)
        corpus, _, tables, _ = arguments = spy.call_args.args
        gold = np.array([corpus.keys[table][1] in question["tables"] for table in tables])
        if gold.any():
            # The square root keeps both the large suites and the small ones from dominating.
            yield Example(arguments, gold, len(questions) ** -0.5)


def fit(training: list[Example], names: list[str]) -> dict[str, float]:
    """The weights of these signals, by Newton's method. The loss is convex."""
    signals = (ranking.all_signals(*example.arguments) for example in training)
    features = [np.column_stack([each[name] for name in names]) for each in signals]
    weights, step, best = np.zeros(len(names)), np.zeros(len(names)), np.inf
    for _ in range(MAX_STEPS):
        loss, gradient, hessian = objective(training, features, weights - step)
        if loss > best:
            step /= 2
            continue
        weights, best = weights - step, loss
        step = np.linalg.solve(hessian, gradient)
        if np.abs(step).max() < 1e-3:
            return dict(zip(names, weights.round(2).tolist(), strict=True))
    raise SystemExit(f"The fit did not converge in {MAX_STEPS} steps.")


def objective(training: list[Example], features: list[np.ndarray], weights: np.ndarray) -> tuple:
    """The mean negative log likelihood with a ridge penalty, its gradient and its Hessian."""
    total = sum(example.weight for example in training)
    loss, gradient = RIDGE * weights @ weights / 2, RIDGE * weights
    hessian = RIDGE * np.eye(len(weights))
    for example, rows in zip(training, features, strict=True):
        gold, others = rows[example.gold], rows[~example.gold]
        share = example.weight / total / len(gold)
        scores = others @ weights
        rivals = np.logaddexp.reduce(scores)
        chances = np.exp(scores - rivals)
        centre = chances @ others
        losses = np.logaddexp(0, rivals - gold @ weights)
        missed, gaps, spread = -np.expm1(-losses), centre - gold, others - centre
        loss += share * losses.sum()
        gradient += share * missed @ gaps
        hessian += share * missed.sum() * (spread.T * chances) @ spread
        hessian += share * (gaps.T * missed * (1 - missed)) @ gaps
    return loss, gradient, hessian


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("--sample", type=int, help="questions a suite; all by default")
    sample = parser.parse_args().sample
    with TemporaryDirectory() as folder:
        lakehouses = find.lakehouses(Path(folder))
        find.quality(lakehouses, sample, "Present weights")
        training = [e for each in lakehouses.items() for e in examples(*each, sample)]
        for name in ("ABOUT", "NEEDED"):
            weights = getattr(ranking, name)
            weights.update(fit(training, list(weights)))
            print(f"\n{name} = {weights}\n")
        find.quality(lakehouses, sample, "Fitted weights")


if __name__ == "__main__":
    main()
