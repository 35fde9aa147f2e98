"""Our speed against the plain document connector and DataHub, side by side, as whole processes.

    python -m benchmarks.peers --datahub PATH/TO/ITS/bin/python [PART ...]

It takes about half an hour on two cores, and needs a quiet machine. The parts are cognee, reading,
rest and scale.
"""

import argparse
import subprocess
import sys
from functools import cache, partial
from itertools import count, islice
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.processes import Run, ours, timed, typical
from tests.support import forge, workload

HERE = Path(__file__).resolve().parent
QUESTION = "Which tables hold customer payments?"


class Bench:
    def __init__(self, folder: Path, datahub: str | None) -> None:
        self.folder, self._datahub, self._homes = folder, datahub, count()
        self.lake = cache(lambda tables: workload.catalog(folder / f"lake-{tables}", tables))

    def home(self) -> Path:
        return self.folder / f"home-{next(self._homes)}"

    def sync(self, home: Path, uri: str, *options: str, **expected: int) -> Run:
        run = ours(home, "sync", "lake", "--uri", uri, *options)
        assert run.report.items() >= expected.items(), run.report
        return run

    def first_sync(self, tables: int, *options: str) -> tuple[Path, Run]:
        home = self.home()
        return home, self.sync(home, self.lake(tables).uri, *options, added=tables)

    def datahub(self, uri: str, tables: int, threads: int) -> float:
        if not self._datahub:
            raise SystemExit("This part needs --datahub.")
        run = timed(
            self._datahub, HERE / "datahub_crawl.py", uri, threads, self.folder / "datahub.json"
        )
        assert run.last_line == tables, run.output
        return run.seconds

    def plain(self, home: Path, tables: int, *options: str) -> Run:
        command = sys.executable, "-m", "benchmarks.plain_connector"
        return timed(*command, home, "lake", self.lake(tables).uri, *options)


def cognee(bench: Bench) -> None:
    bench.plain(bench.home(), 1), bench.first_sync(1)  # Both download their model and warm up.
    plain_home = bench.home()
    theirs = (bench.plain(plain_home, 200).seconds - bench.plain(bench.home(), 1).seconds) / 199
    homes, first = {}, {}
    for tables in (1, 1_000, 3_000, 10_000):
        homes[tables], first[tables] = bench.first_sync(tables)
    each = {n: (first[n].seconds - first[1].seconds) / (n - 1) for n in (1_000, 3_000, 10_000)}
    row("First sync, per added table: ours, plain connector", each[3_000], theirs)
    row("First sync, per added table: at 1,000, at 10,000", each[1_000], each[10_000])
    alone("First sync of 10,000 tables", first[10_000])

    idle = {
        n: typical(partial(bench.sync, homes[n], bench.lake(n).uri, unchanged=n))
        for n in (1, 10_000)
    }
    row("No-change sync: 1 table, 10,000", idle[1], idle[10_000])
    lake, home = bench.lake(10_000), homes[10_000]
    tenths = count()

    def after_an_append() -> Run:
        tables = islice(workload.tables(10_000), next(tenths), None, 10)
        lake.put_all((name, forge.append(table)) for name, table in tables)
        return bench.sync(home, lake.uri, updated=1_000)

    title = "Sync of 10,000: after an append to 10%, first"
    row(title, typical(after_an_append), first[10_000].seconds)

    logs = {"COGNEE_LOGS_DIR": str(bench.folder / "logs")}
    importing = typical(partial(timed, sys.executable, "-c", "import cognee", **logs))
    for command in (["show", next(workload.tables(1))[0]], ["tables"], ["changes"]):
        row(
            f"`{command[0]}` at 10,000 tables, `import cognee`",
            typical(partial(ours, home, *command)),
            importing,
        )
    finding = timed(sys.executable, "-m", "benchmarks.commands", "warm-find", home).last_line
    row(
        "Warm `find` p95 at 10,000, plain retrieval at 200",
        finding,
        bench.plain(plain_home, 200, "--question", QUESTION).last_line["warm_s"],
    )


def reading(bench: Bench) -> None:
    uri = bench.lake(10_000).uri
    theirs = min(bench.datahub(uri, 10_000, threads) for threads in (1, 2))
    read_all = partial(bench.sync, bench.home(), uri, "--dry-run", "--no-cognee", added=10_000)
    row("Read 10,000 tables: ours, DataHub", typical(read_all), theirs)
    homes, runs = zip(*(bench.first_sync(10_000, "--no-cognee") for _ in range(3)), strict=True)
    first = median(run.seconds for run in runs)
    row("First `sync --no-cognee` of 10,000: ours, DataHub", first, theirs)
    wordy = workload.catalog(bench.folder / "wordy", 10_000, own_words=True).uri
    stored = typical(lambda: bench.sync(bench.home(), wordy, "--no-cognee", added=10_000), 3)
    row("The same with 10,000 more distinct words: ours, DataHub", stored, theirs)
    idle = partial(bench.sync, homes[-1], uri, "--no-cognee", unchanged=10_000)
    row("No-change `sync --no-cognee` of 10,000: ours, DataHub", typical(idle), theirs)


def rest(bench: Bench) -> None:
    database = bench.lake(2_000).folder / "catalog.db"
    command = [sys.executable, "-m", "tests.support.rest_server", database, "0.03"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            uri = server.stdout.readline().strip()
            theirs, threads = min((bench.datahub(uri, 2_000, n), n) for n in (4, 8, 16, 32, 64))
            read_all = partial(
                bench.sync, bench.home(), uri, "--dry-run", "--no-cognee", added=2_000
            )
            against = f"DataHub with {threads} threads"
            row(f"REST at 30 ms, read 2,000: ours, {against}", typical(read_all), theirs)
            stored = typical(lambda: bench.sync(bench.home(), uri, "--no-cognee", added=2_000), 3)
            row(f"REST at 30 ms, first `sync --no-cognee`: ours, {against}", stored, theirs)
        finally:
            server.terminate()


def scale(bench: Bench) -> None:
    home, first = bench.first_sync(100_000, "--no-cognee")
    idle = bench.sync(home, bench.lake(100_000).uri, "--no-cognee", unchanged=100_000)
    for title, run in (("First", first), ("No-change", idle)):
        alone(f"{title} `sync --no-cognee` of 100,000", run)


def alone(title: str, run: Run) -> None:
    print(f"| {title} | {run.seconds:.1f} s | {run.megabytes:,.0f} MB at most | |", flush=True)


def row(title: str, first: float, second: float) -> None:
    shown = (f"{s * 1000:.1f} ms" if s < 0.1 else f"{s:.2f} s" for s in (first, second))
    print(f"| {title} | {' | '.join(shown)} | {second / first:.2f}x |", flush=True)


def main() -> None:
    parts = {part.__name__: part for part in (cognee, reading, rest, scale)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument(
        "--datahub", help="The Python of an environment with acryl-datahub[iceberg]."
    )
    arguments = parser.parse_args()
    with TemporaryDirectory() as folder:
        bench = Bench(Path(folder), arguments.datahub)
        for name in arguments.parts:
            parts[name](bench)


if __name__ == "__main__":
    main()
