"""The document route beside the plain connector, through real dlt and Cognee.

    python -m benchmarks.documents [--tables 60 200] [--embedder local hosted]

Each side has a process and a Cognee of its own, and the same catalog, embedder and stand-in LLM.
The stand-in answers at once, so the times leave a model's own out.
"""

import argparse
import asyncio
import json
import os
import re
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import psutil
import tiktoken

from benchmarks import plain_connector
from tests.support import workload
from tests.support.cognee_env import cognee_env
from tests.support.forge import Forge, append, evolve
from tests.support.llm import StandInLLM

WORKERS = {"GRAPH_DATABASE_SUBPROCESS_ENABLED": "true", "VECTOR_DB_SUBPROCESS_ENABLED": "true"}
"""Cognee's default, which the command line turns off."""

_runner = asyncio.Runner()


class Cost(NamedTuple):
    cpu_seconds: float
    llm_calls: int
    prompt_tokens: int
    entities: int


class Extractor:
    """What the stand-in finds in a chunk, in either side's format.

    It knows the catalog. Each table, column, owner and snapshot that the chunk names is an entity,
    under the name that is written there, with an edge from the table that was named last.
    """

    def __init__(self, tables: dict[str, dict]) -> None:
        self.kinds: dict[str, str] = {}
        for name, metadata in tables.items():
            self.kinds[name.rpartition(".")[2]] = "Table"
            self.kinds[metadata["properties"]["owner"]] = "Team"
            self.kinds |= {field["name"]: "Column" for field in metadata["schemas"][0]["fields"]}

    def __call__(self, text: str) -> dict:
        nodes, edges, table = {}, {}, None
        for line in text.splitlines():
            for name in re.findall(r"[\w-]+(?:\.[\w-]+)*", line):
                snapshot = name.isdigit() and len(name) > 9
                if not (kind := "Snapshot" if snapshot else self.kinds.get(name.split(".")[-1])):
                    continue
                nodes[name] = {"id": name, "name": name, "type": kind, "description": line}
                if kind == "Table":
                    table = name
                elif table:
                    edges[table, name] = {
                        "source_node_id": table,
                        "target_node_id": name,
                        "relationship_name": f"has_{kind.lower()}",
                    }
        return {"nodes": list(nodes.values()), "edges": list(edges.values())}


def tree_cpu_seconds() -> float:
    """Of this process and its descendants, whether they are running or have ended."""
    root = psutil.Process()
    return sum(sum(each.cpu_times()[:4]) for each in (root, *root.children(recursive=True)))


def source(side: str, lake: Forge) -> object:
    if side == "plain":
        return plain_connector.source(lake.name, lake.uri)
    from cognee_iceberg import iceberg_source

    return iceberg_source(lake.name, properties=lake.properties, share_documents=side == "ours")


def ingest(side: str, lake: Forge) -> float:
    """Runs in the side's process. The CPU seconds of `add` and `cognify`."""
    import cognee

    start = tree_cpu_seconds()
    _runner.run(cognee.add(source(side, lake), dataset_name=lake.folder.name))
    _runner.run(cognee.cognify(datasets=[lake.folder.name]))
    return tree_cpu_seconds() - start


def configure(environment: dict[str, str]) -> None:
    os.environ.update(environment)


def story(lake: Forge, names: list[str]) -> Iterator[str]:
    """Changes the catalog, and names the run that is to follow each change."""
    yield "First run"
    yield "No change"
    lake.put_all([(name, append(lake.get(name))) for name in names[::10]])
    yield "An append to 10%"
    altered = lake.get(names[1])
    column = {"id": 1000, "name": "added_note", "type": "string", "required": False}
    lake.put(names[1], evolve(altered, [*altered["schemas"][0]["fields"], column]))
    yield "A new column"
    lake.drop(names[2])
    yield "A drop"


def measure(side: str, embedder: str, count: int) -> dict[str, Cost]:
    tables = dict(workload.tables(count))
    with TemporaryDirectory() as scratch, StandInLLM(Extractor(tables)) as llm:
        folder = Path(scratch)
        settings = llm.environment | WORKERS | {"DLT_DATA_DIR": str(folder / "dlt")}
        if embedder == "hosted":
            settings |= llm.embedder_environment
        environment = cognee_env(folder / "home", settings)
        os.environ["TIKTOKEN_CACHE_DIR"] = environment["TIKTOKEN_CACHE_DIR"]
        encode = tiktoken.get_encoding("cl100k_base").encode
        with ProcessPoolExecutor(1, get_context("spawn"), configure, (environment,)) as process:

            def run(lake: Forge) -> Cost:
                seconds, calls = process.submit(ingest, side, lake).result(), llm.take()
                prompts = (call.system + call.user + json.dumps(call.schema) for call in calls)
                entities = sum(len(llm.extract(call.user)["nodes"]) for call in calls)
                return Cost(seconds, len(calls), sum(len(encode(p)) for p in prompts), entities)

            # Keeps imports, migrations, model loading and the connection test out of the figures.
            run(workload.catalog(folder / "warm_up", 1))
            lake = workload.catalog(folder / "lake", count)
            return {step: run(lake) for step in story(lake, list(tables))}


def compared(ours: float, plain: float) -> str:
    ratio = f" = {ours / plain:.2f}" if plain else ""
    return f"{round(ours, 1):,} / {round(plain, 1):,}{ratio}"


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--tables", type=int, nargs="+", default=[60, 200])
    parser.add_argument(
        "--embedder",
        nargs="+",
        choices=["local", "hosted"],
        default=["local", "hosted"],
        help="MiniLM, which takes 256 tokens, or a stand-in that takes 4,096",
    )
    parser.add_argument("--unshared", action="store_true", help="with share_documents=False")
    options = parser.parse_args()
    print("Each cell is ours / the plain connector's.\n")
    row("Embedder", "Tables", "Run", "CPU seconds", "LLM calls", "Prompt tokens", "Entities")
    row(*["---"] * 7)
    for embedder in options.embedder:
        for count in options.tables:
            ours = measure("unshared" if options.unshared else "ours", embedder, count)
            for step, plain in measure("plain", embedder, count).items():
                row(embedder, count, step, *map(compared, ours[step], plain))


if __name__ == "__main__":
    main()
