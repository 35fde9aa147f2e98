"""Each page of the web view beside its query, on the lake of the diagnosis's speed benchmark.

python -m benchmarks.web [HOME]

Times are milliseconds of CPU. With HOME, the store is built there once and used again.
"""

import asyncio
import sys
from collections.abc import Callable, Iterator
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from queue import Queue
from statistics import median
from tempfile import TemporaryDirectory
from threading import Thread

from benchmarks.incidents.speed import COMMITS, plant
from benchmarks.lineage import Pipelines, milliseconds
from cognee_iceberg import Lakehouse, sync
from cognee_iceberg.web.layout import lay_out
from cognee_iceberg.web.server import create_app, listen
from cognee_iceberg.web.urls import url
from tests.support import forge

WIDE, WIDTH, SAMPLES = "plant.readings", 2_000, 15
FACTOR, FLOOR = 5, 20

Case = tuple[str, Callable[[], object]]
"""A page's address, and the query that gives the same answer."""


def build(pipelines: Pipelines, home: Path) -> None:
    pipelines.build(home, COMMITS)
    plant(pipelines, home)
    columns = [(f"sensor_{n}", "double", f"Reading of sensor number {n}") for n in range(WIDTH)]
    lake = forge.Forge(home / "lake")
    lake.put(WIDE, forge.table(columns, commits=100))
    asyncio.run(sync("lake", properties=lake.properties, home=home, cognee=False))


def cases(lake: Lakehouse, pipelines: Pipelines) -> Iterator[tuple[str, list[Case]]]:
    def overview() -> object:
        return lake.status(), lake.diagnose(limit=6), lake.changes(breaking=True, limit=6)

    def both_ways(name: str) -> object:
        return lake.lineage(name, limit=25), lake.impact(name, limit=25)

    yield "Home", [("/", overview)] * SAMPLES
    questions = pipelines.questions[:SAMPLES]
    yield "Search", [(url("/search", q=q), partial(lake.find, q, limit=20)) for q in questions]
    yield "Browse", [("/browse", partial(lake.tables, limit=50))] * SAMPLES
    yield "Incidents", [("/incidents", lake.diagnose)] * SAMPLES
    yield "Changes", [("/changes", partial(lake.changes, limit=50))] * SAMPLES
    yield "Notes", [("/notes", partial(lake.notes, limit=50))] * SAMPLES
    tables = {
        "middle layer": pipelines.layers[3][:SAMPLES],
        "2,000 columns": [WIDE] * SAMPLES,
        "the hub": [pipelines.hub] * SAMPLES,
    }
    for page, query in (("table", lake.show), ("lineage", both_ways), ("diagnosis", lake.diagnose)):
        for which, names in tables.items():
            found = [(url(f"/{page}", name=name), partial(query, name)) for name in names]
            yield f"{page.title()}, {which}", found
    widest = url("/lineage", name=pipelines.hub, down=[f"lake:{pipelines.hub}"] * 5)
    yield "Lineage, the hub fully expanded", [(widest, partial(both_ways, pipelines.hub))] * SAMPLES
    # A page keeps the last report, so each of these two has to be made anew.
    yield "Governance", [("/governance", lake.report), ("/governance?catalog=lake", lake.report)]


def measure(home: Path) -> None:
    pipelines, lake, announced = Pipelines(), Lakehouse(home), Queue[str]()
    if not (home / "lake").exists():
        build(pipelines, home)
    arguments = create_app(lake, "127.0.0.1"), "127.0.0.1", 0, announced.put
    Thread(target=listen, args=arguments, daemon=True).start()
    client = HTTPConnection(announced.get().removeprefix("http://"))

    def fetch(address: str) -> int:
        lay_out.cache_clear()
        client.request("GET", address, headers={"Connection": "close"})
        response = client.getresponse()
        size = len(response.read())
        client.close()
        assert response.status == 200, address
        return size

    print("| Page | KiB | Query | Page | Allowed |", "|---" * 5 + "|", sep="\n")
    for title, found in cases(lake, pipelines):
        size = max(fetch(address) for address, _ in found)
        pairs = [(milliseconds(ask), milliseconds(partial(fetch, at))) for at, ask in found]
        query, page = map(median, zip(*pairs, strict=True))
        allowed = max(FACTOR * query, FLOOR)
        verdict = "" if page <= allowed else " (missed)"
        cells = f"{size / 1024:.0f} | {query:,.1f} | {page:,.1f} | {allowed:,.0f}{verdict}"
        print(f"| {title} | {cells} |", flush=True)


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        measure(Path(sys.argv[1] if sys.argv[1:] else folder))
