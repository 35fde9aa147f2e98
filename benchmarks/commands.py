"""Every query through each interface, on small, large, wide and long-lived catalogs.

python -m benchmarks.commands
"""

import asyncio
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median, quantiles
from tempfile import TemporaryDirectory
from time import perf_counter

from mcp import Client, StdioServerParameters

from benchmarks.processes import ours, typical
from cognee_iceberg import Lakehouse
from tests.support import forge, workload

TABLE, OTHER = (name for name, _ in workload.tables(2))
QUESTION = "approved refund amounts of each customer"

# The command line, the Python method with its arguments, and the MCP tool that takes the same.
QUERIES = [
    (["status"], "status", {}, None),
    (["tables"], "tables", {"limit": 100}, "list_tables"),
    (
        ["tables", "--column", "order_id"],
        "tables",
        {"column": "order_id", "limit": 100},
        "list_tables",
    ),
    (["show", TABLE], "show", {"table": TABLE}, "describe_table"),
    (["find", QUESTION], "find", {"question": QUESTION}, "find_tables"),
    (["changes"], "changes", {"limit": 100}, "list_changes"),
    (["commits", TABLE], "commits", {"table": TABLE}, "list_commits"),
    (["joins"], "joins", {"limit": 100}, "find_joins"),
    (["joins", TABLE, OTHER], "joins", {"table": TABLE, "other": OTHER}, "find_joins"),
    (["impact", TABLE], "impact", {"table": TABLE}, "trace_impact"),
    (["audit"], "audit", {"limit": 100}, "audit_tables"),
]


def long_lived(folder: Path) -> forge.Forge:
    """100 tables, each with 2,000 commits and 50 migrations."""
    lake = forge.Forge(folder)
    for name, table in workload.tables(100, commits=0):
        for number in range(50):
            for _ in range(40):
                forge.append(table)
            added = {
                "id": 100 + number,
                "name": f"extra_{number}",
                "type": "int",
                "required": False,
            }
            forge.evolve(table, [*table["schemas"][-1]["fields"], added])
        lake.put(name, table)
    return lake


CATALOGS: dict[str, Callable[[Path], forge.Forge]] = {
    "100 tables": partial(workload.catalog, count=100),
    "10,000 tables": partial(workload.catalog, count=10_000),
    "100 tables of 2,000 columns": partial(workload.catalog, count=100, width=2_000),
    "100 tables of 2,000 commits": long_lived,
}


def seconds(work: Callable[[], object]) -> float:
    start = perf_counter()
    work()
    return perf_counter() - start


async def through_mcp(client: Client, tool: str, arguments: dict) -> float:
    times = []
    for _ in range(5):
        start = perf_counter()
        assert not (await client.call_tool(tool, arguments)).is_error
        times.append(perf_counter() - start)
    return median(times)


async def measure(folder: Path, build: Callable[[Path], forge.Forge]) -> list[str]:
    home, uri = folder / "home", build(folder / "lake").uri
    cells = [f"{ours(home, 'sync', '--uri', uri, '--no-cognee').seconds * 1000:,.0f}"]
    lake = Lakehouse(home)
    server = StdioServerParameters(
        command=sys.executable, args=["-m", "cognee_iceberg", "--home", str(home), "mcp"]
    )
    async with Client(server) as client:
        for command, method, arguments, tool in QUERIES:
            call = partial(getattr(lake, method), **arguments)
            times = [
                median(seconds(call) for _ in range(5)),
                typical(partial(ours, home, *command), 3),
            ]
            times += [await through_mcp(client, tool, arguments)] if tool else []
            cells.append(" / ".join(f"{time * 1000:,.0f}" for time in times))
    return [*cells, f"{ours(home, 'forget', 'lake').seconds * 1000:,.0f}"]


def warm_find(home: str) -> float:
    """The 95th percentile, over questions that are each new to the process."""
    lake = Lakehouse(home)
    lake.find(QUESTION)
    questions = (
        f"Which {table['properties']['comment']} has {table['schemas'][0]['fields'][-1]['doc']}?"
        for _, table in workload.tables(200)
    )
    return quantiles([seconds(partial(lake.find, question)) for question in questions], n=20)[-1]


def main() -> None:
    columns = []
    for build in CATALOGS.values():
        with TemporaryDirectory() as folder:
            columns.append(asyncio.run(measure(Path(folder), build)))
    titles = [
        " ".join(query[0]).replace(TABLE, "A").replace(OTHER, "B").replace(QUESTION, "…")
        for query in QUERIES
    ]
    print(f"| ms: Python / command line / MCP | {' | '.join(CATALOGS)} |\n{'|---' * 5}|")
    for title, *cells in zip(["sync --no-cognee", *titles, "forget"], *columns, strict=True):
        print(f"| `{title}` | {' | '.join(cells)} |")


if __name__ == "__main__":
    if sys.argv[1:2] == ["warm-find"]:
        print(warm_find(sys.argv[2]))
    else:
        main()
