"""Runs a pipeline. DuckDB computes each table from its inputs, and pyiceberg writes it."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from copy import deepcopy
from datetime import UTC, datetime, timedelta
from operator import is_
from pathlib import Path
from random import Random
from typing import NamedTuple
from unittest.mock import patch

import duckdb
import pyarrow as pa
import time_machine
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.table import Table, Transaction

from tests.support import forge
from tests.support.incidents.shapes import CUSTOMER_COLUMNS, Node, Shape

START = datetime(2026, 3, 2, 2, tzinfo=UTC)
CUSTOMERS = 120

_TEXT = ("status", "note", "region", "segment")
_ARROW = {"string": pa.string(), "double": pa.float64(), "date": pa.date32(), "long": pa.int64()}

Damage = Callable[[pa.Table], list[pa.Table]]
"""Given what a load should write, gives what it writes: one commit for each."""


class Pace(NamedTuple):
    between_loads: timedelta
    between_jobs: timedelta
    loads: int
    weekly: bool = False


class Run(NamedTuple):
    node: Node
    at: datetime
    error: str | None


class JobError(Exception):
    pass


def type_of(column: str) -> str:
    if column.startswith(_TEXT):
        return "string"
    if column.startswith(("amount", "revenue")):
        return "double"
    return "date" if column == "day" else "long"


class World:
    """Without a folder nothing is written, which shows cheaply what the tables would hold."""

    def __init__(self, seed: int, shape: Shape, pace: Pace, folder: Path | None) -> None:
        self.seed, self.shape, self.pace, self.now = seed, shape, pace, START
        self.before: dict[int, list[Callable[[], None]]] = defaultdict(list)
        """What happens before each load."""
        self.after: dict[tuple[int, Node], list[Callable[[], None]]] = defaultdict(list)
        self.damage: dict[tuple[int, Node], list[Damage]] = defaultdict(list)
        self.lenient: set[Node] = set()
        """Jobs that read a missing column as null. The others fail."""
        self.runs: list[Run] = []
        self.db = duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False})
        self.tables: dict[Node, Table] = {}
        self.forge = forge.Forge(folder) if folder else None
        self.catalog = self.forge and SqlCatalog(
            "lake", uri=self.forge.uri, warehouse=f"file://{folder}"
        )
        self._views: dict[Node, dict] = {}
        self._gone: set[Node] = set()

    def run(self) -> None:
        with (
            time_machine.travel(self.now, tick=False) as self._clock,
            patch.object(Transaction, "table_metadata", property(_metadata_of)),
        ):
            for node in self.shape.nodes:
                self._create(node)
            for load in range(self.pace.loads):
                self.now = max(self.now, self.time_of(load))
                for action in self.before[load]:
                    self.tick()
                    action()
                for node in self.shape.nodes:
                    if node.mode != "view" and node not in self._gone:
                        self._load(node, load)
                    for action in self.after[load, node]:
                        self.tick()
                        action()
            self.tick()

    def time_of(self, load: int) -> datetime:
        return START + (load + 1) * self.pace.between_loads

    def tick(self, share: float = 1) -> None:
        jitter = Random(f"{self.seed} {self.now}").uniform(0.5, 1.5)
        self.now += self.pace.between_jobs * share * jitter
        self._clock.move_to(self.now)

    def rows(self, node: Node) -> pa.Table:
        return self.db.sql(f"SELECT * FROM {node.name} ORDER BY ALL").to_arrow_table()

    def write(self, node: Node, rows: pa.Table, *, replace: bool = False) -> None:
        self.tick(0.1)
        if replace:
            self.db.execute(f"DELETE FROM {node.name}")
        self.db.from_arrow(rows).insert_into(node.name)
        if table := self.tables.get(node):
            if replace and table.current_snapshot():
                table.overwrite(rows)
            else:
                table.append(rows)

    def made_up(self, node: Node, load: int, days_back: int = 0) -> pa.Table:
        """A source's new rows. They depend on nothing that happened before."""
        random = Random(f"{self.seed} {self.shape.nodes.index(node)} {load} {days_back}")
        if node is self.shape.customers:
            ids = range(CUSTOMERS + load)
            made = ids, [f"region {i % 6}" for i in ids], [f"segment {i % 3}" for i in ids]
            return self._typed(node, dict(zip(CUSTOMER_COLUMNS, map(list, made), strict=True)))
        sizes = Random(f"{self.seed} {self.shape.nodes.index(node)}")
        usual, noise = sizes.choice((150, 400, 1000)), sizes.choice((0.02, 0.05, 0.1))
        day = self.time_of(load).date() - timedelta(days_back)
        weekend = 0.3 if self.pace.weekly and day.weekday() > 4 else 1
        rows = range(round(usual * weekend * (1 + load / 200) * random.gauss(1, noise)))
        first = random.getrandbits(40)
        made = {
            "id": [first + row for row in rows],
            "customer_id": random.choices(range(CUSTOMERS), k=len(rows)),
            "amount": [None if random.random() < 0.01 else random.uniform(1, 99) for _ in rows],
            "quantity": random.choices(range(1, 6), k=len(rows)),
            "status": random.choices(("paid", "open", "test"), (85, 10, 5), k=len(rows)),
            "note": random.choices(("gift", "rush", None), k=len(rows)),
            "day": [day] * len(rows),
            "batch": [load] * len(rows),
        }
        return self._typed(node, made)

    def alter(self, node: Node, sql: str, change: Callable[..., object]) -> None:
        self.db.execute(f"ALTER TABLE {node.name} {sql}")
        if table := self.tables.get(node):
            with table.update_schema() as update:
                change(update)

    def drop(self, node: Node) -> None:
        self.db.execute(f"DROP TABLE {node.name}")
        self._gone.add(node)
        if self.catalog:
            self.catalog.drop_table(node.name)

    def rename(self, node: Node, name: str) -> None:
        self.db.execute(f"ALTER TABLE {node.name} RENAME TO {name.partition('.')[2]}")
        if self.catalog:
            self.tables[node] = self.catalog.rename_table(node.name, name)
        node.name = name

    def define(self, node: Node) -> None:
        """Create a view or replace it. pyiceberg cannot, so its metadata file is made here."""
        self.db.execute(f"CREATE OR REPLACE VIEW {node.name} AS {node.sql()}")
        if not self.forge:
            return
        new = forge.view(node.sql(), [(name, type_of(name)) for name in node.columns])
        view = self._views.setdefault(node, new | {"versions": [], "version-log": []})
        stamp = {
            "version-id": len(view["versions"]) + 1,
            "timestamp-ms": int(self.now.timestamp() * 1000),
        }
        view["versions"].append(new["versions"][0] | stamp)
        view["version-log"].append(stamp)
        view["current-version-id"] = stamp["version-id"]
        self.forge.put(node.name, view)

    def _create(self, node: Node) -> None:
        self.tick(0.1)
        namespace = node.name.partition(".")[0]
        self.db.execute(f"CREATE SCHEMA IF NOT EXISTS {namespace}")
        if self.catalog:
            self.catalog.create_namespace_if_not_exists(namespace)
        if node.mode == "view":
            self.define(node)
            return
        self.db.from_arrow(_schema(node).empty_table()).create(node.name)
        if self.catalog:
            self.tables[node] = self.catalog.create_table(node.name, _schema(node))

    def _load(self, node: Node, load: int) -> None:
        self.tick()
        error = None
        try:
            commits = [self._computed(node, load) if node.inputs else self._fetched(node, load)]
            for damage in self.damage[load, node]:
                commits = [each for rows in commits for each in damage(rows)]
            for number, rows in enumerate(commits):
                self.write(node, rows, replace=node.mode == "overwrite" and not number)
        except (JobError, duckdb.BinderException, duckdb.CatalogException) as failure:
            error = str(failure).splitlines()[0]
        self.tick(0.1)
        if node.inputs:
            self.runs.append(Run(node, self.now, error))

    def _fetched(self, node: Node, load: int) -> pa.Table:
        whole = node.mode == "overwrite" and node is not self.shape.customers
        return pa.concat_tables(
            self.made_up(node, n) for n in range(0 if whole else load, load + 1)
        )

    def _computed(self, node: Node, load: int) -> pa.Table:
        job = node
        if node in self.lenient:
            job = deepcopy(node)
            for key, read in node.inputs.items():
                for column in {name for _, name in node.reads(node.sql())} - read.columns.keys():
                    job.rewrite(key, column, "CAST(NULL AS DOUBLE)")
        rows = self.db.sql(job.sql(load) + " ORDER BY ALL").to_arrow_table()
        return rows.cast(_schema(node))

    def _typed(self, node: Node, made: dict[str, list]) -> pa.Table:
        """A source's column holds what its expression names, or else what its own name does."""
        nulls = [None] * len(made["customer_id"])
        columns = [made.get(value or name, nulls) for name, value in node.columns.items()]
        return pa.table(columns, _schema(node))

    def target_rows(self) -> pa.Table | None:
        with suppress(duckdb.BinderException, duckdb.CatalogException):
            return self.rows(self.shape.target)
        return None


def _metadata_of(transaction: Transaction, compute=Transaction.table_metadata.fget) -> object:
    """pyiceberg makes a deep copy each time it reads this, which is most of a commit's time."""
    state = transaction._table.metadata, transaction._updates
    known, metadata = getattr(transaction, "_known", ((None, None), None))
    if not all(map(is_, state, known)):
        transaction._known = state, (metadata := compute(transaction))
    return metadata


def _schema(node: Node) -> pa.Schema:
    return pa.schema((name, _ARROW[type_of(name)]) for name in node.columns)
