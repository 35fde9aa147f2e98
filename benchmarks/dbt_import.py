"""`import dbt` against sqlglot.lineage and dbt-colibri, side by side, as whole processes.

    python -m benchmarks.dbt_import --peers PATH/TO/ITS/bin/python [--rounds N] [PART ...]

The peers' environment needs only dbt-colibri, which brings sqlglot's compiled build. The parts are
peers, memory and scale. All three take about five minutes, and need a quiet machine.
"""

import argparse
import json
import os
import sys
from collections import defaultdict
from pathlib import Path
from shutil import copytree
from statistics import median
from tempfile import TemporaryDirectory, mkdtemp

from benchmarks.processes import ours, timed
from cognee_iceberg.home import find_store
from cognee_iceberg.store import Store, sources
from tests.support.dbt_project import generate
from tests.support.forge import Forge, table

MODELS = 2_000
PEERS = Path(__file__).with_name("dbt_peers.py")


class Timings:
    def __init__(self) -> None:
        self._runs = defaultdict(list)

    def measure(self, work: str, function, *arguments, **options) -> None:
        before = os.times()
        run = function(*arguments, **options)
        cpu = sum(os.times()[2:4]) - sum(before[2:4])
        self._runs[work].append((run.seconds, cpu, run.megabytes))

    def print(self, base: str) -> None:
        medians = {
            work: [*map(median, zip(*runs, strict=True))] for work, runs in self._runs.items()
        }
        for work, (seconds, cpu, megabytes) in medians.items():
            ratio = cpu / medians[base][1]
            print(f"{work:<34}{seconds:7.2f} s {cpu:7.2f} CPU s {ratio:6.2f}x {megabytes:6.0f} MB")


def column_edges(home: Path) -> set[tuple[str, ...]]:
    with Store.reading(find_store(home, None)) as store:
        ids = [id for (id,) in store.db.rows("SELECT id FROM live")]
        found = sources.edges_of(store.db, ids, ["derived_from"], incoming=False)
    return {
        tuple(n for end in (e.start, e.end) for n in (end.table.rpartition(".")[2], end.column))
        for e in found
    }


def describe(target: Path, project) -> None:
    models = [node for node in project.nodes.values() if node["resource_type"] == "model"]
    print(
        f"\n{len(models):,} models, {sum(len(m['compiled_code']) for m in models) / 1e6:.1f} MB of"
        f" SQL, a manifest of {(target / 'manifest.json').stat().st_size / 1e6:.0f} MB"
    )


def peers(folder: Path, options) -> None:
    if not options.peers:
        raise SystemExit("This part needs --peers.")
    project, timings = generate(MODELS), Timings()
    target = project.write(folder / "target")
    describe(target, project)
    rivals = {
        "sqlglot.lineage, our build": (sys.executable, "sqlglot"),
        "sqlglot.lineage, compiled build": (options.peers, "sqlglot"),
        "dbt-colibri": (options.peers, "colibri"),
    }
    successes = {id: "success" for id in project.nodes if id.startswith(("model", "test"))}
    lake = Forge(folder / "lake")
    lake.put_all(
        ("{schema}.{name}".format(**project.nodes[id]), table([(c, "string") for c in columns]))
        for id, columns in project.columns.items()
    )
    ours(folder / "synced", "sync", "lake", "--uri", lake.uri, "--no-cognee")
    small = generate(20).write(folder / "small")  # Each side first compiles its bytecode.
    ours(folder / "warm", "import", "dbt", small)
    for python, peer in rivals.values():
        timed(python, PEERS, peer, small, folder / f"{peer}.json", DO_NOT_TRACK="1")
    for _ in range(options.rounds):
        synced = copytree(folder / "synced", mkdtemp(dir=folder), dirs_exist_ok=True)
        home = Path(mkdtemp(dir=folder))
        project.ran(target, "2026-01-01T00:00:00Z", successes)
        timings.measure("import dbt", ours, home, "import", "dbt", target)
        timings.measure("again, unchanged", ours, home, "import", "dbt", target)
        project.ran(target, "2026-01-02T00:00:00Z", successes)
        timings.measure("again, after another build", ours, home, "import", "dbt", target)
        timings.measure("with every table synced", ours, synced, "import", "dbt", target)
        for name, (python, peer) in rivals.items():
            command = python, PEERS, peer, target, folder / f"{peer}.json"
            timings.measure(name, timed, *command, DO_NOT_TRACK="1")
    timings.print("import dbt")
    found = column_edges(home)
    theirs = set(map(tuple, json.loads((folder / "sqlglot.json").read_text())))
    both = len(found & theirs)
    print(f"Column edges: {len(found):,} ours, {len(theirs):,} sqlglot's, {both:,} in both")


def memory(folder: Path, options) -> None:
    """A real manifest of this size is mostly macros. `scale` has one that is all nodes."""
    project, timings = generate(MODELS, macros=205_000), Timings()
    describe(target := project.write(folder / "large"), project)
    timings.measure("import dbt", ours, folder / "large-home", "import", "dbt", target)
    timings.print("import dbt")


def scale(folder: Path, options) -> None:
    timings = Timings()
    ours(folder / "warm", "import", "dbt", generate(20).write(folder / "small"))
    for models in (MODELS, 10 * MODELS):
        project, home = generate(models), folder / f"home-{models}"
        describe(target := project.write(folder / str(models)), project)
        timings.measure(f"{models:,} models", ours, home, "import", "dbt", target)
    timings.print(f"{MODELS:,} models")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (peers, memory, scale)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), metavar="PART")
    parser.add_argument("--peers", help="The Python of an environment with dbt-colibri.")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    with TemporaryDirectory() as folder:
        os.environ |= {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": f"{folder}/bytecode"}
        for name in options.parts:
            parts[name](Path(folder), options)
