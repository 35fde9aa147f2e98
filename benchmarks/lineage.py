"""`lineage` and `impact` beside `find`, at 10,000 tables and 30,000 table edges.

python -m benchmarks.lineage [HOME]

Times are milliseconds of CPU. With HOME, the store is built there once and used again.
"""

import asyncio
import gc
import random
import sys
from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import process_time

from cognee_iceberg import Lakehouse, sync
from cognee_iceberg.home import find_store
from cognee_iceberg.model import Edge, Endpoint
from cognee_iceberg.model.jobs import JobTrace
from cognee_iceberg.store import Store, sources
from tests.support import workload

TABLES, EDGES, HUB_READERS, CHAIN, LAYERS = 10_000, 30_000, 5_000, 1_000, 6
COLUMNS_FED, UNTRACED_SHARE = 10, 0.02
PAGE, SAMPLES, SOURCE = 100, 200, "sql:benchmark"

Start = tuple[str, str]
"""A table and one of its columns."""


class Pipelines:
    """A hub, a chain, and the other tables in layers that each read the two before."""

    def __init__(self) -> None:
        self.rng = rng = random.Random(0)
        self.columns, self.questions = {}, []
        for name, table in workload.tables(TABLES, commits=0):
            fields = table["schemas"][0]["fields"]
            self.columns[name] = [field["name"] for field in fields]
            self.questions.append(
                f"Which {table['properties']['comment']} has {fields[-1]['doc']}?"
            )
        self.hub, *rest = self.columns
        rng.shuffle(rest)
        self.chain, rest = rest[:CHAIN], rest[CHAIN:]
        self.layers = [rest[start::LAYERS] for start in range(LAYERS)]
        reads = {(after, before): None for before, after in pairwise(self.chain)}
        reads |= {(name, self.hub): None for name in rng.sample(rest, HUB_READERS)}
        while len(reads) < EDGES:
            layer = rng.randrange(1, LAYERS)
            read = rng.choice(self.layers[max(layer - rng.randint(1, 2), 0)])
            reads[rng.choice(self.layers[layer]), read] = None
        self.inputs: dict[str, list[str]] = {}
        for reader, read in reads:
            self.inputs.setdefault(reader, []).append(read)

    def edges(self) -> Iterator[Edge]:
        """Every input gives its key to the reader's and is joined on it. Other columns have one."""
        rng, columns, at = self.rng, self.columns, partial(Endpoint, "lake")
        for reader, inputs in self.inputs.items():
            edge = partial(Edge, source=SOURCE, job=reader)
            for read in inputs:
                key = at(read, columns[read][0])
                yield edge(at(reader), "reads", at(read))
                yield edge(at(reader), "filters_on", key)
                yield edge(at(reader, columns[reader][0]), "derived_from", key)
            for column in columns[reader][1:COLUMNS_FED]:
                read = rng.choice(inputs)
                origin = at(read, rng.choice(columns[read][1:COLUMNS_FED]))
                yield edge(at(reader, column), "derived_from", origin)

    def build(self, home: Path, commits: int = 0) -> None:
        lake = workload.catalog(home / "lake", TABLES, commits=commits)
        asyncio.run(sync("lake", properties=lake.properties, home=home, cognee=False))
        traces = [
            (Endpoint("lake", name), JobTrace(unknown, source=SOURCE, job=name))
            for name in self.inputs
            for unknown in ["a Python job" if self.rng.random() < UNTRACED_SHARE else None]
        ]
        with Store.open(find_store(home)) as store:
            written = [table for table, _ in traces]
            sources.put_facts(store, SOURCE, written, traces)
            sources.put_edges(store, SOURCE, written, self.edges())

    def cases(self) -> Iterator[tuple[str, str, list[Start]]]:
        def keys(*names: str) -> list[Start]:
            return [(name, self.columns[name][0]) for name in names]

        yield "impact", "The hub", keys(self.hub) * 20
        yield "impact", "The chain's first", keys(self.chain[0]) * 20
        yield "lineage", "The chain's last", keys(self.chain[-1]) * 20
        yield "impact", "Tables of the first layer", keys(*self.layers[0][:SAMPLES])
        yield "lineage", "Tables of the last layer", keys(*self.layers[-1][:SAMPLES])


def milliseconds(work: Callable[[], object]) -> float:
    start = process_time()
    work()
    return 1000 * (process_time() - start)


def measure(home: Path) -> None:
    pipelines = Pipelines()
    if not (home / "lake").exists():
        pipelines.build(home)
    finder, questions = Lakehouse(home), iter(pipelines.questions)
    finder.find(next(questions))
    print(
        "| Query | From | Reached | First call | Warm | `find` | Ratio |",
        "|---" * 7 + "|",
        sep="\n",
    )
    for method, title, starts in pipelines.cases():
        for option in ("", " --column"):
            query = partial(getattr(Lakehouse(home), method), limit=PAGE)
            calls = [partial(query, name, column=key if option else None) for name, key in starts]
            gc.collect()  # The graph of the case before.
            first = milliseconds(calls[0])
            reached = median(call().total for call in calls)
            pairs = [
                (milliseconds(call), milliseconds(partial(finder.find, next(questions))))
                for call in calls
            ]
            warm, find = map(median, zip(*pairs, strict=True))
            print(
                f"| `{method}{option}` | {title} | {reached:,.0f} | {first:,.0f}"
                f" | {warm:.1f} | {find:.1f} | {warm / find:.1f} |"
            )
    everything = partial(Lakehouse(home).impact, pipelines.hub)
    everything()
    print(f"All rows of the hub's impact, warm: {milliseconds(everything):,.0f}")


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        measure(Path(sys.argv[1] if sys.argv[1:] else folder))
