"""What keeping a dataset current costs: an idle sync, and disk use as tables come and go.

python -m benchmarks.upkeep
"""

import asyncio
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.processes import ours, timed, typical
from cognee_iceberg import sync
from cognee_iceberg.graph.settings import configure, environment
from tests.support import forge, workload

TABLES, REPLACED, SYNCS = 100, 25, 100

SCRIPT = """
import asyncio, sys, cognee_iceberg
asyncio.run(cognee_iceberg.sync("lake", properties={"uri": sys.argv[1]}, home=sys.argv[2]))
"""


def idle(lake: forge.Forge, home: Path) -> None:
    ours(home, "sync", "lake", "--uri", lake.uri)
    env = environment(home)
    for label, run in {
        "import cognee": lambda: timed(sys.executable, "-c", "import cognee", **env),
        "idle sync, command line": lambda: ours(home, "sync", "lake", "--uri", lake.uri),
        "idle sync, Python": lambda: timed(sys.executable, "-c", SCRIPT, lake.uri, home, **env),
    }.items():
        print(f"{label}: {typical(run):.2f} s", flush=True)


async def churn(lake: forge.Forge, home: Path) -> None:
    """Each sync finds the oldest tables dropped, and as many new ones under new names."""
    tables = list(workload.tables(TABLES + REPLACED * SYNCS))
    configure(home)
    print("sync  seconds  graph MB  vectors MB  store MB")
    for number in range(1, SYNCS + 1):
        start = (number - 1) * REPLACED
        for name, _ in tables[start : start + REPLACED]:
            lake.drop(name)
        lake.put_all(tables[TABLES + start : TABLES + start + REPLACED])
        report = await sync("lake", properties=lake.properties, home=home)
        assert report.complete, report
        sizes = (megabytes(home, part) for part in ("*.lbug", "*.lance.db/**/*", "store.db*"))
        print(f"{number:4} {report.seconds:8.1f}", *(f"{size:10.1f}" for size in sizes), flush=True)


def megabytes(home: Path, pattern: str) -> float:
    return sum(path.stat().st_size for path in home.rglob(pattern) if path.is_file()) / 1e6


if __name__ == "__main__":
    with TemporaryDirectory(prefix="upkeep-") as folder:
        lake, home = workload.catalog(Path(folder, "lake"), TABLES), Path(folder, "home")
        idle(lake, home)
        asyncio.run(churn(lake, home))
