"""What `sync --stats` costs, beside pyiceberg's `inspect.files()`.

python -m benchmarks.manifests [--most FILES]
"""

import argparse
import sys
from pathlib import Path
from random import Random
from statistics import median
from tempfile import TemporaryDirectory

import pyarrow as pa
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.manifest import DataFile, DataFileContent, FileFormat
from pyiceberg.table import Table
from pyiceberg.typedef import Record

from benchmarks import processes

COMMITS, FILES_PER_COMMIT, APPENDED = 20, 1_000, 100

SCHEMA = pa.schema(
    [
        ("day", pa.date32()),
        ("created_at", pa.timestamp("us")),
        *((f"number_{n}", pa.int64()) for n in range(12)),
        *((f"text_{n}", pa.string()) for n in range(6)),
    ]
)

_MEASURED = """
import asyncio, json, re, sys, time
from pathlib import Path
{imports}
opened = []
sys.addaudithook(lambda event, args: event == "open" and opened.append(str(args[0])))
start = time.process_time()
files = {work}
seconds = time.process_time() - start
peak = int(re.search(r"VmHWM:\\s*(\\d+)", Path("/proc/self/status").read_text())[1]) / 1000
avro = sum(name.endswith(".avro") for name in opened)
print(json.dumps(dict(work=seconds, whole=time.process_time(), peak=peak, files=files, avro=avro)))
"""
OURS = _MEASURED.format(
    imports="import cognee_iceberg.pipeline.statistics\n"
    "from cognee_iceberg import Lakehouse, sync\n"
    "options = dict(properties={'uri': sys.argv[1]}, home=sys.argv[2], cognee=False)",
    work="asyncio.run(sync('lake', stats=True, **options))"
    " and Lakehouse(sys.argv[2]).show('a.t').statistics.files",
)
THEIRS = _MEASURED.format(
    imports="import pyiceberg.io.pyarrow\nfrom pyiceberg.catalog.sql import SqlCatalog\n"
    "table = SqlCatalog('lake', uri=sys.argv[1]).load_table('a.t')",
    work="len(table.inspect.files())",
)


def append(table: Table, files: int) -> None:
    """pyiceberg writes the manifest. The data files need not exist, as neither side opens them."""
    day = 20_000 + len(table.snapshots())
    random, ids = Random(day), range(1, len(SCHEMA) + 1)

    def bounds() -> dict[int, bytes]:
        moment = day * 86_400 * 10**6 + random.getrandbits(36)
        return {
            1: day.to_bytes(4, "little"),
            2: moment.to_bytes(8, "little"),
            **{id: random.getrandbits(32).to_bytes(8, "little") for id in ids[2:14]},
            **{id: random.randbytes(8).hex().encode() for id in ids[14:]},
        }

    with table.transaction() as change, change.update_snapshot().fast_append() as snapshot:
        for number in range(files):
            rows = random.randint(50_000, 100_000)
            file = DataFile.from_args(
                content=DataFileContent.DATA,
                file_path=f"{table.location()}/data/{day}-{number}.parquet",
                file_format=FileFormat.PARQUET,
                partition=Record(day),
                record_count=rows,
                file_size_in_bytes=rows * 90,
                column_sizes={id: rows * 4 + id for id in ids},
                value_counts=dict.fromkeys(ids, rows),
                null_value_counts={id: random.randrange(100) for id in ids},
                lower_bounds=bounds(),
                upper_bounds=bounds(),
                split_offsets=[4],
            )
            file.spec_id = table.spec().spec_id
            snapshot.append_data_file(file)


def report(label: str, files: int, runs: list[dict[str, float]]) -> float:
    assert all(run["files"] == files for run in runs), runs
    work, peak, avro = (median(run[key] for run in runs) for key in ("work", "peak", "avro"))
    opened = f", {avro:.0f} Avro files opened" if avro else ""
    print(f"{label}, {files:,} files: {work:.2f} CPU s, {peak:.0f} MB{opened}", flush=True)
    return work


def main(folder: Path, most: int) -> None:
    uri = f"sqlite:///{folder}/catalog.db"
    catalog = SqlCatalog("lake", uri=uri, warehouse=f"file://{folder}")
    catalog.create_namespace("a")
    table = catalog.create_table("a.t", SCHEMA)
    with table.update_spec() as spec:
        spec.add_identity("day")
    for _ in range(COMMITS):
        append(table, FILES_PER_COMMIT)
    files = COMMITS * FILES_PER_COMMIT

    def run(script: str, home: str = "") -> dict[str, float]:
        if home and not (folder / home).exists():
            # The first sync embeds the table for search, with or without statistics.
            processes.ours(folder / home, "sync", "lake", "--uri", uri, "--no-cognee")
        return processes.timed(sys.executable, "-c", script, uri, folder / home).report

    pairs = [(run(OURS, f"home-{number}"), run(THEIRS)) for number in range(3)]
    ours, theirs = (list(side) for side in zip(*pairs, strict=True))
    ratio = report("inspect.files()", files, theirs) / report("sync --stats", files, ours)
    whole = [median(run["whole"] for run in side) for side in (theirs, ours)]
    print(f"Ratio: {ratio:.1f}. Whole processes: {whole[0]:.2f} and {whole[1]:.2f} CPU s")

    def after_an_append(home: str) -> None:
        nonlocal files
        append(table, APPENDED)
        files += APPENDED
        report(f"After an append of {APPENDED}", files, [run(OURS, home)])

    after_an_append("home-0")
    if most > files:
        append(table, most - files)  # One manifest, to show that it is streamed.
        files = most
        report("sync --stats", files, [run(OURS, "large")])
        after_an_append("large")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--most", type=int, default=200_000, help="files in the test of memory")
    with TemporaryDirectory(prefix="statistics-") as folder:
        main(Path(folder), parser.parse_args().most)
