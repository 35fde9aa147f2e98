"""What one change costs beside an idle sync, in a catalog with views and imported jobs.

    python -m benchmarks.relink 1000 10000 100000

One table in 20 has a view that joins it to its neighbour, and one in 20 a job that copies it.
Each figure is the seconds of one `sync(cognee=False)` in this process, and in brackets of its
linking alone. The changed tables are read by a view, and by a job where the row says so.
"""

import asyncio
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from unittest.mock import patch

from cognee_iceberg import Lakehouse, forget, import_sql, sync
from cognee_iceberg.pipeline.linking import relink
from tests.support import workload
from tests.support.forge import Forge, evolve, table, view

EVERY = 20
COLUMNS = [("id", "long"), ("account_id", "long"), ("email", "string")]


def build(folder: Path, size: int) -> tuple[Forge, list[str]]:
    lake = workload.catalog(folder / "lake", size, commits=0)
    names = [name for name, _ in workload.tables(size, width=0, commits=0)]
    (folder / "jobs").mkdir()
    views = []
    for at in range(0, size - EVERY + 1, EVERY):
        first, second, read, written = names[at : at + 4]
        sql = f"SELECT a.created_at FROM {first} a JOIN {second} b ON a.created_at = b.created_at"
        views.append((f"{first}_view", view(sql, [("created_at", "timestamptz")])))
        sql = f"INSERT INTO {written} (created_at) SELECT created_at FROM {read}"
        (folder / "jobs" / f"load{at}.sql").write_text(sql)
    lake.put_all(views)
    return lake, names


def changes(lake: Forge, names: list[str]) -> Iterator[tuple[str, Callable[[], object]]]:
    def add_column(name: str) -> None:
        metadata = lake.get(name)
        added = {"id": 99, "name": "email", "type": "string", "required": False}
        lake.put(name, evolve(metadata, [*metadata["schemas"][-1]["fields"], added]))

    namespace = names[0].partition(".")[0]
    yield "Idle", lambda: None
    yield "Table added", lambda: lake.put(f"{namespace}.added", table(COLUMNS))
    yield "Namespace added", lambda: lake.put("new.added", table(COLUMNS))
    sql = f"SELECT * FROM {namespace}.added"
    yield "View added", lambda: lake.put(f"{namespace}.shown", view(sql, COLUMNS))
    for reader, first in (("", 0), (", with a job", 2)):
        altered, renamed, dropped = (names[first + EVERY * step] for step in range(3))
        yield f"Column added{reader}", lambda name=altered: add_column(name)
        yield f"Table renamed{reader}", lambda name=renamed: lake.rename(name, f"{name}_old")
        yield f"Table dropped{reader}", lambda name=dropped: lake.drop(name)


def measure(folder: Path, size: int) -> dict[str, str]:
    (lake, names), home = build(folder, size), folder / "home"
    linking: list[float] = []

    def timed_relink(*arguments) -> None:
        start = perf_counter()
        relink(*arguments)
        linking.append(perf_counter() - start)

    def timed(work: Callable[[], object]) -> str:
        linking.clear()
        start = perf_counter()
        with patch("cognee_iceberg.pipeline.sync.relink", timed_relink):
            work()
        return f"{perf_counter() - start:.2f}" + "".join(f" ({each:.2f})" for each in linking)

    def remember() -> None:
        asyncio.run(sync("lake", properties=lake.properties, cognee=False, home=home))

    found = {"First sync": timed(remember)}
    import_sql(folder / "jobs", home=home)
    for label, change in changes(lake, names):
        change()
        found[label] = timed(remember)
    return found | {
        "`annotate --personal-data`": timed(
            lambda: Lakehouse(home).annotate(
                names[1], column="created_at", personal_data="demographic"
            )
        ),
        "`forget` of a table": timed(lambda: asyncio.run(forget("lake", names[1], home=home))),
    }


if __name__ == "__main__":
    columns = {}
    for size in map(int, sys.argv[1:] or ("1000", "10000")):
        with TemporaryDirectory() as temporary:
            columns[f"{size:,} tables"] = measure(Path(temporary), size)
    print("| Change |", " | ".join(columns), "|\n" + "|---" * (len(columns) + 1) + "|")
    for label in next(iter(columns.values())):
        print(f"| {label} |", " | ".join(column[label] for column in columns.values()), "|")
