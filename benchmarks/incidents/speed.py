"""`diagnose` beside `find`, on the lineage benchmark's lake with incidents planted in it.

python -m benchmarks.incidents.speed [HOME]

Times are milliseconds of CPU. With HOME, the store is built there once and used again.
"""

import gc
import sys
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.lineage import SAMPLES, Pipelines, milliseconds
from cognee_iceberg import Lakehouse
from cognee_iceberg.home import find_store
from cognee_iceberg.model import Endpoint
from cognee_iceberg.model.findings import Signal
from cognee_iceberg.model.times import from_millis
from cognee_iceberg.store import Store, sources
from tests.support.forge import HOUR_MS, START_MS

COMMITS, INCIDENTS, EFFECTS, CLEARED = 4, 50, 9, 2_000


def plant(pipelines: Pipelines, home: Path) -> None:
    """Each incident shows in the nearest tables downstream. One is in the hub, one in the chain."""
    lake, at = Lakehouse(home), partial(Endpoint, "lake")
    first, second, last = (from_millis(START_MS + n * HOUR_MS) for n in (1, 2, COMMITS))
    healed = Signal("volume_anomaly", first, "a short load", cleared_at=second, source="planted")
    facts = [(at(name), healed) for name in pipelines.rng.sample([*pipelines.columns], CLEARED)]
    roots = pipelines.hub, pipelines.chain[0], *pipelines.layers[0][: INCIDENTS - 2]
    for number, root in enumerate(roots):
        column = pipelines.columns[root][0] if number % 2 else None
        signal = Signal(
            "null_spike" if column else "volume_anomaly", last, "planted", source="planted"
        )
        facts.append((at(root, column or ""), signal))
        facts += (
            (at(each.name, each.columns[0] if column else ""), signal)
            for each in lake.impact(root, column=column, limit=EFFECTS)
            if each.columns
        )
    with Store.open(find_store(home)) as store:
        sources.put_facts(store, "planted", {about.whole for about, _ in facts}, facts)


def measure(home: Path) -> None:
    pipelines = Pipelines()
    if not (home / "lake").exists():
        pipelines.build(home, COMMITS)
        plant(pipelines, home)
    finder, questions = Lakehouse(home), iter(pipelines.questions)
    finder.find(next(questions))
    cases = {
        "Tables of the last layer": pipelines.layers[-1][:SAMPLES],
        "The chain's last": [pipelines.chain[-1]] * 10,
        "No table": [None] * 10,
    }
    print("| Of | Causes | First call | Another table | Asked again | `find` | Ratio |")
    print("|---" * 7 + "|")
    for title, tables in cases.items():
        calls = [partial(Lakehouse.diagnose, lake, t) for lake in [Lakehouse(home)] for t in tables]
        gc.collect()  # The graph of the case before.
        first, *others = map(milliseconds, calls)
        pairs = [
            (milliseconds(call), milliseconds(partial(finder.find, next(questions))))
            for call in calls
        ]
        again, find = map(median, zip(*pairs, strict=True))
        new = f"{median(others):.1f}" if tables[0] != tables[1] else ""
        print(
            f"| {title} | {median(call().total_causes for call in calls):,.0f} | {first:,.0f}"
            f" | {new} | {again:.1f} | {find:.1f} | {again / find:.1f} |",
            flush=True,
        )


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        measure(Path(sys.argv[1] if sys.argv[1:] else folder))
