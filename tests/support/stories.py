"""Steps that many tests share."""

import asyncio
import json
import re
import subprocess
import sys

import msgspec

from cognee_iceberg import Lakehouse, sync
from tests.support import processes
from tests.support.cognee_env import plain_env
from tests.support.forge import Forge
from tests.support.shared import DATA

COMMAND = [sys.executable, "-m", "cognee_iceberg"]


def remember(catalog, **options):
    """Sync a `Forge`, a `RestServer` or a pyiceberg catalog into the store alone."""
    name = getattr(catalog, "name", "lake")
    return asyncio.run(sync(name, properties=catalog.properties, cognee=False, **options))


def counts(report):
    return report.added, report.updated, report.unchanged, report.removed


def names(**filters):
    return [table.name for table in Lakehouse().tables(**filters)]


def story(table=None, **filters):
    """Changes, oldest first, without their times."""
    found = reversed(Lakehouse().changes(table, **filters))
    return [(change.kind, change.column, change.old, change.new) for change in found]


def kinds(table=None, **filters):
    return [kind for kind, *_ in story(table, **filters)]


def everything(lake):
    """All that a store says, less the times that only tell when a sync ran."""
    tables = [f"{table.catalog}:{table.name}" for table in lake.tables()]
    return {
        "tables": [_untimed(_plain(lake.show(name))) for name in tables],
        "commits": [_plain(lake.commits(name)) for name in tables],
        "changes": sorted(_undated(_plain(lake.changes())), key=json.dumps),
        "joins": _plain(lake.joins(min_confidence=0)),
    }


def spark_warehouse(folder):
    """The warehouse that Spark wrote, registered where it lies."""
    root = DATA / "spark-warehouse"
    catalog = Forge(folder, "lab")
    for entry in json.loads((root / "catalog.json").read_text())["entries"]:
        location = entry["metadata_location"].replace("s3://lake", f"file://{root}")
        catalog.register((*entry["namespace"], entry["name"]), location, entry["kind"])
    return catalog


def run_command(home, *arguments, env=(), **options):
    """The command line as a process of its own."""
    environment = plain_env({"COGNEE_ICEBERG_HOME": str(home), **dict(env)})
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.run(command, env=environment, capture_output=True, text=True, **options)


def sync_into_cognee(home, *arguments, code=0):
    """`sync lake` at the command line, in a process that has Cognee's libraries imported."""
    environment = plain_env({"COGNEE_ICEBERG_HOME": str(home)})
    done = processes.forked("-m", "cognee_iceberg", "sync", "lake", *arguments, env=environment)
    assert done.returncode == code, done.stderr


def _untimed(table):
    broken = [re.sub(r"no later than .*? UTC", "", reason) for reason in table["broken"]]
    changes = _undated(table.get("recent_changes", ()))
    return {
        **table,
        "synced_at": None,
        "broken": broken,
        "recent_changes": changes,
        "findings": None,
    }


def _undated(changes):
    unwitnessed = ("table_dropped", "table_renamed")
    return [{**c, "at": None} if c["kind"] in unwitnessed else c for c in changes]


def _plain(value):
    return json.loads(msgspec.json.encode(value))
