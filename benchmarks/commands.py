"""Every query through Python, the command line, MCP, `attach` and the web view.

python -m benchmarks.commands [--seed N] [--lakes small large wide long-lived]

The seed decides the lineage, the incidents, the notes and which tables are asked about. A
`Lakehouse` keeps some of its work until the store changes, so Python is timed twice: with a new
one for each call, and with one that has answered before. MCP, `attach` and the web view are warm.
The time of `attach` is all that it adds to a search: `find`, the look-ups and the cards.
"""

import argparse
import asyncio
import sys
from collections.abc import Awaitable, Callable, Iterator
from http.client import HTTPConnection
from pathlib import Path
from statistics import median, quantiles
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import NamedTuple

from mcp import Client, StdioServerParameters

from benchmarks.lakes import HUB, SHAPES, Lake
from benchmarks.processes import ours
from cognee_iceberg import Lakehouse
from cognee_iceberg.ask.exact import Consultant
from cognee_iceberg.lakehouse.api import QUERIES
from cognee_iceberg.web.urls import url
from tests.support import workload
from tests.support.web import command_serving

PAGE, SAMPLES, MOST_SECONDS = 100, 5, 1.0
SPECS = {query.method.__name__: query for query in QUERIES}


class Case(NamedTuple):
    title: str
    method: str
    arguments: dict[str, object]
    question: str | None = None
    """What makes `attach` look it up."""
    page: str | None = None


def cases(lake: Lake, sample: int) -> Iterator[Case]:
    """Each sample asks about other tables, so that no answer about one is merely remembered."""
    first, middle, last = (lake.layers[depth][sample] for depth in (0, 3, -1))
    question, column, page = lake.questions[middle], lake.columns[middle][2], {"limit": PAGE}
    owner = f"{middle.partition('_')[0]}-team"
    yield Case("find", "find", {"question": question}, question, url("/search", q=question))
    yield Case("status", "status", {}, page="/")
    yield Case("tables", "tables", page, page="/browse")
    for name, value, asked, address in (
        ("column", column, f"Which tables have a column {column}?", url("/browse", column=column)),
        ("owner", owner, f"What does {owner} own?", url("/browse", owner=owner)),
        ("personal_data", True, "Where is personal data?", "/browse?personal=1"),
    ):
        yield Case(f"tables {_option(name)}", "tables", page | {name: value}, asked, address)
    for name, table in (("A", middle), ("HUB", HUB)):
        about = f"Describe {table}"
        yield Case(f"show {name}", "show", {"table": table}, about, url("/table", name=table))
    yield Case("changes", "changes", page, "What changed?", "/changes")
    yield Case("commits A", "commits", page | {"table": middle}, f"Who wrote to {middle}?")
    yield Case("joins", "joins", page)
    yield Case("joins HUB", "joins", page | {"table": HUB})
    yield Case("joins A B", "joins", {"table": first, "other": last}, f"Join {first} to {last}")
    for method, name, table, asked in (
        ("lineage", "A", last, "What is upstream of {}?"),
        ("impact", "A", first, "What is downstream of {}?"),
        ("impact", "HUB", HUB, "What is downstream of {}?"),
    ):
        arguments, address = page | {"table": table}, url("/lineage", name=table)
        yield Case(f"{method} {name}", method, arguments, asked.format(table), address)
    why = f"Why is {last} wrong?"
    yield Case("diagnose A", "diagnose", {"table": last}, why, url("/diagnosis", name=last))
    yield Case("diagnose", "diagnose", {}, "Are there incidents?", "/incidents")
    yield Case("audit", "audit", page, "Audit the lakehouse")
    yield Case("audit --kind", "audit", page | {"kind": "overdue"}, "What is overdue?")
    yield Case("notes", "notes", page, "What is deprecated?", "/notes")
    yield Case("report", "report", {}, page="/governance")


def _option(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def command_line(case: Case) -> list[object]:
    positional = {each.name for each in SPECS[case.method].parameters if each.positional}
    words: list[object] = [case.method]
    for name, value in case.arguments.items():
        words += [] if name in positional else [_option(name)]
        words += [] if value is True else [value]
    return words


async def cell(call: Callable[[Case], Awaitable[None] | object], samples: list[Case]) -> str:
    """The median in milliseconds. A slow call is made fewer times."""
    times = []
    for case in samples:
        start = perf_counter()
        if asyncio.iscoroutine(result := call(case)):
            await result
        times.append(perf_counter() - start)
        if sum(times) > MOST_SECONDS:
            break
    return f"{median(times) * 1000:,.0f}"


async def measure(lake: Lake) -> dict[str, str]:
    """By title, a cell of the table."""
    cells = {title: f"{seconds * 1000:,.0f}" for title, seconds in lake.build().items()}
    python, consultant = Lakehouse(lake.home), Consultant(lake.home, None)
    stdio = StdioServerParameters(
        command=sys.executable, args=["-m", "cognee_iceberg", "--home", str(lake.home), "mcp"]
    )

    def through_new_python(case: Case) -> None:
        getattr(Lakehouse(lake.home), case.method)(**case.arguments)

    def through_python(case: Case) -> None:
        getattr(python, case.method)(**case.arguments)

    def through_command_line(case: Case) -> None:
        ours(lake.home, *command_line(case))

    async def through_mcp(case: Case) -> None:
        assert not (await agent.call_tool(SPECS[case.method].tool, case.arguments)).is_error, case

    def through_attach(case: Case) -> None:
        consultant.consult(case.question)

    def through_web(case: Case) -> None:
        browser.request("GET", case.page)
        response = browser.getresponse()
        assert response.read() and response.status == 200, case
        browser.close()

    with command_serving("--home", lake.home, "serve") as (_, address):
        browser = HTTPConnection(address.removeprefix("http://"))
        async with Client(stdio) as agent:
            every = (cases(lake, sample) for sample in range(SAMPLES + 1))
            for first, *samples in zip(*every, strict=True):
                times = []
                for call, offered in (
                    (through_new_python, True),
                    (through_python, True),
                    (through_command_line, True),
                    (through_mcp, True),
                    (through_attach, first.question),
                    (through_web, first.page),
                ):
                    if offered and call not in (through_new_python, through_command_line):
                        await cell(call, [first])
                    times.append(await cell(call, samples) if offered else "-")
                cells[first.title] = " / ".join(times)
    for title, words in (
        ("annotate", ("annotate", HUB, "--note", "Timed")),
        ("forget", ("forget", python.catalogs()[0].name)),
    ):
        cells[title] = f"{ours(lake.home, *words).seconds * 1000:,.0f}"
    return cells


def warm_find(home: str) -> float:
    """The 95th percentile, over questions that are each new to the process."""
    lake, times = Lakehouse(home), []
    lake.find("approved refund amounts of each customer")
    for _, table in workload.tables(200):
        column = table["schemas"][0]["fields"][-1]
        start = perf_counter()
        lake.find(f"Which {table['properties']['comment']} has {column['doc']}?")
        times.append(perf_counter() - start)
    return quantiles(times, n=20)[-1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--lakes", nargs="+", choices=SHAPES, default=[*SHAPES])
    arguments, columns = parser.parse_args(), []
    for name in arguments.lakes:
        with TemporaryDirectory() as folder:
            columns.append(asyncio.run(measure(Lake(Path(folder), SHAPES[name], arguments.seed))))
    heading = " | ".join(
        ["ms: Python new / warm / command line / MCP / attach / web", *arguments.lakes]
    )
    print(f"| {heading} |\n{'|---' * (len(columns) + 1)}|")
    for title in columns[0]:
        print(f"| `{title}` | {' | '.join(column[title] for column in columns)} |")


if __name__ == "__main__":
    if sys.argv[1:2] == ["warm-find"]:
        print(warm_find(sys.argv[2]))
    else:
        main()
