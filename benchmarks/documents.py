"""What the document route costs: LLM calls, prompt tokens and time, through real dlt and Cognee.

    python -m benchmarks.documents [--tables 20 200] [--columns 20] [--hosted-embedder]

The LLM is a stand-in that answers at once, so the times leave a model's own out.
"""

import argparse
import asyncio
import json
import os
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.forge import Forge, append, table
from cognee_iceberg.documents.source import iceberg_source
from cognee_iceberg.graph import settings
from tests.support.llm import Call, StandInLLM

TYPES = ("long", "string", "decimal(12, 2)", "timestamptz")


def prompt_tokens(calls: list[Call]) -> int:
    """Both messages and the schema of the reply, in cl100k_base."""
    import tiktoken

    encode = tiktoken.get_encoding("cl100k_base").encode
    return sum(len(encode(call.system + call.user + json.dumps(call.schema))) for call in calls)


async def measure(folder: Path, llm: StandInLLM, tables: int, width: int, commits: int) -> None:
    import cognee

    lake, dataset = Forge(folder / f"lake{tables}"), f"documents{tables}"
    names = [f"domain{n % 5}.table_{n}" for n in range(tables)]
    columns = [(f"field_{n}", TYPES[n % 4], f"What field {n} holds") for n in range(width)]
    layout = {"partition": [("field_3", "day")], "properties": {"owner": "platform"}}
    lake.put_all((name, table(columns, commits=commits, seed=name, **layout)) for name in names)

    async def run(step: str) -> None:
        start, cpu = time.perf_counter(), time.process_time()
        await cognee.add(iceberg_source("lake", properties=lake.properties), dataset_name=dataset)
        added = time.perf_counter()
        await cognee.cognify(datasets=[dataset])
        end, cpu = time.perf_counter(), time.process_time() - cpu
        calls = llm.take()
        figures = (f"{seconds:.1f}" for seconds in (added - start, end - added, cpu))
        row(tables, step, f"{len(calls):,}", f"{prompt_tokens(calls):,}", *figures)

    await run("first run")
    await run("no change")
    lake.put_all([(name, append(lake.get(name))) for name in names[::10]])
    await run("an append to 10%")
    lake.drop(names[-1])
    await run("one table dropped")


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


async def warm_up(llm: StandInLLM) -> None:
    """Keep Cognee's migrations, model loading and connection test out of the first figure."""
    import cognee

    await cognee.add("Warm up.", dataset_name="warm")
    await cognee.cognify(datasets=["warm"])
    llm.take()


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--tables", type=int, nargs="+", default=[20, 200])
    parser.add_argument("--columns", type=int, default=20)
    parser.add_argument("--commits", type=int, default=3)
    parser.add_argument(
        "--hosted-embedder",
        action="store_true",
        help="a stand-in embedder that takes 4,096 tokens, in place of MiniLM's 256",
    )
    options = parser.parse_args()
    with TemporaryDirectory() as scratch, StandInLLM() as llm:
        folder = Path(scratch)
        os.environ.update(llm.environment, DLT_DATA_DIR=str(folder / "dlt"))
        if options.hosted_embedder:
            os.environ.update(llm.embedder_environment)
        settings.configure(folder / "home", create=True)
        await warm_up(llm)
        row("Tables", "Run", "LLM calls", "Prompt tokens", "add, s", "cognify, s", "CPU, s")
        row(*["---"] * 7)
        for tables in options.tables:
            await measure(folder, llm, tables, options.columns, options.commits)


if __name__ == "__main__":
    asyncio.run(main())
