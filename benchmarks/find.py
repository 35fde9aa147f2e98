"""How well and how quickly `find` works, through the public API.

python -m benchmarks.find quality [--sample 1000] [--no-keys] [--data FOLDER]
python -m benchmarks.find ablation [--sample 1000]
python -m benchmarks.find speed [--tables 10000]
"""

import asyncio
import random
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import cycle, islice
from pathlib import Path
from statistics import mean, median, quantiles
from tempfile import TemporaryDirectory
from time import perf_counter, process_time
from unittest.mock import patch
from zlib import crc32

from benchmarks.quality import data_parser
from cognee_iceberg import Lakehouse, sync
from cognee_iceberg.search import matching, ranking, vocabulary
from tests.support import forge, suites
from tests.support.scores import TOP, answered
from tests.support.suites import questions

PASSES = (ranking.ALONE, ranking.ABOUT, ranking.NEEDED)


def held_out(suite: str, question: suites.Row) -> bool:
    """Whether the question's namespace was kept out when the weights were fitted."""
    namespace = question["tables"][0].partition(".")[0]
    if suite == "beaver_nw":  # It has five namespaces, and the hash would take a tenth of it.
        return namespace.endswith("neutron")
    return crc32(namespace.encode()) % 3 == 0


def synced(lake: forge.Forge, **options) -> Lakehouse:
    home = lake.folder / "home"
    report = asyncio.run(
        sync(lake.name, properties=lake.properties, home=home, cognee=False, **options)
    )
    assert report.complete, report
    return Lakehouse(home)


def lakehouses(folder: Path, *, keys: bool = True) -> dict[str, Lakehouse]:
    return {
        suite: synced(suites.catalog(suite, folder / suite, keys=keys))
        for suite in suites.QUESTION_SUITES
    }


def quality(houses: dict[str, Lakehouse], sample: int | None, heading: str = "Questions") -> None:
    parts: dict[str, list[float]] = {"All": [], "Fitted on": [], "Held out": []}
    for suite, lakehouse in houses.items():
        results = [(held_out(suite, q), answered(lakehouse, q)) for q in questions(suite, sample)]
        parts["All"].append(mean(right for _, right in results))
        parts["Fitted on"].append(mean(right for held, right in results if not held))
        parts["Held out"].append(mean(right for held, right in results if held))
    header(heading)
    for title, shares in parts.items():
        row(title, shares)


def without(word: str) -> list:
    """Patches that zero every signal with this word in its name. The rest are not refitted."""
    return [patch.dict(each, {name: 0 for name in each if word in name}) for each in PASSES]


def ablations() -> dict[str, list]:
    return {
        "Nothing": [],
        "Table vectors": without("meaning"),
        "Word vectors": [patch.object(vocabulary, "SYNONYM", 0)],
        "Joins and lineage": without("link"),
        "Namespace signals": without("namespace"),
        "Votes": without("votes"),
        "Names said in full": without("spelled_out"),
        "Parts of words": [patch.multiple(vocabulary, INSIDE=0, PART=0)],
        "Discount on instruction words": [patch.object(matching, "INSTRUCTION_WEIGHT", 1)],
    }


def ablation(folder: Path, sample: int | None) -> None:
    asked = [(house, questions(suite, sample)) for suite, house in lakehouses(folder).items()]
    header("Without")
    for title, patches in ablations().items():
        with ExitStack() as stack:
            for each in patches:
                stack.enter_context(each)
            row(title, [mean(answered(house, q) for q in rows) for house, rows in asked])


def many_tables(count: int) -> Iterator[tuple]:
    """The suites' tables, repeated in numbered namespaces, each cut or filled to 20 columns."""
    models = [t for suite in ("spider", "bird", "spider2") for t in suites.tables(suite)]
    spare = sorted({c.name for t in models for c in t.columns if "." not in c.name})
    draw = random.Random(0)
    for number, model in enumerate(islice(cycle(models), count)):
        own = [c for c in model.columns if "." not in c.name and not c.nested][:20]
        columns = {name: (name, "string") for name in draw.sample(spare, 20 - len(own))}
        columns = {c.name: (c.name, c.type, c.doc) for c in own} | columns
        namespace = f"{model.namespace[0]}_{model.catalog[-1]}{number // len(models)}"
        keys = [c.name for c in own if c.identifier]
        yield (namespace, model.identifier[-1]), forge.table(columns.values(), keys=keys)


def speed(folder: Path, tables: int) -> None:
    lake = forge.Forge(folder)
    lake.put_all(many_tables(tables))
    last: dict[str, float] = {}
    lakehouse = synced(lake, progress=lambda stage, *_: last.update({stage: perf_counter()}))
    indexed = last.pop("Indexing")
    print(f"Indexing: {(indexed - max(last.values())) / tables * 1e3:.2f} ms a table")

    start = perf_counter()
    lakehouse.find("customers")
    print(f"First find, which loads the index: {perf_counter() - start:.2f} s")
    for suite in suites.QUESTION_SUITES:
        times = []
        for question in questions(suite, 200):
            start = perf_counter()
            lakehouse.find(question["question"], limit=TOP)
            times.append((perf_counter() - start) * 1e3)
        cuts = quantiles(times, n=20)
        print(f"Warm find, {suite}: median {cuts[9]:.1f} ms, 95th percentile {cuts[18]:.1f} ms")

    for kind in ("note", "description"):
        writes, finds = [], []
        for table in lakehouse.tables(limit=5):
            start = process_time()
            lakehouse.annotate(table.name, **{kind: "Loaded every night"})
            writes.append((written := process_time()) - start)
            lakehouse.find("customers")
            finds.append(process_time() - written)
        write, find = median(writes) * 1e3, median(finds) * 1e3
        print(f"annotate --{kind}: median {write:.0f} ms, and the next find: {find:.0f} ms of CPU")

    code = "import sys, cognee_iceberg as c; c.Lakehouse(sys.argv[1]).find('customer orders')"
    start = perf_counter()
    subprocess.run([sys.executable, "-c", code, lake.folder / "home"], check=True)
    print(f"A whole process: {perf_counter() - start:.2f} s")


def header(title: str) -> None:
    print(f"| {title} | {' | '.join(suites.QUESTION_SUITES)} | Mean |\n{'|---' * 7}|")


def row(title: str, shares: list[float]) -> None:
    cells = " | ".join(f"{100 * share:.1f}" for share in (*shares, mean(shares)))
    print(f"| {title} | {cells} |", flush=True)


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("measure", choices=("quality", "ablation", "speed"))
    parser.add_argument("--sample", type=int, help="questions a suite; all by default")
    parser.add_argument("--no-keys", action="store_true", help="blank the identifier fields")
    parser.add_argument("--tables", type=int, default=10_000)
    options = parser.parse_args()
    with TemporaryDirectory() as folder:
        if options.measure == "quality":
            quality(lakehouses(Path(folder), keys=not options.no_keys), options.sample)
        elif options.measure == "ablation":
            ablation(Path(folder), options.sample)
        else:
            speed(Path(folder), options.tables)


if __name__ == "__main__":
    main()
