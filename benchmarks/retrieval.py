"""What an agent is given by `cognee.search` and `cognee.recall`, stock and after `attach()`.

python -m benchmarks.retrieval quality [--sample 50] [--data FOLDER]
python -m benchmarks.retrieval speed [--tables 10000]
"""

import asyncio
import json
import sys
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from statistics import mean, median
from tempfile import TemporaryDirectory

import psutil

from benchmarks import processes
from benchmarks.quality import data_parser
from cognee_iceberg import attach, detach
from tests.support import suites, workload
from tests.support.retrieval import SEARCHES, cards, context

SUITES = ("bird", "spider2", "beaver_nw", "spider_syn")
TIMED = (
    "Which tables hold customer payments, and how are they partitioned?",
    "Which tables have a column invoice_id?",
    "What changed since Monday?",
    "Which tables are stale?",
    "Who owns the shipments of each carrier?",
    "How do sales_0.accounts and sales_0.agents join?",
    "Where is the net refund amount?",
    "Which tables hold personal data?",
)
ROUNDS = 4


def cpu_seconds() -> float:
    """Of this process and Cognee's database workers."""
    own = psutil.Process()
    return sum(sum(each.cpu_times()[:4]) for each in (own, *own.children(recursive=True)))


async def ask_all(home: Path, asked: list[tuple[str, Sequence[str]]]) -> dict[str, list]:
    """By client, for each question: the tables in its context, its length, and its CPU time."""
    results = defaultdict(list)
    for dataset, questions in asked:
        for client, switch in (("stock", detach), ("attached", partial(attach, home))):
            switch()
            for search in SEARCHES:
                await context(search, "What is there?", dataset)
                for question in questions:
                    start = cpu_seconds()
                    text = await context(search, question, dataset)
                    found = cards(text), len(text), cpu_seconds() - start
                    results[f"{search}, {client}"].append(found)
    return results


def agent(home: Path, asked: list[tuple[str, Sequence[str]]]) -> dict[str, list]:
    """A process of its own, with Cognee's defaults but for where its files and model are."""
    settings = processes.ours(home, "env").report | {"HF_HUB_OFFLINE": "1"}
    (home / "questions.json").write_text(json.dumps(asked))
    command = sys.executable, "-m", "benchmarks.retrieval", "agent", "--home", home
    return processes.timed(*command, **settings).last_line


def quality(folder: Path, sample: int) -> None:
    home, rows = folder / "home", {suite: suites.questions(suite, sample) for suite in SUITES}
    for suite in SUITES:
        uri = suites.catalog(suite, folder / suite).uri
        processes.ours(home, "sync", suite, "--uri", uri, "--dataset", suite)
    results = agent(home, [(suite, [row["question"] for row in rows[suite]]) for suite in SUITES])
    print(f"| Search | {' | '.join(SUITES)} | Mean | Characters |\n{'|---' * 7}|")
    for client, found in results.items():
        each = iter(found)
        shares = [mean(set(r["tables"]) <= set(next(each)[0]) for r in rows[s]) for s in SUITES]
        cells = " | ".join(f"{100 * share:.1f}" for share in (*shares, mean(shares)))
        print(f"| {client} | {cells} | {mean(size for _, size, _ in found):,.0f} |")


def speed(folder: Path, tables: int, home: Path | None) -> None:
    if not home:
        home = folder / "home"
        processes.ours(home, "sync", "lake", "--uri", workload.catalog(folder, tables).uri)
    results = agent(home, [("lakehouse", TIMED)] * ROUNDS)
    print(f"| CPU seconds | {' | '.join(results)} |\n{'|---' * 5}|")
    times = [[seconds for *_, seconds in found] for found in results.values()]
    for place, question in enumerate(TIMED):
        cells = " | ".join(f"{median(each[place :: len(TIMED)]):.2f}" for each in times)
        print(f"| {question} | {cells} |")
    print(f"| Mean | {' | '.join(f'{mean(each):.2f}' for each in times)} |")


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("measure", choices=("quality", "speed", "agent"))
    parser.add_argument("--sample", type=int, default=50, help="questions a suite")
    parser.add_argument("--tables", type=int, default=10_000)
    parser.add_argument("--home", type=Path, help="for speed, a home that is synced already")
    options = parser.parse_args()
    with TemporaryDirectory() as folder:
        if options.measure == "quality":
            quality(Path(folder), options.sample)
        elif options.measure == "speed":
            speed(Path(folder), options.tables, options.home)
        else:
            asked = json.loads((options.home / "questions.json").read_text())
            print(json.dumps(asyncio.run(ask_all(options.home, asked))))


if __name__ == "__main__":
    main()
