"""Imports generated Spark events into a synced catalog, and reports CPU time and peak memory.

python -m benchmarks.events 25000 100000
"""

import asyncio
import json
import subprocess
import sys
import tempfile
import time
import uuid
from datetime import UTC, datetime, timedelta
from pathlib import Path

from tests.support.forge import Forge, table

JOBS = 200
COLUMNS = [f"c{number}" for number in range(10)]


def dataset(number: int) -> dict:
    symlink = {"namespace": "http://rest:8181", "name": f"db.t{number}", "type": "TABLE"}
    facets = {
        "symlinks": {"identifiers": [symlink]},
        "schema": {"fields": [{"name": name, "type": "long"} for name in COLUMNS]},
    }
    return {"namespace": "s3://bucket", "name": f"wh/db/t{number}", "facets": facets}


def event(number: int) -> dict:
    """Each run has two events, and SQL that differs from that of every other run."""
    run, job = number // 2, number // 2 % JOBS
    source, output = dataset(job), dataset(job + 1)
    origin = {"namespace": source["namespace"], "name": source["name"]}
    origin["transformations"] = [{"type": "DIRECT", "subtype": "IDENTITY"}]
    fields = {name: {"inputFields": [origin | {"field": name}]} for name in COLUMNS}
    output["facets"] |= {"columnLineage": {"fields": fields}, "version": {"datasetVersion": run}}
    sql = f"INSERT INTO db.t{job + 1} SELECT * FROM db.t{job} WHERE batch = '{run}'"
    facets = {"sql": {"query": sql}, "jobType": {"integration": "SPARK"}}
    return {
        "eventTime": (datetime(2026, 1, 1, tzinfo=UTC) + timedelta(minutes=number)).isoformat(),
        "eventType": "COMPLETE" if number % 2 else "START",
        "run": {"runId": str(uuid.UUID(int=run))},
        "job": {"namespace": "etl", "name": f"app.append_data.db_t{job + 1}", "facets": facets},
        "inputs": [source],
        "outputs": [output],
    }


def measure(count: int, folder: Path) -> None:
    from cognee_iceberg import sync

    forge, home, path = Forge(folder / "lake"), folder / "home", folder / "events.jsonl"
    columns = [(name, "long") for name in COLUMNS]
    forge.put_all(
        (f"db.t{n}", table(columns) | {"location": f"s3://bucket/wh/db/t{n}"})
        for n in range(JOBS + 1)
    )
    asyncio.run(sync("lake", properties=forge.properties, cognee=False, home=home))
    with path.open("w") as file:
        file.writelines(json.dumps(event(number)) + "\n" for number in range(count))
    command = [sys.executable, "-m", "benchmarks.events", "--import", str(count), str(folder)]
    subprocess.run(command, check=True)


def peak_kib() -> int:
    """`ru_maxrss` would count the parent's memory at the fork."""
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])


def timed_import(count: int, folder: Path) -> None:
    from cognee_iceberg.pipeline.import_openlineage import import_events, import_openlineage

    path, home, started = folder / "events.jsonl", folder / "home", time.process_time()
    report = import_openlineage(path, home=home)
    took, peak = time.process_time() - started, peak_kib()
    started = time.process_time()
    for number in range(count, count + 20):
        import_events([event(number)], home=home)
    print(
        f"{count:,} events, {path.stat().st_size >> 20} MiB, {report.matched} tables: {took:.1f} s,"
        f" {count / took:,.0f} a second, {peak >> 10} MiB at most;"
        f" one more: {(time.process_time() - started) / 20 * 1000:.0f} ms"
    )


if __name__ == "__main__":
    if sys.argv[1:2] == ["--import"]:
        timed_import(int(sys.argv[2]), Path(sys.argv[3]))
    else:
        for size in map(int, sys.argv[1:] or ["100000"]):
            with tempfile.TemporaryDirectory() as scratch:
                measure(size, Path(scratch))
