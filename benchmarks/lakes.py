"""Seeded lakehouses to time queries on, each with lineage, statistics, incidents and notes.

All of it enters the store as a user's would: by a sync, an import of SQL and a notes file.
"""

import json
from collections.abc import Iterator
from pathlib import Path
from random import Random
from time import time
from typing import NamedTuple

from pyiceberg.io import load_file_io
from pyiceberg.manifest import (
    DataFile,
    DataFileContent,
    FileFormat,
    ManifestEntry,
    ManifestEntryStatus,
    write_manifest,
    write_manifest_list,
)
from pyiceberg.partitioning import PartitionSpec
from pyiceberg.schema import Schema
from pyiceberg.typedef import Record

from benchmarks.processes import ours
from tests.support import forge, workload

HUB = "core.tenants"
LAYERS, COLUMNS_FED, ROWS = 6, 8, 1_000


class Shape(NamedTuple):
    tables: int
    columns: int = 20
    commits: int = 6
    migrations: int = 0


SHAPES = {
    "small": Shape(100),
    "large": Shape(10_000),
    "wide": Shape(100, columns=2_000),
    "long-lived": Shape(100, commits=2_000, migrations=50),
}


class Lake:
    """Tables in layers, of which each reads the two before. Half of them also join one hub."""

    def __init__(self, folder: Path, shape: Shape, seed: int) -> None:
        self.folder, self.home, self.shape, self.seed = folder, folder / "home", shape, seed
        self.columns, self.questions = {}, {}
        for name, table in workload.tables(shape.tables, shape.columns, commits=0):
            fields = table["schemas"][0]["fields"]
            self.columns[name] = [field["name"] for field in fields]
            self.questions[name] = (
                f"Which {table['properties']['comment']} has {fields[-1]['doc']}?"
            )
        random = Random(seed)
        names = random.sample([*self.columns], shape.tables)
        self.layers = [names[start::LAYERS] for start in range(LAYERS)]
        self.on_hub = random.sample(names, shape.tables // 2)
        self.inputs = {
            name: random.sample([*self.layers[depth - 1], *self.layers[max(depth - 2, 0)]], 3)
            for depth in range(1, LAYERS)
            for name in self.layers[depth]
        }
        self.short_loads = set(random.sample(names, 2 + shape.tables // 200))

    def build(self) -> dict[str, float]:
        """Returns the seconds that each command took."""
        catalog = forge.Forge(self.folder / "lake")
        (metadata := self.folder / "metadata").mkdir()
        for name, table in self._tables(Random(self.seed), _manifest_list(metadata, self.shape)):
            (path := metadata / f"{name}.metadata.json").write_text(json.dumps(table))
            catalog.register(name, path.as_uri())
        (scripts := self.folder / "jobs").mkdir()
        for name, sql in self._scripts(Random(self.seed)):
            (scripts / f"{name}.sql").write_text(sql)
        notes = self.folder / "notes.yaml"
        notes.write_text(json.dumps({"annotations": list(self._notes(Random(self.seed)))}))
        commands = {
            "sync --stats --no-cognee": ("sync", "--uri", catalog.uri, "--stats", "--no-cognee"),
            "import sql": ("import", "sql", scripts),
            "annotate --import": ("annotate", "--import", notes),
            "sync, after the notes": ("sync", "--uri", catalog.uri, "--no-cognee"),
        }
        return {title: ours(self.home, *words).seconds for title, words in commands.items()}

    def _tables(self, random: Random, manifest_list: str) -> Iterator[tuple[str, dict]]:
        """Some lack an owner or a description, hold personal data, or have stopped."""
        shape, on_hub = self.shape, set(self.on_hub)
        yield HUB, forge.table([("tenant_id", "long"), ("email", "string")], keys=["tenant_id"])
        for name, table in workload.tables(shape.tables, shape.columns, commits=0):
            fields = table["schemas"][0]["fields"]
            for column in ["tenant_id"] * (name in on_hub) + ["email"] * (random.random() < 0.2):
                fields.append(_field(len(fields) + 1, column))
            for key, share in (("owner", 0.3), ("comment", 0.4)):
                if random.random() < share:
                    del table["properties"][key]
            stopped = 100 * (random.random() < 0.02)
            hours = shape.commits + shape.migrations + stopped
            table["last-updated-ms"] = int(time() * 1000) - hours * forge.HOUR_MS
            table["last-column-id"] = len(fields)
            for number in range(1, shape.commits + 1):
                short = number == shape.commits and name in self.short_loads
                forge.append(table, ROWS // 100 if short else ROWS)
                if shape.migrations and number % (shape.commits // shape.migrations) == 0:
                    fields = [*fields, _field(len(fields) + 1, f"extra_{number}")]
                    forge.evolve(table, fields)
            for snapshot in table["snapshots"]:
                snapshot["manifest-list"] = manifest_list
            yield name, table

    def _scripts(self, random: Random) -> Iterator[tuple[str, str]]:
        columns, on_hub = self.columns, set(self.on_hub)
        for name, inputs in self.inputs.items():
            values = [f"t0.{columns[inputs[0]][0]}"] + [
                f"t{at}.{random.choice(columns[inputs[at]])}"
                for at in random.choices(range(len(inputs)), k=COLUMNS_FED - 1)
            ]
            joined = [
                f" JOIN {read} t{at} ON t{at}.created_at = t0.created_at"
                for at, read in enumerate(inputs)
            ][1:]
            if name in on_hub:
                values[-1] = "hub.email" if random.random() < 0.1 else "hub.tenant_id"
                joined.append(f" JOIN {HUB} hub ON hub.tenant_id > 0")
            target = f"{name} ({', '.join(columns[name][:COLUMNS_FED])})"
            query = f"SELECT {', '.join(values)} FROM {inputs[0]} t0{''.join(joined)}"
            yield name, f"INSERT INTO {target} {query}"

    def _notes(self, random: Random) -> Iterator[dict[str, str]]:
        for number, name in enumerate(random.sample([*self.columns], self.shape.tables // 5)):
            kind = random.choice(("note", "note", "note", "owner", "description", "deprecated"))
            entry = {"table": name, "kind": kind, "text": f"Checked in review {number}"}
            yield entry | ({"column": random.choice(self.columns[name])} if kind == "note" else {})


def _field(id: int, name: str) -> dict:
    return {
        "id": id,
        "name": name,
        "type": "string" if name == "email" else "long",
        "required": False,
    }


def _manifest_list(folder: Path, shape: Shape) -> str:
    """All tables share one, with one manifest that counts the nulls of every column."""
    ids, new_file = range(1, shape.columns + 1), load_file_io().new_output
    file = DataFile.from_args(
        content=DataFileContent.DATA,
        file_path=f"file://{folder}/data.parquet",
        file_format=FileFormat.PARQUET,
        partition=Record(),
        record_count=ROWS,
        file_size_in_bytes=2**27,
        value_counts=dict.fromkeys(ids, ROWS),
        null_value_counts={id: id % 10 for id in ids},
    )
    entry = ManifestEntry.from_args(status=ManifestEntryStatus.ADDED, snapshot_id=1, data_file=file)
    manifest, manifest_list = (f"file://{folder}/{name}.avro" for name in ("manifest", "list"))
    with write_manifest(2, PartitionSpec(), Schema(), new_file(manifest), 1, "null") as writer:
        writer.add_entry(entry)
    with write_manifest_list(2, new_file(manifest_list), 1, None, 1, "null") as list_writer:
        list_writer.add_manifests([writer.to_manifest_file()])
    return manifest_list
